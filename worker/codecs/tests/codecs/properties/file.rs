//! Writes a case as a storage sink would, and reads it as `tail` would. The fuzz target of files is `read_any`.

use bytes::Bytes;
use changefeed_codecs::{DecodeError, Decoded, FileDecoder, StoredSchema};
use changefeed_crds::settings::{BinaryEncoding, CanalSettings, CodecSettings, CsvSettings, LineSettings, Protocol};
use changefeed_model::{Described, Messages, Origin, RowBatchBuilder};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::case::Case;
use super::topic::TRANSACTION;

/// What values, escapes and headers are made of, and characters of each length. Many make options that are refused.
#[rustfmt::skip]
const CHARACTERS: &[char] = &[
    ',', '|', '|', '@', '"', '\'', '\\', '\t', '\0', '\n', '\r', ' ', ':', '/', '=', '+', '-', '.', '$', '[', ']', 'N', 'n', 'r',
    'e', 't', '0', '1', '¦', '§', '€',
];

/// Whatever a feed can have.
pub fn csv_settings() -> impl Strategy<Value = CsvSettings> {
    let word = |lengths| vec(select(CHARACTERS), lengths).prop_map(String::from_iter);
    let usual = |words: &'static [&str]| select(words).prop_map(String::from);
    let delimiter = prop_oneof![1 => usual(&[",", "||", "|||", "|@|", "¦|", "|¦"]), 3 => word(1..4)];
    let quote =
        prop_oneof![2 => Just(None), 1 => Just(Some(b'"')), 2 => select(CHARACTERS).prop_map(|it| Some(it as u8))];
    let null = prop_oneof![
        usual(&[r"\N", r"\N", "", "NULL", "true", "I"]),
        word(0..3),
        word(0..3).prop_map(|it| format!(r"\{it}"))
    ];
    (delimiter, quote, null, any::<u8>())
        .prop_map(|(delimiter, quote, null, switches)| CsvSettings { delimiter, quote, null, ..switched(switches) })
        .prop_filter("accepted", |settings| settings.check().is_ok())
}

pub fn protocols() -> impl Strategy<Value = Protocol> {
    let canal = CanalSettings { enable_tidb_extension: true, content_compatible: true, ..CanalSettings::default() };
    prop_oneof![4 => csv_settings().prop_map(Protocol::Csv), 1 => Just(Protocol::CanalJson(canal))]
}

fn switched(bits: u8) -> CsvSettings {
    CsvSettings {
        include_commit_ts: bits & 1 != 0,
        output_old_value: bits & 2 != 0,
        output_field_header: bits & 4 != 0,
        binary_encoding: if bits & 8 != 0 { BinaryEncoding::Hex } else { BinaryEncoding::Base64 },
        ..CsvSettings::default()
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub protocol: Protocol,
    pub schema: Vec<u8>,
    pub data: Vec<u8>,
}

impl File {
    pub fn of(protocol: &Protocol, case: &Case, terminator: &str) -> changefeed_model::Result<Self> {
        let CodecSettings { time_zone, splits_key_changes, .. } = case.codec.clone();
        let lines = Some(LineSettings { terminator: terminator.into(), output_column_id: false });
        let codec = CodecSettings { time_zone, splits_key_changes, lines, ..CodecSettings::default() };
        let format = changefeed_codecs::file_format(protocol, &codec);
        let (mut encoder, mut out) = (changefeed_codecs::encoder(protocol, &codec, &[]), Messages::default());
        for change in &case.changes {
            let mut batch = RowBatchBuilder::new(case.table.clone(), change.op, Origin::Snapshot, Bytes::new());
            change.old.iter().chain(&change.new).flatten().for_each(|cell| batch.push(cell.value()));
            let batch = batch.finish();
            encoder.rows(&TRANSACTION, &batch)?.encode(&TRANSACTION, &batch, 0..1, 0, &mut out)?;
        }
        let mut data = format.header(&case.table);
        out.iter().for_each(|message| data.extend_from_slice(message.value().unwrap()));
        let schema = format.schema_file(Described::Table(&case.table), TRANSACTION.start_ts).content;
        Ok(Self { protocol: protocol.clone(), schema, data })
    }

    pub fn read(&self, piece_bytes: usize) -> Result<Vec<Decoded>, DecodeError> {
        let schema = StoredSchema::parse(&self.schema)?;
        let (mut decoder, mut events) = (FileDecoder::new(&self.protocol, &CodecSettings::default(), &schema)?, vec![]);
        for piece in self.data.chunks(piece_bytes) {
            decoder.push(piece);
            while let Some(event) = decoder.next_event()? {
                events.push(event);
            }
        }
        decoder.finish().map(|()| events)
    }

    /// As `read_any` takes it: a byte of switches, and then the other parts with `0xff`, which no text has, between them.
    pub fn packed(&self) -> Vec<u8> {
        let (kind, csv) = match &self.protocol {
            Protocol::Csv(csv) => (0, csv.clone()),
            _ => (IS_CANAL, CsvSettings::default()),
        };
        let CsvSettings { delimiter, quote, null, .. } = CsvSettings::default();
        let only_switches = CsvSettings { delimiter, quote, null, ..csv.clone() };
        let switches = (0..IS_CANAL).find(|bits| switched(*bits) == only_switches).unwrap();
        let parts = [csv.delimiter.as_bytes(), csv.quote.as_slice(), csv.null.as_bytes(), &self.schema, &self.data];
        [vec![kind | switches], parts.join(&0xff)].concat()
    }

    fn unpacked(input: &[u8]) -> Option<Self> {
        let (&switches, rest) = input.split_first()?;
        let parts: Vec<_> = rest.splitn(5, |byte| *byte == 0xff).collect();
        let [delimiter, quote, null, schema, data] = parts[..] else { return None };
        let [delimiter, null] = [delimiter, null].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let csv = CsvSettings { delimiter, quote: quote.first().copied(), null, ..switched(switches) };
        csv.check().ok()?;
        let protocol =
            if switches & IS_CANAL == 0 { Protocol::Csv(csv) } else { Protocol::CanalJson(Default::default()) };
        Some(Self { protocol, schema: schema.into(), data: data.into() })
    }
}

const IS_CANAL: u8 = 16;

/// Whatever the files hold, they are refused, or read as what `tail` can print; and the same in any pieces.
pub fn read_any(input: &[u8]) -> Option<Vec<Decoded>> {
    let file = File::unpacked(input)?;
    let outcome = file.read(usize::MAX);
    assert_eq!(file.read(1 + input.len() % 40), outcome);
    let events = outcome.ok()?;
    let printed = serde_json::to_string(&events).unwrap_or_else(|error| panic!("{error}: {events:?}"));
    assert!(!printed.contains('\n'), "{printed}");
    Some(events)
}
