//! The stored form of a cursor.

use serde_json::{Value, json};

use super::*;

#[derive(Debug)]
struct Stored(Value);

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("somewhere")
    }
}

impl Cursor for Stored {
    fn to_json(&self) -> Value {
        self.0.clone()
    }
}

fn with_every_member() -> Value {
    json!({
        "kind": "kafka", "topic": "orders", "topic_id": "id",
        "partitions": [
            {"partition": 0, "offset": 17, "index": 2, "watermark": 40, "delivered": 50},
            {"partition": 3, "offset": 4},
        ],
        "cuts": [{"commit_ts": 60, "below": 7, "partitions": [0, 3]}],
        "followed": [{"commit_ts": 30, "digest": 1}],
        "passed": [{"commit_ts": 20, "digest": 2}],
    })
}

#[test]
fn every_member_is_written_back_as_it_was_read() {
    let cursor = KafkaCursor::of(&Stored(with_every_member())).unwrap();
    assert_eq!((cursor.to_json(), &*cursor.to_string()), (with_every_member(), "orders 0:17 3:4"));
}

#[test]
fn so_is_the_cursor_of_every_stored_topic() {
    let versions = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../model/checkpoints")).unwrap();
    let mut count = 0;
    for file in versions.flat_map(|version| version.unwrap().path().read_dir().unwrap()) {
        let entries: Vec<(i64, String, String)> =
            serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let records = entries.iter().filter(|(_, key, _)| key.starts_with("checkpoint/"));
        let sources = records.map(|(.., record)| serde_json::from_str::<Value>(record).unwrap()["source"].take());
        for stored in sources.filter(|source| source["state"]["kind"] == "kafka") {
            let cursor = KafkaCursor::of(&Stored(stored["state"].clone())).unwrap();
            assert_eq!(json!({"text": cursor.to_string(), "state": cursor.to_json()}), stored);
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn what_cannot_be_understood_whole_is_refused() {
    for (member, value, reason) in [
        ("kind", json!("mysql"), Reason::ErrSourceChanged),
        ("later", json!(1), Reason::ErrCheckpointUnreadable),
        (
            "partitions",
            json!([{"partition": 1, "offset": 0}, {"partition": 1, "offset": 5}]),
            Reason::ErrCheckpointUnreadable,
        ),
    ] {
        let mut state = with_every_member();
        state[member] = value;
        assert_eq!(KafkaCursor::of(&Stored(state)).unwrap_err().reason, reason, "{member}");
    }
}

#[test]
fn giving_up_messages_keeps_what_is_delivered_but_no_count_of_rows() {
    let mut cursor = KafkaCursor::of(&Stored(with_every_member())).unwrap();
    cursor.pass_to(0, 20);
    let expected = Place { partition: 0, offset: 20, index: 0, watermark: Tso(40), delivered: Tso(50) };
    assert_eq!((cursor.partitions[0], &cursor.cuts[0].partitions[..]), (expected, &[3][..]));
}
