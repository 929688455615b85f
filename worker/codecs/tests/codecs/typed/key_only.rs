//! A row of which the topic has only the key, on its way to another topic.

use changefeed_crds::settings::{
    CanalSettings, DebeziumSettings, LargeMessages, OpenSettings, Protocol, SimpleSettings,
};
use changefeed_model::{KafkaOrigin, Messages, Origin, Reading, Reason, Result, RowBatch, RowOp};

use super::{Reader, shown};
use crate::support::feed::{Feed, KEYED, OLD, Sent, orders, sent};
use crate::support::{NOW, TRANSACTION, batch_from};

fn protocols() -> [Protocol; 4] {
    [
        Protocol::CanalJson(CanalSettings { enable_tidb_extension: true, ..CanalSettings::default() }),
        Protocol::Open(OpenSettings::default()),
        Protocol::Debezium(DebeziumSettings::default()),
        Protocol::Simple(SimpleSettings::default()),
    ]
}

fn feed(protocol: &Protocol) -> Feed {
    Feed::of(protocol.clone()).with(|codec| codec.large_messages = LargeMessages::HandleKeyOnly)
}

fn marked() -> Origin {
    Origin::Kafka(KafkaOrigin { topic: "t".into(), partition: 0, offset: 0, timestamp_millis: None, is_key_only: true })
}

fn written(protocol: &Protocol, batch: &RowBatch) -> Result<Vec<Sent>> {
    let (mut encoder, mut out) = (feed(protocol).encoder(), Messages::default());
    let rows = encoder.rows(&TRANSACTION, batch)?;
    encoder.introduce(batch, NOW, &mut out);
    rows.encode(&TRANSACTION, batch, 0..1, NOW, &mut out).map(|()| sent(&out))
}

/// The last message's row, which must be marked.
fn read_stub(protocol: &Protocol, messages: &[Sent]) -> RowBatch {
    let mut reader = Reader::of(protocol);
    let mut read = |message: &Sent| reader.0.read(message.key.as_deref(), Some(&message.value), &marked()).unwrap();
    match Vec::from_iter(messages.iter().flat_map(&mut read)).pop() {
        Some(Reading::Rows(rows)) if rows.is_key_only => rows.batch,
        other => panic!("{protocol:?} gave {other:?}"),
    }
}

#[test]
fn it_stays_marked_from_any_protocol_to_any_other() {
    for from in protocols() {
        let stub =
            read_stub(&from, &written(&from, &batch_from(marked(), &orders(KEYED), RowOp::Insert, &OLD)).unwrap());
        for to in protocols() {
            assert_eq!(shown(&read_stub(&to, &written(&to, &stub).unwrap())), "id=1", "{from:?} to {to:?}");
        }
    }
}

#[test]
fn it_is_refused_in_a_table_without_a_key() {
    for protocol in protocols() {
        let fault = written(&protocol, &batch_from(marked(), &orders(None), RowOp::Insert, &OLD)).unwrap_err();
        assert_eq!(fault.reason, Reason::ErrIncompleteRow, "{protocol:?}");
    }
}
