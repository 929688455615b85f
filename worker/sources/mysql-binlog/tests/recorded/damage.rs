//! Damaged events. A checksum reveals them; and where it does not, decoding still ends, without a
//! panic and in memory that is in proportion to the input.

use bytes::Bytes;
use changefeed_mysql_binlog::{BinlogError, Event, EventReader, Header, RowDecoder, TableMap};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::allocation::allocated_by;
use crate::sample;

const FORMAT_DESCRIPTION: u8 = 15;

/// Does all that a source would do with these events, and returns the number of rows decoded.
fn consume(events: &[Bytes]) -> Result<usize, BinlogError> {
    let (mut reader, mut map, mut decoded) = (EventReader::new(true), None, 0);
    for event in events {
        match reader.read(event.clone())?.1 {
            Event::Query(query) => {
                let _ = (query.sql_mode(), query.server_charset(), query.explicit_defaults_for_timestamp());
                query.text()?;
            }
            Event::TableMap(event) => map = Some(TableMap::parse(&event)?),
            Event::Rows(rows) => {
                let Some(map) = &map else { continue };
                let (count, _) = (map.count_rows(&rows), rows.is_full_image());
                let batch = RowDecoder::new(map, sample::table())?.decode(&rows, sample::ORIGIN)?;
                assert_eq!(count, Some(batch.len()));
                decoded += batch.len();
            }
            _ => {}
        }
    }
    Ok(decoded)
}

/// Puts `damaged` in the place of an event, and consumes it with its neighbours.
fn consume_in_context(events: &[Bytes], position: usize, damaged: Vec<u8>) -> Result<usize, BinlogError> {
    let (before, after) = (&events[position.saturating_sub(1)..position], events.get(position + 1));
    let events: Vec<_> = before.iter().cloned().chain([sample::seal(damaged)]).chain(after.cloned()).collect();
    let (outcome, allocated) = allocated_by(|| consume(&events));
    assert!(allocated.bytes < 1 << 20, "{} bytes were allocated", allocated.bytes);
    outcome
}

#[test]
fn any_flipped_bit_or_missing_byte_is_noticed() {
    for event in sample::raw_events() {
        let read = |event: &[u8]| EventReader::new(true).read(Bytes::copy_from_slice(event));
        assert!((0..event.len()).all(|len| read(&event[..len]).is_err()));
        // No checksum covers the flag for a file in use, or the byte that says whether there are checksums.
        let uncovered = if event[4] == FORMAT_DESCRIPTION { vec![17 * 8, (event.len() - 5) * 8] } else { vec![] };
        for bit in 0..event.len() * 8 {
            let mut flipped = event.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(read(&flipped).is_ok(), uncovered.contains(&bit), "type {}, bit {bit}", event[4]);
        }
    }
}

#[test]
fn an_extreme_value_in_any_byte_gives_rows_or_an_error() {
    let events = sample::raw_events();
    let (mut decoded, mut refused) = (0, 0);
    for (position, event) in events.iter().enumerate() {
        for (at, byte) in (Header::LEN..event.len()).flat_map(|at| [0, 0x7f, 0x80, 0xfe, 0xff].map(|byte| (at, byte))) {
            let mut damaged = event.to_vec();
            damaged[at] = byte;
            match consume_in_context(&events, position, damaged) {
                Ok(rows) => decoded += rows,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(decoded > 1000 && refused > 1000, "{decoded} rows and {refused} errors");
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_edits_give_rows_or_an_error(
        edits in prop::collection::vec((any::<Index>(), 0..4usize, prop::collection::vec(any::<u8>(), 0..4)), 1..4),
        type_code in prop::option::weighted(0.2, 0..45u8),
    ) {
        let events = sample::raw_events();
        for (position, event) in events.iter().enumerate() {
            let (mut header, mut body) = (event[..Header::LEN].to_vec(), event[Header::LEN..event.len() - 4].to_vec());
            header[4] = type_code.unwrap_or(header[4]);
            for (at, removed, inserted) in &edits {
                let at = at.index(body.len() + 1);
                body.splice(at..body.len().min(at + removed), inserted.iter().copied());
            }
            let _ = consume_in_context(&events, position, [header, body, vec![0; 4]].concat());
        }
    }
}
