//! Columns from the fields of a Kafka Connect schema.

use std::collections::HashMap;

use changefeed_crds::settings::{
    BigintUnsignedHandling, BinaryHandling, DebeziumSettings, DecimalHandling, TimePrecision,
};
use changefeed_model::{Column, ColumnType as Type, IntSize};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::logical;
use crate::typed::declaration::{self, LONG_BLOB, LONG_TEXT, int};
use crate::typed::value::Spelling;

/// What Debezium adds under `column.propagate.source.type`.
const PROPAGATED: &str = "__debezium.source.column.";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Declared {
    pub field: String,
    #[serde(rename = "type")]
    kind: String,
    optional: bool,
    pub name: Option<String>,
    parameters: Option<HashMap<String, String>>,
    tidb_type: Option<String>,
    pub fields: Vec<Declared>,
}

impl Declared {
    /// From an Avro type, whose depth is limited. A record that is only named has no fields.
    pub fn of_avro(avro: &Json) -> Self {
        if let Json::Array(branches) = avro {
            let present = branches.iter().find(|branch| *branch != "null").map(Self::of_avro).unwrap_or_default();
            return Self { optional: branches.iter().any(|branch| branch == "null"), ..present };
        }
        if avro["type"].is_object() || avro["type"].is_array() {
            return Self::of_avro(&avro["type"]);
        }
        let text = |json: &Json| json.as_str().map(str::to_owned);
        let own = avro.as_str().or(avro["type"].as_str()).unwrap_or_default();
        let (kind, record) = match own {
            "int" => (avro["connect.type"].as_str().unwrap_or("int32"), None),
            "long" => ("int64", None),
            "boolean" | "float" | "double" | "string" | "bytes" | "array" | "map" | "null" => (own, None),
            "record" => {
                let parts = [&avro["namespace"], &avro["name"]].map(Json::as_str);
                ("struct", Some(Vec::from_iter(parts.into_iter().flatten()).join(".")))
            }
            _ => ("struct", Some(own.to_owned())),
        };
        let field = |field: &Json| Self {
            field: text(&field["connect.field"]).or_else(|| text(&field["name"])).unwrap_or_default(),
            tidb_type: text(&field["tidb_type"]),
            ..Self::of_avro(&field["type"])
        };
        Self {
            kind: kind.to_owned(),
            name: text(&avro["connect.name"]).or(record),
            parameters: HashMap::deserialize(&avro["connect.parameters"]).ok(),
            fields: avro["fields"].as_array().into_iter().flatten().map(field).collect(),
            ..Self::default()
        }
    }

    /// The columns of an envelope's images.
    pub fn image(&self) -> &[Self] {
        let is_image = |field: &&Self| matches!(&*field.field, "before" | "after") && !field.fields.is_empty();
        self.fields.iter().rfind(is_image).map_or(&[], |image| &image.fields)
    }

