//! The rules of `spec.workers`, which `kubectl scale` meets too, and of what else depends on the kind of source.

use super::source::is_kafka;
use super::{Rule, holds, is_storage, is_target, rule};
use crate::settings::requests::NO_RESNAPSHOT;
use crate::settings::workers::{
    NO_TRANSACTION_TOPIC, NOT_FROM_KAFKA_TO_FILES, NOT_FROM_KAFKA_TO_TARGET, NOT_SYNCHRONIZED, NOT_WHOLE_IN_TARGET,
    PINS_ONLY_TABLES,
};

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    let of_sink = |test: String| test.replace("self.uri", "self.sink.uri");
    let (from_kafka, to_target, to_files) = (is_kafka("source.uri"), of_sink(is_target()), of_sink(is_storage()));
    let needs_one = |cause: String, why| rule(".workers", format!("!{} || !({cause})", holds("workers", "> 1")), why);
    let not_from_kafka = |field, is_set: String, why| rule(field, format!("!{from_kafka} || !{is_set}"), why);
    let rules = vec![
        needs_one(holds("source.synchronize-partitions", "== true"), NOT_SYNCHRONIZED),
        needs_one(format!("{from_kafka} && {to_target}"), NOT_FROM_KAFKA_TO_TARGET),
        needs_one(format!("{from_kafka} && {to_files}"), NOT_FROM_KAFKA_TO_FILES),
        needs_one(format!("{to_target} && {}", holds("sink.delivery", "== 'exactly-once'")), NOT_WHOLE_IN_TARGET),
        needs_one(holds("sink.debezium.provide-transaction-metadata", "== true"), NO_TRANSACTION_TOPIC),
        not_from_kafka(".worker-pins", holds("worker-pins", ".size() > 0"), PINS_ONLY_TABLES.to_owned()),
        not_from_kafka(
            ".requests",
            holds("requests", ".exists(request, has(request.resnapshot))"),
            format!("resnapshot {NO_RESNAPSHOT}"),
        ),
    ];
    vec![("spec", rules)]
}
