//! What a key and a value say, in either dialect and either encoding.

use std::collections::HashMap;

use changefeed_crds::settings::DebeziumSettings;
use changefeed_model::{Column, Ddl, DdlKind, Origin, ReadRows, Reading, RowBatch, RowOp, TableName, Tso, Value};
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
/// What Debezium sends for a TEXT or a BLOB that `binlog_row_image=NOBLOB` left out: as text, in base64 and in hex.
const UNAVAILABLE: [&str; 3] = [
    "__debezium_unavailable_value",
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
];
/// How they end in the dialect `connect`. We send no placeholder, so from us that text is a value.
const OUR_VERSIONS: &str = ".changefeed";
const NO_ENVELOPE: &str = "the value has no source, so it is no envelope; a row that ExtractNewRecordState has \
                           flattened cannot be read";

pub struct Events {
    settings: DebeziumSettings,
    shapes: Shapes,
}

/// Where the columns of a row are described.
struct Described<'s, 'a> {
    name: (&'s str, &'s str),
    document: &'s Document<'a>,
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
        let Some(value) = value else { return Ok(None) };
        let payload = &value.payload;
        let Some(source) = payload.get("source").and_then(Sent::object) else {
            return if is_notice(key, payload)? { Ok(None) } else { Err(malformed(NO_ENVELOPE)) };
        };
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
        let (op, mut images, lacks_old_row) = match (op, payload.get("before")) {
            (RowOp::Delete, _) => (op, vec![image("before")?], false),
            (RowOp::Update, Some(_)) => (op, vec![image("before")?, image("after")?], false),
            (RowOp::Update, None) => (RowOp::Insert, vec![image("after")?], true),
            _ => (op, vec![image("after")?], false),
        };
        if images.windows(2).any(|pair| !pair[0].names().eq(pair[1].names())) {
            return Err(malformed("before and after do not have the same columns"));
        }
        let (name, key) = (name()?, key()?);
        let said = |member| source.get(member).and_then(Sent::text).unwrap_or_default();
        let is_of_ticdc = said("connector") == CONNECTOR;
        if !is_of_ticdc && !said("version").ends_with(OUR_VERSIONS) {
            images.iter_mut().for_each(mark_unavailable);
        }
        let described = Described { name, document: &value, key: key.as_ref(), is_key_certain: is_of_ticdc };
        let (batch, is_key_only) =
            (self.batch(&described, Images { op, all: &images, origin }), payload.flag(KEY_ONLY)?);
        let rows = batch.and_then(|batch| typed::require_key(batch, lacks_old_row)).map(|batch| {
            let mut rows = ReadRows { is_key_only, ..typed::rows(batch, tso, millis) };
            if let Some((_, sent)) = source.0.iter().find(|(member, _)| member == "start_ts") {
                rows.start_ts = usable_start_ts(name, sent.integer(), sent, rows.commit_ts);
            }
            rows
        });
        Ok(Some(Part::of_table(name, tso, rows)))
    }

    /// The images have the same columns, in the same order.
    fn batch(&mut self, described: &Described<'_, '_>, images: Images<'_, '_>) -> Result<RowBatch> {
        let &Described { name: (schema, table), document, key, is_key_certain } = described;
        let (row, settings) = (&images.all[0], &self.settings);
        let key = Vec::from_iter(key.iter().flat_map(|key| key.payload.names()).filter(|name| *name != ROUTER_KEY));
        let class = |at: usize| Class::of_column(images.all.iter().map(|image| &image.0[at].1));
        let classes = Vec::from_iter((0..row.0.len()).filter(|_| document.schema.is_none()).map(class));

        let identify = |identity: &mut Identity| {
            identity.add_all([schema.as_bytes(), table.as_bytes(), &[is_key_certain.into()]]);
            identity.add(document.identity());
            identity.add_all(&key);
            identity.add_all(row.names());
            identity.add_all(classes.iter().map(|class| [*class as u8]));
        };
        let describe = || {
            let fields: Vec<_> = match document.declared()? {
                Some(declared) => columns(row, declared.image(), settings)?,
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

/// A heartbeat, or a record of the transaction topic.
fn is_notice<'a>(key: &dyn Fn() -> Result<Option<Document<'a>>>, payload: &Object<'_>) -> Result<bool> {
    Ok(match Vec::from_iter(payload.names())[..] {
        ["ts_ms"] => key()?.is_some_and(|key| key.payload.get("serverName").is_some()),
        ["status", "id", "event_count", "data_collections", ..] => true,
        _ => false,
    })
}

/// Taken for a value, the placeholder would overwrite the real one.
fn mark_unavailable(image: &mut Object<'_>) {
    for (_, sent) in &mut image.0 {
        if sent.text().is_some_and(|text| UNAVAILABLE.contains(&text)) {
            *sent = Sent::Typed(Value::Absent);
        }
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
