//! Resolves the protocol and its options. Every option is checked, whichever protocol it is for.

pub(crate) mod csv;
pub(crate) mod kind;
mod scope;

use super::sink_uri::SinkUri;
use super::{
    AvroSettings, BigintUnsignedHandling, BootstrapSettings, CanalSettings, DebeziumAvroSettings, DebeziumSettings,
    DecimalHandling, EncodingFormat, KafkaSettings, OpenSettings, Protocol, SimpleSettings, SpecError, connect, syntax,
};
use crate::resource::{CodecConfig, Sink};
pub(crate) use kind::Kind;

pub(crate) const START_TS_ONLY_IN_DEBEZIUM: &str = "works only with the protocol debezium";
pub(crate) const NO_ROW_KEY: &str = "must be false: it asks for TiKV's row keys, which MySQL does not have";

pub(super) fn resolve(
    kind: Kind,
    sink: &Sink,
    uri: &SinkUri,
    kafka: Option<&KafkaSettings>,
    warnings: &mut Vec<String>,
) -> Result<Protocol, SpecError> {
    let codec = sink.kafka_config.as_ref().and_then(|config| config.codec_config.clone()).unwrap_or_default();
    let invalid = |parameter: &str, problem: &str| Err(SpecError::new(uri.deciding_field(parameter), problem));
    if uri.flag("output-row-key", codec.output_row_key)? {
        return invalid("output-row-key", NO_ROW_KEY);
    }

    let mut debezium = debezium(sink, &codec, uri)?;
    if debezium.include_start_ts && !matches!(kind, Kind::Debezium | Kind::Connect) {
        return invalid("debezium-include-start-ts", START_TS_ONLY_IN_DEBEZIUM);
    }
    debezium.disable_schema &= !kind.uses_registry();
    connect::apply(kind, sink, uri, kafka.map_or("", |kafka| &kafka.checkpoint_topic), &mut debezium)?;

    let (canal, open) = (canal(sink, uri, debezium.enable_tidb_extension)?, open(sink, &codec, uri)?);
    let simple = simple(sink, &codec, uri)?;
    if simple.encoding == EncodingFormat::Avro && kind != Kind::Simple && !kind.uses_registry() {
        let problem = "works only with the protocol simple; the other Avro protocols are avro and debezium-avro";
        return invalid("encoding-format", problem);
    }
    let mut avro = avro(&codec, uri, kafka, &debezium)?;
    let csv = csv::resolve(sink.storage.csv.clone().unwrap_or_default(), warnings)?;
    scope::check(kind, sink, uri, warnings)?;
    if avro.enable_watermark && !avro.enable_tidb_extension {
        avro.enable_watermark = false;
        if matches!(kind, Kind::Avro | Kind::DebeziumAvro) {
            let field = uri.deciding_field("avro-enable-watermark");
            warnings.push(format!("{field} has no effect without enable-tidb-extension"));
        }
    }

    Ok(match kind {
        Kind::Debezium | Kind::Connect => Protocol::Debezium(debezium),
        Kind::DebeziumAvro | Kind::ConnectAvro => {
            if kind == Kind::DebeziumAvro {
                debezium.decimal_handling = avro.decimal_handling;
                debezium.bigint_unsigned_handling = avro.bigint_unsigned_handling;
            }
            let AvroSettings { topic, enable_watermark, .. } = avro;
            Protocol::DebeziumAvro(debezium, DebeziumAvroSettings { topic, enable_watermark })
        }
        Kind::CanalJson => Protocol::CanalJson(canal),
        Kind::Open => Protocol::Open(open),
        Kind::Simple => Protocol::Simple(simple),
        Kind::Avro => Protocol::Avro(avro),
        Kind::Csv => Protocol::Csv(csv),
    })
}

fn debezium(sink: &Sink, codec: &CodecConfig, uri: &SinkUri) -> Result<DebeziumSettings, SpecError> {
    let defaults = DebeziumSettings::default();
    let options = sink.debezium.clone().unwrap_or_default();
    if sink.cluster_id.as_deref() == Some("") {
        return Err(SpecError::new("spec.sink.cluster-id", "must not be empty"));
    }
    Ok(DebeziumSettings {
        cluster_id: sink.cluster_id.clone().unwrap_or(defaults.cluster_id),
        include_start_ts: uri.flag("debezium-include-start-ts", options.include_start_ts)?,
        enable_tidb_extension: uri.flag("enable-tidb-extension", codec.enable_tidb_extension)?,
        disable_schema: uri.flag("debezium-disable-schema", sink.debezium_disable_schema)?,
        output_old_value: options.output_old_value.unwrap_or(defaults.output_old_value),
        decimal_handling: options.decimal_handling_mode.unwrap_or_default(),
        bigint_unsigned_handling: options.bigint_unsigned_handling_mode.unwrap_or_default(),
        connect: None,
    })
}

