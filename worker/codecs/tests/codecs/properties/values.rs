//! What each value must read back as, by the protocols' documents and without the encoders' code.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use changefeed_codecs::Datum;
use changefeed_crds::settings::{BigintUnsignedHandling, DebeziumSettings, DecimalHandling, Protocol, TimePrecision};
use changefeed_model::{Column, ColumnType, Date, DateTime, IntSize, RowOp, Value};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

#[derive(Debug)]
pub enum Expected {
    Exactly(Datum),
    /// Any spelling of the same bits, as is the next.
    Float(f32),
    Double(f64),
    /// As such, or in base64.
    Bytes(Vec<u8>),
    /// With any spacing and order of members.
    Json(serde_json::Value),
    List(Vec<Expected>),
    /// At least these.
    Members(Vec<(&'static str, Expected)>),
}

impl Expected {
    pub fn is_met_by(&self, datum: &Datum) -> bool {
        match (self, datum) {
            (Self::Exactly(expected), _) => expected == datum,
            (Self::Float(number), Datum::Number(text)) => text.parse().map(f32::to_bits) == Ok(number.to_bits()),
            (Self::Double(number), Datum::Number(text)) => text.parse().map(f64::to_bits) == Ok(number.to_bits()),
            (Self::Bytes(expected), Datum::Bytes(bytes)) => expected == bytes,
            (Self::Bytes(expected), Datum::Text(text)) => STANDARD.encode(expected) == *text,
            (Self::Json(expected), Datum::Text(text)) => serde_json::from_str(text).ok().as_ref() == Some(expected),
            (Self::List(expected), Datum::List(items)) => {
                expected.len() == items.len()
                    && expected.iter().zip(items).all(|(expected, item)| expected.is_met_by(item))
            }
            (Self::Members(expected), Datum::Struct(members)) => {
                expected.iter().all(|(name, expected)| members.get(name).is_some_and(|datum| expected.is_met_by(datum)))
            }
            _ => false,
        }
    }
}

const NULL: Expected = Expected::Exactly(Datum::Null);

fn number(number: impl ToString) -> Expected {
    Expected::Exactly(Datum::Number(number.to_string()))
}

fn text(text: impl ToString) -> Expected {
    Expected::Exactly(Datum::Text(text.to_string()))
}

pub fn expected(protocol: &Protocol, zone: &TimeZone, op: RowOp, column: &Column, value: Value<'_>) -> Expected {
    match protocol {
        Protocol::Debezium(settings) | Protocol::DebeziumAvro(settings, _) => {
            in_debezium(settings, op, column, value).unwrap_or_else(|| in_text_forms(true, zone, column, value))
        }
        Protocol::CanalJson(settings) => in_text_forms(settings.content_compatible, zone, column, value),
        Protocol::Open(_) => in_text_forms(false, zone, column, value),
        Protocol::Simple(_) | Protocol::Avro(_) | Protocol::Csv(_) => in_text_forms(true, zone, column, value),
        Protocol::Sql => unreachable!("it has no codec"),
    }
}

fn in_text_forms(has_labels: bool, zone: &TimeZone, column: &Column, value: Value<'_>) -> Expected {
    let labels = match &column.kind {
        ColumnType::Enum { labels } | ColumnType::Set { labels } => &labels[..],
        _ => &[],
    };
    match value {
        Value::Absent => unreachable!("no case has one"),
        Value::Null => NULL,
        Value::Int(it) => number(it),
        Value::UInt(it) => number(it),
        Value::Float(it) => Expected::Float(it),
        Value::Double(it) => Expected::Double(it),
        Value::Decimal(it) | Value::Text(it) | Value::Json(it) => text(it),
        Value::Bytes(it) => Expected::Exactly(Datum::Bytes(it.into())),
        Value::Geometry { srid, wkb } => Expected::Exactly(Datum::Bytes([&srid.to_le_bytes(), wkb].concat())),
        Value::Enum(position) if !has_labels => number(position),
        Value::Set(bits) if !has_labels => number(bits),
        Value::Enum(0) => text(""),
        Value::Enum(position) => text(&labels[usize::from(position) - 1]),
        Value::Set(bits) => {
            text(Vec::from_iter((0..64).filter(|at| bits >> at & 1 == 1).map(|at| &*labels[at])).join(","))
        }
        Value::Date(it) => text(day(it)),
        Value::DateTime(it) => text(wall(it, ' ', fsp(column))),
        Value::Timestamp(micros) => text(wall(in_zone(micros, zone), ' ', fsp(column))),
        Value::Time(micros) => text(duration(micros, fsp(column))),
        Value::Vector(it) => text(format!("[{}]", Vec::from_iter(it.elements().map(|it| it.to_string())).join(","))),
    }
}

/// `None` where the value is as in the other protocols.
fn in_debezium(settings: &DebeziumSettings, op: RowOp, column: &Column, value: Value<'_>) -> Option<Expected> {
    let (is_connect, has_schema) = (settings.connect.is_some(), !settings.disable_schema);
    let is_structured = settings.connect.as_ref().is_some_and(|it| it.time_precision == TimePrecision::Structured);
    Some(match (&column.kind, value) {
        (ColumnType::Int { size: IntSize::Big, .. }, Value::UInt(it)) => match settings.bigint_unsigned_handling {
            BigintUnsignedHandling::Long | BigintUnsignedHandling::Wrap => number(it),
            BigintUnsignedHandling::Precise | BigintUnsignedHandling::String => text(it),
        },
        (ColumnType::Bit { length: 1 }, Value::UInt(it)) => Expected::Exactly(Datum::Bool(it == 1)),
        (ColumnType::Bit { length }, Value::UInt(it)) if !has_schema => {
            Expected::Bytes(it.to_le_bytes()[..length.div_ceil(8).into()].into())
        }
        (ColumnType::Float { digits: Some(_) }, Value::Float(it)) if is_connect => Expected::Double(it.into()),
        (_, Value::Decimal(it)) if settings.decimal_handling == DecimalHandling::Double => {
            Expected::Double(it.parse().unwrap())
        }
        (_, Value::Bytes(it)) => Expected::Bytes(it.into()),
        (_, Value::Json(it)) if is_connect => Expected::Json(serde_json::from_str(it).unwrap()),
        (_, Value::Vector(it)) if is_connect => Expected::List(it.elements().map(Expected::Float).collect()),
        (_, Value::Geometry { srid, wkb }) => Expected::Members(vec![
            ("wkb", Expected::Bytes(wkb.into())),
            ("srid", if srid == 0 { NULL } else { number(srid) }),
        ]),
        (_, Value::Date(_) | Value::DateTime(_) | Value::Timestamp(_) | Value::Time(_)) if is_structured => {
            parts(value)
        }
        (_, Value::Time(micros)) if has_schema => text(duration(micros, digits_needed(micros))),
        (_, Value::Time(micros)) => number(micros),
        (_, Value::Timestamp(0)) => {
            if column.nullable {
                NULL
            } else {
                text("1970-01-01T00:00:00Z")
            }
        }
        (_, Value::Timestamp(micros)) => {
            let digits = if is_connect && op == RowOp::Read { digits_needed(micros) } else { fsp(column) };
            text(wall(in_zone(micros, &TimeZone::UTC), 'T', digits) + "Z")
        }
        (_, Value::Date(date)) => counted(column, DateTime { date, ..DateTime::default() }, has_schema),
        (_, Value::DateTime(time)) => counted(column, time, has_schema),
        _ => return None,
    })
}

/// A DATE or DATETIME that is sent as a count since 1970.
fn counted(column: &Column, mut time: DateTime, has_schema: bool) -> Expected {
    let real = |Date { year, month, day }| civil::Date::new(year as i16, month as i8, day as i8).ok();
    if real(time.date).is_none() {
        if column.nullable {
            return NULL;
        }
        time = DateTime { date: Date { year: 1970, month: 1, day: 1 }, ..DateTime::default() };
    }
    let civil =
        real(time.date).unwrap().at(time.hour as i8, time.minute as i8, time.second as i8, time.micros as i32 * 1000);
    let since = civil.duration_since(civil::date(1970, 1, 1).at(0, 0, 0, 0));
    match (&column.kind, has_schema) {
        (ColumnType::Date, true) => text(day(time.date)),
        (ColumnType::Date, false) => number(since.as_hours() / 24),
        (_, true) => text(wall(time, ' ', digits_needed(time.micros.into()))),
        (ColumnType::DateTime { fsp: ..=3 }, false) => number(since.as_millis()),
        (_, false) => number(since.as_micros()),
    }
}

fn parts(value: Value<'_>) -> Expected {
    let of_date =
        |Date { year, month, day }| vec![("year", number(year)), ("month", number(month)), ("day", number(day))];
    let of_time = |DateTime { date, hour, minute, second, micros }| {
        let clock =
            [("hour", hour.into()), ("minute", minute.into()), ("second", second.into()), ("nanos", micros * 1000)];
        of_date(date).into_iter().chain(clock.map(|(name, part): (_, u32)| (name, number(part)))).collect()
    };
    Expected::Members(match value {
        Value::Date(date) => of_date(date),
        Value::DateTime(time) => of_time(time),
        Value::Timestamp(micros) => of_time(in_zone(micros, &TimeZone::UTC)),
        Value::Time(micros) => vec![
            ("hours", number(micros / 3_600_000_000)),
            ("minutes", number(micros % 3_600_000_000 / 60_000_000)),
            ("seconds", number(micros % 60_000_000 / 1_000_000)),
            ("nanos", number(micros % 1_000_000 * 1000)),
        ],
        _ => unreachable!("it is a date or a time"),
    })
}

fn in_zone(micros: i64, zone: &TimeZone) -> DateTime {
    if micros == 0 {
        return DateTime::default();
    }
    let it = zone.to_datetime(Timestamp::from_microsecond(micros).unwrap());
    let [month, day, hour, minute, second] =
        [it.month(), it.day(), it.hour(), it.minute(), it.second()].map(|part| part as u8);
    DateTime {
        date: Date { year: it.year() as u16, month, day },
        hour,
        minute,
        second,
        micros: (micros % 1_000_000) as u32,
    }
}

fn fsp(column: &Column) -> usize {
    match column.kind {
        ColumnType::Time { fsp } | ColumnType::DateTime { fsp } | ColumnType::Timestamp { fsp } => fsp.into(),
        _ => 0,
    }
}

fn digits_needed(micros: i64) -> usize {
    format!("{:06}", micros.abs() % 1_000_000).trim_end_matches('0').len()
}

fn day(Date { year, month, day }: Date) -> String {
    format!("{year:04}-{month:02}-{day:02}")
}

fn wall(time: DateTime, separator: char, digits: usize) -> String {
    let seconds = (i64::from(time.hour) * 60 + i64::from(time.minute)) * 60 + i64::from(time.second);
    format!("{}{separator}{}", day(time.date), duration(seconds * 1_000_000 + i64::from(time.micros), digits))
}

fn duration(micros: i64, digits: usize) -> String {
    let (sign, seconds) = (if micros < 0 { "-" } else { "" }, micros.abs() / 1_000_000);
    let fraction = format!(".{:06}", micros.abs() % 1_000_000);
    let fraction = if digits == 0 { "" } else { &fraction[..=digits] };
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
