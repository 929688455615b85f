use changefeed_model::DdlKind::{AddColumn, DropDatabase, DropTable, ExchangePartition, RenameTable, TruncateTable};
use changefeed_model::{CopyEdges, CopyOrigin};

use super::*;

pub(super) fn rename(from: &str, to: &str, origin: Origin) -> Ddl {
    let renamed = ddl(RenameTable, &table(to, "a"), &format!("{from} to {to}"), origin);
    Ddl { renamed_from: Some(TableName::new("d", from)), is_restated: true, ..renamed }
}

#[tokio::test]
async fn a_version_lasts_over_restarts_until_ddl_or_other_columns_end_it() {
    let (folder, t) = (Folder::new(), table("t", "ab"));
    let mut run = folder.run().await;
    run.store(&t, "1").await;
    run.move_to(150);
    run.barrier().await.unwrap();

    let mut run = folder.run().await;
    run.store(&table("t", "ab"), "2").await;
    run.ddl(&ddl(AddColumn, &table("t", "abc"), "add c", origin("first", 1)), 200).await;
    run.write(&table("t", "abc"), "3").await;
    // The checksum is the same.
    run.write(&table("t", "cba"), "4").await;
    run.store(&t, "5").await;
    folder.run().await.store(&t, "6").await;
    let expected =
        ["t@100 ab:", "t 1", "t 2", "t@200 abc:add c", "t 3", "t@201 cba:", "t 4", "t@202 ab:", "t 5", "t 6"];
    assert_eq!(folder.replay(), expected);
}

#[tokio::test]
async fn ddl_that_comes_again_leaves_one_file_and_the_same_text_anew_leaves_another() {
    let (folder, t) = (Folder::new(), table("t", "a"));
    let truncate = |server, gtid| ddl(TruncateTable, &t, "truncate", origin(server, gtid));
    folder.run().await.ddl(&truncate("first", 1), 200).await;
    folder.run().await.ddl(&truncate("first", 1), 200).await;
    let mut run = folder.run().await;
    run.ddl(&truncate("second", 1), 300).await;
    assert_eq!(folder.replay(), ["t@200 a:truncate"]);

    run.ddl(&truncate("second", 2), 310).await;
    run.store(&t, "1").await;
    // A rewind: the row before it has come again.
    folder.run().await.ddl(&truncate("second", 2), 400).await;
    assert_eq!(folder.replay(), ["t@200 a:truncate", "t@310 a:truncate", "t 1", "t@400 a:truncate"]);
}

#[tokio::test]
async fn ddl_whose_file_was_never_stored_keeps_its_version() {
    let (folder, t) = (Folder::new(), table("t", "a"));
    folder.run().await.ddl(&ddl(TruncateTable, &t, "truncate", origin("first", 1)), 200).await;
    std::fs::remove_dir_all(folder.path("d")).unwrap();
    folder.run().await.ddl(&ddl(TruncateTable, &t, "truncate", origin("second", 1)), 300).await;
    assert_eq!(folder.replay(), ["t@200 a:truncate"]);
}

#[tokio::test]
async fn the_parts_of_a_statement_keep_their_order_whether_it_is_resumed_or_read_again() {
    let steps = [("x", "tmp"), ("y", "x"), ("tmp", "y"), ("x", "tmp")];
    for (server, resumed_at) in [("first", 3), ("second", 0)] {
        let folder = Folder::new();
        let mut run = folder.run().await;
        for (from, to) in &steps[..3] {
            run.ddl(&rename(from, to, origin("first", 1)), 200).await;
        }
        run.barrier().await.unwrap();

        let mut run = folder.run().await;
        for (from, to) in &steps[resumed_at..] {
            run.ddl(&rename(from, to, origin(server, 1)), 200).await;
        }
        run.ddl(&ddl(DropTable, &table("tmp", ""), "drop", origin(server, 2)), 201).await;
        run.store(&table("y", "a"), "1").await;
        let parts = ["tmp@200 a:x to tmp", "x@201 a:y to x", "y@202 a:tmp to y", "y 1", "tmp@203 a:x to tmp"];
        assert_eq!(folder.replay(), [&parts[..], &["tmp@204 :drop"]].concat(), "{server}");
    }
}

