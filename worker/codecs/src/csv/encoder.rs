//! The records of a table's rows.
//!
//! A `U` record has only the new row, so it can be replayed only by a key that did not change. The frame splits an
//! update that changes one, and here every update of a table that has none is split too.

use std::sync::Arc;

use base64::engine::general_purpose::STANDARD;
use changefeed_crds::settings::{BinaryEncoding, CodecSettings, CsvSettings};
use changefeed_model::{ColumnType, Ddl, Draft, Messages, Result, Row, RowImage, RowOp, TableDef, Tso, Value};

use super::dialect::Dialect;
use crate::format::json::{append_base64, append_hex};
use crate::format::labels;
use crate::format::number::{write_go_float, write_integer};
use crate::format::text::{TextForm, bytes_of};
use crate::frame::{Change, Format, Stamp, Stub, TableFormat};
use crate::losses::{self, Unwritable};

pub struct Csv {
    settings: CsvSettings,
    codec: CodecSettings,
}

pub struct Table {
    dialect: Dialect,
    /// This and the next two are a record's first three fields.
    insert: Vec<u8>,
    update: Vec<u8>,
    delete: Vec<u8>,
    has_commit_ts: bool,
    has_is_update: bool,
    splits_every_update: bool,
    binary_encoding: BinaryEncoding,
    fields: Vec<Field>,
    terminator: String,
}

struct Field {
    position: usize,
    form: TextForm,
    /// Of an ENUM or a SET.
    labels: Vec<String>,
}

impl Csv {
    pub fn new(settings: &CsvSettings, codec: &CodecSettings) -> Self {
        Self { settings: settings.clone(), codec: codec.clone() }
    }
}

impl Format for Csv {
    type Table = Table;

    fn option_for_old_rows(&self) -> Option<&'static str> {
        (!self.settings.output_old_value && !self.codec.splits_key_changes).then_some("sink.csv.output-old-value")
    }

    fn prepare(&self, table: &Arc<TableDef>) -> Result<Table> {
        let (Self { settings, codec }, dialect) = (self, Dialect::new(&self.settings));
        let [insert, update, delete] = [b"I", b"U", b"D"].map(|operation| {
            let mut head = Vec::new();
            dialect.write_text(&mut head, operation);
            for name in [&table.name.table, &table.name.schema] {
                dialect.write_delimiter(&mut head);
                dialect.write_text(&mut head, name.as_bytes());
            }
            head
        });
        let carried = table.columns.iter().enumerate().filter(|(_, column)| !column.is_virtual());
        let fields = carried.map(|(position, column)| {
            let form = TextForm::of(column, &codec.time_zone).ok_or_else(|| losses::unknown_type(table, column))?;
            let labels = match &column.kind {
                ColumnType::Enum { labels } | ColumnType::Set { labels } => labels.clone(),
                _ => Vec::new(),
            };
            Ok(Field { position, form, labels })
        });
        let is_keyless = table.handle_key().is_empty();
        Ok(Table {
            dialect,
            insert,
            update,
            delete,
            has_commit_ts: settings.include_commit_ts,
            has_is_update: settings.output_old_value,
            splits_every_update: settings.output_old_value || (is_keyless && codec.splits_key_changes),
            binary_encoding: settings.binary_encoding,
            fields: fields.collect::<Result<_>>()?,
            terminator: codec.lines.clone().unwrap_or_default().terminator,
        })
    }

    /// A statement is a schema file, and no record.
    fn ddl(&mut self, _: &Ddl, _: Stamp, _: &mut Messages) -> Result<()> {
        Ok(())
    }

    fn has_watermarks(&self) -> bool {
        false
    }

    fn watermark(&self, _: Stamp, _: &mut Draft<'_>) {}
}

impl TableFormat for Table {
    /// Both records of an update are one message, so that they stay in one file.
    #[inline]
    fn write(&self, change: Change<'_>, stamp: Stamp, _: Option<Stub<'_>>, message: &mut Draft<'_>) -> Result<()> {
        message.value(|out| {
            let mut write = |head: &[u8], image| {
                out.extend_from_slice(head);
                self.write_marks(out, stamp.commit_ts, change.op == RowOp::Update);
                self.write_columns(out, change.row, image)
            };
            match (change.op, change.old) {
                (RowOp::Update, Some(old)) if self.splits_every_update => {
                    write(&self.delete, old)?;
                    write(&self.insert, change.image)
                }
                (RowOp::Update, _) => write(&self.update, change.image),
                (RowOp::Insert | RowOp::Read, _) => write(&self.insert, change.image),
                (RowOp::Delete, _) => write(&self.delete, change.image),
            }
        })
    }
}

impl Table {
    #[inline]
    fn write_marks(&self, out: &mut Vec<u8>, commit_ts: Tso, is_update: bool) {
        if self.has_commit_ts {
            self.dialect.write_delimiter(out);
            write_integer(out, commit_ts.0);
        }
        if self.has_is_update {
            self.dialect.write_delimiter(out);
            out.extend_from_slice(if is_update { b"true" } else { b"false" });
        }
    }

    #[inline]
    fn write_columns(&self, out: &mut Vec<u8>, row: Row<'_>, image: RowImage<'_>) -> Result<()> {
        for field in &self.fields {
            let value = image.get(field.position);
            self.dialect.write_delimiter(out);
            self.write_value(out, field, value).map_err(|why| losses::refusal(row, field.position, value, why))?;
        }
        out.extend_from_slice(self.terminator.as_bytes());
        Ok(())
    }

    #[inline]
    fn write_value(&self, out: &mut Vec<u8>, field: &Field, value: Value<'_>) -> Result<(), Unwritable> {
        let dialect = &self.dialect;
        match (&field.form, value) {
            (_, Value::Null) => dialect.write_null(out),
            (TextForm::Integer, _) => field.form.write(out, value)?,
            (TextForm::Float, Value::Float(number)) if number.is_finite() => write_go_float(out, number),
            (TextForm::Double, Value::Double(number)) if number.is_finite() => write_go_float(out, number),
            (TextForm::Text, Value::Text(text)) | (TextForm::Json, Value::Json(text)) => {
                dialect.write_text(out, text.as_bytes());
            }
            (TextForm::Enum, Value::Enum(position)) => {
                let label = labels::of_enum(&field.labels, position).ok_or(Unwritable::Foreign)?;
                dialect.write_text(out, label.as_bytes());
            }
            (TextForm::Set, Value::Set(bits)) => {
                let members = labels::of_set(&field.labels, bits).ok_or(Unwritable::Foreign)?;
                let append = |out: &mut Vec<u8>, label: &str| out.extend_from_slice(label.as_bytes());
                dialect.write_built(out, |out| labels::write_joined(out, members, append));
            }
            (TextForm::Binary, _) => {
                let bytes = bytes_of(value).ok_or(Unwritable::Foreign)?;
                dialect.write_tame(out, |out| match self.binary_encoding {
                    BinaryEncoding::Base64 => append_base64(out, &bytes, &STANDARD),
                    BinaryEncoding::Hex => append_hex(out, &bytes),
                });
            }
            (TextForm::Vector, _) => dialect.write_built(out, |out| field.form.write(out, value))?,
            // Decimals, dates and times; and values that the column cannot hold, which the form refuses.
            (form, _) => dialect.write_tame(out, |out| form.write(out, value))?,
        }
        Ok(())
    }
}
