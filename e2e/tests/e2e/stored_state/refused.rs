//! A checkpoint that cannot be trusted is refused whole, and left as it is.

use anyhow::{Context, Result};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions, Orders, Worker, unique_name};
use serde_json::json;

use super::topic::Entry;
use super::{Case, CheckpointTopic, assert_says, ready, stop, wait_for_checkpoints};

type Damage = fn(&mut Vec<Entry>);

/// Each with what the error must say.
const DAMAGES: [(Damage, &str); 12] = [
    (|topic| edit(topic, "checkpoint/", r#"{"version":4"#, r#"{"version":5"#), "format version 5"),
    (|topic| edit(topic, "checkpoint/", r#"{"version":4"#, r#"{"version":1"#), "unknown field `checksum`"),
    (|topic| edit(topic, "checkpoint/", r#""offset":"#, r#""offset":1"#), "checksum"),
    (|topic| edit(topic, "checkpoint/", r#""requests""#, r#""novel":1,"requests""#), "checksum"),
    (|topic| find(topic, "checkpoint/").2.truncate(200), "EOF"),
    (|topic| find(topic, "checkpoint/").1 = "checkpoint/0/7".to_owned(), "above every claim"),
    (|topic| topic.retain(|(_, key, _)| !key.starts_with("tables/")), "are missing"),
    (|topic| edit(topic, "tables/", "utf8mb4", "utf8mb3"), "are damaged"),
    (|topic| topic.push((0, "rewind/0".to_owned(), "{}".to_owned())), "did not write"),
    (|topic| topic.push((0, "rival/0/a/b/".to_owned(), "{}".to_owned())), "a note beside the checkpoint"),
    (|topic| find(topic, "claim/").2.truncate(9), "last claim cannot be read"),
    (|topic| edit(topic, "claim/", "{", r#"{"novel":1,"#), "unknown field `novel`"),
];

fn find<'a>(topic: &'a mut [Entry], prefix: &str) -> &'a mut Entry {
    topic.iter_mut().find(|(_, key, _)| key.starts_with(prefix)).unwrap()
}

fn edit(topic: &mut [Entry], prefix: &str, from: &str, to: &str) {
    let (.., value) = find(topic, prefix);
    assert!(value.contains(from), "{value}");
    *value = value.replacen(from, to, 1);
}

#[tokio::test]
async fn a_newer_or_damaged_checkpoint_is_refused_and_left_as_it_is() -> Result<()> {
    let case = Case::new("damaged").await?;
    stop(case.running(&case.feed.manifest()).await?).await?;
    case.orders().insert(2).await?;
    let (sound, data) = (case.topic().live().await?, case.kafka.records(&case.feed.topic).await?);

    let mut last = None;
    for (damage, cause) in DAMAGES {
        let (mut entries, topic) = (sound.clone(), CheckpointTopic { kafka: case.kafka, name: unique_name("damaged") });
        damage(&mut entries);
        topic.restore(&entries).await?;
        let (before, manifest) = (topic.content().await?, case.feed.clone().set("sink.checkpoint-topic", &*topic.name));

        let worker = Worker::start(&manifest.manifest())?;
        let report = worker.wait_for_reason("ErrCheckpointUnreadable").await?;
        assert_says(&report["message"], &[cause]);
        assert_eq!((&report["state"], &report["position"]), (&json!("Stalled"), &json!(null)));
        assert_eq!(topic.content().await?, before, "{cause}");
        last = Some((topic, worker, report));
    }
    assert_eq!(case.kafka.records(&case.feed.topic).await?, data);

    // The remedy for a claim frees the last worker, which shows that the damage alone held the others.
    let (topic, _worker, report) = last.context("no damage")?;
    let repair = r#"{"client":"repair","time_millis":0}"#;
    assert!(report["remedy"].as_str().unwrap_or_default().contains(repair));
    case.kafka.produce(&topic.name, Some(b"claim/0"), Some(repair.as_bytes())).await?;
    case.orders().wait_for_exactly(&[1, 2]).await
}

#[tokio::test]
async fn a_checkpoint_of_an_unrelated_source_is_not_even_claimed() -> Result<()> {
    let case = Case::new("unrelated").await?;
    stop(case.running(&case.feed.manifest()).await?).await?;
    let before = (case.topic().content().await?, case.kafka.records(&case.feed.topic).await?);

    let mut strays = Vec::new();
    for (flavor, cause) in [(Flavor::Mysql84, "belongs to server"), (Flavor::MariaDb, "between MySQL and MariaDB")] {
        let other = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await?;
        Orders::create(&other, &case.database(), case.kafka, "").await?.insert(9).await?;
        let manifest = case.feed.clone().set("source.uri", other.uri()).manifest();
        assert_says(&Worker::start(&manifest)?.wait_for_reason("ErrSourceChanged").await?["message"], &[cause]);
        assert_eq!((case.topic().content().await?, case.kafka.records(&case.feed.topic).await?), before);
        strays.push((other, manifest));
    }

    // So it unseats nobody.
    let owner = ready(&case.feed.manifest()).await?;
    let stray = Worker::start(&strays[0].1)?;
    stray.wait_for_reason("ErrSourceChanged").await?;
    case.orders().insert(2).await?;
    wait_for_checkpoints(&owner).await?;
    assert_eq!(owner.report().await?["lastError"], json!(null));
    case.orders().wait_for_exactly(&[1, 2]).await
}
