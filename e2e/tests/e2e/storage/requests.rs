//! A rewind and a resnapshot add files behind those that a loader has taken, and change none of them.

use anyhow::Result;
use changefeed_e2e::storage::{Loader, StoreKind};
use serde_json::json;

use super::rig::{Rig, data_files, outline};
use crate::recovery::rig::file_and_offset;

const TABLES: &str = "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE keyless (id INT)";

async fn repeats(kind: StoreKind, protocol: &str) -> Result<()> {
    let mut rig = Rig::new(kind, protocol, TABLES).await?;
    rig.run().await?;
    let mut loader = Loader::new(&rig.prefix, &rig.feed);
    let mut news = async |rig: &Rig| {
        rig.settled().await?;
        anyhow::Ok(outline(&loader.poll().await?))
    };
    rig.exec("INSERT INTO keyless VALUES (7), (7); INSERT INTO t VALUES (1)").await?;
    let place = file_and_offset(rig.mysql).await?;
    rig.exec("INSERT INTO t VALUES (2); TRUNCATE t; INSERT INTO t VALUES (3)").await?;
    assert_eq!(news(&rig).await?, ["I keyless 7", "I keyless 7", "I t 1", "I t 2", "t #11", "I t 3"]);
    let mut first_files = rig.prefix.contents().await?;
    first_files.retain(|path, _| path.ends_with(".csv") || path.ends_with(".json"));

    // The statement comes again too, or row 2 would stay.
    rig.request(json!({"rewind": {"to": place}})).await?;
    assert_eq!(news(&rig).await?, ["I t 2", "t #11", "I t 3"]);

    rig.request(json!({"resnapshot": {"tables": [format!("{}.t", rig.database)]}})).await?;
    assert_eq!(news(&rig).await?, ["I t 3"]);
    rig.request(json!({"resnapshot": {"tables": [format!("{}.keyless", rig.database)]}})).await?;
    assert_eq!(news(&rig).await?, ["keyless #11", "I keyless 7", "I keyless 7"]);

    let (loaded, contents) = (rig.settled().await?, rig.prefix.contents().await?);
    let files = data_files(&loaded).filter(|file| file.definition.table == "t");
    let stamps: Vec<_> = files.flat_map(|file| &file.rows).map(|row| row.commit_ts).collect();
    assert!(stamps.is_sorted_by(|a, b| a < b), "{stamps:?}");
    first_files.iter().for_each(|(path, content)| assert_eq!(contents.get(path), Some(content), "{path}"));
    Ok(())
}

#[tokio::test]
async fn a_rewind_and_a_resnapshot_only_add_files() -> Result<()> {
    tokio::try_join!(repeats(StoreKind::Minio, "canal-json"), repeats(StoreKind::Folder, "csv")).map(drop)
}
