//! When a file closes, and which row is too large.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::StoreKind;
use serde_json::json;

use super::rig::{Rig, data_files, outline};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, note LONGTEXT)";

/// Rows of one length, with these ids.
fn inserts(ids: std::ops::Range<u32>) -> String {
    let rows = ids.map(|id| format!("({id}, REPEAT('x', 100))"));
    format!("INSERT INTO t VALUES {}", Vec::from_iter(rows).join(", "))
}

pub async fn a_large_row_arrives(kind: StoreKind, protocol: &str, mib: usize) -> Result<()> {
    let mut rig = Rig::new(kind, protocol, TABLE).await?;
    rig.run().await?;
    // Its length is odd, so that pieces in a wrong order would show.
    let part = format!("é\"\n{}", "0123456789".repeat(100)) + "z";
    let count = (mib << 20) / part.len() + 1;
    rig.exec(&format!("INSERT INTO t VALUES (1, ''), (2, REPEAT('{part}', {count})), (3, '')")).await?;

    let (loaded, expected) = (rig.settled().await?, part.repeat(count));
    assert_eq!(outline(&loaded), ["I t 1", "I t 2", "I t 3"]);
    let large = data_files(&loaded).flat_map(|file| &file.rows).nth(1).context("no row")?;
    ensure!(large.text("note") == Some(&expected), "the row has changed");
    ensure!(rig.worker().tail().await?[1]["after"]["note"] == expected, "tail has changed the row");
    Ok(())
}

#[tokio::test]
async fn by_default_no_row_is_too_large() -> Result<()> {
    a_large_row_arrives(StoreKind::Minio, "csv", 20).await
}

#[tokio::test]
async fn files_close_at_file_size_and_the_rest_waits_for_the_flush_interval() -> Result<()> {
    const FILE_SIZE: usize = 4096;
    let mut rig = Rig::new(StoreKind::Folder, "csv", &format!("{TABLE}; CREATE TABLE quiet LIKE t")).await?;
    rig.uri_parameter("file-size", FILE_SIZE).uri_parameter("flush-interval", "10m").run().await?;
    rig.exec(&format!("BEGIN; INSERT INTO quiet VALUES (1, ''); {}; COMMIT", inserts(100..300))).await?;

    let full_files = async || {
        let loaded = rig.prefix.load(&rig.feed).await?;
        ensure!(data_files(&loaded).count() >= 6, "{:?}", outline(&loaded));
        Ok(loaded)
    };
    let loaded = rig.worker().wait_until("the full files", full_files).await?;
    for file in data_files(&loaded) {
        let line = file.size / file.rows.len();
        assert!(file.definition.table == "t" && (FILE_SIZE..FILE_SIZE + line).contains(&file.size), "{file:?}");
        assert!(rig.prefix.checkpoint_ts().await? < file.rows[0].commit_ts, "metadata vouches for rows that wait");
    }

    // A stop flushes the rest. With a short interval, a lone row needs no stop.
    rig.uri_parameter("flush-interval", "100ms").run().await?;
    rig.exec(&inserts(300..301)).await?;
    let expected = ["I quiet 1".to_owned()].into_iter().chain((100..=300).map(|id| format!("I t {id}")));
    assert_eq!(outline(&rig.settled().await?), Vec::from_iter(expected));
    Ok(())
}

#[tokio::test]
async fn max_message_bytes_closes_files_and_blocks_a_larger_row_until_it_is_skipped_or_allowed() -> Result<()> {
    const LIMIT: usize = 2000;
    let mut rig = Rig::new(StoreKind::Minio, "canal-json", TABLE).await?;
    rig.set("sink.max-message-bytes", LIMIT).run().await?;
    let large = "INSERT INTO t VALUES (1, REPEAT('x', 3000)), (2, ''), (3, REPEAT('x', 3000)), (4, '')";
    rig.exec(&format!("{}; {large}", inserts(100..130))).await?;
    let mut expected: Vec<_> = (100..130).map(|id| format!("I t {id}")).collect();

    let first = blocked_at(&rig, "id=1", &expected).await?;
    for file in data_files(&rig.prefix.load(&rig.feed).await?) {
        assert!(file.size < LIMIT + file.size / file.rows.len(), "{} has {} bytes", file.path, file.size);
    }
    rig.request(json!({"skip": {"change": first}})).await?;
    expected.push("I t 2".to_owned());
    blocked_at(&rig, "id=3", &expected).await?;

    rig.uri_parameter("max-message-bytes", 10_000).run().await?;
    expected.extend(["I t 3".to_owned(), "I t 4".to_owned()]);
    assert_eq!(outline(&rig.settled().await?), expected);
    Ok(())
}

/// Waits until the feed has stopped at that row and has stored these before it. Returns the change's id.
async fn blocked_at(rig: &Rig, key: &str, stored: &[String]) -> Result<String> {
    let is_blocked = async || {
        let (report, found) = (rig.worker().report().await?, outline(&rig.prefix.load(&rig.feed).await?));
        let message = report["message"].as_str().unwrap_or_default();
        ensure!(report["reason"] == "ErrMessageTooLarge" && message.contains(key), "{report}");
        ensure!(report["remedy"].to_string().contains("max-message-bytes"), "{report}");
        ensure!(found == stored, "{found:?}");
        Ok(report["blockedBy"]["id"].as_str().with_context(|| report.to_string())?.to_owned())
    };
    rig.worker().wait_until("the feed to be blocked", is_blocked).await
}
