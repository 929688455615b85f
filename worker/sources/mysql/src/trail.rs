//! The log from a boundary to its end, for a reader that wants to know what has changed and delivers nothing.

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Cursor, Events, Result, Share};

use crate::copy::await_commits;
use crate::cursor::BinlogCursor;
use crate::follower::Follower;
use crate::place::Place;
use crate::server::Server;

pub struct Trail {
    follower: Follower,
    end: Option<Place>,
}

impl Trail {
    /// Returns once every query sees all that was logged before `from`.
    pub async fn open(server: Server, filter: TableFilter, from: Boundary) -> Result<Self> {
        let from = Boundary { floors: Default::default(), ..from };
        let mut follower = Follower::open(server, filter, &Share::default(), Some(from)).await?;
        let cursor = follower.cursor().clone();
        await_commits(follower.control(), &cursor).await?;
        Ok(Self { follower, end: None })
    }

    /// Appends more events, or returns false if there are none before where the log ended at the first call.
    pub async fn read(&mut self, out: &mut Events) -> Result<bool> {
        if self.end.is_none() {
            self.end = Some(self.follower.control().log_end().await?.place());
        }
        if self.follower.place() >= self.end {
            return Ok(false);
        }
        self.follower.wait().await?;
        self.follower.advance(self.end, out).await?;
        Ok(true)
    }
}

/// Whether every transaction before `mark` is known to lie before `position` too.
pub fn has_reached(position: &dyn Cursor, mark: &dyn Cursor) -> Result<bool> {
    Ok(BinlogCursor::from_json(position.to_json())?.has_reached(&BinlogCursor::from_json(mark.to_json())?))
}
