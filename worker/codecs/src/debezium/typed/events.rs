//! What a key and a value say, in either dialect and either encoding.

use std::collections::HashMap;

use changefeed_crds::settings::{DebeziumSettings, DeleteHandling, Fact, Flatten};
use changefeed_model::{Column, Ddl, DdlKind, Origin, ReadRows, Reading, RowBatch, RowOp, TableName, Tso};
use jiff::tz::TimeZone;

use super::Document;
use super::declared::Declared;
use super::untyped::Class;
use crate::DecodeError;
use crate::debezium::decoder::usable_start_ts;
use crate::debezium::{CLAIM, CONNECTOR, KEY_ONLY};
use crate::typed::sent::{Object, Sent};
use crate::typed::shape::{Identity, Images, Shape, Shapes};
use crate::typed::value::Spelling;
use crate::typed::{self, Part, Result, malformed, statement};

/// What `by-logical-table-router` adds to a key.
const ROUTER_KEY: &str = "__dbz__physicalTableIdentifier";
const DELETED: &str = "__deleted";

pub struct Events {
    settings: DebeziumSettings,
    shapes: Shapes,
}

/// Where the columns of a row are described.
struct Described<'s, 'a> {
    name: (&'s str, &'s str),
    document: &'s Document<'a>,
    is_flat: bool,
    key: Option<&'s Document<'a>>,
    /// TiCDC's key always identifies the row, though in Avro it is optional. Debezium's may hold NULL.
    is_key_certain: bool,
}

impl Events {
    pub fn new(settings: &DebeziumSettings) -> Self {
        Self { settings: settings.clone(), shapes: Shapes::new(&TimeZone::UTC) }
    }

    pub fn is_connect(&self) -> bool {
        self.settings.connect.is_some()
    }

