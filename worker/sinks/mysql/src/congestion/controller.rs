//! The next limit, as a pure function of the state and one sample.
//!
//! It climbs a hill. A trial changes the limit for one sample, and is kept if throughput says so: more concurrency
//! must pay for itself, and less need only cost next to nothing. So the limit settles where more would add only latency.
//! No figure is remembered for long, since the rows and the target's other load both change.

use changefeed_model::meters::Phase;

use super::window::Sample;

/// Also as far as a limit shrinks for lack of use.
const FIRST_LIMIT: usize = 4;
const SMALL_STEP: f64 = 1.3;
const LARGE_STEP: f64 = 2.0;
/// After so many trials in a row were kept, steps are large.
const STREAK: u32 = 2;
/// Throughput must grow with this power of concurrency: by 4% for twice as much, and by 1.6% for a small step.
const PAYOFF: f64 = 0.06;
/// Latency that changes by this factor under one limit starts a trial at once.
const SURPRISE: f64 = 1.5;
/// In samples. Trials that fail cost throughput, so each doubles the pause before the next, up to this.
const LONGEST_PAUSE: u32 = 8;
const PAUSE_AFTER_CUT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Controller {
    ceiling: usize,
    limit: usize,
    phase: Phase,
    stage: Stage,
    /// Of the trial under way, or else of the next.
    direction: Direction,
    streak: u32,
    pause: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// `usual` is what this limit has given lately. After `left` more samples comes a trial.
    Resting { usual: Option<Sample>, left: u32 },
    /// The limit to go back to, and what it gave.
    Trying { from: usize, before: Sample },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Direction {
    Up,
    Down,
}

impl Controller {
    pub fn new(ceiling: usize, adapts: bool) -> Self {
        let ceiling = ceiling.max(1);
        let (limit, phase) = if adapts { (FIRST_LIMIT.min(ceiling), Phase::Starting) } else { (ceiling, Phase::Fixed) };
        let stage = Stage::Resting { usual: None, left: 0 };
        Self { ceiling, limit, phase, stage, direction: Direction::Up, streak: STREAK, pause: 1 }
    }

    /// From 1 to the ceiling.
    pub fn limit(self) -> usize {
        self.limit
    }

    pub fn phase(self) -> Phase {
        self.phase
    }

    /// `sample` was taken under the present limit.
    pub fn next(self, sample: Sample) -> Self {
        match self.stage {
            _ if self.phase == Phase::Fixed => self,
            Stage::Trying { from, before } if sample.is_troubled && self.direction == Direction::Up => {
                Self { phase: Phase::Recovering, ..self.give_up(from, before) }
            }
            _ if sample.is_troubled => self.cut(sample),
            Stage::Trying { from, before } => self.judge(from, before, sample),
            Stage::Resting { .. } if !self.is_used(sample) => self.shrink(),
            Stage::Resting { usual, left } => self.rest(usual.unwrap_or(sample), left, sample),
        }
    }

    /// Otherwise the source or conflicts between rows set the pace, and the sample says nothing of the limit.
    fn is_used(self, sample: Sample) -> bool {
        2.0 * sample.concurrency >= self.limit as f64
    }

    /// A limit that is not used is not proven either, so the next burst must earn it again, in large steps.
    fn shrink(self) -> Self {
        let limit = self.stepped(Direction::Down, SMALL_STEP).max(FIRST_LIMIT.min(self.limit));
        Self { limit, phase: Phase::Steady, ..Self::new(self.ceiling, true) }
    }

    fn cut(self, sample: Sample) -> Self {
        Self {
            limit: self.stepped(Direction::Down, if sample.failures >= 0.5 { LARGE_STEP } else { SMALL_STEP }),
            phase: Phase::Recovering,
            stage: Stage::Resting { usual: None, left: PAUSE_AFTER_CUT },
            direction: Direction::Up,
            streak: 0,
            ..self
        }
    }

    fn rest(self, usual: Sample, left: u32, sample: Sample) -> Self {
        let surprised = |direction| Self { direction, streak: 0, pause: 1, ..self }.try_next(sample);
        if sample.speed * SURPRISE < usual.speed {
            // The cut is undone if it costs throughput: then the target is further away, and not overloaded.
            return Self { phase: Phase::Recovering, ..surprised(Direction::Down) };
        }
        if sample.speed > usual.speed * SURPRISE {
            return surprised(Direction::Up);
        }
        let usual = Sample {
            speed: usual.speed.midpoint(sample.speed),
            concurrency: usual.concurrency.midpoint(sample.concurrency),
            failures: usual.failures.midpoint(sample.failures),
            is_troubled: false,
        };
        match left.checked_sub(1) {
            Some(left) => Self { stage: Stage::Resting { usual: Some(usual), left }, ..self },
            None => self.try_next(usual),
        }
    }

    fn try_next(self, before: Sample) -> Self {
        let is_large = self.streak >= STREAK;
        let limit = self.stepped(self.direction, if is_large { LARGE_STEP } else { SMALL_STEP });
        if limit == self.limit {
            return self.turn(before);
        }
        let phase = if is_large && self.direction == Direction::Up { Phase::Starting } else { Phase::Probing };
        Self { limit, phase, stage: Stage::Trying { from: self.limit, before }, ..self }
    }

    fn judge(self, from: usize, before: Sample, sample: Sample) -> Self {
        // Setbacks cost the target more than the time that they take us.
        let worth = |sample: Sample| sample.throughput() * (1.0 - sample.failures).powi(2);
        if worth(sample) <= worth(before) * (self.limit as f64 / from as f64).powf(PAYOFF) {
            return self.give_up(from, before);
        }
        let kept = Self { streak: self.streak + 1, pause: self.pause.div_ceil(2), ..self };
        if self.direction == Direction::Up && !self.is_used(sample) { kept.turn(sample) } else { kept.try_next(sample) }
    }

    fn give_up(self, from: usize, before: Sample) -> Self {
        let back = Self { limit: from, ..self };
        if self.streak < STREAK {
            return back.turn(before);
        }
        // The best limit may lie within the large step.
        Self { phase: Phase::Steady, stage: Stage::Resting { usual: Some(before), left: 0 }, streak: 0, ..back }
    }

    /// Rests, and then tries the other way.
    fn turn(self, usual: Sample) -> Self {
        Self {
            phase: Phase::Steady,
            stage: Stage::Resting { usual: Some(usual), left: self.pause },
            direction: if self.direction == Direction::Up { Direction::Down } else { Direction::Up },
            streak: 0,
            pause: (2 * self.pause).min(LONGEST_PAUSE),
            ..self
        }
    }

    /// By one at least, unless the limit is at that end.
    fn stepped(self, direction: Direction, factor: f64) -> usize {
        let times = |factor: f64| (self.limit as f64 * factor).round() as usize;
        match direction {
            Direction::Up => times(factor).max(self.limit + 1).min(self.ceiling),
            Direction::Down => times(factor.recip()).min(self.limit - 1).max(1),
        }
    }
}
