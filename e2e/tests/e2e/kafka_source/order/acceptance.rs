//! The worker's memory and disk under a backlog.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::Worker;

use super::super::rig::{Rig, reports, watermark};
use super::{delivered_ids, metric, metric_reaches, noted};

const SORT_MEMORY_MIB: u64 = 16;
const ROW_BYTES: u64 = 4096;

/// Partition 0 has no watermark until all rows wait. Half of them are one transaction, over all partitions.
async fn peak_mib_under(times_the_memory: u64) -> Result<u64> {
    let (rig, note) = (Rig::new(6).await?, "x".repeat(ROW_BYTES as usize));
    let rows = ((times_the_memory * SORT_MEMORY_MIB) << 20) / ROW_BYTES;
    for ids in Vec::from_iter(1..=rows).chunks(4096) {
        let row = |id: &u64| noted((id % 6) as i32, *id, (*id).max(rows / 2), &note);
        rig.send(&Vec::from_iter(ids.iter().map(row))).await?;
    }
    rig.send(&Vec::from_iter((1..6).map(|partition| watermark(partition, rows)))).await?;

    let feed = rig.feed_with_watermarks().set("source.sort-memory", format!("{SORT_MEMORY_MIB}Mi"));
    let worker = Worker::start(&feed.set("source.spill-quota", "2Gi").manifest())?;
    metric_reaches(&worker, "changefeed_sorter_waiting_changes", rows).await?;
    let on_disk = (metric(&worker, "changefeed_spill_bytes").await? as u64) >> 20;
    ensure!(on_disk >= (times_the_memory - 1) * SORT_MEMORY_MIB, "only {on_disk} MiB are on disk");
    rig.send(&[watermark(0, rows)]).await?;
    metric_reaches(&worker, r#"changefeed_changes_total{kind="insert"}"#, rows).await?;
    metric_reaches(&worker, "changefeed_sink_messages_total", rows).await?;
    metric_reaches(&worker, "changefeed_spill_bytes", 0).await?;

    let status = std::fs::read_to_string(format!("/proc/{}/status", worker.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    let peak = peak.context("no peak of memory")?.parse::<u64>()? >> 10;
    println!("a backlog of {} MiB: {on_disk} MiB on disk, a peak of {peak} MiB", times_the_memory * SORT_MEMORY_MIB);
    Ok(peak)
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_backlog_of_ten_times_the_sorters_memory_drains_with_memory_flat() -> Result<()> {
    // A backlog much below ten times is gone before the queues behind the sorter have filled.
    let (ten, thirty) = (peak_mib_under(10).await?, peak_mib_under(30).await?);
    ensure!(thirty < ten + 2 * SORT_MEMORY_MIB, "320 MiB more of backlog took the peak from {ten} to {thirty} MiB");
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_quota_below_what_lies_between_two_watermarks_stalls_the_feed_until_it_is_raised() -> Result<()> {
    const ROWS: u64 = 2000;
    let (rig, note) = (Rig::new(2).await?, "x".repeat(ROW_BYTES as usize));
    rig.send(&Vec::from_iter((1..=ROWS).map(|id| noted((id % 2) as i32, id, id, &note)))).await?;
    rig.send(&[watermark(0, ROWS), watermark(1, ROWS)]).await?;
    let feed = rig.feed_with_watermarks().set("source.sort-memory", "1Mi").set("source.spill-quota", "2Mi");
    let worker = Worker::start(&feed.manifest())?;
    reports(&worker, "ErrSpillFull", "spill-quota of 2097152 bytes").await?;
    drop(worker);

    let feed = feed.set("source.spill-quota", "32Mi");
    let _worker = Worker::start(&feed.manifest())?;
    assert_eq!(delivered_ids(rig.kafka, &feed, ROWS as usize).await?, Vec::from_iter(1..=ROWS));
    Ok(())
}