    pub(super) fn read<'a>(
        &mut self,
        key: &dyn Fn() -> Result<Option<Document<'a>>>,
        value: Option<Document<'a>>,
        origin: &Origin,
    ) -> Result<Option<Part>> {
        let flatten = self.settings.connect.as_ref().and_then(|connect| connect.flatten.clone());
        // Their members tell these from a flattened row.
        match Vec::from_iter(value.iter().flat_map(|value| value.payload.names()))[..] {
            ["ts_ms"] if key()?.is_some_and(|key| key.payload.get("serverName").is_some()) => return Ok(None),
            ["status", "id", "event_count", "data_collections", ..] => return Ok(None),
            ["source", .., "databaseName", "schemaName", "ddl", "tableChanges"] => {}
            _ => {
                if let Some(flatten) = flatten {
                    return self.flattened(&flatten, key()?, value, origin);
                }
            }
        }
        let Some(value) = value else { return Ok(None) };
        let payload = &value.payload;
        let source = payload.required("source", Sent::object)?;
        let tso = source.optional("commit_ts", Sent::integer)?.map(Tso);
        let millis = source.optional("ts_ms", Sent::integer)?;
        let name = || -> Result<_> { Ok((source.required("db", Sent::text)?, source.required("table", Sent::text)?)) };
        let op = match (payload.optional("op", Sent::text)?, tso) {
            (None, _) => return Ok(ddl(payload, &source)?.map(|ddl| statement::reading(ddl, tso, millis).into())),
            (Some("t"), _) => return Ok(Some(statement::reading(truncate(name()?), tso, millis).into())),
            (Some("m"), Some(watermark)) => return Ok(Some(Reading::Watermark(watermark).into())),
            (Some(op), _) => row_op(op)?,
        };
        if let Some(location) = payload.optional(CLAIM, Sent::text)? {
            return Ok(Some(Part::Claim(location.to_owned())));
        }

        let image = |name| payload.required(name, Sent::object);
        let (op, images, is_upsert) = match (op, payload.get("before")) {
            (RowOp::Delete, _) => (op, vec![image("before")?], false),
            (RowOp::Update, Some(_)) => (op, vec![image("before")?, image("after")?], false),
            (RowOp::Update, None) => (RowOp::Insert, vec![image("after")?], true),
            _ => (op, vec![image("after")?], false),
        };
        if images.windows(2).any(|pair| !pair[0].names().eq(pair[1].names())) {
            return Err(malformed("before and after do not have the same columns"));
        }
        let (name, key) = (name()?, key()?);
        let is_key_certain = source.get("connector").and_then(Sent::text) == Some(CONNECTOR);
        let described = Described { name, document: &value, is_flat: false, key: key.as_ref(), is_key_certain };
        let mut rows = typed::rows(self.batch(&described, Images { op, all: &images, origin })?, tso, millis);
        if let Some((_, sent)) = source.0.iter().find(|(member, _)| member == "start_ts") {
            rows.start_ts = usable_start_ts(name, sent.integer(), sent, rows.commit_ts);
        }
        Ok(Some(ReadRows { is_upsert, is_key_only: payload.flag(KEY_ONLY)?, ..rows }.into()))
    }

    /// A row without an envelope. All else that it tells is in `add-fields` and in the name of its schema.
    fn flattened(
        &mut self,
        flatten: &Flatten,
        key: Option<Document<'_>>,
        value: Option<Document<'_>>,
        origin: &Origin,
    ) -> Result<Option<Part>> {
        let rewrites = matches!(flatten.deletes, DeleteHandling::Rewrite | DeleteHandling::RewriteWithTombstone);
        if value.is_none() && rewrites {
            return Ok(None);
        }
        let document = value.as_ref().or(key.as_ref()).ok_or_else(|| malformed("a delete has no key"))?;
        let is_mark = |name: &str| name.strip_prefix("__").is_some_and(|name| name == KEY_ONLY || name == CLAIM);
        let is_added = |name: &str| {
            is_mark(name) || (rewrites && name == DELETED) || flatten.fields.iter().any(|(added, _)| added == name)
        };
        let (added, columns) = document.payload.0.iter().cloned().partition(|(name, _)| is_added(name));
        let (added, mut columns) = (Object(added), Object(columns));
        columns.0.retain(|(name, _)| name != ROUTER_KEY);
        if let Some(location) = added.optional(&format!("__{CLAIM}"), Sent::text)? {
            return Ok(Some(Part::Claim(location.to_owned())));
        }

        let fact = |wanted| added.get(&flatten.fields.iter().find(|(_, fact)| *fact == wanted)?.0);
        let text = |wanted| fact(wanted).and_then(Sent::text);
        let (op, is_upsert) = match text(Fact::Op).map(row_op).transpose()? {
            _ if value.is_none() || added.get(DELETED).and_then(Sent::text) == Some("true") => (RowOp::Delete, false),
            None | Some(RowOp::Update) => (RowOp::Insert, true),
            Some(op) => (op, false),
        };
        let schema_name;
        let name = match text(Fact::Database).zip(text(Fact::Table)) {
            Some(name) => name,
            None => {
                schema_name = document.declared()?.and_then(|declared| declared.name).unwrap_or_default();
                let mut parts = schema_name.rsplit('.').skip(1);
                let (table, database) = parts.next().zip(parts.next()).ok_or_else(|| {
                    malformed("a flattened row names no table; it needs a schema, or db and table in add-fields")
                })?;
                (database, table)
            }
        };
        let described = Described { name, document, is_flat: true, key: key.as_ref(), is_key_certain: false };
        let batch = self.batch(&described, Images { op, all: &[columns], origin })?;
        let mut rows = typed::rows(batch, None, fact(Fact::SourceMillis).and_then(Sent::integer));
        if let Some(sent) = fact(Fact::StartTs) {
            rows.start_ts = usable_start_ts(name, sent.integer(), sent, rows.commit_ts);
        }
        Ok(Some(ReadRows { is_upsert, is_key_only: added.flag(&format!("__{KEY_ONLY}"))?, ..rows }.into()))
    }

    /// The images have the same columns, in the same order.
    fn batch(&mut self, described: &Described<'_, '_>, images: Images<'_, '_>) -> Result<RowBatch> {
        let &Described { name: (schema, table), document, is_flat, key, is_key_certain } = described;
        let (row, settings) = (&images.all[0], &self.settings);
        let key = Vec::from_iter(key.iter().flat_map(|key| key.payload.names()).filter(|name| *name != ROUTER_KEY));
        let class = |at: usize| images.all.iter().map(|image| Class::of(&image.0[at].1)).fold(Class::Null, Class::and);
        let classes = Vec::from_iter((0..row.0.len()).filter(|_| document.schema.is_none()).map(class));

        let identify = |identity: &mut Identity| {
            identity.add_all([schema.as_bytes(), table.as_bytes(), &[is_flat.into(), is_key_certain.into()]]);
            identity.add(document.identity());
            identity.add_all(&key);
            identity.add_all(row.names());
            identity.add_all(classes.iter().map(|class| [*class as u8]));
        };
        let describe = || {
            let fields: Vec<_> = match document.declared()? {
                Some(declared) => columns(row, if is_flat { &declared.fields } else { declared.image() }, settings)?,
                None => row.names().zip(&classes).map(|(name, class)| (class.column(name), Spelling::Plain)).collect(),
            };
            let may_be_null = |at: usize| classes.get(at).map_or(fields[at].0.nullable, |class| *class == Class::Null);
            let identifies =
                is_key_certain || !row.names().enumerate().any(|(at, name)| may_be_null(at) && key.contains(&name));
            Shape::inferred(TableName::new(schema, table), fields, key.iter().copied().filter(|_| identifies))
        };
        self.shapes.batch(images, identify, describe)
    }
}

