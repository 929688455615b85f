//! Who is timed in each part, and what their runs took.

use std::collections::BTreeMap;
use std::fmt;

use super::Timed;
use crate::measure::median;
use crate::report::number;
use crate::workload::Part;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entrant {
    /// With its number of workers.
    Replica(u32),
    Worker,
    ExactlyOnce,
    /// A fixed concurrency, in the short run that looks for the best.
    Candidate(u32),
    BestFixed(u32),
    Controller,
    Copy,
    Scan,
    Diff,
}

impl Entrant {
    pub fn part(self) -> Part {
        match self {
            Self::Replica(_) | Self::Worker | Self::ExactlyOnce => Part::Replica,
            Self::Candidate(_) | Self::BestFixed(_) | Self::Controller => Part::Throttled,
            Self::Copy | Self::Scan | Self::Diff => Part::Diff,
        }
    }
}

impl fmt::Display for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replica(workers) => f.pad(&format!("replica, {workers} workers")),
            Self::Worker => f.pad("changefeed"),
            Self::ExactlyOnce => f.pad("exactly-once"),
            Self::Candidate(count) => f.pad(&format!("fixed at {count}")),
            Self::BestFixed(count) => f.pad(&format!("the best, {count}")),
            Self::Controller => f.pad("the controller"),
            Self::Copy => f.pad("the copy"),
            Self::Scan => f.pad("one checksum scan"),
            Self::Diff => f.pad("diff"),
        }
    }
}

/// Each entrant's rows, and the seconds of its runs.
#[derive(Default)]
pub struct Timings(BTreeMap<Entrant, (f64, Vec<f64>)>);

impl Timings {
    /// Also prints the run.
    pub(super) fn note(&mut self, entrant: Entrant, rows: u64, run: &Timed) {
        let Timed { seconds, remarks } = run;
        eprintln!("  {entrant:20} {:>9} rows/s in {seconds:5.2} s  {remarks}", number(rows as f64 / seconds));
        self.0.entry(entrant).or_insert((rows as f64, Vec::new())).1.push(*seconds);
    }

    /// Rows and seconds.
    pub fn medians(&self) -> impl Iterator<Item = (Entrant, f64, f64)> {
        self.0.iter().map(|(entrant, (rows, runs))| (*entrant, *rows, median(runs.iter().copied())))
    }

    /// The rows/s of `entrant`, divided by those of the fastest rival.
    pub fn ratio(&self, entrant: Entrant, is_rival: impl Fn(Entrant) -> bool) -> Option<f64> {
        Some(self.ranked(|other| other == entrant).first()?.1 / self.ranked(is_rival).first()?.1)
    }

    /// With their rows/s, the fastest first.
    pub(super) fn ranked(&self, among: impl Fn(Entrant) -> bool) -> Vec<(Entrant, f64)> {
        let rates = self.medians().map(|(entrant, rows, seconds)| (entrant, rows / seconds));
        let mut rates = Vec::from_iter(rates.filter(|(entrant, _)| among(*entrant)));
        rates.sort_by(|one, other| other.1.total_cmp(&one.1));
        rates
    }
}

#[test]
fn a_ratio_is_of_medians_and_to_the_fastest_rival() {
    let mut timings = Timings::default();
    let is_replica = |other| matches!(other, Entrant::Replica(_));
    let runs = [(Entrant::Worker, [1.0, 2.0, 9.0]), (Entrant::Replica(4), [8.0; 3]), (Entrant::Replica(16), [6.0; 3])];
    for (entrant, all) in runs {
        for seconds in all {
            timings.note(entrant, 600, &Timed { seconds, remarks: String::new() });
        }
    }
    assert_eq!(timings.ratio(Entrant::Worker, is_replica), Some(3.0));
    assert_eq!(timings.ratio(Entrant::Diff, is_replica), None);
}
