//! Comparisons of what routing and filters have made of the sources.

use anyhow::{Result, ensure};
use changefeed_e2e::scratch_dir;
use serde_json::json;

use super::{Outcome, mend, numbers, texts};
use crate::mysql_sink::rig::Rig;

#[tokio::test]
async fn the_shards_of_two_feeds_are_compared_with_one_target() -> Result<()> {
    let shard = |name: &str, rest: u32| {
        let rows = format!("SELECT n, 'v' FROM {} WHERE n % 3 = {rest}", numbers(300));
        format!("CREATE TABLE {name} (id INT PRIMARY KEY, v TEXT); INSERT {name} {rows}")
    };
    let mut one = Rig::new(&format!("{}; {}", shard("part_0", 0), shard("part_1", 1))).await?;
    let mut other = Rig::new(&shard("part_2", 2)).await?;
    let routes = json!([{"matcher": ["*.*"], "target-schema": one.database, "target-table": "whole"}]);
    for rig in [&mut one, &mut other] {
        rig.set("sink.dispatchers", routes.clone()).run().await?;
        rig.settle().await?;
    }
    let folder = scratch_dir("diff")?;
    let file = folder.path().join("other.yaml");
    std::fs::write(&file, other.manifest())?;
    let (manifest, both) = (one.manifest(), [&*file.to_string_lossy(), "--chunk-rows", "20"]);

    let alone = Outcome::of(&manifest, &[]).await?.is("trouble")?;
    ensure!(alone.table("whole")["error"].as_str().is_some_and(|it| it.contains(&other.feed.name)), "{}", alone.0);
    let equal = Outcome::of(&manifest, &both).await?.is("equal")?;
    assert_eq!((texts(&equal.table("whole")["sources"]).len(), &equal.table("whole")["sourceRows"]), (3, &json!(300)));

    one.exec_on_target("DELETE FROM whole WHERE id IN (3, 5); UPDATE whole SET v = 'w' WHERE id = 100").await?;
    one.exec_on_target("INSERT whole VALUES (301, 'v')").await?;
    assert_eq!(
        Outcome::of(&manifest, &both).await?.rows("whole"),
        ["changed `id` = 100 v", "extra `id` = 301", "missing `id` = 3", "missing `id` = 5"]
    );
    let script = mend(&manifest, &both, one.target).await?;
    assert_eq!(script.matches("-- Not mended: ").count(), 2, "{script}");
    assert_eq!(one.target_rows("SELECT COUNT(*), SUM(id), MAX(v) FROM whole").await?, ["298 45142 v"]);
    tokio::try_join!(one.stop(), other.stop()).map(drop)
}

#[tokio::test]
async fn what_a_feed_hides_or_leaves_out_is_named_and_never_printed() -> Result<()> {
    let mut rig = Rig::new(
        "CREATE TABLE people (id INT PRIMARY KEY, email VARCHAR(20), photo BLOB, state VARCHAR(9), visits INT);
        INSERT people VALUES (1, 'hidden@x', 'hidden', 'paid', 1), (2, 'hidden@y', '', 'paid', 2),
            (3, 'hidden@z', '', 'PAID', 3), (4, NULL, '', 'open', 4)",
    )
    .await?;
    let all = json!(["*.*"]);
    rig.set("sink.dispatchers", json!([{"matcher": all, "target-table": "guests"}]))
        .set("sink.column-selectors", json!([{"matcher": all, "columns": ["*", "!photo"]}]))
        .set("sink.masks", json!([{"matcher": all, "columns": ["email"], "constant": "someone"}]))
        .set("filter.row-conditions", json!([{"matcher": all, "where": "state = 'paid'"}]))
        .set("filter.event-filters", json!([{"matcher": all, "ignore-event": ["delete"]}]));
    rig.run().await?;
    rig.settle().await?;
    rig.stop().await?;

    let equal = Outcome::of(&rig.manifest(), &[]).await?.is("equal")?;
    assert_eq!(equal.table("guests")["sourceRows"], 2);
    assert_eq!(
        texts(&equal.table("guests")["notes"]),
        [
            "the column photo is not compared, since a selector drops it",
            "only the source's rows that meet spec.filter.row-conditions[0].where are compared",
            "what spec.filter.event-filters[0] has left out shows as a difference",
            "the column email is not compared, since it is masked",
        ]
    );
    rig.exec_on_target("DELETE FROM guests WHERE id = 1; UPDATE guests SET visits = 9").await?;
    let script = mend(&rig.manifest(), &[], rig.target).await?;
    ensure!(!script.contains("hidden") && script.contains("-- Not mended: "), "{script}");
    assert_eq!(rig.target_rows("SELECT * FROM guests").await?, ["2 someone paid 2"]);
    Ok(())
}