/// Only the row's own: TiCDC also declares virtual columns.
fn columns(row: &Object<'_>, declared: &[Declared], settings: &DebeziumSettings) -> Result<Vec<(Column, Spelling)>> {
    let by_name: HashMap<_, _> = declared.iter().map(|field| (field.field.as_str(), field)).collect();
    let column = |name| {
        let known = by_name.get(name).and_then(|declared| declared.column(settings));
        known.ok_or_else(|| malformed(format!("the schema does not give column {name:.64?} a type of MySQL")))
    };
    row.names().map(column).collect()
}

fn row_op(op: &str) -> Result<RowOp> {
    Ok(match op {
        "c" => RowOp::Insert,
        "u" => RowOp::Update,
        "d" => RowOp::Delete,
        "r" => RowOp::Read,
        unknown => return Err(DecodeError::unknown_op(unknown).into()),
    })
}

fn ddl(payload: &Object<'_>, source: &Object<'_>) -> Result<Option<Ddl>> {
    // Debezium's engine can hand out its history record instead, as JSON inside a string.
    let record = payload.optional("historyRecord", Sent::text)?;
    let record = record.map(|json| Object::parse("historyRecord", json.as_bytes())).transpose()?;
    let sql = record.as_ref().unwrap_or(payload).optional("ddl", Sent::text)?;
    let [schema, table] = ["db", "table"].map(|name| source.optional(name, Sent::text).map(Option::unwrap_or_default));
    let sql = sql.ok_or_else(|| malformed("the value has neither op nor ddl"))?;
    Ok(statement::ddl(TableName::new(schema?, table?), sql))
}

fn truncate((schema, table): (&str, &str)) -> Ddl {
    let [quoted_schema, quoted_table] = [schema, table].map(|name| name.replace('`', "``"));
    let sql = format!("TRUNCATE TABLE `{quoted_schema}`.`{quoted_table}`");
    Ddl { is_restated: true, ..Ddl::new(DdlKind::TruncateTable, TableName::new(schema, table), sql) }
}
