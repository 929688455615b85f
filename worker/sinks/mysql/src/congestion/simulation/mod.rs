//! The window and the controller, in made-up time, against targets whose best concurrency is found by trying each.

mod world;

use changefeed_model::meters::Phase;
use world::{Target, World};

use super::controller::Controller;
use super::window::Sample;

const CEILING: usize = 64;
const SEEDS: std::ops::Range<u64> = 1..5;

/// Serves eight transactions at full speed, and queues the rest.
const QUEUEING: Target = Target {
    capacity: |n| n.min(8.0),
    service: 0.02,
    distance: 0.002,
    busy_above: usize::MAX,
    flakiness: 0.0,
    noise: 0.05,
    demand: None,
};
/// Gets less done with each transaction beyond six, as under contention for locks.
const THRASHING: Target = Target { capacity: |n| n.min(6.0) / (1.0 + 0.05 * (n - 6.0).max(0.0)), ..QUEUEING };
const ROOMY: Target = Target { capacity: |n| n.min(16.0), ..QUEUEING };
const DISTANT: Target = Target { distance: 0.2, ..QUEUEING };

fn adaptive(seed: u64) -> World {
    World::new(Controller::new(CEILING, true), seed)
}

/// In transactions a second.
fn best_fixed(target: Target) -> f64 {
    let fixed = |limit| World::new(Controller::new(limit, false), 1).run(target, 10.0).throughput;
    [1, 2, 3, 4, 6, 7, 8, 10, 12, 16, 24, 32, 48, CEILING].map(fixed).into_iter().fold(0.0, f64::max)
}

