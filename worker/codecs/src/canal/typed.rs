//! Reads `canal-json` as typed rows, by `mysqlType`.

use changefeed_crds::settings::{CodecSettings, PayloadCompression};
use changefeed_model::{Column, ColumnType, Ddl, DdlKind, Origin, ReadRows, Reading, RowOp, TableName, Tso};

use crate::DecodeError;
use crate::format::compression;
use crate::typed::sent::{Object, Sent};
use crate::typed::shape::{Identity, Images, Shape, Shapes};
use crate::typed::value::Spelling;
use crate::typed::{self, Part, Reader, Result, declaration, malformed, statement};

pub struct TypedCanal {
    compression: PayloadCompression,
    shapes: Shapes,
}

impl TypedCanal {
    pub fn new(codec: &CodecSettings) -> Self {
        Self { compression: codec.compression, shapes: Shapes::new(&codec.time_zone) }
    }
}

impl Reader for TypedCanal {
    fn read(&mut self, _: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let json = compression::read(self.compression, value.ok_or_else(|| malformed("the value is missing"))?)?;
        let message = Object::parse("the value", &json)?;
        let extension = message.optional("_tidb", Sent::object)?.unwrap_or_default();
        let tso = extension.optional("commitTs", Sent::integer)?.map(Tso);
        let millis = message.optional("es", Sent::integer)?;
        let as_readings = |ddl: Option<Ddl>| Vec::from_iter(ddl.map(|ddl| statement::reading(ddl, tso, millis).into()));
        if message.flag("isDdl")? {
            return ddl(&message).map(as_readings);
        }
        let op = match message.required("type", Sent::text)? {
            "INSERT" => RowOp::Insert,
            "UPDATE" => RowOp::Update,
            "DELETE" => RowOp::Delete,
            "TIDB_WATERMARK" => {
                return Ok(vec![Reading::Watermark(Tso(extension.required("watermarkTs", Sent::integer)?)).into()]);
            }
            // The text of a statement whose rows follow. Early versions of Canal send a database's DDL so too.
            "QUERY" if message.get("data").is_none() => return Ok(as_readings(ddl(&message)?.filter(is_of_database))),
            // Its rows came at the prepare. So did those of an XAROLLBACK, which nothing can take back.
            "XACOMMIT" if message.get("data").is_none() => return Ok(Vec::new()),
            unknown => return Err(DecodeError::unknown_op(unknown).into()),
        };
        if let Some(location) = extension.optional("claimCheckLocation", Sent::text)?.filter(|it| !it.is_empty()) {
            return Ok(vec![Part::Claim(location.to_owned())]);
        }

        let (images, is_key_only) = (images(&message, op)?, extension.flag("onlyHandleKey")?);
        let latest = &images[usize::from(op == RowOp::Update)];
        let (schema, table) = (message.required("database", Sent::text)?, message.required("table", Sent::text)?);
        let key_names = message.optional("pkNames", Sent::list)?.unwrap_or_default();
        // A stub's columns are the handle key, which need not be a primary key.
        let key = match is_key_only {
            true => Some(latest.names().collect()),
            false => key_names.iter().map(Sent::text).collect::<Option<Vec<_>>>(),
        };
        let key = key.ok_or_else(|| malformed("pkNames has something else than names"))?;
        let types = message.required("mysqlType", Sent::object)?;
        let declarations = declarations(latest, types)?;

        let identify = |identity: &mut Identity| {
            identity.add_all([schema, table]);
            identity.add_all(&key);
            identity.add_all(latest.names());
            identity.add_all(declarations.iter().filter_map(Sent::text));
        };
        let describe = || {
            let fields = latest.names().zip(declarations.iter().filter_map(Sent::text)).map(field);
            Shape::inferred(TableName::new(schema, table), fields.collect::<Result<_>>()?, key.iter().copied())
        };
        let batch = self.shapes.batch(Images { op, all: &images, origin }, identify, describe);
        let rows = batch.map(|batch| ReadRows { is_key_only, ..typed::rows(batch, tso, millis) });
        Ok(vec![Part::of_table((schema, table), tso, rows)])
    }
}

fn ddl(message: &Object<'_>) -> Result<Option<Ddl>> {
    let [schema, table] = ["database", "table"].map(|name| message.optional(name, Sent::text));
    let name = TableName::new(schema?.unwrap_or_default(), table?.unwrap_or_default());
    Ok(statement::ddl(name, message.required("sql", Sent::text)?))
}

fn is_of_database(ddl: &Ddl) -> bool {
    matches!(ddl.kind, DdlKind::CreateDatabase | DdlKind::AlterDatabase | DdlKind::DropDatabase)
}

/// At least one row's.
fn images<'a>(message: &Object<'a>, op: RowOp) -> Result<Vec<Object<'a>>> {
    let rows = |name| {
        let objects = |sent: &Sent<'a>| sent.list()?.iter().map(Sent::object).collect::<Option<Vec<_>>>();
        message.required(name, |sent| objects(sent).filter(|rows| !rows.is_empty()))
    };
    if message.get("data").is_none() && message.get("sql").and_then(Sent::text).is_some_and(|sql| !sql.is_empty()) {
        return Err(malformed("it has a statement and no rows; the writer's server needs binlog_format=ROW"));
    }
    let data = rows("data")?;
    if op != RowOp::Update {
        return Ok(data);
    }
    let old = rows("old")?;
    if old.len() != data.len() {
        return Err(malformed("an update does not have a row in old for each one in data"));
    }
    Ok(old.into_iter().zip(data).flat_map(<[_; 2]>::from).collect())
}

/// Strings, in the order of the row's columns. TiCDC has them in a random order.
fn declarations<'a>(row: &Object<'_>, Object(mut types): Object<'a>) -> Result<Vec<Sent<'a>>> {
    let is_in_order = row.names().eq(types.iter().map(|(name, _)| &**name));
    if !is_in_order {
        types.sort_by(|a, b| a.0.cmp(&b.0));
    }
    let of = |(nth, name): (usize, &str)| {
        let at = if is_in_order { Some(nth) } else { types.binary_search_by(|(known, _)| (**known).cmp(name)).ok() };
        let found = at.map(|at| std::mem::replace(&mut types[at].1, Sent::Null)).filter(|sent| sent.text().is_some());
        found.ok_or_else(|| malformed(format!("column {name:.64?} comes twice, or is not in mysqlType")))
    };
    row.names().enumerate().map(of).collect()
}

fn field((name, declared): (&str, &str)) -> Result<(Column, Spelling)> {
    let unknown = || malformed(format!("column {name:.64?} has the unknown type {declared:.64?}"));
    let column = declaration::parse(name, declared).ok_or_else(unknown)?;
    let spelling = match &column.kind {
        kind if declaration::is_binary(kind) => Spelling::CodePoints,
        ColumnType::Json => Spelling::LoggedJson,
        _ => Spelling::Plain,
    };
    Ok((column, spelling))
}
