//! Filters, selectors, masks and targets reach paths, schema files and rows alike.

use anyhow::{Context, Result};
use changefeed_e2e::storage::{Loaded, StoreKind};
use ring::hmac;
use serde_json::json;

use super::rig::{Rig, data_files, outline};

const KEY: &str = "a-key-that-nobody-may-see";
const TABLES: &str = "CREATE TABLE people (id INT PRIMARY KEY, email TEXT, photo TEXT, pin INT, tenant INT);
    CREATE TABLE tmp_work (id INT PRIMARY KEY, note TEXT);
    INSERT INTO people VALUES (1, 'classified-1', 'classified', 1234, 7), (2, 'classified-2', 'classified', 1234, 8);
    INSERT INTO tmp_work VALUES (1, 'classified')";

async fn shaped(kind: StoreKind, protocol: &str) -> Result<()> {
    let mut rig = Rig::new(kind, protocol, TABLES).await?;
    let people = json!([format!("{}.people", rig.database)]);
    let filter = json!({
        "rules": [format!("{}.*", rig.database), "!*.tmp_*"],
        "row-conditions": [{"matcher": people, "where": "tenant = 7"}],
        "event-filters": [{"matcher": people, "ignore-event": ["truncate table"], "ignore-sql": ["ADD COLUMN unheard"]}],
    });
    let masks = json!([
        {"matcher": people, "columns": ["email"], "hash": {"secret": "pepper"}},
        {"matcher": people, "columns": ["pin"], "constant": "***"},
    ]);
    rig.secrets.push(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pepper"}, "stringData": {"key": KEY}}),
    );
    rig.set("source.mode", "snapshot-and-follow").set("filter", filter).set("sink.masks", masks);
    rig.set("sink.column-selectors", json!([{"matcher": people, "columns": ["*", "!photo"]}]));
    rig.set("sink.dispatchers", json!([{"matcher": people, "target-schema": "lake", "target-table": "all_{table}"}]));
    rig.run().await?;
    rig.settled().await?;
    rig.exec(
        "UPDATE people SET tenant = 15 - tenant; INSERT INTO tmp_work VALUES (2, 'classified'); TRUNCATE people;
        ALTER TABLE people ADD COLUMN heard INT; INSERT INTO people VALUES (3, 'classified-3', 'classified', 1, 7, 30);
        ALTER TABLE people ADD COLUMN unheard INT FIRST; INSERT INTO people VALUES (41, 4, NULL, NULL, NULL, 7, 40)",
    )
    .await?;
    rig.settled().await?;
    // An edit changes the columns with no DDL, as the filtered statement did.
    rig.set("sink.column-selectors", json!([{"matcher": people, "columns": ["id", "email", "pin"]}])).run().await?;
    rig.exec("INSERT INTO people (id, tenant) VALUES (5, 7)").await?;

    let loaded = rig.settled().await?;
    let expected = ["I all_people 1", "D all_people 1", "I all_people 2", "all_people #5"];
    let later = ["I all_people 3", "I all_people 4", "I all_people 5"];
    assert_eq!(outline(&loaded), [&expected[..], &later].concat());
    let row = |id| data_files(&loaded).flat_map(|file| &file.rows).find(|row| row.text("id") == Some(id));
    let values = |id| anyhow::Ok(json!(row(id).context("no such row")?.values));
    let hash =
        |text: &str| hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes()), text.as_bytes()));
    assert_eq!(values("1")?, json!({"id": "1", "email": hash("classified-1"), "pin": "***", "tenant": "7"}));
    assert_eq!(
        values("4")?,
        json!({"unheard": "41", "id": "4", "email": null, "pin": null, "tenant": "7", "heard": "40"})
    );
    assert_eq!(values("5")?, json!({"id": "5", "email": null, "pin": null}));

    for loaded in &loaded {
        let Loaded::Schema(file) = loaded else { continue };
        assert!(file.path.starts_with("lake/all_people/meta/") && !file.query.contains(&rig.database), "{file:?}");
        assert!(file.query.is_empty() || file.query.contains("all_people"), "{file:?}");
        assert!(file.columns.iter().any(|column| column.name == "pin" && column.kind == "VARCHAR"), "{file:?}");
    }
    for (path, content) in rig.prefix.contents().await? {
        let content = String::from_utf8_lossy(&content);
        assert!(!content.contains("classified") && !content.contains(KEY) && !path.contains("tmp_"), "{path}");
    }
    Ok(())
}

#[tokio::test]
async fn filters_selectors_masks_and_targets_apply() -> Result<()> {
    tokio::try_join!(shaped(StoreKind::Minio, "csv"), shaped(StoreKind::Folder, "canal-json")).map(drop)
}
