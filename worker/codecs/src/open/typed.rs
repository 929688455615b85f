//! Reads `open-protocol` as typed rows, by each column's code and flags.

use changefeed_crds::settings::{CodecSettings, PayloadCompression};
use changefeed_model::{Column, Generated, Origin, ReadRows, Reading, RowOp, TableName, Tso};

use super::column::{BINARY, GENERATED, HANDLE_KEY, LOBS, STRINGS, UNSIGNED};
use super::{DDL, ROW, WATERMARK, framing};
use crate::DecodeError;
use crate::format::compression;
use crate::typed::sent::{Object, Sent};
use crate::typed::shape::{Identity, Images, Shape, Shapes};
use crate::typed::value::Spelling;
use crate::typed::{self, Part, Reader, Result, declaration, malformed, statement};

pub struct TypedOpen {
    compression: PayloadCompression,
    shapes: Shapes,
}

/// What comes with each value.
#[derive(Clone, Copy)]
struct Declared {
    code: u8,
    /// Old versions have none.
    flags: Option<u8>,
    is_key: bool,
}

impl TypedOpen {
    pub fn new(codec: &CodecSettings) -> Self {
        Self { compression: codec.compression, shapes: Shapes::new(&codec.time_zone) }
    }

    fn event(&mut self, key: &[u8], value: &[u8], origin: &Origin) -> Result<Option<Part>> {
        let head = Object::parse("an event's key", key)?;
        let commit_ts = Tso(head.required("ts", Sent::integer)?);
        let [schema, table] = ["scm", "tbl"].map(|name| head.optional(name, Sent::text).map(Option::unwrap_or_default));
        let (schema, table, kind) = (schema?, table?, head.required("t", Sent::digits)?);
        match kind.parse() {
            Ok(WATERMARK) => return Ok(Some(Reading::Watermark(commit_ts).into())),
            Ok(ROW | DDL) => {}
            _ => return Err(DecodeError::unknown_op(kind).into()),
        }
        if let Some(location) = head.optional("ccl", Sent::text)?.filter(|location| !location.is_empty()) {
            return Ok(Some(Part::Claim(location.to_owned())));
        }
        let json = compression::read(self.compression, value)?;
        let body = Object::parse("an event's value", &json)?;
        if kind.parse() == Ok(DDL) {
            let ddl = statement::ddl(TableName::new(schema, table), body.required("q", Sent::text)?);
            return Ok(ddl.map(|ddl| statement::reading(ddl, Some(commit_ts), None).into()));
        }

        let [new, old, deleted] = ["u", "p", "d"].map(|name| body.optional(name, Sent::object));
        let (op, old, latest) = match (new?, old?, deleted?) {
            (Some(new), None, None) => (RowOp::Insert, None, new),
            (Some(new), Some(old), None) => (RowOp::Update, Some(image(old)?.0), new),
            (None, None, Some(old)) => (RowOp::Delete, None, old),
            _ => return Err(malformed("a row must have u, u and p, or d")),
        };
        if schema.is_empty() || table.is_empty() {
            return Err(malformed("a row's key lacks scm or tbl"));
        }
        let (latest, declared) = image(latest)?;
        let images: Vec<_> = old.into_iter().chain([latest]).collect();
        let columns = || images[images.len() - 1].names().zip(&declared);
        let identify = |identity: &mut Identity| {
            identity.add_all([schema, table]);
            for (name, &Declared { code, flags, is_key }) in columns() {
                identity.add(name);
                identity.add([code, flags.is_some().into(), flags.unwrap_or(0), is_key.into()]);
            }
        };
        let describe = || {
            let fields = columns().map(|(name, declared)| declared.field(name)).collect::<Result<_>>()?;
            let key = columns().filter(|(_, declared)| declared.is_key).map(|(name, _)| name);
            Shape::inferred(TableName::new(schema, table), fields, key)
        };
        let batch = self.shapes.batch(Images { op, all: &images, origin }, identify, describe);
        let (is_key_only, tso) = (head.flag("ohk")?, Some(commit_ts));
        let rows = batch.map(|batch| ReadRows { is_key_only, ..typed::rows(batch, tso, None) });
        Ok(Some(Part::of_table((schema, table), tso, rows)))
    }
}

impl Reader for TypedOpen {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let events = framing::read(key.unwrap_or_default(), value.unwrap_or_default())?;
        events.filter_map(|(key, value)| self.event(key, value, origin).transpose()).collect()
    }
}

/// Takes each column's value out of its object.
fn image(mut image: Object<'_>) -> Result<(Object<'_>, Vec<Declared>)> {
    let mut declared = Vec::with_capacity(image.0.len());
    for (name, sent) in &mut image.0 {
        let invalid = || malformed(format!("column {name:.64?} lacks a type or a value"));
        let members = sent.object().ok_or_else(invalid)?;
        let flags = members.optional("f", Sent::integer::<u64>)?.map(|flags| flags as u8);
        let is_key = members.flag("h")? || flags.is_some_and(|flags| flags & HANDLE_KEY != 0);
        declared.push(Declared { code: members.required("t", Sent::integer)?, flags, is_key });
        *sent = members.0.into_iter().rfind(|(name, _)| name == "v").ok_or_else(invalid)?.1;
    }
    Ok((image, declared))
}

impl Declared {
    fn field(self, name: &str) -> Result<(Column, Spelling)> {
        let has = |flag| self.flags.is_some_and(|flags| flags & flag != 0);
        // Without flags a LOB may be a BLOB, and an integer unsigned.
        let is_binary = has(BINARY) || (self.flags.is_none() && LOBS.contains(&self.code));
        let string = |text, binary| if is_binary { binary } else { text };
        let word = match self.code {
            1 | 2 | 3 | 9 if self.flags.is_none() => "bigint",
            1 => "tinyint",
            2 => "smallint",
            3 => "int",
            4 => "float",
            5 => "double",
            7 => "timestamp",
            8 => "bigint",
            9 => "mediumint",
            10 | 14 => "date",
            11 => "time",
            12 => "datetime",
            13 => "year",
            15 | 253 => string("varchar", "varbinary"),
            16 => "bit",
            225 => "vector",
            245 => "json",
            246 => "decimal",
            247 => "enum",
            248 => "set",
            249 => string("tinytext", "tinyblob"),
            250 => string("mediumtext", "mediumblob"),
            251 => string("longtext", "longblob"),
            252 => string("text", "blob"),
            254 => string("char", "binary"),
            _ => "",
        };
        let unknown = || malformed(format!("column {name:.64?} has the unknown type {}", self.code));
        let sign = if has(UNSIGNED) { " unsigned" } else { "" };
        let column = declaration::parse(name, &[word, sign].concat()).ok_or_else(unknown)?;
        let spelling = match self.code {
            code if LOBS.contains(&code) => Spelling::Base64,
            code if STRINGS.contains(&code) && is_binary => Spelling::Quoted,
            _ => Spelling::Plain,
        };
        Ok((Column { generated: has(GENERATED).then_some(Generated::Stored), ..column }, spelling))
    }
}