#[tokio::test]
async fn rows_under_a_name_that_was_given_up_follow_the_ddl_that_gave_it_up() {
    let (folder, t) = (Folder::new(), table("t", "a"));
    let ends = [
        rename("t", "u", origin("first", 1)),
        ddl(DropTable, &table("t", ""), "drop", origin("first", 2)),
        ddl(DropDatabase, &table("", ""), "drop d", origin("first", 3)),
    ];
    for (nth, end) in (1..).zip(&ends) {
        let mut run = folder.run().await;
        run.write(&t, &nth.to_string()).await;
        run.ddl(end, 100 + 100 * nth).await;
        run.barrier().await.unwrap();
    }
    folder.run().await.store(&t, "4").await;
    let expected = "t@100 a:|t 1|u@200 a:t to u|t@201 a:|t 2|t@300 :drop|t@301 a:|t 3|@400 :drop d|t@401 a:|t 4";
    assert_eq!(folder.replay().join("|"), expected);
}

#[tokio::test]
async fn only_so_many_names_are_remembered_and_none_is_reopened() {
    let (folder, t) = (Folder::new(), table("t", "a"));
    let mut run = folder.run().await;
    run.write(&t, "1").await;
    run.ddl(&rename("t", "u", origin("first", 1)), 200).await;
    for nth in 2..=102 {
        run.ddl(&rename(&format!("gone{nth}"), "u", origin("first", nth)), 200 + nth).await;
    }
    run.store(&t, "2").await;
    assert_eq!(folder.replay().last_chunk().unwrap(), &["t@303 a:", "t 2"]);
    assert!(!folder.get(".changefeed/checkpoint").unwrap().contains(r#""gone2""#));
}

#[tokio::test]
async fn an_exchange_carries_its_query_once_even_over_a_crash() {
    let folder = Folder::new();
    let exchange = |name| ddl(ExchangePartition, &table(name, "a"), "exchange", origin("first", 1));
    let mut run = folder.run().await;
    run.ddl(&exchange("parted"), 200).await;
    run.barrier().await.unwrap();
    folder.run().await.ddl(&exchange("plain"), 200).await;
    assert_eq!(folder.replay(), ["parted@200 a:exchange", "plain@201 a:"]);
}

#[tokio::test]
async fn each_truncate_of_the_copy_follows_the_rows_before_it() {
    let (folder, t) = (Folder::new(), table("t", "a"));
    let copy =
        CopyOrigin { file: "first".into(), offset: 4, micros: 0, edges: CopyEdges::default(), is_mariadb: false };
    for line in ["1", "2"] {
        let mut run = folder.run().await;
        run.ddl(&ddl(TruncateTable, &t, "truncate", Origin::Copy(copy.clone())), 200).await;
        run.write(&t, line).await;
        run.upload().await;
    }
    assert_eq!(folder.replay(), ["t@200 a:truncate", "t 1", "t@201 a:truncate", "t 2"]);
}

#[tokio::test]
async fn files_of_another_writer_or_of_other_settings_are_followed_by_a_new_version() {
    let mut folder = Folder::new();
    for (name, version) in [("early", BASE + 50), ("late", BASE + 500)] {
        folder.put(&format!("d/{name}/meta/schema_{version}_0000000097.json"), "a:");
        folder.put(&format!("d/{name}/{version}/2999-01-01/CDC000007.csv"), "theirs");
    }
    let mut run = folder.run().await;
    run.store(&table("early", "a"), "1").await;
    run.store(&table("late", "a"), "2").await;
    folder.settings.date_separator = DateSeparator::Year;
    folder.run().await.store(&table("late", "a"), "3").await;
    let expected =
        "early@50 a:|early theirs|early@100 a:|early 1|late@500 a:|late theirs|late@501 a:|late 2|late@502 a:|late 3";
    assert_eq!(folder.replay().join("|"), expected);
}
