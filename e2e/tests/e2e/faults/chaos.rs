//! `make chaos`: every fault in each mode and phase, and the soak, in two waves. All at once would leave two cores
//! too little time for any feed to recover as fast as it must.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::keep_logs_quiet;

use super::fault::{Case, Fault, Mode};
use super::judge::Tally;
use super::plan::{Witness, arrange, block_on, play};
use super::rig::{Outcome, Servers};
use super::servers::stores::{folder, minio};
use super::servers::{brokers, claims, pods, registry, slow_sink, source, target};
use super::{scaling, soak, worker};
use crate::binlog::random::{Random, seed};

const FAULTS_IN_A_FULL_RUN: usize = 500;
/// After a failure a rig goes on with new servers, this often.
const NEW_STARTS: usize = 4;

/// Each has servers and a thread of its own, and should take no longer than the soak.
fn first_wave(chaos: &mut Chaos) {
    chaos.rig("deaths", worker::deaths());
    chaos.rig("hardships", worker::hardships());
    chaos.rig("brokers", brokers::faults());
    chaos.in_turn(|chaos| {
        chaos.rig("source", source::faults());
        chaos.rig("slow sink", slow_sink::faults());
    });
    chaos.in_turn(|chaos| {
        chaos.rig("claims", claims::faults());
        chaos.rig("registry", registry::faults());
        chaos.pods();
    });
}

fn second_wave(chaos: &mut Chaos) {
    chaos.in_turn(|chaos| {
        chaos.rig("minio", minio::faults());
        chaos.rig("folder", folder::faults());
    });
    chaos.in_turn(|chaos| {
        chaos.rig("target's worker", target::of_the_worker());
        chaos.rig("target", target::of_the_target());
        chaos.rig("from MariaDB", target::from_mariadb());
    });
    chaos.rig("from Kafka", target::relayed::faults());
    chaos.in_turn(Chaos::scaling);
}

#[test]
#[ignore = "make chaos runs it, in about 40 minutes"]
fn every_fault_and_a_soak() -> Result<()> {
    keep_logs_quiet();
    let only = env::var("CHANGEFEED_FAULTS").unwrap_or_default();
    let only = only.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect();
    let (most_times, soak_seconds) = (setting("CHANGEFEED_TIMES")?, setting("CHANGEFEED_SOAK_SECONDS")?);
    let mut chaos = Chaos { only, most_times, random: Random::seeded(), rigs: Vec::new(), planned: 0 };
    first_wave(&mut chaos);
    chaos.soaks(Duration::from_secs(soak_seconds.unwrap_or(1200) as u64));
    let first = std::mem::take(&mut chaos.rigs);
    second_wave(&mut chaos);
    let waves = [first, chaos.rigs];
    let is_full = chaos.only.is_empty() && most_times.is_none();
    ensure!(waves.iter().any(|wave| !wave.is_empty()), "no fault's name contains any of {:?}", chaos.only);
    ensure!(!is_full || chaos.planned >= FAULTS_IN_A_FULL_RUN, "only {} faults are planned", chaos.planned);

    let board = Board { began: Instant::now(), scores: Mutex::default() };
    board.tell(&format!("CHANGEFEED_SEED={}: {} faults, beside those of the soak", seed(), chaos.planned));
    waves.into_iter().for_each(|wave| side_by_side(wave, &board));
    let summary = board.scores().summary();
    board.tell(&format!("done, with CHANGEFEED_SEED={}\n{summary}", seed()));
    let Scores { failures, outcomes, .. } = &*board.scores();
    ensure!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    let survived: usize = outcomes.iter().filter(|(name, _)| **name != "soak").map(|(_, all)| all.len()).sum();
    if survived < chaos.planned {
        board.tell(&format!("SKIPPED {} faults that this machine cannot cause", chaos.planned - survived));
    }
    ensure!(!is_full || survived >= FAULTS_IN_A_FULL_RUN, "only {survived} faults have run");
    Ok(())
}

fn side_by_side(rigs: Vec<(&'static str, Work)>, board: &Board) {
    thread::scope(|scope| {
        for (name, work) in rigs {
            scope.spawn(move || {
                let ending = std::panic::catch_unwind(AssertUnwindSafe(|| work(board)));
                if let Err(error) = ending.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
                    board.fail(name, &error);
                }
            });
        }
    });
}

fn setting(name: &str) -> Result<Option<usize>> {
    let text = env::var(name).ok().filter(|text| !text.is_empty());
    text.map(|text| text.parse().with_context(|| format!("{name} must be a whole number"))).transpose()
}

type Work = Box<dyn FnOnce(&Board) -> Result<()> + Send>;

struct Chaos {
    only: Vec<String>,
    most_times: Option<usize>,
    random: Random,
    rigs: Vec<(&'static str, Work)>,
    planned: usize,
}

impl Chaos {
    fn rig<S: Servers>(&mut self, name: &'static str, faults: Vec<Fault<S>>) {
        let mut random = self.random.fork();
        let times = |fault: &Fault<S>| fault.times.min(self.most_times.unwrap_or(usize::MAX));
        let cases = faults.into_iter().flat_map(|fault| fault.cases().repeat(times(&fault)));
        let cases = Vec::from_iter(cases.filter(|case| self.is_picked(&case.to_string())));
        if cases.is_empty() {
            return;
        }
        self.planned += cases.len();
        let work = move |board: &Board| {
            let mut queue = arrange(cases, &mut random)?;
            for _ in 0..=NEW_STARTS {
                match block_on(play(&mut queue, &mut random, board)) {
                    Ok(()) => return Ok(()),
                    Err(error) => board.fail(name, &error),
                }
            }
            Err(anyhow!("it gave up, with {} faults left", queue.len()))
        };
        self.rigs.push((name, Box::new(work)));
    }

