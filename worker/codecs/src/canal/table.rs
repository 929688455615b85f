//! The messages of one table's rows.

use changefeed_crds::settings::{CanalSettings, CodecSettings, PayloadCompression};
use changefeed_model::{Draft, Result, Row, RowImage, RowOp, TableDef, Value};

use super::column::{Field, Widening};
use super::mysql_type;
use crate::format::compression;
use crate::format::json::{html_safe, write_object};
use crate::format::number::write_integer;
use crate::frame::images::{Selections, is_updated};
use crate::frame::{Change, Stamp, Stub, TableFormat};

pub struct Table {
    /// Up to the value of `type`.
    head: String,
    selections: Selections<Selection>,
    has_extension: bool,
    only_updated: bool,
    compression: PayloadCompression,
    /// Set if messages are the lines of a file.
    terminator: Option<String>,
}

struct Selection {
    fields: Vec<Field>,
    /// With `types_end`, the text from `sql` to the value of `old`.
    varying: Vec<VaryingCode>,
    types_end: String,
}

/// A code in `sqlType` that depends on the column's value.
struct VaryingCode {
    text_before: String,
    position: usize,
    sql_type: i32,
    widening: Widening,
}

impl Table {
    pub fn new(table: &TableDef, settings: &CanalSettings, codec: &CodecSettings) -> Result<Self> {
        let mut key = table.primary_key().map(|index| index.columns.clone()).unwrap_or_default();
        key.sort_unstable();
        let key: Vec<_> = key.iter().map(|&position| html_safe::quoted(&table.columns[position].name)).collect();
        let (database, name) = (html_safe::quoted(&table.name.schema), html_safe::quoted(&table.name.table));
        let select = |positions: &[usize]| Selection::new(table, positions, settings, codec);
        Ok(Self {
            head: format!(
                r#"{{"id":0,"database":{database},"table":{name},"pkNames":[{}],"isDdl":false,"type":"#,
                key.join(",")
            ),
            selections: Selections::new(table, settings.delete_only_output_handle_key_columns, select)?,
            has_extension: settings.enable_tidb_extension,
            only_updated: settings.only_output_updated_columns,
            compression: codec.compression,
            terminator: codec.lines.as_ref().map(|lines| lines.terminator.clone()),
        })
    }

    #[inline]
    fn write_value(&self, out: &mut Vec<u8>, change: Change<'_>, stamp: Stamp, stub: Option<Stub<'_>>) -> Result<()> {
        let (Change { row, image, .. }, selection) = (change, self.selections.of(change, stub));
        out.extend_from_slice(self.head.as_bytes());
        out.extend_from_slice(match change.op {
            RowOp::Insert | RowOp::Read => br#""INSERT","es":"#,
            RowOp::Update => br#""UPDATE","es":"#,
            RowOp::Delete => br#""DELETE","es":"#,
        });
        write_integer(out, stamp.commit_ts.millis());
        out.extend_from_slice(br#","ts":"#);
        write_integer(out, stamp.now_millis);
        selection.write_types(out, image);
        match change.old {
            None => out.extend_from_slice(b"null"),
            Some(old) => {
                let is_shown = |field: &&Field| !self.only_updated || is_updated(old, image, field.position);
                write_image(out, selection.fields.iter().filter(is_shown), row, old)?;
            }
        }
        out.extend_from_slice(br#","data":"#);
        write_image(out, selection.fields.iter(), row, image)?;

        // Without its mark a stub would pass for the row.
        if self.has_extension || stub.is_some() {
            out.extend_from_slice(br#","_tidb":{"commitTs":"#);
            write_integer(out, stamp.commit_ts.0);
            match stub {
                None => {}
                Some(Stub::KeyOnly) => out.extend_from_slice(br#","onlyHandleKey":true"#),
                Some(Stub::Claim(location)) => {
                    out.extend_from_slice(br#","claimCheckLocation":"#);
                    html_safe::write_string(out, location);
                }
            }
            out.push(b'}');
        }
        out.push(b'}');
        Ok(())
    }
}

impl TableFormat for Table {
    #[inline]
    fn write(&self, change: Change<'_>, stamp: Stamp, stub: Option<Stub<'_>>, message: &mut Draft<'_>) -> Result<()> {
        if let Some(terminator) = &self.terminator {
            return message.value(|out| {
                self.write_value(out, change, stamp, stub).map(|()| out.extend_from_slice(terminator.as_bytes()))
            });
        }
        // Empty, and not null.
        message.key(|_| Result::<()>::Ok(()))?;
        message.value(|out| compression::write(self.compression, out, |out| self.write_value(out, change, stamp, stub)))
    }
}

impl Selection {
    fn new(table: &TableDef, positions: &[usize], settings: &CanalSettings, codec: &CodecSettings) -> Result<Self> {
        let fields = positions.iter().map(|&at| Field::new(table, at, &codec.time_zone)).collect::<Result<Vec<_>>>()?;
        let (open, close) = if fields.is_empty() { ("null", "") } else { ("{", "}") };
        let (mut text, mut varying) = (format!(r#","sql":"","sqlType":{open}"#), Vec::new());
        for (nth, &Field { position, ref name, sql_type, widening, .. }) in fields.iter().enumerate() {
            text.extend([if nth == 0 { "" } else { "," }, name]);
            match widening {
                None => text += &sql_type.to_string(),
                Some(widening) => {
                    varying.push(VaryingCode { text_before: std::mem::take(&mut text), position, sql_type, widening });
                }
            }
        }
        let declare = |field: &Field| {
            let declaration = mysql_type::declare(&table.columns[field.position], settings.content_compatible);
            format!("{}{}", field.name, html_safe::quoted(&declaration))
        };
        let declarations = Vec::from_iter(fields.iter().map(declare)).join(",");
        Ok(Self {
            fields,
            varying,
            types_end: format!(r#"{text}{close},"mysqlType":{open}{declarations}{close},"old":"#),
        })
    }

    #[inline]
    fn write_types(&self, out: &mut Vec<u8>, image: RowImage<'_>) {
        for VaryingCode { text_before, position, sql_type, widening } in &self.varying {
            let is_wide = matches!(image.get(*position), Value::UInt(number) if number > widening.above);
            out.extend_from_slice(text_before.as_bytes());
            write_integer(out, if is_wide { widening.sql_type } else { *sql_type });
        }
        out.extend_from_slice(self.types_end.as_bytes());
    }
}

#[inline]
fn write_image<'a>(
    out: &mut Vec<u8>,
    fields: impl Iterator<Item = &'a Field>,
    row: Row<'_>,
    image: RowImage<'_>,
) -> Result<()> {
    out.push(b'[');
    write_object(out, fields, |out, field| field.write(out, row, image))?;
    out.push(b']');
    Ok(())
}
