//! The `Source`.

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Events, Result, Source};

use crate::follower::Follower;
use crate::server::Server;

pub struct MysqlSource {
    follower: Follower,
}

impl MysqlSource {
    /// Goes on from `resume_from`, or starts where the settings say.
    pub async fn open(server: Server, filter: TableFilter, resume_from: Option<Boundary>) -> Result<Self> {
        Ok(Self { follower: Follower::open(server, filter, resume_from).await? })
    }
}

#[async_trait]
impl Source for MysqlSource {
    fn start(&self) -> Boundary {
        self.follower.start()
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        self.follower.wait().await?;
        self.follower.advance(None, out).await
    }
}
