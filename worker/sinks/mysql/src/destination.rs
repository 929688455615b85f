//! A feed's target: its tables, and its rows in the checkpoint database.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use changefeed_crds::settings::TargetSettings;
use changefeed_model::{
    Checkpoint, Damaged, Destination, Findings, Record, Result, Rival, Secrets, Sink, SourceSchema, Stored, TableDef,
};

use crate::checkpoint::{self, Checkpoints, Claim, Fence, Keeper, Reading, with_all_rights};
use crate::schema::Inherited;
use crate::session::Target;
use crate::sink::{MysqlSink, Suspects};

/// `feed` is `namespace/name`. It connects at first use.
pub fn destination(
    settings: TargetSettings,
    feed: String,
    secrets: Arc<dyn Secrets>,
    source: Arc<dyn SourceSchema>,
) -> Box<dyn Destination> {
    of_slot(Checkpoints::new(settings, feed, secrets), source)
}

fn of_slot(checkpoints: Checkpoints, source: Arc<dyn SourceSchema>) -> Box<dyn Destination> {
    let (target, claim) = (checkpoints.target.clone(), Mutex::new(Claim::none()));
    Box::new(MysqlDestination { target, checkpoints, source, claim, suspects: Suspects::default() })
}

struct MysqlDestination {
    target: Target,
    checkpoints: Checkpoints,
    source: Arc<dyn SourceSchema>,
    /// The last that was answered.
    claim: Mutex<Claim>,
    suspects: Suspects,
}

impl MysqlDestination {
    fn claim_mut(&self) -> MutexGuard<'_, Claim> {
        self.claim.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_claim(&self) -> Claim {
        self.claim_mut().clone()
    }
}

#[async_trait]
impl Destination for MysqlDestination {
    fn slot(&self, index: u32) -> Box<dyn Destination> {
        of_slot(self.checkpoints.slot(index), self.source.clone())
    }

    async fn records(&self, count: u32) -> Result<Vec<Option<Record>>> {
        self.checkpoints.records(count).await
    }

    async fn hand_over(&self, stored: Option<&Checkpoint>) -> Result<serde_json::Value> {
        let fence = Fence::new(self.target.clone(), self.last_claim());
        Ok(crate::schema::hand_over(&fence, stored).await?.to_state())
    }

    fn seed_state(&self, states: &[serde_json::Value]) -> Result<serde_json::Value> {
        Ok(Inherited::seed(states)?.to_state())
    }

    async fn read(&self) -> Result<Stored> {
        Reading::of(&self.checkpoints)
            .await
            .map_err(|fault| with_all_rights(&self.target, fault))?
            .stored(&self.last_claim())
    }

    async fn read_damaged(&self, feed: &str) -> Result<Option<Damaged>> {
        Ok(Reading::of(&self.checkpoints).await?.damaged(&self.last_claim(), feed))
    }

    async fn check(&self) -> Findings {
        checkpoint::check(&self.target).await
    }

    async fn check_tables(&self, tables: &[Arc<TableDef>], stored: Option<&Checkpoint>) -> Findings {
        crate::schema::check(&self.target, self.source.clone(), tables, stored).await
    }

    async fn activity(&self) -> Result<u64> {
        checkpoint::activity(&self.checkpoints).await
    }

    async fn claim(&self) -> Result<u64> {
        let claim =
            self.last_claim().next_epoch(&self.target).await.map_err(|fault| with_all_rights(&self.target, fault))?;
        *self.claim_mut() = claim.clone();
        Ok(claim.epoch)
    }

    async fn decide(&self) -> Result<()> {
        let claim = self.last_claim().next_run(&self.target).await?;
        *self.claim_mut() = claim;
        Ok(())
    }

    async fn open(&self, _epoch: u64, state: &serde_json::Value) -> Result<Box<dyn Sink>> {
        let inherited = Inherited::parse(state)?;
        self.checkpoints.disconnect().await;
        self.claim_mut().has_run = true;
        let fence = Fence::new(self.target.clone(), self.last_claim());
        let keeper = Keeper::open(fence.clone()).await?;
        Ok(Box::new(MysqlSink::new(fence, keeper, self.source.clone(), self.suspects.clone(), inherited)))
    }

    async fn announce(&self, rival: &Rival) -> Result<()> {
        checkpoint::announce(&self.target, &mut self.checkpoints.session().await?, rival).await
    }

    async fn forget(&self) -> Result<()> {
        checkpoint::forget(&self.target).await
    }

    fn checkpoint_location(&self) -> String {
        checkpoint::location(&self.target)
    }
}
