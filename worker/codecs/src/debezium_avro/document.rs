//! Turns an Avro datum, and the `connect.*` attributes of its schema, into a payload and a schema of Kafka Connect.
//!
//! Only what the datum holds is declared, so a schema that refers to itself costs no more than any other. The depth of
//! schemas and of data is limited where they are read.

use std::collections::HashMap;

use apache_avro::types::Value;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use crate::debezium::Document;
use crate::decode::Result;
use crate::format::number::{write_float, write_java_float};
use crate::format::spelled;
use crate::{Datum, DecodeError, Fields};

/// An attribute is copied for each value, so a name longer than any column's or logical type's is not taken.
const LONGEST_ATTRIBUTE: usize = 256;

/// `None` for null. The dialect decides how floats are spelled.
pub fn of(part: &str, datum: Value, schema: &Json, is_connect: bool) -> Result<Option<Document>> {
    let mut declaration = Fields::default();
    let payload = walk(part, datum, schema, is_connect, Some(&mut declaration))?;
    Ok(payload.map(|payload| Document { payload, schema: Some(declaration) }))
}

/// The same, without the schema.
pub fn payload_of(part: &str, datum: Value, schema: &Json, is_connect: bool) -> Result<Option<Fields>> {
    walk(part, datum, schema, is_connect, None)
}

fn walk(
    part: &str,
    datum: Value,
    schema: &Json,
    is_connect: bool,
    declaration: Option<&mut Fields>,
) -> Result<Option<Fields>> {
    let mut walk = Walk { records: HashMap::new(), is_connect };
    walk.define(schema, "");
    match walk.value(datum, schema, "", declaration) {
        Some(Datum::Struct(payload)) => Ok(Some(payload)),
        Some(Datum::Null) => Ok(None),
        Some(_) => Err(DecodeError::malformed(format!("the {part} is not a record"))),
        None => Err(DecodeError::malformed(format!("the {part} holds a type or a number that the protocol lacks"))),
    }
}

struct Walk<'a> {
    /// By namespace and name.
    records: HashMap<(&'a str, &'a str), &'a Json>,
    is_connect: bool,
}

/// `namespace` is that of the enclosing record.
impl<'a> Walk<'a> {
    fn define(&mut self, schema: &'a Json, mut namespace: &'a str) {
        if let Json::Array(branches) = schema {
            return branches.iter().for_each(|branch| self.define(branch, namespace));
        }
        if let Some(fields) = schema["fields"].as_array() {
            let name = name_of(schema, namespace);
            self.records.insert(name, schema);
            namespace = name.0;
            fields.iter().for_each(|field| self.define(&field["type"], namespace));
        }
        ["type", "items", "values"].iter().filter_map(|at| schema.get(at)).for_each(|it| self.define(it, namespace));
    }

    /// Follows a record's name, and a `type` that is a schema of its own.
    fn resolve(&self, schema: &'a Json, namespace: &'a str) -> (&'a Json, &'a str) {
        match schema {
            Json::String(name) => {
                let name = name.rsplit_once('.').unwrap_or((namespace, name));
                self.records.get(&name).map_or((schema, namespace), |record| (*record, name.0))
            }
            Json::Object(members) if members.get("type").is_some_and(|inner| !inner.is_string()) => {
                self.resolve(&schema["type"], namespace)
            }
            _ => (schema, namespace),
        }
    }

