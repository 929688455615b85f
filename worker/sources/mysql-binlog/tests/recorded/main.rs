//! Tests on a short log that a real server wrote. The end-to-end tests judge values far more widely.

mod allocation;
mod damage;
mod sample;
mod select;

use changefeed_model::{Date, DateTime, RowOp, Value};
use changefeed_mysql_binlog::{BinlogError, Event, EventReader, RowDecoder, TableMap, TableMapEvent};

#[test]
fn the_first_row_has_the_values_that_were_inserted() {
    let (map, rows) = &sample::changes()[0];
    let batch = RowDecoder::new(map, sample::table()).unwrap().decode(rows, sample::ORIGIN).unwrap();
    let last_day = Date { year: 9999, month: 12, day: 31 };
    let document = concat!(
        r#"{"a": [1, 70000, 1e-20, null, "q\"", "base64:type15:AQ==", "-01:02:03.000000"], "#,
        r#""dd": "2024-02-29", "p": 19.90}"#
    );
    let expected = [
        Value::Int(1),
        Value::Int(-1),
        Value::UInt(u64::MAX),
        Value::Float(1.5),
        Value::Double(-2.25),
        Value::Decimal("-1234567890.0500000000"),
        Value::UInt(257),
        Value::UInt(0),
        Value::Date(Date { year: 2024, month: 2, day: 29 }),
        Value::Time(-1_080_620_005_000),
        Value::DateTime(DateTime { date: last_day, hour: 23, minute: 59, second: 59, micros: 999_999 }),
        Value::Timestamp(1_500_000),
        Value::Text("añb"),
        Value::Text("€é"),
        Value::Text("😀"),
        Value::Bytes(b"\xab\0\0\0"),
        Value::Bytes(b"\0\xff"),
        Value::Enum(2),
        Value::Set(3),
        Value::Json(document),
    ];
    assert_eq!(batch.row(0).latest().values().collect::<Vec<_>>(), expected);
}

#[test]
fn rows_are_counted_without_a_definition() {
    use RowOp::{Delete, Insert, Update};

    let counted: Vec<_> = sample::changes()
        .iter()
        .map(|(map, rows)| (rows.op, map.count_rows(rows).unwrap(), rows.is_full_image()))
        .collect();
    assert_eq!(
        counted,
        [(Insert, 1, true), (Insert, 2, true), (Update, 1, true), (Update, 1, false), (Delete, 3, false)]
    );
    assert!(sample::changes().iter().all(|(_, rows)| rows.end_of_statement));
}

#[test]
fn an_unknown_or_wrong_column_type_stops_only_the_decoding_of_its_table() {
    const YEAR: u8 = 13;
    const OLD_TIME: u8 = 11;
    const DATE: u8 = 10;

    let event = sample::first_table_map();
    let with_types = |types: [u8; 2]| {
        let mut body = event.body.to_vec();
        let at = body.windows(2).position(|codes| codes == [YEAR, DATE]).unwrap();
        body[at..at + 2].copy_from_slice(&types);
        let map = TableMap::parse(&TableMapEvent { body: body.into(), ..event }).unwrap();
        assert_eq!(map.name, sample::table().name);
        match RowDecoder::new(&map, sample::table()) {
            Err(error) => (map.count_rows(&sample::changes()[0].1), error),
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(
        with_types([200, DATE]),
        (None, BinlogError::Unsupported("shop.sample, column y: the binlog's column type 200 is unknown".into()))
    );
    let why = "shop.sample, column day: the type is date in the definition and time(0) in the format from before \
               MySQL 5.6 in the binlog";
    assert_eq!(with_types([YEAR, OLD_TIME]), (Some(1), BinlogError::Mismatch(why.into())));
}

#[test]
fn an_unknown_event_is_ignorable_only_if_the_server_says_so() {
    let read = |type_code: u8, flags: u8| {
        let mut event = sample::raw_events()[1].to_vec();
        (event[4], event[17]) = (type_code, flags);
        EventReader::new(true).read(sample::seal(event)).unwrap().1
    };
    assert!(matches!(read(99, 0x80), Event::Ignorable));
    assert!(matches!(read(99, 0), Event::Unsupported { what } if what.ends_with("unknown type 99")));
    for (type_code, name) in [(26, "incident"), (17, "LOAD DATA"), (18, "LOAD DATA")] {
        assert!(matches!(read(type_code, 0x80), Event::Unsupported { what } if what.contains(name)));
    }
}