#[test]
fn it_reaches_nine_tenths_of_the_best_fixed_concurrency_from_a_cold_start() {
    let mut misses = Vec::new();
    for (name, target, highest_mean_limit) in [
        ("queueing", QUEUEING, 24.0),
        ("thrashing", THRASHING, 12.0),
        ("distant", DISTANT, 64.0),
        ("serial", Target { capacity: |n| 1.0 / (0.9 + 0.1 * n), distance: 0.0, ..QUEUEING }, 3.0),
        ("diminishing", Target { capacity: |n| 4.0 * n / (n + 3.0), ..QUEUEING }, 64.0),
        ("unbounded", Target { capacity: |n| n, distance: 0.06, ..QUEUEING }, 64.0),
        ("refusing", Target { capacity: |n| n, busy_above: 10, ..QUEUEING }, 14.0),
        ("noisy", Target { noise: 0.2, ..THRASHING }, 14.0),
        ("flaky", Target { flakiness: 0.01, ..QUEUEING }, 32.0),
    ] {
        let best = best_fixed(target);
        for seed in SEEDS {
            let run = adaptive(seed).run(target, 60.0);
            if run.throughput < 0.9 * best || run.mean_limit > highest_mean_limit {
                misses.push(format!("{name}, seed {seed}: {run:.2?}, and the best is {best:.0}"));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn the_search_at_the_start_costs_little_even_in_a_short_run_of_slow_transactions() {
    let target = Target { service: 0.055, distance: 0.008, ..THRASHING };
    let best = best_fixed(target);
    let shares = Vec::from_iter((1..20).map(|seed| adaptive(seed).run(target, 15.0).throughput / best));
    assert!(shares.iter().sum::<f64>() >= 0.9 * shares.len() as f64, "{shares:.2?}");
}

#[test]
fn it_follows_a_target_that_changes() {
    let crowded = Target { capacity: |n| n.min(3.0) / (1.0 + 0.05 * (n - 3.0).max(0.0)), ..QUEUEING };
    let stages = [(ROOMY, 14.0..=48.0), (crowded, 2.5..=7.0), (DISTANT, 50.0..=64.0), (THRASHING, 5.0..=12.0)];
    let stages = stages.map(|(target, limits)| (target, limits, best_fixed(target)));
    for seed in SEEDS {
        let mut world = adaptive(seed);
        for (nth, (target, limits, best)) in stages.iter().enumerate() {
            world.run(*target, 30.0);
            let run = world.run(*target, 30.0);
            let is_good = run.throughput >= 0.9 * best && limits.contains(&run.mean_limit);
            assert!(is_good, "seed {seed}, stage {nth}: {run:.2?}, and the best is {best:.0}");
        }
    }
}

#[test]
fn busy_errors_cut_it_within_seconds_and_it_comes_back_after_an_outage() {
    for seed in SEEDS {
        let mut world = adaptive(seed);
        let before = world.run(ROOMY, 10.0);
        world.run(Target { busy_above: 5, ..ROOMY }, 3.0);
        let busy = world.run(Target { busy_above: 5, ..ROOMY }, 20.0);
        assert!(busy.mean_limit < 7.0 && busy.failures < 0.05, "seed {seed}: {busy:.2?}");

        world.run(Target { busy_above: 0, ..ROOMY }, 3.0);
        assert_eq!((world.controller.limit(), world.controller.phase()), (1, Phase::Recovering), "seed {seed}");
        world.run(ROOMY, 6.0);
        let after = world.run(ROOMY, 10.0);
        assert!(after.throughput > 0.9 * before.throughput, "seed {seed}: {before:.2?}, then {after:.2?}");
    }
}

#[test]
fn a_slow_source_earns_no_concurrency_and_a_burst_gets_it_at_once() {
    let (quiet, best) = (Target { demand: Some(40.0), ..ROOMY }, best_fixed(ROOMY));
    for seed in SEEDS {
        let mut world = adaptive(seed);
        for _ in 0..2 {
            world.run(quiet, 20.0);
            let calm = world.run(quiet, 10.0);
            assert!(calm.mean_limit < 4.5 && calm.throughput > 39.0, "seed {seed}: {calm:.2?}");
            world.run(ROOMY, 2.0);
            let burst = world.run(ROOMY, 10.0);
            assert!(burst.throughput > 0.9 * best, "seed {seed}: {burst:.2?}, and the best is {best:.0}");
        }
    }
}

#[test]
fn rising_latency_lowers_it_before_any_error() {
    let sample = |speed, limit: usize| Sample { speed, concurrency: limit as f64, failures: 0.0, is_troubled: false };
    let mut controller = Controller::new(16, true);
    for expected in [8, 16, 16] {
        controller = controller.next(sample(1000.0, controller.limit()));
        assert_eq!(controller.limit(), expected);
    }
    let slowed = controller.next(sample(500.0, 16));
    assert_eq!((slowed.limit(), slowed.phase()), (12, Phase::Recovering));
    assert_eq!(slowed.next(sample(500.0 * 16.0 / 12.0, 12)).limit(), 9, "the cut cost nothing");
    assert_eq!(slowed.next(sample(500.0, 12)).limit(), 16, "the cut did not shorten the latency");
}

#[test]
fn no_samples_take_it_out_of_its_bounds() {
    let mut random = world::Random(7);
    for ceiling in [1, 2, 5, 1024] {
        let (mut adaptive, mut fixed) = (Controller::new(ceiling, true), Controller::new(ceiling, false));
        for _ in 0..10_000 {
            let mut pick = |values: [f64; 4]| values[(4.0 * random.unit()) as usize];
            let (speed, concurrency) = (pick([0.0, 1e-9, 1000.0, 1e18]), pick([0.0, 1.0, 30.0, 2000.0]));
            let failures = pick([0.0, 0.0, 0.05, 1.0]);
            let sample = Sample { speed, concurrency, failures, is_troubled: failures > 0.1 };
            (adaptive, fixed) = (adaptive.next(sample), fixed.next(sample));
            assert!((1..=ceiling).contains(&adaptive.limit()), "{adaptive:?}");
            assert_eq!(fixed.limit(), ceiling);
        }
    }
}
