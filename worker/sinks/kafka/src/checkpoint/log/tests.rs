use std::fs;
use std::path::Path;

use super::*;

const CLAIM: (&str, Option<&str>) = ("claim/0", Some(r#"{"client":"a","time_millis":1}"#));

fn log(records: &[(&str, Option<&str>)]) -> Log {
    let mut log = Log::default();
    for (offset, (key, value)) in (0..).zip(records) {
        let (key, value) = (Some(key.as_bytes()), value.map(str::as_bytes));
        assert!(log.apply(&Fetched { topic: "t", partition: 0, offset, key, value }).is_continue());
    }
    log
}

pub(in crate::checkpoint) fn record(id: &str, epoch: u64) -> String {
    format!(
        r#"{{"version":1,"id":"{id}","feed":"a/b","epoch":{epoch},"share":{{"index":0,"of":1}},"time_millis":1,"partial":null,"sink":null,
        "clock":{{"commit_ts":445644800000000001,"in_second":1}},"source":{{"text":"","state":null}},"requests":{{}},"tables":[]}}"#
    )
}

#[test]
fn the_highest_epoch_wins_even_when_a_stale_worker_writes_last() {
    let mut records = vec![CLAIM; 10];
    let (successor, stale) = (record("successor", 10), record("stale", 9));
    records.extend([("checkpoint/0/10", Some(&*successor)), ("checkpoint/0/9", Some(&*stale))]);
    let stored = log(&records).stored().unwrap();
    assert_eq!((stored.owner, stored.checkpoint.unwrap().id.as_str()), (Some(10), "successor"));
}

#[test]
fn a_record_that_no_new_epoch_could_beat_is_refused() {
    let record = record("a", 500);
    let reason = |records: &[_]| log(records).stored().unwrap_err().reason;
    assert_eq!(reason(&[CLAIM, ("checkpoint/0/500", Some(&record))]), Reason::ErrCheckpointUnreadable);
    assert_eq!(reason(&[("checkpoint/0/500", Some(&record))]), Reason::ErrCheckpointLost);
}

#[test]
fn a_note_is_neither_removed_by_the_holder_nor_left_for_one_that_cannot_read_it() {
    let (record, note) = (record("a", 1), r#"{"identity":{"feed":"c/d","uid":null},"time_millis":1}"#);
    let log = log(&[CLAIM, ("checkpoint/0/1", Some(&record)), ("rival/0/c/d/", Some(note))]);
    assert_eq!(log.stored().unwrap().rivals[0].identity.feed, "c/d");
    assert_eq!(log.summary().keys, [Key::Record { epoch: 1 }].into());
    assert!(!log.admits_rivals());
}

#[test]
fn a_key_has_one_spelling() {
    for key in ["checkpoint/0/07", "checkpoint/0/+7", "checkpoint/1/7", "claim/0/", "rival/0"] {
        assert_eq!(Key::parse(key.as_bytes(), 0), None, "{key}");
    }
    assert_eq!(Key::parse(b"checkpoint/1/7", 1), Some(Key::Record { epoch: 7 }));
    assert_eq!(Key::parse(b"claim/01", 1), None);
}

#[test]
fn every_stored_topic_opens() {
    let mut opened = 0;
    for version in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../model/checkpoints")).unwrap() {
        for fixture in fs::read_dir(version.unwrap().path()).unwrap() {
            let path = fixture.unwrap().path();
            let records: Vec<(i64, String, String)> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            let mut logs = BTreeMap::new();
            for (offset, key, value) in records {
                let slot = key.split('/').nth(1).unwrap().parse().unwrap();
                let log = logs.entry(slot).or_insert_with(|| Log { slot, ..Log::default() });
                let (key, value) = (Some(key.as_bytes()), Some(value.as_bytes()));
                assert!(log.apply(&Fetched { topic: "t", partition: slot, offset, key, value }).is_continue());
            }
            // A hand-over claims a slot before it stores anything there.
            for log in logs.values().filter(|log| log.slot == 0 || !log.values.is_empty()) {
                let stored = log.stored().unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
                assert!(State::parse(&stored.checkpoint.unwrap().sink).unwrap().is_some());
                opened += 1;
            }
        }
    }
    assert!(opened > 0);
}
