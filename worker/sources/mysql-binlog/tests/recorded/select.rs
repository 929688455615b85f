//! The sample's first row as a SELECT gives it, and cells that no server sends.

use bytes::Bytes;
use changefeed_model::{RowBatch, RowBatchBuilder, RowOp};
use changefeed_mysql_binlog::{BinlogError, CodeTables, RowDecoder, SelectDecoder, is_orderable, key_literal};

use crate::allocation::allocated_by;
use crate::sample;

const CELLS: [&[u8]; 20] = [
    b"1",
    b"-1",
    b"18446744073709551615",
    b"1.5",
    b"-2.25",
    b"-1234567890.0500000000",
    b"257",
    b"0000",
    b"2024-02-29",
    b"-300:10:20.005",
    b"9999-12-31 23:59:59.999999",
    b"1970-01-01 00:00:01.5",
    "añb".as_bytes(),
    b"\x80\xe9",
    b"\xd8\x3d\xde\x00",
    b"\xab\0\0\0",
    b"\0\xff",
    b"2",
    b"3",
    br#"{"a": [1, 70000, 1e-20, null, "q\"", "base64:type15:AQ==", "-01:02:03.000000"], "p": 19.90, "dd": "2024-02-29"}"#,
];

fn packet(cells: &[&[u8]]) -> Bytes {
    cells.iter().flat_map(|cell| [&[cell.len() as u8], *cell].concat()).collect()
}

fn decode(packet: Bytes, times: usize) -> Result<RowBatch, BinlogError> {
    let mut decoder = SelectDecoder::new(sample::table(), &CodeTables::default())?;
    let mut batch = RowBatchBuilder::new(sample::table(), RowOp::Read, sample::ORIGIN, packet.clone());
    (0..times).try_for_each(|_| decoder.push(&packet, &mut batch))?;
    Ok(batch.finish())
}

#[test]
fn a_selected_row_equals_the_logged_one_and_takes_no_allocation_of_its_own() {
    let (map, rows) = &sample::changes()[0];
    let logged = RowDecoder::new(map, sample::table()).unwrap().decode(rows, sample::ORIGIN).unwrap();
    let (selected, allocated) = allocated_by(|| decode(packet(&CELLS), 10_000).unwrap());
    assert!(selected.row(9999).latest().values().eq(logged.row(0).latest().values()));
    assert!(allocated.blocks < 1000, "{} allocations", allocated.blocks);
}

#[test]
fn a_cell_that_is_no_value_of_its_type_is_an_error_that_names_its_row() {
    let wrong: [(usize, &[u8]); 10] = [
        (2, b"-1"),
        (3, b"0.1"),
        (4, b"inf"),
        (5, b"1.5"),
        (8, b"2024-13-01"),
        (9, b"839:00:00"),
        (11, b"1969-12-31 23:59:59"),
        (14, b"\xd8\x3d"),
        (17, b"3"),
        (19, br#"{"a": 1"#),
    ];
    for (position, cell) in wrong {
        let mut cells = CELLS;
        cells[position] = cell;
        let place = format!("shop.sample, column {}, row id=1: ", sample::table().columns[position].name);
        let error = decode(packet(&cells), 1).unwrap_err().to_string();
        assert!(error.contains(&place), "{error}");
    }
    let whole = packet(&CELLS);
    assert!((0..whole.len()).all(|len| decode(whole.slice(..len), 1).is_err()));
    assert!(decode([&whole[..], &[0xfb]].concat().into(), 1).is_err());
}

#[test]
fn a_stored_key_never_becomes_more_than_a_literal() {
    let table = sample::table();
    for (column, cell) in table.columns.iter().zip(CELLS) {
        assert_eq!(key_literal(&table, column, cell).is_ok(), is_orderable(column), "{}", column.name);
        let cell = [cell, b"' OR 1"].concat();
        if let Ok(literal) = key_literal(&table, column, &cell) {
            assert!(literal.starts_with('_') && literal.ends_with(&format!(" X'{}'", hex::encode(cell))), "{literal}");
        }
    }
}
