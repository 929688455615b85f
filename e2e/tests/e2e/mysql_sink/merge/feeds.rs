//! Feeds that share a table.

use anyhow::Result;

use crate::mysql_sink::rig::Rig;

const SHARD: &str = "CREATE TABLE s (id INT PRIMARY KEY, n INT)";

#[tokio::test]
async fn a_running_feed_notices_a_second_and_neither_touches_the_others_rows() -> Result<()> {
    let mut first = Rig::new(&format!("{SHARD}; INSERT s VALUES (1, 1), (2, 1)")).await?;
    let mut second = Rig::new(&format!("{SHARD}; INSERT s VALUES (2, 2), (3, 2)")).await?;
    let database = first.database.clone();
    let names =
        [&first, &second].map(|rig| format!("{}.s (feed {}/{})", rig.database, rig.feed.namespace, rig.feed.name));
    let names = [names[0].as_str(), names[1].as_str()];
    first.merge_into(&database).run().await?;
    assert_eq!(first.merged("*").await?, ["1 1", "2 1"]);

    // The copy meets a row from when the first feed had the table to itself, and waits until that feed removes it.
    second.merge_into(&database).start().await?;
    second.stops_with("ErrKeyCollision", &names).await?;
    first.exec("DELETE FROM s WHERE id = 2").await?;
    second.recovers().await?;

    // In one batch with its delete, the insert would never reach the target.
    first.exec("INSERT s VALUES (3, 1)").await?;
    let report = first.stops_with("ErrKeyCollision", &names).await?;
    first.exec("DELETE FROM s WHERE id = 3; INSERT s VALUES (4, 1)").await?;
    first.skip_blocker(&report).await?;
    assert_eq!(first.merged("*").await?, ["1 1", "2 2", "3 2", "4 1"]);

    first.exec("TRUNCATE s; ALTER TABLE s ADD m INT DEFAULT 5; INSERT s (id) VALUES (5)").await?;
    second.exec("ALTER TABLE s ADD m INT DEFAULT 6").await?;
    second.settle().await?;
    assert_eq!(first.merged("id, m").await?, ["2 6", "3 6", "5 5"]);

    // Its database is the target's too.
    first.exec(&format!("DROP DATABASE {database}")).await?;
    assert_eq!(first.merged("id, m").await?, ["2 6", "3 6"]);
    Ok(())
}