    fn pods(&mut self) {
        let random = self.random.fork();
        let cases = Vec::from_iter(pods::cases().into_iter().filter(|case| self.is_picked(&case.to_string())));
        if cases.is_empty() {
            return;
        }
        self.planned += cases.len();
        let work = move |board: &Board| {
            let tallies = pods::play(&cases, random, |case, outcome| board.score(case.mishap.name(), case, outcome))?;
            board.scores().feeds.extend(tallies);
            Ok(())
        };
        self.rigs.push(("pods", Box::new(work)));
    }

    fn scaling(&mut self) {
        for case in scaling::Case::all() {
            if self.is_picked(&case.to_string()) {
                let random = self.random.fork();
                let work = move |board: &Board| {
                    let (outcome, tally) = block_on(scaling::at_every_step(case, random))?;
                    board.score(case.name(), case, outcome);
                    board.scores().feeds.push(tally);
                    Ok(())
                };
                self.planned += 1;
                self.rigs.push(("scaling", Box::new(work)));
            }
        }
    }

    /// The rigs that `add` adds share one thread, so that short ones do not all load the machine at its start.
    fn in_turn(&mut self, add: impl FnOnce(&mut Self)) {
        let first = self.rigs.len();
        add(self);
        let rigs = self.rigs.split_off(first);
        let Some(&(name, _)) = rigs.first() else { return };
        let work = move |board: &Board| {
            for (name, work) in rigs {
                work(board).unwrap_or_else(|error| board.fail(name, &error));
            }
            Ok(())
        };
        self.rigs.push((name, Box::new(work)));
    }

    fn soaks(&mut self, length: Duration) {
        for mode in Mode::ALL {
            let random = self.random.fork();
            if self.is_picked(&format!("soak/{}/stream", mode.name())) {
                let work = move |board: &Board| {
                    board.tell(&block_on(soak::run(mode, length, random, board))?);
                    Ok(())
                };
                self.rigs.push(("soak", Box::new(work)));
            }
        }
    }

    fn is_picked(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.contains(part))
    }
}

struct Board {
    began: Instant,
    scores: Mutex<Scores>,
}

#[derive(Default)]
struct Scores {
    outcomes: BTreeMap<String, Vec<Outcome>>,
    feeds: Vec<Tally>,
    failures: Vec<String>,
}

impl Board {
    /// The test runner would hold back what `println!` writes.
    fn tell(&self, news: &str) {
        let seconds = self.began.elapsed().as_secs();
        let _ = writeln!(std::io::stderr(), "{:2}:{:02} {news}", seconds / 60, seconds % 60);
    }

    fn score(&self, fault: &str, case: impl std::fmt::Display, outcome: Outcome) {
        self.tell(&format!("ok {case}: recovered after {:.1?}", outcome.recovery));
        self.scores().outcomes.entry(fault.to_owned()).or_default().push(outcome);
    }

    fn fail(&self, rig: &str, error: &anyhow::Error) {
        let text = format!("{rig}: {error}");
        self.tell(&format!("FAILED {text}"));
        self.scores().failures.extend(text.lines().next().map(str::to_owned));
    }

    fn scores(&self) -> MutexGuard<'_, Scores> {
        self.scores.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Witness for Board {
    fn survived<S: Servers>(&self, case: &Case<S>, outcome: Outcome) {
        self.score(&case.fault.title(), case, outcome);
    }

    fn concluded(&self, tally: Tally) {
        self.scores().feeds.push(tally);
    }
}

impl Scores {
    fn summary(&self) -> String {
        let line = |name: &str, outcomes: Vec<&Outcome>| {
            let shown = |time: Option<Duration>| time.map_or("-".to_owned(), |it| format!("{:.1} s", it.as_secs_f64()));
            let naming = shown(outcomes.iter().filter_map(|outcome| outcome.naming).max());
            let recovery = shown(outcomes.iter().map(|outcome| outcome.recovery).max());
            let repeats: u64 = outcomes.iter().map(|outcome| outcome.repeats).sum();
            format!("{name:<56}{:>9}{naming:>16}{recovery:>18}{repeats:>9}\n", outcomes.len())
        };
        let mut text = format!("{:<56} survived  slowest naming  slowest recovery  repeats\n", "fault");
        text.extend(self.outcomes.iter().map(|(name, outcomes)| line(name, outcomes.iter().collect())));
        text += &line("all", self.outcomes.values().flatten().collect());
        let sum = |figure: fn(&Tally) -> u64| self.feeds.iter().map(figure).sum::<u64>();
        let (changes, copied, balances) = (sum(|it| it.changes), sum(|it| it.copied), sum(|it| it.balances as u64));
        let feeds = self.feeds.len();
        text + &format!(
            "{feeds} feeds matched their tables: {changes} changes, {copied} copied rows, {balances} balances"
        )
    }
}
