//! Runs a list of cases, on as few feeds as it can.

use std::collections::VecDeque;

use anyhow::{Context, Result, anyhow};
use changefeed_e2e::skip;

use super::fault::{Case, Fault, Phase};
use super::judge::Tally;
use super::rig::{Outcome, Rig, Servers};
use crate::binlog::random::{Random, seed};

/// More than any fault lets the copy go on for.
const COPY_SECONDS_NEEDED: u64 = 60;

pub trait Witness {
    fn survived<S: Servers>(&self, case: &Case<S>, outcome: Outcome);
    fn concluded(&self, tally: Tally);
}

/// Writes to the test's output.
struct Narrator;

impl Witness for Narrator {
    fn survived<S: Servers>(&self, case: &Case<S>, Outcome { naming, recovery, repeats }: Outcome) {
        println!("{case}: named after {naming:.1?}, recovered after {recovery:.1?}, {repeats} repeats");
    }

    fn concluded(&self, tally: Tally) {
        println!("{tally:?}");
    }
}

/// Runs each fault once. They take turns at the modes and phases, from where the seed says.
pub fn short<S: Servers>(faults: Vec<Fault<S>>) -> Result<()> {
    let first = Random::seeded().within(0..=3) as usize;
    let in_turn = |(cases, turn): (Vec<Case<S>>, usize)| cases[turn % cases.len()];
    run(faults.into_iter().map(Fault::cases).zip(first..).map(in_turn).collect())
}

pub fn run<S: Servers>(cases: Vec<Case<S>>) -> Result<()> {
    let mut random = Random::seeded();
    let mut queue = arrange(cases, &mut random)?;
    block_on(play(&mut queue, &mut random, &Narrator)).map_err(|error| anyhow!("with seed {}, {error}", seed()))
}

/// Leaves out what this machine cannot run, and shuffles the rest within each mode and phase.
pub fn arrange<S: Servers>(cases: Vec<Case<S>>, random: &mut Random) -> Result<VecDeque<Case<S>>> {
    let mut possible = Vec::new();
    for case in cases {
        match (case.fault.obstacle)() {
            Some(obstacle) => skip(&format!("{case}: {obstacle}"))?,
            None => possible.push(case),
        }
    }
    possible.sort_by_cached_key(|case| {
        (case.fault.scene, case.mode, case.phase, !case.fault.needs_new_feed, random.bits())
    });
    Ok(possible.into())
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Starts the servers and empties the queue. After a failure it holds the cases that were not begun.
pub async fn play<S: Servers>(
    queue: &mut VecDeque<Case<S>>,
    random: &mut Random,
    witness: &impl Witness,
) -> Result<()> {
    let mut kept = None;
    while let Some(&first) = queue.front() {
        let mut servers = match kept.take() {
            Some(servers) => servers,
            None => S::start().await.map_err(|error| anyhow!("the servers for {first} did not start: {error:#}"))?,
        };
        let opened = async {
            servers.set_scene(first.fault.scene, first.mode).await?;
            Rig::open(servers, first.mode, first.phase, random.fork()).await
        };
        let opened = opened.await;
        let mut rig = opened.map_err(|error| anyhow!("the feed for {first} did not start: {error:#}"))?;
        round(&mut rig, first, queue, witness).await.map_err(|error| rig.explain(error))?;
        kept = Some(rig.servers);
    }
    Ok(())
}

/// Runs the cases that one feed can take.
async fn round<S: Servers>(
    rig: &mut Rig<S>,
    mut last: Case<S>,
    queue: &mut VecDeque<Case<S>>,
    witness: &impl Witness,
) -> Result<()> {
    rig.warm_up().await.with_context(|| format!("before {last}"))?;
    let (mut is_new, setting) = (true, (last.fault.scene, last.mode));
    let fits =
        |case: &Case<S>, is_new| (case.fault.scene, case.mode) == setting && (is_new || !case.fault.needs_new_feed);
    while let Some(&case) = queue.front().filter(|case| fits(case, is_new)) {
        let copy_seconds_left = rig.copy_seconds_left().with_context(|| format!("after {last}"))?;
        match case.phase {
            Phase::Snapshot if copy_seconds_left < COPY_SECONDS_NEEDED => break,
            Phase::Snapshot => {}
            Phase::Stream => rig.finish_copy().await.with_context(|| format!("ending the copy after {last}"))?,
        }
        queue.pop_front();
        (last, is_new) = (case, false);
        witness.survived(&case, rig.suffer(&case.fault).await.with_context(|| format!("in {case}"))?);
    }
    witness.concluded(rig.conclude().await.with_context(|| format!("at the feed's end, after {last}"))?);
    Ok(())
}
