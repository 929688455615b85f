//! Workers as processes, for which the test is operator and kubelet. Tripwires choose where a change is cut off.

use std::fs;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, MysqlOptions, Signal, Worker, Workers, scratch_dir};
use jiff::Timestamp;

use super::{Case, Course, Crew, Source, play};
use crate::binlog::random::Random;
use crate::faults::fault::Mode;
use crate::faults::judge::Tally;
use crate::faults::rig::{Outcome, last_lines};

/// The steps of a hand-over, in order.
const STEPS: [&str; 5] = ["handover-begun", "slots-claimed", "handover-stored", "slot-seeded", "handover-done"];

#[tokio::test]
async fn a_feed_repeats_nothing_while_it_goes_from_three_workers_to_two() -> Result<()> {
    let case = Case { source: Source::Mysql, mode: Mode::ExactlyOnce };
    let (outcome, tally) = run(case, Course { first: 3, with_kills: &[2], gently: None }, Random::seeded()).await?;
    println!("{tally:?}; the slowest recovery took {:.1?}", outcome.recovery);
    Ok(())
}

/// Has a change for each step, and a last one without a kill.
pub async fn at_every_step(case: Case, random: Random) -> Result<(Outcome, Tally)> {
    run(case, Course { first: 1, with_kills: &[3, 2, 4, 2, 3], gently: Some(1) }, random).await
}

async fn run(case: Case, course: Course, mut random: Random) -> Result<(Outcome, Tally)> {
    let (mysql, kafka) = tokio::try_join!(Mysql::start_with(MysqlOptions::default().quick()), Kafka::shared())?;
    let mut crew = Processes { workers: None, turn: random.bits() as usize % STEPS.len() };
    play(&mut crew, (&mysql, kafka), case, course, random).await
}

struct Processes {
    workers: Option<Workers>,
    turn: usize,
}

impl Processes {
    fn workers(&self) -> Result<&Workers> {
        self.workers.as_ref().context("none has started")
    }
}

impl Crew for Processes {
    async fn apply(&mut self, feed: &Feed) -> Result<()> {
        if let Some(workers) = &self.workers {
            workers.stop(Signal::TERM).await?;
        }
        self.workers = Some(Workers::start(feed)?);
        Ok(())
    }

    async fn scale_roughly(&mut self, feed: &Feed, frozen: usize, random: &mut Random) -> Result<()> {
        self.workers()?[frozen].stop(Signal::KILL).await?;
        self.workers()?.stop(*random.pick(&[Signal::KILL, Signal::TERM])).await?;

        self.turn += 1;
        // A single worker has no others to tell.
        self.turn += usize::from(self.turn.is_multiple_of(STEPS.len()) && self.workers()?.len() == 1);
        let (folder, step) = (scratch_dir("tripwire")?, STEPS[self.turn % STEPS.len()]);
        let tripwire = folder.path().join("order");
        fs::write(&tripwire, format!("{step} kill"))?;
        Worker::start_armed(&feed.manifest(), &[], &tripwire)?.wait_for_exit().await?;
        ensure!(!tripwire.exists(), "worker 0 has ended before the step {step}");
        self.workers = Some(Workers::start(feed)?);
        Ok(())
    }

    async fn freeze(&self, index: usize) -> Result<()> {
        self.workers()?[index].signal(Signal::STOP)
    }

    async fn kill(&mut self, index: usize) -> Result<()> {
        self.workers.as_mut().context("none has started")?.restart(index, Signal::KILL).await
    }

    async fn wait_until_ready(&self, count: usize) -> Result<()> {
        ensure!(self.workers()?.wait_until_ready().await?.len() == count, "there are not {count} workers");
        Ok(())
    }

    async fn wait_for_copy(&self) -> Result<()> {
        self.workers()?.wait_for_reports("the copy to end", |report| report["reason"] == "Streaming").await
    }

    async fn checkpoint_time(&self, index: usize) -> Result<Timestamp> {
        Ok(self.workers()?[index].report().await?["position"]["time"].as_str().context("no position")?.parse()?)
    }

    async fn describe(&self) -> String {
        let mut text = String::new();
        for (index, worker) in self.workers.iter().flat_map(|workers| workers.iter()).enumerate() {
            // One that is frozen would never answer.
            let report = if worker.is_frozen().unwrap_or(true) { None } else { worker.report().await.ok() };
            let (report, log) = (report.unwrap_or_default(), last_lines(&worker.logs()));
            text += &format!("---- worker {index} ----\n{report}\n{log}\n");
        }
        text
    }
}
