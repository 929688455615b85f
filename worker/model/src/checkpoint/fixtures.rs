//! Holds the format to the topics in `checkpoints/`, which real workers of each version stored.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::record::FORMAT_VERSION;
use super::{ChunkedTables, Record, Rival};

/// One worker's slot.
struct Fixture {
    path: PathBuf,
    record: Vec<u8>,
    chunks: BTreeMap<String, Vec<u8>>,
    rivals: Vec<String>,
}

fn fixtures(version: u32) -> Vec<Fixture> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("checkpoints/v{version}"));
    let files = fs::read_dir(folder).unwrap_or_else(|_| panic!("format version {version} has no fixtures"));
    let read = |path: PathBuf| {
        let entries: Vec<(i64, String, String)> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let empty = || Fixture { path: path.clone(), record: Vec::new(), chunks: BTreeMap::new(), rivals: Vec::new() };
        let mut slots = BTreeMap::new();
        for (_, key, value) in entries {
            let parts = Vec::from_iter(key.split('/'));
            let fixture = slots.entry(parts[1].to_owned()).or_insert_with(empty);
            match parts[..] {
                ["checkpoint", ..] => fixture.record = value.into_bytes(),
                ["tables", .., id] => drop(fixture.chunks.insert(id.to_owned(), value.into_bytes())),
                ["rival", ..] => fixture.rivals.push(value),
                _ => {}
            }
        }
        // A hand-over claims a slot before it stores anything there.
        slots.retain(|slot, fixture| slot == "0" || !fixture.record.is_empty());
        slots.into_values()
    };
    files.flat_map(|file| read(file.unwrap().path())).collect()
}

/// What a record says, whichever version wrote it.
pub(super) fn content(record: &[u8]) -> Value {
    let mut record: serde_json::Map<_, _> = serde_json::from_slice(record).unwrap();
    record.retain(|name, _| name != "version" && name != "checksum");
    record.into()
}

#[test]
fn each_version_has_fixtures_of_every_kind_of_state() {
    type Kind = (&'static str, fn(&Value) -> bool);
    let kinds: [Kind; 9] = [
        ("GTIDs", |r| r["source"]["state"]["kind"] == "mysql" && r["source"]["state"]["gtids"].is_string()),
        ("a file and offset", |r| r["source"]["state"]["gtids"].is_null()),
        ("MariaDB", |r| r["source"]["state"]["kind"] == "mariadb"),
        ("a cut transaction", |r| r["partial"].is_object()),
        ("a copy in progress", |r| r["copy"]["begun"][0]["ranges"][0].is_object()),
        ("a prepared transaction", |r| r["source"]["state"]["prepared"].is_object()),
        ("the sink's state", |r| r["sink"]["partitions"].is_object()),
        ("a finished feed", |r| r["finished"].is_string()),
        ("a worker at rest", |r| r["at_rest"] == true),
    ];
    let since_3: [Kind; 4] = [
        ("handled requests", |r| r["handled"]["latest"][0]["digest"].is_string()),
        ("a reset", |r| r["replaces"][0].is_string()),
        ("a skip inside a transaction", |r| r["skipped"][0]["within"]["transaction"].is_object()),
        ("a skip inside a copy", |r| !r["skipped"][0]["within"]["copy"].is_null()),
    ];
    let since_4: [Kind; 9] = [
        ("a seed", |r| r["share"]["stage"] == "seeding" && r["share"]["generation"].is_u64()),
        ("pins", |r| r["share"]["pins"][0]["tables"][0].is_string()),
        ("a second worker", |r| r["share"]["index"] == 1),
        ("a meeting", |r| r["source"]["state"]["meetings"][0]["tables"][0].is_object()),
        ("a Kafka source", |r| r["source"]["state"]["kind"] == "kafka"),
        ("a topic's watermark", |r| r["source"]["state"]["partitions"][0]["watermark"].is_u64()),
        ("a topic's DDL", |r| r["source"]["state"]["followed"][0].is_object()),
        ("a cut in a topic's transaction", |r| r["source"]["state"]["cuts"][0].is_object()),
        ("a skipped message", |r| r["skipped"][0]["within"]["message"].is_object()),
    ];
    for version in 1..=FORMAT_VERSION {
        let records: Vec<Value> =
            fixtures(version).iter().map(|f| serde_json::from_slice(&f.record).unwrap()).collect();
        assert!(records.iter().all(|record| record["version"] == version));
        let later = [(3, &since_3[..]), (4, &since_4[..])];
        for (kind, shows) in
            kinds.iter().chain(later.into_iter().filter(|(since, _)| version >= *since).flat_map(|it| it.1))
        {
            assert!(records.iter().any(shows), "version {version} has no fixture with {kind}");
        }
    }
}

#[test]
fn each_opens_and_loses_nothing_and_the_present_version_is_written_back_byte_for_byte() {
    for version in 1..=FORMAT_VERSION {
        for Fixture { path, record, chunks, rivals } in fixtures(version) {
            let opened = Record::parse(&record).and_then(|r| r.into_checkpoint(|id| chunks.get(id).map(Vec::as_slice)));
            let checkpoint = opened.unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
            let mut tables = ChunkedTables::default();
            tables.update(&checkpoint.position.boundary);
            let written = Record::new(&checkpoint, &tables).to_bytes();

            let changed = format!("{}: what is stored has changed, which takes a new version", path.display());
            assert_eq!(content(&written), content(&record), "{changed}");
            assert!(version < FORMAT_VERSION || written == record, "{changed}");
            assert!(tables.chunks().all(|chunk| chunks.get(&chunk.id) == Some(&chunk.bytes)), "{changed}");
            for note in rivals {
                assert_eq!(serde_json::to_string(&serde_json::from_str::<Rival>(&note).unwrap()).unwrap(), note);
            }
        }
    }
}

#[test]
fn a_floor_keeps_its_own_copy_apart_from_the_seeds() {
    let all = fixtures(FORMAT_VERSION);
    let Fixture { record, chunks, .. } = all.iter().find(|it| it.path.ends_with("hand-over.json")).unwrap();
    let seed = Record::parse(record).unwrap().into_checkpoint(|id| chunks.get(id).map(Vec::as_slice)).unwrap();
    let floors = &seed.position.boundary.floors;
    assert_eq!(Vec::from_iter(floors.iter().map(|floor| floor.share.to_string())), ["worker 0 of 2", "worker 1 of 2"]);
    assert_eq!(Vec::from_iter(floors.iter().map(|floor| floor.copy.begun.len())), [0, 1]);
    assert!(floors[0].copy.tables.is_empty() && floors[1].copy.tables.len() == 1);
}

#[test]
fn no_flipped_bit_and_no_cut_goes_unnoticed() {
    for Fixture { path, mut record, .. } in fixtures(FORMAT_VERSION) {
        for at in 0..record.len() {
            assert!(Record::parse(&record[..at]).is_err(), "{} cut at {at}", path.display());
            for bit in 0..8 {
                record[at] ^= 1 << bit;
                assert!(Record::parse(&record).is_err(), "{}, bit {bit} of byte {at}", path.display());
                record[at] ^= 1 << bit;
            }
        }
    }
}