    /// Also declares the value, unless it lies where no column can: in an array or a map.
    fn value(
        &self,
        value: Value,
        schema: &'a Json,
        namespace: &'a str,
        mut declaration: Option<&mut Fields>,
    ) -> Option<Datum> {
        let (schema, namespace) = self.resolve(schema, namespace);
        if let Some(declaration) = &mut declaration {
            declare(declaration, schema);
        }
        Some(match value {
            Value::Union(branch, value) => self.value(*value, schema.get(branch as usize)?, namespace, declaration)?,
            Value::Record(values) => self.record(values, schema, name_of(schema, namespace).0, declaration)?,
            Value::Array(items) => {
                let items = items.into_iter().map(|item| self.value(item, &schema["items"], namespace, None));
                Datum::List(items.collect::<Option<_>>()?)
            }
            Value::Map(entries) => {
                let entry = |(name, value)| Some((name, self.value(value, &schema["values"], namespace, None)?));
                let mut entries = entries.into_iter().map(entry).collect::<Option<Vec<(String, _)>>>()?;
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                Datum::Struct(Fields(entries))
            }
            Value::Null => Datum::Null,
            Value::Boolean(flag) => Datum::Bool(flag),
            Value::Int(number) | Value::Date(number) | Value::TimeMillis(number) => Datum::Number(number.to_string()),
            Value::Long(number) | Value::TimestampMillis(number) => Datum::Number(number.to_string()),
            Value::Float(number) if number.is_finite() => self.float(number),
            Value::Double(number) if number.is_finite() => self.float(number),
            Value::String(text) | Value::Enum(_, text) => Datum::Text(text),
            Value::Bytes(bytes) | Value::Fixed(_, bytes) => Datum::Text(STANDARD.encode(bytes)),
            Value::Decimal(decimal) => Datum::Text(STANDARD.encode(Vec::try_from(decimal).ok()?)),
            _ => return None,
        })
    }

    fn record(
        &self,
        values: Vec<(String, Value)>,
        schema: &'a Json,
        namespace: &'a str,
        declaration: Option<&mut Fields>,
    ) -> Option<Datum> {
        let fields = schema["fields"].as_array().filter(|fields| fields.len() == values.len())?;
        let (mut members, mut declarations) = (Vec::with_capacity(fields.len()), Vec::new());
        for ((avro_name, value), field) in values.into_iter().zip(fields) {
            let name = attribute(field, "connect.field").map_or(avro_name, str::to_owned);
            let mut declared = declaration.is_some().then(|| {
                let own = [("field", Some(name.as_str())), ("tidb_type", attribute(field, "tidb_type"))];
                Fields(own.into_iter().filter_map(|(member, text)| Some(text_member(member, text?))).collect())
            });
            members.push((name, self.value(value, &field["type"], namespace, declared.as_mut())?));
            declarations.extend(declared.map(Datum::Struct));
        }
        if let Some(declaration) = declaration {
            declaration.0.push(("fields".to_owned(), Datum::List(declarations)));
        }
        Some(Datum::Struct(Fields(members)))
    }

    fn float(&self, number: impl ryu::Float + Into<f64>) -> Datum {
        let write = if self.is_connect { write_java_float } else { write_float };
        Datum::Number(spelled(|out| write(out, number)))
    }
}

/// Adds what decides how a value is read: its logical name, and a decimal's scale.
fn declare(declaration: &mut Fields, schema: &Json) {
    declaration.0.extend(attribute(schema, "connect.name").map(|name| text_member("name", name)));
    if let Some(scale) = attribute(&schema["connect.parameters"], "scale") {
        declaration.0.push(("parameters".to_owned(), Datum::Struct(Fields(vec![text_member("scale", scale)]))));
    }
}

/// A record's namespace and name.
fn name_of<'a>(record: &'a Json, enclosing: &'a str) -> (&'a str, &'a str) {
    let name = record["name"].as_str().unwrap_or_default();
    name.rsplit_once('.').unwrap_or((record["namespace"].as_str().unwrap_or(enclosing), name))
}

fn attribute<'a>(schema: &'a Json, name: &str) -> Option<&'a str> {
    schema[name].as_str().filter(|text| text.len() <= LONGEST_ATTRIBUTE)
}

fn text_member(name: &str, text: &str) -> (String, Datum) {
    (name.to_owned(), Datum::Text(text.to_owned()))
}
