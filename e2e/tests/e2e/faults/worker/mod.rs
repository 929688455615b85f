//! The faults of the worker itself. Where one ends the process, the test starts the next, as kubelet would.

mod early_checkpoint;
pub mod freezes;
pub mod kills;
mod spill;

use anyhow::Result;
use changefeed_e2e::{Kafka, Mysql, SmallDisk};

use super::fault::{Fault, fault};
use super::plan;
use super::rig::Servers;
use super::sinks::Topic;

/// A source of its own, and the shared broker.
pub struct Plain {
    mysql: Mysql,
    kafka: &'static Kafka,
}

impl Servers for Plain {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        let (mysql, kafka) = tokio::try_join!(Mysql::start(), Kafka::shared())?;
        Ok(Self { mysql, kafka })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.kafka.address()))
    }
}

pub fn deaths() -> Vec<Fault<Plain>> {
    vec![
        fault!("kill-at-random", kills::at_random).times(6).may_repeat(),
        fault!("kill-at-sent", kills::at_step, "sent").times(3).may_repeat(),
        fault!("kill-at-acknowledged", kills::at_step, "acknowledged").times(3).may_repeat(),
        fault!("kill-at-definitions-written", kills::at_step, "new-definitions-written").times(3).may_repeat(),
        fault!("kill-at-record-written", kills::at_step, "record-written").times(3).may_repeat(),
        fault!("kill-at-stored", kills::at_step, "stored").times(3).may_repeat(),
        fault!("sigterm", kills::terminate).times(4),
    ]
}

pub fn hardships() -> Vec<Fault<Plain>> {
    let mut faults = brief_hardships();
    faults.push(fault!("freeze-past-timeouts", freezes::past_timeouts).may_repeat());
    faults
}

fn brief_hardships() -> Vec<Fault<Plain>> {
    vec![
        fault!("freeze-alone", freezes::alone).times(2),
        fault!("freeze-beside-successor", freezes::beside_successor).times(4).may_overlap(),
        fault!("out-of-memory", kills::out_of_memory).times(2).may_repeat().unless(kills::lack_of_cgroups),
        fault!("spill-disk-full", spill::disk_full).unless(SmallDisk::obstacle),
    ]
}

#[test]
fn a_worker_that_dies_loses_nothing() -> Result<()> {
    plan::short(deaths())
}

#[test]
fn a_worker_that_freezes_or_runs_out_of_room_loses_nothing() -> Result<()> {
    plan::short(brief_hardships())
}
