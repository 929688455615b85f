//! What the protocols say about a value that they change or cannot write.

use changefeed_model::{Column, Fault, Reason, Row, TableDef, Value};

use crate::warnings::Warnings;

const TIME_MODE: &str = "Set sink.debezium.time-precision-mode to adaptive_time_microseconds";

/// Why a value was not written.
#[derive(Clone, Copy)]
pub enum Unwritable {
    /// A zero date, or one that the calendar lacks.
    NoSuchDate,
    AboveInt64,
    /// The same, where the `avro-` options decide.
    AboveAvroLong,
    SridAboveInt32,
    OutsideTimeMode,
    NotABoolean,
    /// The column cannot hold this value. NULL counts too: the caller knows where it is allowed.
    Foreign,
}

#[derive(Default)]
pub struct Losses {
    dates: Warnings,
    decimals: Warnings,
    times: Warnings,
    keys: Warnings,
    fields: Warnings,
    pub truncates: Warnings,
}

impl Losses {
    pub fn list(&self) -> Vec<String> {
        let kinds = [
            (&self.dates, "More columns held zero or impossible dates; the worker's log names them."),
            (&self.decimals, "More DECIMAL columns may be rounded; the worker's log names them."),
            (&self.times, "More columns are cut to milliseconds; the worker's log names them."),
            (&self.keys, "More tables have one key for all rows; the worker's log names them."),
            (&self.fields, "More tables have columns whose names Avro confuses; the worker's log names them."),
            (&self.truncates, "More truncates were not sent; the worker's log names their tables."),
        ];
        kinds.into_iter().flat_map(|(warnings, more)| warnings.list(more)).collect()
    }

    #[cold]
    pub fn lost_a_date(&self, table: &TableDef, position: usize, sent_as: &str) {
        self.dates.raise(format!(
            "Column {}.{} held a zero or impossible date, which the debezium protocol cannot carry. \
             It was sent as {sent_as}.",
            table.source_name(),
            table.columns[position].name,
        ));
    }

    pub fn rounds_decimals(&self, table: &TableDef, position: usize) {
        self.decimals.raise(format!(
            "Column {}.{} is a DECIMAL of more than 15 digits, and is rounded to a double. \
             Set sink.debezium.decimal-handling-mode to precise or string to keep every digit.",
            table.source_name(),
            table.columns[position].name,
        ));
    }

    pub fn shares_a_key(&self, table: &TableDef, topic: &str) {
        self.keys.raise(format!(
            "Table {} has no key, so all its messages have the same one. Do not compact topic {topic}.",
            table.source_name()
        ));
    }

    pub fn shares_a_field(&self, table: &TableDef, field: &str) {
        self.fields.raise(format!(
            "Several columns of {} would be the Avro field {field}, so their fields have checksums in their names. \
             Adding or dropping one can rename another's field: have consumers go by connect.field.",
            table.source_name()
        ));
    }

    pub fn rounds_times(&self, table: &TableDef, position: usize) {
        let column = &table.columns[position].name;
        self.times.raise(format!(
            "Column {}.{column} is cut to milliseconds. {TIME_MODE} to keep every digit.",
            table.source_name()
        ));
    }
}

pub fn unknown_type(table: &TableDef, column: &Column) -> Fault {
    let (name, kind) = (&column.name, column.kind.base_name());
    let message = format!("column {name} of {} has type {kind}, which cannot be encoded", table.source_name());
    Fault::new(Reason::ErrUnsupportedEvent, message)
}

#[cold]
pub fn rounded_key(row: Row<'_>, position: usize, value: Value<'_>) -> Fault {
    let (table, key) = (row.table(), row.describe_key());
    let (to, remedy) = match value {
        Value::Decimal(_) => ("a double", "Set sink.debezium.decimal-handling-mode to precise or string"),
        _ => ("milliseconds", TIME_MODE),
    };
    let column = &table.columns[position].name;
    let message =
        format!("key column {column} of {}, in the row with key {key}, would be rounded to {to}", table.source_name());
    Fault::new(Reason::ErrValueOutOfRange, message).with_remedy(format!("{remedy}."))
}

#[cold]
pub fn refusal(row: Row<'_>, position: usize, value: Value<'_>, why: Unwritable) -> Fault {
    let table = row.table();
    let column = &table.columns[position];
    let place =
        format!("column {} of {}, in the row with key {}", column.name, table.source_name(), row.describe_key());
    match (why, value) {
        (Unwritable::AboveInt64, _) => {
            let option = "sink.debezium.bigint-unsigned-handling-mode";
            let message = format!("{place}, is above 2^63-1, the most that {option}: long can carry");
            Fault::new(Reason::ErrValueOutOfRange, message).with_remedy(format!(
                "Set {option} to precise or string, or to wrap for a negative number as TiCDC and Debezium write it."
            ))
        }
        (Unwritable::AboveAvroLong, _) => {
            let option = "avro-bigint-unsigned-handling-mode";
            let message = format!("{place}, is above 2^63-1, the most that {option}: long can carry");
            Fault::new(Reason::ErrValueOutOfRange, message)
                .with_remedy(format!("Set {option} to string, or to wrap for a negative number."))
        }
        (Unwritable::SridAboveInt32, _) => {
            let message = format!("{place}, has an SRID above 2^31-1, the most that the debezium protocol can carry");
            Fault::new(Reason::ErrValueOutOfRange, message)
                .with_remedy("Exclude the table in filter.rules until the feed has passed this row.")
        }
        (Unwritable::OutsideTimeMode, _) => {
            let message =
                format!("{place}, is outside the range that this sink.debezium.time-precision-mode can carry");
            Fault::new(Reason::ErrValueOutOfRange, message).with_remedy(format!("{TIME_MODE}."))
        }
        (Unwritable::NotABoolean, _) => Fault::new(Reason::ErrValueOutOfRange, format!("{place}, is neither 0 nor 1"))
            .with_remedy("Take the column out of sink.debezium.boolean-columns."),
        (_, Value::Absent) if matches!(row.origin(), changefeed_model::Origin::Kafka(_)) => {
            Fault::new(Reason::ErrIncompleteRow, format!("{place}, is not in the consumed message")).with_remedy(
                "Have the topic's writer send whole rows. For deletes that have only their key, set \
                 sink.delete-only-output-handle-key-columns. To leave the row out: kubectl changefeed skip NAME.",
            )
        }
        (_, Value::Absent) => Fault::new(Reason::ErrUnsupportedEvent, format!("{place}, was not logged by the source"))
            .with_remedy(
                "Set binlog_row_image=FULL for every client of the server. This row stays incomplete: \
                 exclude the table in filter.rules until the feed has passed it.",
            ),
        _ => {
            let (required, kind) = (if column.nullable { "" } else { " NOT NULL" }, column.kind.base_name());
            let message = format!("{place}, holds a value that its definition ({kind}{required}) does not allow");
            Fault::new(Reason::ErrTableDefinition, message)
        }
    }
}
