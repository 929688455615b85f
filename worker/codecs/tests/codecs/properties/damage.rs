//! Messages and schemas that were cut, changed or spliced.

use changefeed_codecs::{Decoder, message_format};
use changefeed_crds::settings::Protocol;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestCaseResult;

use super::case::Case;
use super::topic::Topic;

/// Huge lengths and counts in each encoding, and what changes the shape of JSON.
#[rustfmt::skip]
const JUNK: &[&[u8]] = &[
    b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", b"\xfe\xff\xff\xff\x0f", b"\xff\xff\xff\xff\xff\xff\xff\xff", b"\0", b"\x01",
    b"99999999999999999999999", b"e999", b"-", b".", b"null", b"\"", b"\\", b"\\ud800", b"\n", b"[", b"{", b"}", b",",
];

#[derive(Clone, Debug)]
pub struct Damage {
    record: Index,
    part: Part,
    at: Index,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Key,
    Value,
    Schema(Index),
}

#[derive(Clone, Debug)]
enum Kind {
    Cut,
    Flip {
        bit: u8,
    },
    Replace {
        count: usize,
        junk: &'static [u8],
    },
    /// Goes on with another record's value, from that place.
    Splice {
        record: Index,
        from: Index,
    },
    Remove,
}

pub fn damages() -> impl Strategy<Value = Damage> {
    let part = prop_oneof![2 => Just(Part::Key), 6 => Just(Part::Value), 1 => any::<Index>().prop_map(Part::Schema)];
    let kind = prop_oneof![
        2 => Just(Kind::Cut),
        6 => (0..8u8).prop_map(|bit| Kind::Flip { bit }),
        6 => (0..9usize, select(JUNK)).prop_map(|(count, junk)| Kind::Replace { count, junk }),
        2 => any::<[Index; 2]>().prop_map(|[record, from]| Kind::Splice { record, from }),
        1 => Just(Kind::Remove),
    ];
    (any::<[Index; 2]>(), part, kind).prop_map(|([record, at], part, kind)| Damage { record, part, at, kind })
}

impl Damage {
    fn apply(&self, bytes: Option<&[u8]>, topic: &Topic) -> Option<Vec<u8>> {
        let bytes = bytes.unwrap_or_default();
        let (head, tail) = bytes.split_at(self.at.index(bytes.len().max(1)));
        let after = |count| tail.get(count..).unwrap_or_default();
        Some(match self.kind {
            Kind::Cut => head.to_vec(),
            Kind::Flip { bit } => [head, &[tail.first().unwrap_or(&0) ^ (1 << bit)], after(1)].concat(),
            Kind::Replace { count, junk } => [head, junk, after(count)].concat(),
            Kind::Splice { record, from } => {
                let other = record.get(&topic.records).value.as_deref().unwrap_or_default();
                [head, &other[from.index(other.len() + 1)..]].concat()
            }
            Kind::Remove => return None,
        })
    }
}

/// Each damaged record is refused or read. One that is refused changes nothing of how the sound one is read.
pub fn check(protocol: &Protocol, case: &Case, topic: &Topic, damages: &[Damage]) -> TestCaseResult {
    let new_decoder = || Decoder::new(protocol, &case.codec);
    let mut decoder = new_decoder();
    let sound: Vec<_> =
        topic.records.iter().map(|record| topic.read(&mut decoder, record)).collect::<Result<_, _>>()?;
    for damage in damages {
        let place = damage.record.index(topic.records.len());
        let mut record = topic.records[place].clone();
        match damage.part {
            Part::Schema(schema) if !topic.schemas.is_empty() => {
                let mut changed = topic.clone();
                let text = schema.get_mut(&mut changed.schemas);
                *text = damage.apply(Some(text), topic).unwrap_or_default();
                changed.read_or_refuse(&mut new_decoder(), &record);
                continue;
            }
            Part::Key => record.key = damage.apply(record.key.as_deref(), topic),
            Part::Value | Part::Schema(_) => record.value = damage.apply(record.value.as_deref(), topic),
        }
        if topic.read_or_refuse(&mut decoder, &record).is_none() {
            prop_assert_eq!(&topic.read(&mut decoder, &topic.records[place])?, &sound[place]);
        } else if matches!(protocol, Protocol::Simple(_)) {
            // What it has read may be a schema, or a row that waits for one.
            topic.records.iter().for_each(|record| _ = topic.read_or_refuse(&mut decoder, record));
            decoder = new_decoder();
            topic.read(&mut decoder, &topic.records[0])?;
        }
    }
    Ok(())
}

/// Whatever a typed reader has been shown, it reads each record as one does that has seen only the first.
pub fn check_typed(protocol: &Protocol, case: &Case, topic: &Topic, damages: &[Damage]) -> TestCaseResult {
    let new_reader = || {
        let mut reader = message_format(protocol, &case.codec).reader();
        topic.read_typed_or_refuse(&mut *reader, &topic.records[0]);
        reader
    };
    let mut reader = new_reader();
    for damage in damages {
        let mut record = damage.record.get(&topic.records).clone();
        match damage.part {
            Part::Schema(schema) if !topic.schemas.is_empty() => {
                let mut changed = topic.clone();
                let text = schema.get_mut(&mut changed.schemas);
                *text = damage.apply(Some(text), topic).unwrap_or_default();
                changed.read_typed_or_refuse(&mut *message_format(protocol, &case.codec).reader(), &record);
                continue;
            }
            Part::Key => record.key = damage.apply(record.key.as_deref(), topic),
            Part::Value | Part::Schema(_) => record.value = damage.apply(record.value.as_deref(), topic),
        }
        let [seasoned, fresh] =
            [&mut reader, &mut new_reader()].map(|reader| topic.read_typed_or_refuse(&mut **reader, &record));
        prop_assert_eq!(format!("{seasoned:?}"), format!("{fresh:?}"));
    }
    Ok(())
}