    /// `None` for a type that no column of MySQL has.
    pub fn column(&self, settings: &DebeziumSettings) -> Option<(Column, Spelling)> {
        let (kind, spelling) = self.logical().or_else(|| self.primitive())?;
        let (column, spelling) = match self.source_column().filter(|source| self.carries(&kind, &source.kind)) {
            Some(source) if matches!(spelling, Spelling::Plain) => {
                let spelling = spelling_of(settings, &source, false);
                (source, spelling)
            }
            Some(source) => (source, spelling),
            None => (declaration::column(&self.field, kind), spelling),
        };
        Some((Column { nullable: self.optional, ..column }, spelling))
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.as_ref()?.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<i64> {
        self.parameter(name)?.parse().ok()
    }

    /// The column as the source declares it, where the schema tells.
    fn source_column(&self) -> Option<Column> {
        let propagated = |what: &str| [PROPAGATED, what].concat();
        let declared = self.tidb_type.as_deref().or_else(|| self.parameter(&propagated("type")))?;
        let mut column = declaration::parse(&self.field, declared)?;
        match (&column.kind, self.number(&propagated("length")), self.number(&propagated("scale"))) {
            (Type::Decimal { .. }, Some(precision), scale) => {
                column.kind = declaration::decimal(precision, scale.unwrap_or(0))?;
            }
            // FLOAT(53) is a DOUBLE.
            (Type::Float { .. }, Some(bits), None) => column.kind = declaration::kind("float", &[bits])?,
            _ => {}
        }
        Some(column)
    }

    /// Whether values that are sent as the one type are exactly those of the other.
    fn carries(&self, sent: &Type, source: &Type) -> bool {
        match (sent, source) {
            (Type::Int { .. } | Type::Decimal { scale: 0, .. } | Type::Bit { length: 1 }, Type::Int { .. })
            | (Type::Double { .. }, Type::Float { .. }) => true,
            (Type::Blob { .. }, _) => declaration::is_binary(source),
            (Type::Text { .. }, _) => self.name.is_none() && !matches!(source, Type::Json),
            _ => false,
        }
    }

    fn logical(&self) -> Option<(Type, Spelling)> {
        use Spelling::{Days, Labels, Micros, Millis, Nanos, Plain};
        let other = |name: &str| Type::Other { name: name.to_owned() };
        let name = self.name.as_deref()?;
        Some(match name {
            logical::DECIMAL => {
                let precision = self.number("connect.decimal.precision").or(self.number("precision"));
                let scale = self.number("scale").unwrap_or(-1);
                // Never the bytes themselves: a decimal that cannot be read is an unknown type.
                let kind = declaration::decimal(precision.unwrap_or(65), scale).unwrap_or_else(|| other("decimal"));
                (kind, Spelling::Unscaled(scale as u8))
            }
            logical::BITS => (declaration::kind("bit", self.number("length").as_slice())?, Spelling::LittleEndian),
            logical::JSON => (Type::Json, Plain),
            logical::ENUM | logical::SET => {
                (declaration::of_allowed(name == logical::SET, self.parameter("allowed")), Labels)
            }
            logical::YEAR => (Type::Year, Plain),
            logical::DATE | logical::CONNECT_DATE => (Type::Date, Days),
            logical::DATE_TIME_MILLIS | logical::CONNECT_DATE_TIME => (Type::DateTime { fsp: 3 }, Millis),
            logical::DATE_TIME_MICROS => (Type::DateTime { fsp: 6 }, Micros),
            logical::DATE_TIME_NANOS => (Type::DateTime { fsp: 6 }, Nanos),
            logical::CONNECT_TIME | "io.debezium.time.Time" => (Type::Time { fsp: 3 }, Millis),
            logical::TIME => (Type::Time { fsp: 6 }, Micros),
            logical::TIME_NANOS => (Type::Time { fsp: 6 }, Nanos),
            logical::VECTOR | "io.debezium.data.FloatVector" => (other("vector"), Plain),
            logical::GEOMETRY => (other("geometry"), Plain),
            "io.debezium.data.geometry.Point" => (other("point"), Plain),
            "io.debezium.data.Uuid" => (other("uuid"), Plain),
            _ => match name.strip_prefix("io.debezium.time.")? {
                "IsoDate" | "StructuredDate" => (Type::Date, Plain),
                "IsoTime" | "StructuredDuration" => (Type::Time { fsp: 6 }, Plain),
                "IsoTimestamp" | "StructuredTimestamp" => (Type::DateTime { fsp: 6 }, Plain),
                "ZonedTimestamp" | "StructuredZonedTimestamp" => (Type::Timestamp { fsp: 6 }, Plain),
                _ => return None,
            },
        })
    }

    fn primitive(&self) -> Option<(Type, Spelling)> {
        let kind = match self.kind.as_str() {
            "int8" => int(IntSize::Tiny),
            "int16" => int(IntSize::Small),
            "int32" => int(IntSize::Regular),
            "int64" => int(IntSize::Big),
            "float" | "float32" => Type::Float { digits: None },
            "double" | "float64" => Type::Double { digits: None },
            "boolean" => Type::Bit { length: 1 },
            "string" => LONG_TEXT,
            "bytes" => return Some((LONG_BLOB, Spelling::Base64)),
            _ => return None,
        };
        Some((kind, Spelling::Plain))
    }
}

/// How the writer spells that column's values where its schema does not tell, or where there is no schema at all.
pub fn spelling_of(settings: &DebeziumSettings, column: &Column, is_untyped: bool) -> Spelling {
    let connect = settings.connect.as_ref();
    let unit = |has_millis| match connect.map(|connect| connect.time_precision).unwrap_or_default() {
        TimePrecision::AdaptiveTimeMicroseconds if has_millis => Spelling::Millis,
        TimePrecision::Connect => Spelling::Millis,
        TimePrecision::Nanoseconds => Spelling::Nanos,
        _ => Spelling::Micros,
    };
    match column.kind {
        ref kind if declaration::is_binary(kind) => match connect.map(|connect| connect.binary_handling) {
            Some(BinaryHandling::Hex) => Spelling::Hex,
            Some(BinaryHandling::Base64UrlSafe) => Spelling::UrlSafeBase64,
            _ => Spelling::Base64,
        },
        Type::Int { size: IntSize::Big, .. } if column.unsigned => match settings.bigint_unsigned_handling {
            BigintUnsignedHandling::Precise if is_untyped => Spelling::Unscaled(0),
            _ => Spelling::Wrapped,
        },
        _ if !is_untyped => Spelling::Plain,
        Type::Decimal { scale, .. } => match settings.decimal_handling {
            DecimalHandling::Precise => Spelling::Unscaled(scale),
            DecimalHandling::Double | DecimalHandling::String => Spelling::Plain,
        },
        Type::Bit { .. } => Spelling::LittleEndian,
        Type::Date => Spelling::Days,
        Type::Time { .. } => unit(false),
        Type::DateTime { fsp } => unit(fsp <= 3),
        _ => Spelling::Plain,
    }
}
