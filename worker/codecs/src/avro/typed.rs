//! Reads the protocol `avro` as typed rows, by each field's `tidb_type`.

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{Column, IntSize, Origin, Reading, RowOp, TableName, Tso};
use serde_json::Value as Json;

use super::decoder::{Record, ddl, names_in, timestamp};
use super::{DDL, DELETE, WATERMARK};
use crate::decode::registered::Schemas;
use crate::typed::declaration::{self, LONG_BLOB, LONG_TEXT, WIDE_DECIMAL};
use crate::typed::sent::Object;
use crate::typed::shape::{Identity, Images, Shape, Shapes};
use crate::typed::value::Spelling;
use crate::typed::{self, Part, Reader, Result, malformed, statement};
use crate::{DecodeError, DecodedDdl};

/// The zero and the schema's id.
const HEADER: usize = 5;

pub struct TypedAvro {
    schemas: Schemas,
    shapes: Shapes,
}

impl TypedAvro {
    pub fn new(codec: &CodecSettings) -> Self {
        Self { schemas: Schemas::default(), shapes: Shapes::new(&codec.time_zone) }
    }

    /// Without a value it is a delete, which tells only the key.
    fn row(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, tso: Option<Tso>, origin: &Origin) -> Result<Part> {
        let read = |part, framed| -> Result<_> {
            let (datum, known) = self.schemas.read(part, framed)?;
            Ok((Record::of(datum, &known.json)?, &known.json))
        };
        let key_record = key.map(|key| read("key", key)).transpose()?;
        let value_record = value.map(|value| read("value", value)).transpose()?;
        let (record, schema) =
            value_record.as_ref().or(key_record.as_ref()).ok_or_else(|| malformed("a delete has no key"))?;
        let (columns, before) = (&record.columns, record.before.as_ref());
        let (op, images, lacks_old_row) = match (record.op.as_deref(), before) {
            _ if value.is_none() => (RowOp::Delete, vec![columns], false),
            (Some("c") | None, _) => (RowOp::Insert, vec![columns], false),
            (Some("u"), None) => (RowOp::Insert, vec![columns], true),
            (Some("u"), Some(before)) if before.0.len() == columns.0.len() => {
                (RowOp::Update, vec![before, columns], false)
            }
            (Some("u"), Some(_)) => return Err(malformed("the old and the new row do not have the same columns")),
            (Some("d"), _) => (RowOp::Delete, vec![before.unwrap_or(columns)], false),
            (Some(unknown), _) => return Err(DecodeError::unknown_op(unknown).into()),
        };
        let images: Vec<_> = images.into_iter().map(Object::of_fields).collect();

        let identify = |identity: &mut Identity| {
            identity.add_all([key, value].map(|framed| framed.and_then(|it| it.get(..HEADER)).unwrap_or_default()));
        };
        let describe = || {
            let fields = schema["fields"].as_array().into_iter().flatten().filter_map(field);
            let key = key_record.iter().flat_map(|(key, _)| &key.columns.0).map(|(name, _)| name.as_str());
            let (database, table) = names_in(schema);
            Shape::inferred(TableName::new(database, table), fields.collect::<Result<_>>()?, key)
        };
        let batch = self.shapes.batch(Images { op, all: &images, origin }, identify, describe);
        let tso = tso.or(Some(record.commit_ts)).filter(|tso| tso.0 > 0);
        Ok(match batch.and_then(|batch| typed::require_key(batch, lacks_old_row)) {
            Ok(batch) => typed::rows(batch, tso, None).into(),
            Err(why) => {
                let (database, table) = names_in(schema);
                Part::Unfit { table: TableName::new(database, table), tso, why }
            }
        })
    }
}

impl Reader for TypedAvro {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let key = key.filter(|key| !key.is_empty());
        Ok(Vec::from_iter(match value {
            Some([DELETE, commit_ts @ ..]) => Some(self.row(key, None, Some(timestamp(commit_ts)?), origin)?),
            Some([WATERMARK, commit_ts @ ..]) => Some(Reading::Watermark(timestamp(commit_ts)?).into()),
            Some([DDL, json @ ..]) => {
                let DecodedDdl { schema, table, commit_ts, sql } = ddl(json)?;
                let ddl = statement::ddl(TableName { schema, table }, &sql);
                ddl.map(|ddl| statement::reading(ddl, Some(commit_ts), None).into())
            }
            value => Some(self.row(key, value, None, origin)?),
        }))
    }

    fn learn(&mut self, id: u32, schema: &str) -> Result<()> {
        Ok(self.schemas.learn(id, schema)?)
    }
}

/// `None` for a field that is no column.
fn field(field: &Json) -> Option<Result<(Column, Spelling)>> {
    let (name, declared) = (field["name"].as_str()?, &field["type"]);
    let branches = declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice);
    let (branch, tidb_type) =
        branches.iter().find_map(|branch| Some((branch, branch["connect.parameters"]["tidb_type"].as_str()?)))?;
    let parameter = |name: &str| branch["connect.parameters"][name].as_str();
    let (word, is_unsigned) = tidb_type.strip_suffix(" UNSIGNED").map_or((tidb_type, false), |word| (word, true));
    let kind = match word {
        "INT" => Some(declaration::int(IntSize::Regular)),
        "TEXT" => Some(LONG_TEXT),
        "BLOB" => Some(LONG_BLOB),
        "ENUM" | "SET" => Some(declaration::of_allowed(word == "SET", parameter("allowed"))),
        "TiDBVECTORFloat32" => declaration::kind("vector", &[]),
        "DECIMAL" => match branch["precision"].as_i64() {
            Some(precision) => declaration::decimal(precision, branch["scale"].as_i64().unwrap_or(0)),
            None => Some(WIDE_DECIMAL),
        },
        _ => {
            let length = parameter("length").and_then(|length| length.parse().ok());
            declaration::kind(&word.to_ascii_lowercase(), length.as_slice())
        }
    };
    let Some(kind) = kind else {
        return Some(Err(malformed(format!("column {name:.64?} has the unknown type {tidb_type:.64?}"))));
    };
    let spelling = if matches!(word, "ENUM" | "SET") { Spelling::Labels } else { Spelling::Plain };
    let nullable = branches.iter().any(|branch| branch == "null");
    Some(Ok((Column { nullable, unsigned: is_unsigned, ..declaration::column(name, kind) }, spelling)))
}
