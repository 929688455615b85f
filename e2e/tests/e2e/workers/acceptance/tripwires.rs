//! The partitions of the checkpoint topic, and the transactions of several workers.

use anyhow::{Result, ensure};
use changefeed_e2e::{PATIENCE, Signal, Workers, eventually};

use crate::workers::rig::{Rig, wait_for_words};

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn each_worker_has_a_partition_and_no_open_transaction_outlives_its_slot() -> Result<()> {
    let mut rig = Rig::new(2, "exactly-once").await?;
    let (kafka, topic) = (rig.kafka, rig.feed.checkpoint_topic());
    kafka.create_topic(&rig.feed.topic, 1, &[]).await?;
    kafka.create_topic(&topic, 1, &[("cleanup.policy", "compact")]).await?;
    rig.feed = rig.feed.uri_parameter("auto-create-topic", false);
    let mut workers = Workers::start(&rig.feed)?;
    wait_for_words(&workers[0], "ErrTopicConfig", "has no partition for worker 1").await?;
    kafka.grow_topic(&topic, 2).await?;
    workers.wait_until_ready().await?;

    // Its transaction has rows and no checkpoint, so no reading of its slot shows that.
    workers[1].arm("sent freeze")?;
    rig.write().await?;
    let is_frozen = async || {
        ensure!(workers[1].has_tripped() && workers[1].is_frozen()?, "it runs");
        Ok(())
    };
    eventually("worker 1 to freeze", PATIENCE, &is_frozen).await?;
    workers[1].arm("acknowledged freeze")?;
    workers[1].signal(Signal::CONT)?;
    eventually("the broker to have its rows", PATIENCE, &is_frozen).await?;
    rig.set("workers", 1);
    workers.change_to(&rig.feed, Signal::KILL).await?;
    rig.check(true).await?;

    for record in kafka.records(&topic).await? {
        let key = String::from_utf8(record.key.unwrap_or_default())?;
        assert_eq!(key.split('/').nth(1), Some(&*record.partition.to_string()), "{key}");
    }
    Ok(())
}
