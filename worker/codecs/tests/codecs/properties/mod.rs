//! Seeded random cases through every protocol. The fuzz targets take their first inputs from the same modules.

mod case;
mod cells;
mod damage;
mod file;
mod round_trip;
mod storage;
mod topic;
mod typed;
mod values;
mod variants;

use std::sync::Arc;

use changefeed_crds::settings::Protocol;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestCaseResult, TestError, TestRunner};

use self::case::{Case, cases};
use self::topic::Topic;

/// Names that differ in MySQL, and not in Avro; or of which one is a field that a protocol adds.
const ALIKE: &[[&str; 2]] =
    &[["a b", "a_b"], ["a-b", "a.b"], ["é", "ü"], ["1", "_1"], ["🙂", "🙁"], ["_tidb op", "op"]];

/// A failure names its protocol and what went wrong, and the seed repeats it.
fn run<T: std::fmt::Debug>(
    count: u32,
    protocols: &[Protocol],
    inputs: impl Strategy<Value = (Case, T)>,
    check: impl Fn(&Protocol, Case, &T) -> TestCaseResult,
) {
    let seeded =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(count) };
    let outcome = TestRunner::new(ProptestConfig { max_shrink_iters: 100, ..seeded }).run(&inputs, |(case, more)| {
        protocols.iter().try_for_each(|protocol| {
            let case = variants::suited(protocol, &case);
            let settings = format!("{protocol:?}\n{:?}", case.codec);
            check(protocol, case, &more).map_err(|error| TestCaseError::fail(format!("{error}\n{settings}")))
        })
    });
    if let Err(TestError::Fail(why, _) | TestError::Abort(why)) = outcome {
        panic!("{why}");
    }
}

fn reads_back(protocols: &[Protocol]) {
    run(64, protocols, (cases(usize::MAX), Just(())), |protocol, case, ()| {
        round_trip::check(protocol, &case, &Topic::of(protocol, &case)?)
    });
}

fn reads_back_typed(protocols: &[Protocol]) {
    run(16, protocols, (cases(usize::MAX), Just(())), |protocol, case, ()| {
        let case = typed::carried(protocol, case);
        typed::check(protocol, &case, &Topic::of(protocol, &case)?)
    });
}

fn keeps_apart_or_refuses(protocols: &[Protocol]) {
    run(24, protocols, (cases(2), select(ALIKE)), |protocol, mut case, names| {
        let columns = Arc::make_mut(&mut case.table).columns.iter_mut().skip(2);
        columns.zip(names).for_each(|(column, name)| column.name = (*name).to_owned());
        match (Topic::of(protocol, &case), protocol) {
            (Ok(topic), _) => round_trip::check(protocol, &case, &topic),
            (Err(fault), Protocol::Avro(_) | Protocol::DebeziumAvro(..)) => {
                prop_assert!(
                    fault.message.contains(&case.table.name.to_string()) && fault.message.contains("field"),
                    "{fault}"
                );
                Ok(())
            }
            (Err(fault), _) => Err(fault.into()),
        }
    });
}

fn survives_damage(protocols: &[Protocol]) {
    run(24, protocols, (cases(4), vec(damage::damages(), 40)), |protocol, case, damages| {
        damage::check(protocol, &case, &Topic::of(protocol, &case)?, damages)
    });
    run(6, protocols, (cases(4), vec(damage::damages(), 16)), |protocol, case, damages| {
        damage::check_typed(protocol, &case, &Topic::of(protocol, &case)?, damages)
    });
}

macro_rules! properties_of {
    ($($protocol:ident),*) => {$(
        mod $protocol {
            #[test]
            fn every_type_reads_back_under_hostile_names() {
                super::reads_back(&super::variants::$protocol());
            }

            #[test]
            fn every_type_reads_back_as_the_value_that_it_was() {
                super::reads_back_typed(&super::variants::$protocol());
            }

            #[test]
            fn columns_with_names_alike_are_kept_apart_or_refused() {
                super::keeps_apart_or_refuses(&super::variants::$protocol());
            }

            #[test]
            fn a_damaged_message_is_refused_or_read() {
                super::survives_damage(&super::variants::$protocol());
            }
        }
    )*};
}

properties_of!(canal_json, open_protocol, simple, avro, debezium, debezium_avro);
