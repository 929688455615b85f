//! Measures the target under one limit at a time.

use std::time::Duration;

/// A window lasts at least this long, and until each lane has ended two transactions.
const SHORTEST: Duration = Duration::from_millis(250);
const FEWEST_ATTEMPTS: usize = 8;
/// Fewer are taken for chance.
const TELLING_SETBACKS: usize = 3;
/// This much SQL counts as one more change, so that large rows do not look like a slow target.
const BYTES_PER_CHANGE: f64 = 1024.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Outcome {
    Committed {
        changes: u64,
        bytes: u64,
    },
    SetBack,
    /// It says nothing of the target's load, like a refused row.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    /// Changes committed in each second that a transaction ran: the inverse of latency, whatever the batches' size.
    pub speed: f64,
    /// The mean number of transactions under way.
    pub concurrency: f64,
    /// The share of attempts that were set back.
    pub failures: f64,
    /// There were too many of those for chance.
    pub is_troubled: bool,
}

impl Sample {
    /// By Little's law. A count of commits would jump with where the window's ends fall among them.
    pub fn throughput(self) -> f64 {
        self.speed * self.concurrency
    }
}

/// Times are since any one moment, and never fall.
#[derive(Debug, Default)]
pub(super) struct Window {
    running: usize,
    /// When `running` last changed.
    changed: Duration,
    /// The limit that is being measured.
    limit: usize,
    /// A transaction that began earlier has met the load of another limit.
    settled: Duration,
    opened: Duration,
    sums: Sums,
}

#[derive(Debug, Default)]
struct Sums {
    /// Of `running`, over time.
    running_seconds: f64,
    attempts: usize,
    attempt_seconds: f64,
    setbacks: usize,
    work: f64,
}

impl Window {
    pub fn begin(&mut self, now: Duration) {
        self.advance(now);
        self.running += 1;
    }

    /// Gives a sample if this closes the window. `limit` is the one in force.
    pub fn end(&mut self, began: Duration, now: Duration, outcome: Outcome, limit: usize) -> Option<Sample> {
        self.advance(now);
        self.running -= 1;
        if limit != self.limit {
            (self.limit, self.settled, self.opened, self.sums) = (limit, now, now, Sums::default());
            return None;
        }
        match outcome {
            _ if began < self.settled => return None,
            Outcome::Abandoned => return None,
            Outcome::Committed { changes, bytes } => self.sums.work += changes as f64 + bytes as f64 / BYTES_PER_CHANGE,
            Outcome::SetBack => self.sums.setbacks += 1,
        }
        self.sums.attempts += 1;
        self.sums.attempt_seconds += (now - began).as_secs_f64();

        let is_complete = now - self.opened >= SHORTEST && self.sums.attempts >= FEWEST_ATTEMPTS.max(2 * limit);
        // A target that fails this often must not wait for the window's end.
        (is_complete || self.sums.has_failed_one_in(4)).then(|| self.close(now))
    }

    fn advance(&mut self, now: Duration) {
        self.sums.running_seconds += self.running as f64 * (now - self.changed).as_secs_f64();
        self.changed = now;
    }

    fn close(&mut self, now: Duration) -> Sample {
        let (sums, length) = (std::mem::take(&mut self.sums), now - self.opened);
        self.opened = now;
        let per_second = |amount: f64, seconds: f64| if seconds > 0.0 { amount / seconds } else { 0.0 };
        Sample {
            speed: per_second(sums.work, sums.attempt_seconds),
            concurrency: per_second(sums.running_seconds, length.as_secs_f64()),
            failures: sums.setbacks as f64 / sums.attempts as f64,
            is_troubled: sums.has_failed_one_in(10),
        }
    }
}

impl Sums {
    fn has_failed_one_in(&self, attempts: usize) -> bool {
        self.setbacks >= TELLING_SETBACKS && self.setbacks * attempts >= self.attempts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rounds of 100 ms, in which all lanes begin together and end together. Gives each sample with its round.
    fn rounds(window: &mut Window, rounds: std::ops::Range<u32>, limit: usize, outcome: Outcome) -> Vec<(u32, Sample)> {
        let (mut samples, at) = (Vec::new(), |round| round * Duration::from_millis(100));
        for round in rounds {
            (0..limit).for_each(|_| window.begin(at(round)));
            let ended = (0..limit).filter_map(|_| window.end(at(round), at(round + 1), outcome, limit));
            samples.extend(ended.map(|sample| (round, sample)));
        }
        samples
    }

    #[test]
    fn a_sample_leaves_out_the_round_after_a_change_and_is_exact_although_commits_come_in_bursts() {
        let (mut window, batch) = (Window::default(), Outcome::Committed { changes: 40, bytes: 10 << 10 });
        for (first, limit) in [(0, 4), (4, 16)] {
            let samples = rounds(&mut window, first..first + 4, limit, batch);
            let [(round, sample)] = samples[..] else { panic!("{samples:?}") };
            assert_eq!(round, first + 3);
            assert!((sample.throughput() - 500.0 * limit as f64).abs() < 1e-6, "{sample:?}");
        }
    }

    #[test]
    fn setbacks_close_a_window_early_and_refused_rows_never_do() {
        let samples = rounds(&mut Window::default(), 0..2, 4, Outcome::SetBack);
        assert!(matches!(samples[..], [(1, Sample { is_troubled: true, .. })]), "{samples:?}");
        assert_eq!(rounds(&mut Window::default(), 0..20, 4, Outcome::Abandoned), []);
    }
}
