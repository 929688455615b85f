//! What the decoders' targets share. An input is a protocol's variant, the shared settings, and then a topic: its
//! records, schemas and claims, each a tag and two counted parts. The first inputs are those of the property tests.

#[path = "../../codecs/tests/codecs/properties/case.rs"]
mod case;
#[path = "../../codecs/tests/codecs/properties/cells.rs"]
mod cells;
#[path = "../../codecs/tests/codecs/properties/file.rs"]
pub mod file;
#[path = "../../codecs/tests/codecs/properties/topic.rs"]
mod topic;
#[path = "../../codecs/tests/codecs/properties/variants.rs"]
pub mod variants;

use changefeed_codecs::{Decoder, message_format};
use changefeed_crds::settings::{CodecSettings, Protocol};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use self::case::{COMPRESSIONS, cases, claim_check};
use self::topic::{Record, Topic};
use crate::{counted, take_byte, take_counted};

const SCHEMA: u8 = 4;
const CLAIM: u8 = 5;
/// The bits of any lower tag, which is a record's.
const HAS_KEY: u8 = 1;
const HAS_VALUE: u8 = 2;

pub const WORDS: [&[u8]; 8] =
    [b"null", b"true", b"[]", b"{}", b"e999", br"\ud800", b"18446744073709551616", b"\xfe\xff\xff\xff\x0f"];

/// The target for one of the functions in `variants`.
#[macro_export]
macro_rules! decoder_target {
    ($protocol:ident) => {
        use $crate::messages::{WORDS, run, seeds, variants::$protocol as variants};

        libfuzzer_sys::fuzz_target!(init: $crate::prepare(seeds(&variants()), WORDS), |input: &[u8]| run(&variants(), input));
    };
}

pub fn run(variants: &[Protocol], mut input: &[u8]) {
    let [variant, compression, raw_claims] = [(); 3].map(|()| usize::from(take_byte(&mut input)));
    let codec = CodecSettings {
        compression: COMPRESSIONS[compression % COMPRESSIONS.len()],
        large_messages: claim_check(raw_claims % 2 == 1),
        ..CodecSettings::default()
    };
    let mut topic = Topic::default();
    while !input.is_empty() {
        let (tag, first, second) = (take_byte(&mut input), take_counted(&mut input), take_counted(&mut input));
        let present = |bit: u8, part: &[u8]| (tag & bit != 0).then(|| part.to_vec());
        match tag {
            SCHEMA => topic.schemas.push(second.to_vec()),
            CLAIM => _ = topic.claims.insert(String::from_utf8_lossy(first).into_owned(), second.to_vec()),
            _ => topic.records.push(Record { key: present(HAS_KEY, first), value: present(HAS_VALUE, second) }),
        }
    }
    let protocol = &variants[variant % variants.len()];
    let mut decoder = Decoder::new(protocol, &codec);
    topic.records.iter().for_each(|record| _ = topic.read_or_refuse(&mut decoder, record));

    let format = message_format(protocol, &codec);
    let (mut reader, mut declared) = (format.reader(), None);
    for batch in topic.records.iter().filter_map(|record| topic.read_typed_or_refuse(&mut *reader, record)).flatten() {
        // The first rows' table stands for one from DDL.
        _ = format.conform(&batch, declared.get_or_insert_with(|| batch.table().clone()));
    }
}

pub fn seeds(variants: &[Protocol]) -> Vec<Vec<u8>> {
    let (mut runner, cases, mut seeds) = (TestRunner::deterministic(), cases(5), Vec::new());
    for round in 0..32 {
        let mut case = cases.new_tree(&mut runner).expect("nothing is filtered out for good").current();
        case.changes = vec![case.changes.swap_remove(round % case.changes.len())];
        for (variant, protocol) in variants.iter().enumerate() {
            let case = variants::suited(protocol, &case);
            let topic = Topic::of(protocol, &case).expect("the case suits the protocol");
            let compression = COMPRESSIONS.iter().position(|it| *it == case.codec.compression).expect("all are listed");
            let mut start =
                vec![variant as u8, compression as u8, (case.codec.large_messages == claim_check(true)).into()];
            start.extend(topic.schemas.iter().flat_map(|schema| entry(SCHEMA, b"", schema)));
            for (name, content) in &topic.claims {
                start.extend(entry(CLAIM, name.as_bytes(), content));
            }
            // A row of the protocol simple needs the record before it, and may come first.
            let records: Vec<_> = topic.records.iter().map(record).collect();
            for pair in records.chunks(2) {
                seeds.push([start.clone(), pair.concat()].concat());
                seeds.push(start.iter().chain(pair.iter().rev().flatten()).copied().collect());
            }
        }
    }
    seeds
}

/// For the target of files, whose inputs are as `File::packed` gives them.
pub fn file_seeds() -> Vec<Vec<u8>> {
    let (mut runner, inputs) = (TestRunner::deterministic(), (cases(5), file::protocols()));
    let seed = |_| {
        let (case, protocol) = inputs.new_tree(&mut runner).expect("some options are accepted").current();
        file::File::of(&protocol, &case, "\r\n").expect("any case suits files").packed()
    };
    (0..128).map(seed).collect()
}

fn record(Record { key, value }: &Record) -> Vec<u8> {
    let tag = u8::from(key.is_some()) * HAS_KEY + u8::from(value.is_some()) * HAS_VALUE;
    entry(tag, key.as_deref().unwrap_or_default(), value.as_deref().unwrap_or_default())
}

fn entry(tag: u8, first: &[u8], second: &[u8]) -> Vec<u8> {
    [vec![tag], counted(first), counted(second)].concat()
}