fn canal(sink: &Sink, uri: &SinkUri, enable_tidb_extension: bool) -> Result<CanalSettings, SpecError> {
    let content_compatible = uri.flag("content-compatible", sink.content_compatible)?;
    let only_updated = uri.flag("only-output-updated-columns", sink.only_output_updated_columns)?;
    Ok(CanalSettings {
        enable_tidb_extension,
        only_output_updated_columns: only_updated || content_compatible,
        content_compatible,
        delete_only_output_handle_key_columns: sink.delete_only_output_handle_key_columns.unwrap_or(false),
    })
}

fn open(sink: &Sink, codec: &CodecConfig, uri: &SinkUri) -> Result<OpenSettings, SpecError> {
    let defaults = OpenSettings::default();
    let batch_size = uri.setting("max-batch-size", codec.max_batch_size, |text| syntax::positive(text, i32::MAX))?;
    let old_value = sink.open.as_ref().and_then(|open| open.output_old_value);
    Ok(OpenSettings {
        max_batch_size: batch_size.unwrap_or(defaults.max_batch_size),
        output_old_value: old_value.unwrap_or(defaults.output_old_value),
        only_output_updated_columns: uri.flag("only-output-updated-columns", sink.only_output_updated_columns)?,
        delete_only_output_handle_key_columns: sink.delete_only_output_handle_key_columns.unwrap_or(false),
    })
}

fn simple(sink: &Sink, codec: &CodecConfig, uri: &SinkUri) -> Result<SimpleSettings, SpecError> {
    let defaults = SimpleSettings::default();
    let formats = [EncodingFormat::Json, EncodingFormat::Avro].map(|format| (format.as_str(), format));
    let in_spec = codec.encoding_format.map(EncodingFormat::as_str);
    let encoding = uri.setting("encoding-format", in_spec, |text| syntax::choice(text, &formats))?;
    // Either number turns bootstraps off by being zero or less.
    let positive = |written: Option<i64>, default: u64| match written {
        Some(number) => u64::try_from(number).ok().filter(|number| *number > 0),
        None => Some(default),
    };
    let bootstrap = defaults.bootstrap.and_then(|defaults| {
        Some(BootstrapSettings {
            interval_seconds: positive(sink.send_bootstrap_interval_in_sec, defaults.interval_seconds)?,
            rows: positive(sink.send_bootstrap_in_msg_count, defaults.rows)?,
            to_all_partitions: sink.send_bootstrap_to_all_partition.unwrap_or(defaults.to_all_partitions),
        })
    });
    Ok(SimpleSettings {
        encoding: encoding.unwrap_or(defaults.encoding),
        bootstrap,
        send_all_bootstrap_at_start: sink.send_all_bootstrap_at_start.unwrap_or(defaults.send_all_bootstrap_at_start),
    })
}

fn avro(
    codec: &CodecConfig,
    uri: &SinkUri,
    kafka: Option<&KafkaSettings>,
    shared: &DebeziumSettings,
) -> Result<AvroSettings, SpecError> {
    use BigintUnsignedHandling as Bigint;
    let decimal = uri.setting("avro-decimal-handling-mode", codec.avro_decimal_handling_mode.as_ref(), |text| {
        syntax::choice(text, &[("precise", DecimalHandling::Precise), ("string", DecimalHandling::String)])
    })?;
    let in_spec = codec.avro_bigint_unsigned_handling_mode.as_ref();
    let bigint = uri.setting("avro-bigint-unsigned-handling-mode", in_spec, |text| {
        syntax::choice(text, &[("long", Bigint::Long), ("wrap", Bigint::Wrap), ("string", Bigint::String)])
    })?;
    Ok(AvroSettings {
        keyspace: shared.cluster_id.clone(),
        topic: kafka.and_then(|kafka| kafka.topic.clone()).unwrap_or_default(),
        enable_tidb_extension: shared.enable_tidb_extension,
        decimal_handling: decimal.unwrap_or(DecimalHandling::Precise),
        bigint_unsigned_handling: bigint.unwrap_or(Bigint::Long),
        include_before_value: uri.flag("avro-include-before-value", codec.avro_include_before_value)?,
        enable_watermark: uri.flag("avro-enable-watermark", codec.avro_enable_watermark)?,
    })
}
