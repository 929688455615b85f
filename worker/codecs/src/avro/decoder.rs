//! Reads the protocol `avro`. A column is a field whose type has a `tidb_type`, whatever its name.

use apache_avro::types::Value;
use changefeed_model::Tso;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{BEFORE, COMMIT_TS, DDL, DELETE, OP, WATERMARK};
use crate::decode::registered::Schemas;
use crate::decode::{Reader, Result};
use crate::format::{decimal, number, spelled};
use crate::{Datum, DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow, Fields};

#[derive(Default)]
pub struct AvroReader {
    schemas: Schemas,
}

impl Reader for AvroReader {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Vec<Decoded>> {
        let key = key.filter(|key| !key.is_empty());
        Ok(vec![match value {
            None => self.delete(key, Tso(0))?,
            Some([DELETE, commit_ts @ ..]) => self.delete(key, timestamp(commit_ts)?)?,
            Some([WATERMARK, commit_ts @ ..]) => Decoded::Watermark { commit_ts: timestamp(commit_ts)? },
            Some([DDL, json @ ..]) => Decoded::Ddl(ddl(json)?),
            Some(value) => self.row(key, value)?,
        }])
    }

    fn learn(&mut self, id: u32, schema: &str) -> Result<()> {
        self.schemas.learn(id, schema)
    }
}

impl AvroReader {
    /// All that it tells of the old row is the key.
    fn delete(&self, key: Option<&[u8]>, commit_ts: Tso) -> Result<Decoded> {
        let key = key.ok_or_else(|| DecodeError::malformed("a delete has no key"))?;
        let (Record { columns, .. }, schema, table) = self.record("key", key)?;
        let row = DecodedRow::new(DecodedOp::Delete, schema, table, commit_ts);
        Ok(Decoded::Row(DecodedRow { key: columns.clone(), before: Some(columns), ..row }))
    }

    /// Without `_tidb_op`, an update looks like an insert.
    fn row(&self, key: Option<&[u8]>, value: &[u8]) -> Result<Decoded> {
        let key = key.map(|key| self.record("key", key)).transpose()?.map(|(key, ..)| key.columns).unwrap_or_default();
        let (Record { columns, before, op, commit_ts }, schema, table) = self.record("value", value)?;
        let (op, before, after) = match op.as_deref() {
            None | Some("c") => (DecodedOp::Insert, None, Some(columns)),
            Some("u") => (DecodedOp::Update, before, Some(columns)),
            Some("d") => (DecodedOp::Delete, before.or(Some(columns)), None),
            Some(unknown) => return Err(DecodeError::unknown_op(unknown)),
        };
        Ok(Decoded::Row(DecodedRow { key, before, after, ..DecodedRow::new(op, schema, table, commit_ts) }))
    }

    /// Also gives the names of its database and its table.
    fn record(&self, part: &str, framed: &[u8]) -> Result<(Record, String, String)> {
        let (value, known) = self.schemas.read(part, framed)?;
        let (database, table) = names_in(&known.json);
        Ok((Record::of(value, &known.json)?, database.to_owned(), table.to_owned()))
    }
}

/// The database and the table of a record's schema.
pub fn names_in(schema: &Json) -> (&str, &str) {
    let [namespace, name] = ["namespace", "name"].map(|member| schema[member].as_str().unwrap_or_default());
    let (namespace, table) = name.rsplit_once('.').unwrap_or((namespace, name));
    (namespace.rsplit('.').next().unwrap_or_default(), table)
}

#[derive(Default)]
pub struct Record {
    pub columns: Fields,
    pub before: Option<Fields>,
    pub op: Option<String>,
    pub commit_ts: Tso,
}

impl Record {
    pub fn of(value: Value, schema: &Json) -> Result<Self> {
        let (Value::Record(fields), Some(declared)) = (value, schema["fields"].as_array()) else {
            return Err(DecodeError::malformed("a row is not a record"));
        };
        let mut record = Self::default();
        for ((name, value), declared) in fields.into_iter().zip(declared) {
            let declared = &declared["type"];
            let branches = declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice);
            let tidb_type = branches.iter().find_map(|branch| branch["connect.parameters"]["tidb_type"].as_str());
            let (value, kind) = match value {
                Value::Union(branch, value) => (*value, &declared[branch as usize]),
                value => (value, declared),
            };
            let unsuited =
                || DecodeError::malformed(format!("field {name:.100} holds what the protocol avro does not"));
            match (tidb_type, name.as_str(), value) {
                (Some(tidb_type), _, value) => {
                    let datum = datum(value, tidb_type, kind).ok_or_else(unsuited)?;
                    record.columns.0.push((name, datum));
                }
                (None, BEFORE, Value::Null) => {}
                (None, BEFORE, before) => record.before = Some(Self::of(before, kind)?.columns),
                (None, OP, Value::String(op)) => record.op = Some(op),
                (None, COMMIT_TS, Value::Long(ts)) => record.commit_ts = Tso(ts.cast_unsigned()),
                // The commit's time again, and TiDB's checksums.
                (None, other, _) if other.starts_with("_tidb_") && ![OP, COMMIT_TS].contains(&other) => {}
                _ => return Err(unsuited()),
            }
        }
        Ok(record)
    }
}

fn datum(value: Value, tidb_type: &str, kind: &Json) -> Option<Datum> {
    Some(match (value, tidb_type) {
        (Value::Null, _) => Datum::Null,
        (Value::Long(number), "BIGINT UNSIGNED") => Datum::Number(number.cast_unsigned().to_string()),
        (Value::String(digits), "BIGINT UNSIGNED") => Datum::Number(digits.parse::<u64>().ok()?.to_string()),
        (Value::Int(number), _) => Datum::Number(number.to_string()),
        (Value::Long(number), _) => Datum::Number(number.to_string()),
        (Value::Float(number), _) if number.is_finite() => float(number),
        (Value::Double(number), _) if number.is_finite() => float(number),
        (Value::Decimal(unscaled), _) => {
            let scale = kind.get("scale").map_or(Some(0), Json::as_u64)?.try_into().ok()?;
            Datum::Text(decimal::from_unscaled(&Vec::try_from(&unscaled).ok()?, scale)?)
        }
        (Value::Bytes(bytes), "BIT") if bytes.len() <= 8 => {
            Datum::Number(bytes.into_iter().fold(0, |bits, byte| bits << 8 | u64::from(byte)).to_string())
        }
        (Value::Bytes(bytes), "BLOB") => Datum::Bytes(bytes),
        (Value::String(text), _) => Datum::Text(text),
        _ => return None,
    })
}

fn float(number: impl ryu::Float + std::fmt::Display) -> Datum {
    Datum::Number(spelled(|out| number::write_plain_float(out, number)))
}

pub fn timestamp(bytes: &[u8]) -> Result<Tso> {
    let bytes = bytes.try_into().map_err(|_| DecodeError::malformed("a timestamp is not eight bytes long"))?;
    Ok(Tso(u64::from_be_bytes(bytes)))
}

pub fn ddl(json: &[u8]) -> Result<DecodedDdl> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Statement {
        query: String,
        schema: String,
        table: String,
        commit_ts: Tso,
    }
    let Statement { query, schema, table, commit_ts } = serde_json::from_slice(json)
        .map_err(|error| DecodeError::malformed(format!("the DDL is not TiCDC's: {:.300}", error.to_string())))?;
    Ok(DecodedDdl { schema, table, commit_ts, sql: query })
}
