//! The MySQL source's shares of one log, against what one source gives. Layouts change at arbitrary places: inside
//! transactions, in the middle of meetings and copies, and before the last change has caught up.

mod change;
mod copy;
mod crew;
mod dice;
mod stream;

use anyhow::Result;
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions};
use changefeed_model::Position;
use serde_json::json;

use self::crew::Crew;

/// Are played if chance has not yet brought about what a check is for.
const SPARE_ROUNDS: u64 = 10;

#[tokio::test]
async fn each_change_is_one_workers_however_often_the_layout_changes() -> Result<()> {
    check(MysqlOptions::default(), 1).await
}

mod acceptance {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn so_it_is_on_every_server() -> Result<()> {
        for flavor in Flavor::under_test() {
            for gtids in [false, true] {
                check(MysqlOptions::default().flavor(flavor).gtids(gtids), 4).await?;
            }
        }
        Ok(())
    }
}

async fn check(options: MysqlOptions, rounds: u64) -> Result<()> {
    let mysql = Mysql::start_with(options.quick()).await?;
    // No sink is opened.
    let feed = Feed::to_mysql("split", &mysql, &mysql).set("filter.rules", json!(["shop*.*", "!shop.hidden"]));
    stream::follow(&mysql, &feed.clone().set("source.mode", "follow"), rounds).await?;
    let feed = feed.set("source.snapshot.chunk-rows", 7);
    copy::at_rest(&mysql, &feed, rounds).await?;
    copy::under_writes(&mysql, &feed, rounds).await
}

async fn log_end(feed: &Feed) -> Result<Position> {
    Ok(Crew::start(feed, None).await?.position(0).clone())
}
