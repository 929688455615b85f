use changefeed_model::Reason;
use jiff::tz::{self, TimeZone};

use super::*;

const INDEX: &str = "d/t/1000000000000100/meta/CDC.index";

fn six_digits() -> Folder {
    let mut folder = Folder::new();
    folder.settings.file_index_digits = 6;
    folder
}

#[tokio::test]
async fn files_close_at_their_size_in_order_and_each_has_its_header() {
    let mut folder = six_digits();
    folder.settings.file_size = 9;
    let mut run = folder.run().await;
    let written = run.offer(&table("headed", "a"), &["1;", "2;", "3;", "four and more;", "5;"]).await;
    assert!(matches!(written, Ok(Written::All)));
    run.move_to(150);
    run.barrier().await.unwrap();
    run.barrier().await.unwrap();
    assert_eq!(folder.replay()[1..], ["headed head;1;2;", "headed head;3;four and more;", "headed head;5;"]);
    assert_eq!(folder.get("d/headed/1000000000000100/meta/CDC.index").unwrap(), "CDC000003.csv\n");
    assert_eq!(folder.get("metadata").unwrap(), r#"{"checkpoint-ts":1000000000000150}"#);
    assert_eq!((run.sink.acknowledged(), run.sink.status().messages), (5, 5));
}

#[tokio::test]
async fn max_message_bytes_blocks_a_larger_row_and_closes_files() {
    let (mut folder, t) = (Folder::new(), table("t", "a"));
    folder.settings.max_message_bytes = Some(4);
    let mut run = folder.run().await;
    let Ok(Written::Blocked(fault)) = run.offer(&t, &["1234", "5", "large", "6"]).await else { panic!("not blocked") };
    assert_eq!((fault.reason, run.sink.taken()), (Reason::ErrMessageTooLarge, 2));
    assert!(fault.message.contains("d.t") && fault.message.contains("5 bytes"), "{fault}");
    run.sink.skip(None).await.unwrap();
    run.store(&t, "6").await;
    assert_eq!(folder.replay()[1..], ["t 1234", "t 56"]);
}

#[tokio::test]
async fn no_file_is_replaced_when_the_index_lags_is_damaged_or_is_gone() {
    let (folder, t) = (six_digits(), table("t", "a"));
    folder.run().await.store(&t, "1").await;
    folder.put("d/t/1000000000000100/CDC000002.csv", "unindexed");
    folder.run().await.store(&t, "3").await;
    folder.put("d/t/1000000000000100/CDC000004.csv", "4");
    folder.run().await.store(&t, "4").await;
    folder.put(INDEX, "garbage");
    folder.run().await.store(&t, "5").await;
    for consumed in [INDEX, "d/t/1000000000000100/CDC000001.csv"] {
        std::fs::remove_file(folder.path(consumed)).unwrap();
    }
    folder.run().await.store(&t, "6").await;
    assert_eq!(folder.replay()[1..], ["t unindexed", "t 3", "t 4", "t 5", "t 6"]);
    assert_eq!(folder.get(INDEX).unwrap(), "CDC000006.csv\n");
}

#[tokio::test]
async fn a_stale_worker_stores_nothing_behind_its_successors_files() {
    let (t, u) = (table("t", "a"), table("u", "a"));
    // A directory that it has open, one that it has yet to look for, and a version that it would begin.
    for stale_table in [&t, &u, &table("t", "other")] {
        let folder = six_digits();
        folder.run().await.store(&u, "0").await;
        let mut stale = folder.run().await;
        stale.store(&t, "1").await;
        let mut owner = folder.run().await;
        owner.write(&u, "2").await;
        owner.move_to(200);
        owner.store(&t, "2").await;
        let before = (folder.replay(), folder.get("d/t/1000000000000101/meta/CDC.index").unwrap());

        stale.write(stale_table, "stale").await;
        stale.move_to(300);
        assert_eq!(stale.barrier().await.unwrap_err().reason, Reason::Superseded);
        assert_eq!((folder.replay(), folder.get("d/t/1000000000000101/meta/CDC.index").unwrap()), before);
        assert_eq!(folder.checkpoint_ts(), Some(200));
    }
}

#[tokio::test]
async fn the_owner_goes_on_behind_a_stale_workers_file() {
    let (folder, t) = (six_digits(), table("t", "a"));
    let mut stale = folder.run().await;
    stale.store(&t, "1").await;
    let mut owner = folder.run().await;
    stale.write(&t, "stale").await;
    stale.upload().await;
    owner.store(&t, "2").await;
    // As if another had come between the owner's reading of the index and its file.
    folder.put("d/t/1000000000000100/CDC000004.csv", "late");
    folder.put(INDEX, "CDC000004.csv\n");
    owner.store(&t, "3").await;
    assert_eq!(folder.replay()[1..], ["t 1", "t stale", "t 2", "t late", "t 3"]);
    assert_eq!(folder.get(INDEX).unwrap(), "CDC000005.csv\n");
}

#[tokio::test]
async fn a_date_is_stored_before_its_first_file_and_never_goes_back() {
    let (mut folder, t) = (Folder::new(), table("t", "a"));
    folder.settings.date_separator = DateSeparator::Day;
    for (hours, line) in [(-13, "1"), (13, "2"), (-13, "3")] {
        folder.settings.time_zone = TimeZone::fixed(tz::offset(hours));
        let mut run = folder.run().await;
        run.write(&t, line).await;
        run.upload().await;
    }
    assert_eq!(folder.replay()[1..], ["t 1", "t 2", "t 3"]);
    assert_eq!(folder.paths().iter().filter(|path| path.ends_with("CDC.index")).count(), 2);
}

#[tokio::test]
async fn metadata_never_goes_back_and_stands_still_during_a_copy() {
    let folder = Folder::new();
    let mut run = folder.run().await;
    for (commit_ts, is_copying, expected) in [(200, true, START), (300, false, 300), (250, false, 300)] {
        run.move_to(commit_ts);
        run.set_copying(is_copying);
        run.barrier().await.unwrap();
        assert_eq!(folder.checkpoint_ts(), Some(expected));
    }
}

#[tokio::test]
async fn after_a_failed_upload_nothing_overtakes_it_and_no_checkpoint_covers_it() {
    let (mut folder, t) = (six_digits(), table("t", "a"));
    folder.settings.file_size = 1;
    let mut run = folder.run().await;
    run.store(&t, "1").await;
    std::fs::remove_dir_all(folder.path("d/t/1000000000000100/meta")).unwrap();
    folder.put("d/t/1000000000000100/meta", "in the way of the index");
    let checkpoint = folder.get(".changefeed/checkpoint");

    assert!(matches!(run.offer(&t, &["2", "3"]).await, Ok(Written::All)));
    run.move_to(200);
    let fault = run.barrier().await.unwrap_err();
    run.sink.settle().await;
    assert_eq!((run.sink.taken(), run.sink.flush().await, run.barrier().await), (1, Err(fault.clone()), Err(fault)));
    assert_eq!((folder.get(".changefeed/checkpoint"), folder.checkpoint_ts()), (checkpoint, Some(START)));
    assert_eq!(folder.get("d/t/1000000000000100/CDC000003.csv"), None);
}

#[tokio::test]
async fn any_name_is_stored_under_the_prefix() {
    let folder = Folder::new();
    let names = ["..", "../../x", "a/b", "a%2Fb", "/", "metadata", "meta", ".changefeed", "a\nb", "订单 #1?"];
    let mut run = folder.run().await;
    for name in names {
        run.write(&Arc::new(TableDef { name: TableName::new(name, name), ..(*table("", "a")).clone() }), "1").await;
    }
    run.barrier().await.unwrap();
    let replay = folder.replay();
    assert_eq!(replay.len(), 2 * names.len());
    names.iter().for_each(|name| assert!(replay.contains(&format!("{name} 1")), "{name}"));
    assert_eq!(folder.checkpoint_ts(), Some(START));
}
