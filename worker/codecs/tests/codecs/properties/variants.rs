//! Every protocol, with its main options.

use changefeed_crds::settings::BigintUnsignedHandling as Bigint;
use changefeed_crds::settings::{
    AvroSettings, CanalSettings, ConnectSettings, DebeziumAvroSettings, DebeziumSettings, DecimalHandling,
    EncodingFormat, LargeMessages, NameAdjustment, OpenSettings, PayloadCompression, Protocol, SimpleSettings,
    TimePrecision,
};

use super::case::{Case, claim_check};

const TOPIC: &str = "topic";

pub fn canal_json() -> Vec<Protocol> {
    let extended = CanalSettings { enable_tidb_extension: true, ..CanalSettings::default() };
    let all = [
        CanalSettings::default(),
        CanalSettings { only_output_updated_columns: true, content_compatible: true, ..extended.clone() },
        CanalSettings { delete_only_output_handle_key_columns: true, ..extended },
    ];
    all.map(Protocol::CanalJson).into()
}

pub fn open_protocol() -> Vec<Protocol> {
    let all = [
        OpenSettings::default(),
        OpenSettings { only_output_updated_columns: true, max_batch_size: 1, ..OpenSettings::default() },
        OpenSettings {
            output_old_value: false,
            delete_only_output_handle_key_columns: true,
            ..OpenSettings::default()
        },
    ];
    all.map(Protocol::Open).into()
}

pub fn simple() -> Vec<Protocol> {
    let of = |encoding| Protocol::Simple(SimpleSettings { encoding, ..SimpleSettings::default() });
    [EncodingFormat::Json, EncodingFormat::Avro].map(of).into()
}

pub fn avro() -> Vec<Protocol> {
    let plain = AvroSettings {
        keyspace: "default".into(),
        topic: TOPIC.into(),
        enable_tidb_extension: false,
        decimal_handling: DecimalHandling::Precise,
        bigint_unsigned_handling: Bigint::Long,
        include_before_value: false,
        enable_watermark: false,
    };
    let all = [
        AvroSettings { include_before_value: true, bigint_unsigned_handling: Bigint::Wrap, ..plain.clone() },
        AvroSettings {
            enable_tidb_extension: true,
            enable_watermark: true,
            decimal_handling: DecimalHandling::String,
            bigint_unsigned_handling: Bigint::String,
            ..plain.clone()
        },
        plain,
    ];
    all.map(Protocol::Avro).into()
}

pub fn debezium() -> Vec<Protocol> {
    let all = [
        DebeziumSettings::default(),
        DebeziumSettings {
            enable_tidb_extension: true,
            include_start_ts: true,
            ..modes(DecimalHandling::Precise, Bigint::Precise)
        },
        DebeziumSettings {
            disable_schema: true,
            output_old_value: false,
            ..modes(DecimalHandling::String, Bigint::String)
        },
    ];
    all.into_iter().chain(connect(NameAdjustment::None)).map(Protocol::Debezium).collect()
}

pub fn debezium_avro() -> Vec<Protocol> {
    let all = [
        modes(DecimalHandling::Precise, Bigint::Long),
        DebeziumSettings { enable_tidb_extension: true, ..modes(DecimalHandling::String, Bigint::String) },
    ];
    let of = |settings: DebeziumSettings| {
        let avro = DebeziumAvroSettings { topic: TOPIC.into(), enable_watermark: settings.enable_tidb_extension };
        Protocol::DebeziumAvro(settings, avro)
    };
    all.into_iter().chain(connect(NameAdjustment::Avro)).map(of).collect()
}

fn connect(names: NameAdjustment) -> [DebeziumSettings; 2] {
    let of = |time_precision| ConnectSettings {
        time_precision,
        tombstones_on_delete: true,
        include_schema_changes: true,
        key_schemas: true,
        schema_names: names,
        field_names: names,
        ..ConnectSettings::default()
    };
    [
        (TimePrecision::AdaptiveTimeMicroseconds, modes(DecimalHandling::Precise, Bigint::Precise)),
        (TimePrecision::Structured, modes(DecimalHandling::Double, Bigint::Long)),
    ]
    .map(|(time_precision, common)| DebeziumSettings { connect: Some(of(time_precision)), ..common })
}

fn modes(decimal_handling: DecimalHandling, bigint_unsigned_handling: Bigint) -> DebeziumSettings {
    DebeziumSettings { decimal_handling, bigint_unsigned_handling, ..DebeziumSettings::default() }
}

/// Takes out of a case what the protocol's settings refuse, or what stops its feed.
pub fn suited(protocol: &Protocol, case: &Case) -> Case {
    let mut case = case.clone();
    let (has_stubs, needs_key, bigint) = match protocol {
        Protocol::CanalJson(it) => (it.enable_tidb_extension, it.delete_only_output_handle_key_columns, None),
        Protocol::Open(it) => (true, it.delete_only_output_handle_key_columns || !it.output_old_value, None),
        Protocol::Simple(_) => (true, false, None),
        Protocol::Csv(_) | Protocol::Sql => (false, false, None),
        Protocol::Debezium(it) => (true, false, Some(it.bigint_unsigned_handling)),
        Protocol::DebeziumAvro(it, _) => (false, false, Some(it.bigint_unsigned_handling)),
        Protocol::Avro(it) => (false, !it.include_before_value, Some(it.bigint_unsigned_handling)),
    };
    if !has_stubs {
        case.codec.large_messages = LargeMessages::Block;
    }
    if matches!(protocol, Protocol::Open(_)) && case.codec.large_messages == claim_check(true) {
        case.codec.large_messages = claim_check(false);
    }
    if matches!(protocol, Protocol::Avro(_) | Protocol::DebeziumAvro(..)) || protocol.connect().is_some() {
        case.codec.compression = PayloadCompression::None;
    }
    case.codec.splits_key_changes |= protocol.connect().is_some();
    if needs_key {
        case.ensure_key();
    }
    if bigint == Some(Bigint::Long) {
        case.limit_to_int64();
    }
    case
}
