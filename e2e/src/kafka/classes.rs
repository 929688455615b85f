//! An archive of the classes that a broker loads, parsed and verified. It halves the CPU that a start takes.

use std::path::Path;
use std::{fs, thread};

use anyhow::{Result, anyhow};

use super::{Kafka, KafkaOptions};
use crate::tools::{self, Entry};

const FILE: &str = "classes.jsa";
const RECORDING_JVM: &[&str] = &["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ArchiveClassesAtExit=classes.jsa"];

/// What makes a broker's JVM use the archive, unless it is the one that records it.
pub(super) fn flag(options: &KafkaOptions) -> Result<Option<String>> {
    if options.jvm_flags == RECORDING_JVM {
        return Ok(None);
    }
    // An archive serves only the Java and the jars that made it, and their paths name their versions.
    let recipe = format!("{:?}", tools::java_with_kafka()?);
    let entry = Entry { name: "kafka-classes", description: "an archive of Kafka's classes", recipe: &recipe };
    let dir = entry.get_or_install(|dir| {
        // The caller may be within a runtime, which cannot block on another.
        let record = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(record(dir));
        thread::scope(|scope| scope.spawn(record).join()).map_err(|_| anyhow!("the recording panicked"))?
    })?;
    Ok(Some(format!("-XX:SharedArchiveFile={}", dir.join(FILE).display())))
}

async fn record(dir: &Path) -> Result<()> {
    let kafka = Kafka::start_with(KafkaOptions::default().jvm_flags(RECORDING_JVM)).await?;
    kafka.create_topic("topic", 1, &[]).await?;
    kafka.produce("topic", None, Some(b"value")).await?;
    kafka.records("topic").await?;
    kafka.stop().await?;
    fs::create_dir_all(dir)?;
    fs::copy(kafka.dir.path().join(FILE), dir.join(FILE))?;
    Ok(())
}
