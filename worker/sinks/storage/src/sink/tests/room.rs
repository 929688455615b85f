use changefeed_model::meters::FlushReason;

use super::*;
use crate::sink::gathering::{ClosedFile, Gathering, OPEN_MEMORY};

const TABLES: usize = 40;
const ROUNDS: usize = 24;

/// Of about 100 kB, and unlike any other.
fn line(table: usize, round: usize) -> String {
    format!("{table:03}.{round:02};").repeat(15_001)
}

#[tokio::test]
async fn what_memory_cannot_hold_waits_in_the_spool_or_closes_early_and_all_arrives() {
    let tables: Vec<_> = (0..TABLES).map(|nth| table(&format!("t{nth}"), "a")).collect();
    for (quota, spool_dir, is_whole) in [(1 << 30, ".", true), (20 << 20, ".", false), (1 << 30, "missing", false)] {
        let mut folder = Folder::new();
        folder.settings.spool_quota_bytes = quota;
        folder.settings.spool_dir = Some(folder.outside.path().join(spool_dir).display().to_string());
        let mut run = folder.run().await;
        for round in 0..ROUNDS {
            for (nth, table) in tables.iter().enumerate() {
                if let Some(room) = run.sink.congestion() {
                    room.await;
                }
                run.write(table, &line(nth, round)).await;
            }
        }
        run.barrier().await.unwrap();
        let is_warned = run.sink.status().warnings.iter().any(|warning| warning.contains("spool-base-dir"));
        assert_eq!(is_warned, spool_dir == "missing");

        let mut files = folder.paths();
        files.retain(|path| path.ends_with(".csv"));
        assert_eq!(files.len() == TABLES, is_whole, "{} files with {quota} in {spool_dir}", files.len());
        for nth in 0..TABLES {
            let own = files.iter().filter(|path| path.starts_with(&format!("d/t{nth}/")));
            let stored: String = own.map(|path| folder.get(path).unwrap()).collect();
            assert!(stored == (0..ROUNDS).map(|round| line(nth, round)).collect::<String>(), "table {nth}");
        }
    }
}

#[test]
fn memory_and_spool_stay_within_their_bounds_whatever_the_number_of_tables() {
    let (mut folder, quota) = (Folder::new(), 1 << 20);
    folder.settings.spool_quota_bytes = quota;
    let mut gathering = Gathering::new(&folder.settings, Arc::new(Plain));
    let (line, mut rows, mut most_spooled) = ([b'x'; 500], 0, 0);
    let mut close = |closed: ClosedFile| rows += closed.file.rows;
    for nth in 0..20_000 {
        gathering.add(&table(&nth.to_string(), "a"), [[&line[..]].into_iter()].into_iter(), &mut close);
        most_spooled = gathering.spooled_bytes().max(most_spooled);
        assert!(gathering.held().memory <= OPEN_MEMORY);
    }
    gathering.close_all(FlushReason::Barrier, &mut close);
    assert!((1..=quota).contains(&most_spooled), "{most_spooled}");
    assert_eq!((rows, gathering.held().memory, gathering.spooled_bytes()), (20_000, 0, 0));
}

#[tokio::test]
async fn a_huge_row_keeps_its_place_among_small_ones() {
    let (folder, t, huge) = (Folder::new(), table("t", "a"), "x".repeat(17 << 20));
    let mut run = folder.run().await;
    assert!(matches!(run.offer(&t, &["before", &huge, "after"]).await, Ok(Written::All)));
    run.barrier().await.unwrap();
    assert!(folder.replay()[1..] == [format!("t before{huge}after")]);
}

/// The test has one thread, so no upload moves until it waits.
#[tokio::test]
async fn a_backlog_of_files_is_told_rather_than_waited_for() {
    let (mut folder, t) = (Folder::new(), table("t", "a"));
    (folder.settings.file_size, folder.settings.worker_count) = (1, 1);
    let mut run = folder.run().await;
    assert!(matches!(run.offer(&t, &["1", "2"]).await, Ok(Written::All)));
    assert!(run.sink.congestion().is_none());
    run.write(&t, "3").await;
    run.sink.congestion().expect("three files wait for one worker").await;
    assert!(run.sink.congestion().is_none() && run.sink.status().messages > 0);
}
