//! Message formats. Each protocol or dialect is one folder, and has a line in each function here.
//!
//! `frame` holds what the encoders of TiCDC's protocols share, `decode` what the decoders for `tail` do, `typed` what
//! the readers for the Kafka source do, and `format` the forms of single values. `files` has what only a storage sink
//! needs: schema files, and the reader of data files.

mod avro;
mod canal;
mod connect;
mod csv;
mod debezium;
mod debezium_avro;
mod decode;
mod files;
mod format;
mod frame;
mod logical;
mod losses;
mod open;
mod outbox;
mod simple;
mod table_cache;
mod typed;
mod warnings;

use std::sync::Arc;

use changefeed_crds::settings::{CodecSettings, DebeziumSettings, Protocol};
use changefeed_model::{Encoder, MessageFormat, TableDef};

pub use decode::{Datum, DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow, Decoder, Fields, Need};
pub use files::{FileDecoder, StoredSchema, file_format};

const NO_CODEC: &str = "a MySQL sink makes its own statements, and has no messages to read";

/// `tables` are those that the feed delivers, as they are where it starts. Not for [`Protocol::Sql`].
pub fn encoder(protocol: &Protocol, codec: &CodecSettings, tables: &[Arc<TableDef>]) -> Box<dyn Encoder> {
    outbox::around(codec, tables, |tables| match protocol {
        Protocol::Debezium(settings @ DebeziumSettings { connect: Some(connect), .. }) => {
            connect::json_encoder(settings, connect, codec)
        }
        Protocol::DebeziumAvro(settings @ DebeziumSettings { connect: Some(connect), .. }, avro) => {
            connect::avro_encoder(settings, connect, avro, codec)
        }
        Protocol::Debezium(settings) => frame::around(debezium::Debezium::new(settings, codec), codec, tables),
        Protocol::DebeziumAvro(settings, avro) => {
            frame::around(debezium_avro::DebeziumAvro::new(settings, avro), codec, tables)
        }
        Protocol::CanalJson(settings) => frame::around(canal::Canal::new(settings, codec), codec, tables),
        Protocol::Csv(settings) => frame::around(csv::Csv::new(settings, codec), codec, tables),
        Protocol::Open(settings) => frame::around(open::Open::new(settings, codec), codec, tables),
        Protocol::Simple(settings) => frame::around(simple::Simple::new(settings, codec, tables), codec, tables),
        Protocol::Avro(settings) => frame::around(avro::Avro::new(settings, codec), codec, tables),
        Protocol::Sql => unreachable!("{NO_CODEC}"),
    })
}

/// How a source reads a topic of that protocol. `codec` and the protocol's settings are the writer's.
pub fn message_format(protocol: &Protocol, codec: &CodecSettings) -> Arc<dyn MessageFormat> {
    Arc::new(typed::Format { protocol: protocol.clone(), codec: codec.clone() })
}

fn typed_reader(protocol: &Protocol, codec: &CodecSettings) -> Box<dyn typed::Reader> {
    match protocol {
        Protocol::Debezium(settings) => Box::new(debezium::typed::TypedDebezium::new(settings, codec)),
        Protocol::DebeziumAvro(settings, _) => Box::new(debezium::typed::TypedDebeziumAvro::new(settings)),
        Protocol::CanalJson(_) => Box::new(canal::TypedCanal::new(codec)),
        Protocol::Open(_) => Box::new(open::TypedOpen::new(codec)),
        Protocol::Simple(settings) => Box::new(simple::TypedSimple::new(settings, codec)),
        Protocol::Avro(_) => Box::new(avro::TypedAvro::new(codec)),
        Protocol::Csv(_) | Protocol::Sql => Box::new(typed::NoMessages),
    }
}

fn reader(protocol: &Protocol, codec: &CodecSettings) -> Box<dyn decode::Reader> {
    match protocol {
        Protocol::Debezium(settings) => Box::new(debezium::DebeziumReader::new(settings, codec)),
        Protocol::DebeziumAvro(settings, _) => Box::new(debezium_avro::DebeziumAvroReader::new(settings)),
        Protocol::CanalJson(_) => Box::new(canal::CanalReader::new(codec)),
        Protocol::Csv(_) => Box::new(csv::WithoutSchema),
        Protocol::Open(_) => Box::new(open::OpenReader::new(codec)),
        Protocol::Simple(settings) => Box::new(simple::SimpleReader::new(settings, codec)),
        Protocol::Avro(_) => Box::new(avro::AvroReader::default()),
        Protocol::Sql => unreachable!("{NO_CODEC}"),
    }
}
