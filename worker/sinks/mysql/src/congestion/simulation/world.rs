//! Lanes that send transactions to a made-up target, which shares its capacity among those that it serves.

use std::time::Duration;

use crate::congestion::controller::Controller;
use crate::congestion::window::{Outcome, Window};

const BACK_OFF_SECONDS: f64 = 0.1;
/// How often the target's speed changes by chance.
const WEATHER_SECONDS: f64 = 0.1;
/// What rounding may leave of a time that has run out.
const NOTHING: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Target {
    /// What it gets done while it serves so many transactions, where 1 is the speed of one alone.
    pub capacity: fn(f64) -> f64,
    /// The mean seconds that it takes for a transaction alone. Single ones take up to half as much less or more.
    pub service: f64,
    /// Seconds of each transaction that are spent on the way.
    pub distance: f64,
    /// It refuses a transaction while it serves this many.
    pub busy_above: usize,
    /// The share of transactions that it refuses whatever the load.
    pub flakiness: f64,
    /// The share by which its speed may be off, either way.
    pub noise: f64,
    /// The source's transactions a second. `None` is an endless backlog.
    pub demand: Option<f64>,
}

#[derive(Debug)]
pub struct Run {
    /// Commits a second.
    pub throughput: f64,
    pub mean_limit: f64,
    /// The share of attempts.
    pub failures: f64,
}

pub struct World {
    pub controller: Controller,
    window: Window,
    random: Random,
    now: f64,
    lanes: Vec<Lane>,
}

#[derive(Clone, Copy)]
struct Lane {
    step: Step,
    /// Of the step, in seconds at full speed.
    left: f64,
    began: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Travelling,
    Served,
    BackingOff,
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    /// From 0, and below 1.
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 11) as f64 / (1_u64 << 53) as f64
    }
}

impl World {
    pub fn new(controller: Controller, seed: u64) -> Self {
        Self { controller, window: Window::default(), random: Random(seed), now: 0.0, lanes: Vec::new() }
    }

    pub fn run(&mut self, target: Target, seconds: f64) -> Run {
        let (start, mut sent, mut limit_seconds) = (self.now, 0.0, 0.0);
        let (mut commits, mut setbacks, mut weather, mut weather_ends) = (0.0, 0.0, 1.0, start);
        while self.now < start + seconds {
            if self.now >= weather_ends - NOTHING {
                weather = 1.0 + target.noise * (2.0 * self.random.unit() - 1.0);
                weather_ends += WEATHER_SECONDS;
            }
            let offered = target.demand.map_or(f64::INFINITY, |demand| demand * (self.now - start));
            while self.lanes.len() < self.controller.limit() && sent < offered {
                let lane = self.begin(target);
                self.lanes.push(lane);
                sent += 1.0;
            }

            let served = self.served() as f64;
            let share = weather * (target.capacity)(served) / served;
            let speed = |lane: &Lane| if lane.step == Step::Served { share } else { 1.0 };
            let passed = self.lanes.iter().map(|lane| lane.left / speed(lane)).fold(weather_ends - self.now, f64::min);
            self.lanes.iter_mut().for_each(|lane| lane.left -= passed * speed(lane));
            self.now += passed;
            limit_seconds += passed * self.controller.limit() as f64;

            while let Some(nth) = self.lanes.iter().position(|lane| lane.left < NOTHING) {
                let lane = self.lanes.swap_remove(nth);
                let next = match lane.step {
                    Step::Travelling if self.served() >= target.busy_above || self.random.unit() < target.flakiness => {
                        self.end(lane, Outcome::SetBack);
                        setbacks += 1.0;
                        Lane { step: Step::BackingOff, left: BACK_OFF_SECONDS, ..lane }
                    }
                    Step::Travelling => {
                        Lane { step: Step::Served, left: target.service * (0.5 + self.random.unit()), ..lane }
                    }
                    Step::Served => {
                        self.end(lane, Outcome::Committed { changes: 100, bytes: 20_000 });
                        commits += 1.0;
                        continue;
                    }
                    Step::BackingOff => self.begin(target),
                };
                self.lanes.push(next);
            }
        }
        let length = self.now - start;
        Run {
            throughput: commits / length,
            mean_limit: limit_seconds / length,
            failures: setbacks / (commits + setbacks),
        }
    }

    fn served(&self) -> usize {
        self.lanes.iter().filter(|lane| lane.step == Step::Served).count()
    }

    fn begin(&mut self, target: Target) -> Lane {
        let began = Duration::from_secs_f64(self.now);
        self.window.begin(began);
        Lane { step: Step::Travelling, left: target.distance, began }
    }

    fn end(&mut self, lane: Lane, outcome: Outcome) {
        let now = Duration::from_secs_f64(self.now);
        if let Some(sample) = self.window.end(lane.began, now, outcome, self.controller.limit()) {
            self.controller = self.controller.next(sample);
        }
    }
}
