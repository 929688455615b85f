//! Reads `debezium` and `debezium-avro` as typed rows, in both dialects.

mod declared;
mod events;
mod untyped;

use changefeed_crds::settings::{CodecSettings, DebeziumSettings, PayloadCompression};
use changefeed_model::Origin;

use self::declared::Declared;
pub use self::declared::spelling_of;
use self::events::Events;
pub use self::untyped::is_untyped;
use crate::Fields;
use crate::debezium_avro::payload_of;
use crate::decode::registered::Schemas;
use crate::format::compression;
use crate::typed::sent::{Object, Sent};
use crate::typed::{Part, Reader, Result, malformed};

/// A key or a value. Its schema is parsed only when it is new.
struct Document<'a> {
    payload: Object<'a>,
    schema: Option<Schema<'a>>,
}

#[derive(Clone, Copy)]
enum Schema<'a> {
    Json(&'a str),
    /// With the bytes that name it.
    Avro(&'a serde_json::Value, &'a [u8]),
}

impl<'a> Document<'a> {
    /// `None` if it is empty or null.
    fn parse(part: &str, json: &'a [u8]) -> Result<Option<Self>> {
        if matches!(json.trim_ascii(), b"" | b"null") {
            return Ok(None);
        }
        let outer = Object::parse(part, json)?;
        // Debezium drops the wrapper along with the schema, and a key's column may be named `payload`.
        let is_wrapped = outer.names().all(|name| name == "payload" || name == "schema")
            && outer.names().any(|name| name == "payload")
            && matches!(outer.get("payload"), None | Some(Sent::Nested(_)));
        if !is_wrapped {
            return Ok(Some(Self { payload: outer, schema: None }));
        }
        let json = |sent: &Sent<'a>| if let Sent::Nested(json) = *sent { Some(Schema::Json(json)) } else { None };
        let schema = outer.optional("schema", json)?;
        Ok(outer.optional("payload", Sent::object)?.map(|payload| Self { payload, schema }))
    }

    fn identity(&self) -> &[u8] {
        match self.schema {
            None => &[],
            Some(Schema::Json(json)) => json.as_bytes(),
            Some(Schema::Avro(_, header)) => header,
        }
    }

    fn declared(&self) -> Result<Option<Declared>> {
        let read = |schema| match schema {
            Schema::Avro(avro, _) => Ok(Declared::of_avro(avro)),
            Schema::Json(json) => serde_json::from_str(json)
                .map_err(|error| malformed(format!("the schema is not Kafka Connect's: {:.200}", error.to_string()))),
        };
        self.schema.map(read).transpose()
    }
}

pub struct TypedDebezium {
    compression: PayloadCompression,
    events: Events,
}

impl TypedDebezium {
    pub fn new(settings: &DebeziumSettings, codec: &CodecSettings) -> Self {
        Self { compression: codec.compression, events: Events::new(settings) }
    }
}

impl Reader for TypedDebezium {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let [key, value] = [key, value].map(|bytes| compression::read(self.compression, bytes.unwrap_or_default()));
        let (key, value) = (key?, value?);
        let value = Document::parse("the value", &value)?;
        self.events.read(&|| Document::parse("the key", &key), value, origin).map(Vec::from_iter)
    }
}

pub struct TypedDebeziumAvro {
    schemas: Schemas,
    events: Events,
}

impl TypedDebeziumAvro {
    pub fn new(settings: &DebeziumSettings) -> Self {
        Self { schemas: Schemas::default(), events: Events::new(settings) }
    }
}

impl Reader for TypedDebeziumAvro {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let is_connect = self.events.is_connect();
        let value = read_avro(&self.schemas, "value", value, is_connect)?;
        let key = read_avro(&self.schemas, "key", key, is_connect);
        let key = || key.as_ref().map(document).map_err(Clone::clone);
        self.events.read(&key, document(&value), origin).map(Vec::from_iter)
    }

    fn learn(&mut self, id: u32, schema: &str) -> Result<()> {
        Ok(self.schemas.learn(id, schema)?)
    }
}

fn read_avro<'a>(
    schemas: &'a Schemas,
    part: &str,
    framed: Option<&'a [u8]>,
    is_connect: bool,
) -> Result<Option<(Fields, Schema<'a>)>> {
    let Some(framed) = framed.filter(|framed| !framed.is_empty()) else { return Ok(None) };
    let (datum, known) = schemas.read(part, framed)?;
    let schema = Schema::Avro(&known.json, &framed[..5]);
    Ok(payload_of(part, datum, &known.json, is_connect)?.map(|payload| (payload, schema)))
}

fn document<'a>(read: &'a Option<(Fields, Schema<'a>)>) -> Option<Document<'a>> {
    read.as_ref().map(|(payload, schema)| Document { payload: Object::of_fields(payload), schema: Some(*schema) })
}
