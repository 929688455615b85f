//! The longer runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use changefeed_e2e::storage::StoreKind;
use changefeed_e2e::{Flavor, product};

use super::differential::{VARIANTS, run};
use super::rig::{Rig, data_files};
use super::sizes::a_large_row_arrives;
use super::tail::Following;
use crate::differential::SHORT;

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_replay_equals_the_source_with_restarts_in_each_store_and_protocol() -> Result<()> {
    let flavors = [Flavor::default(), Flavor::MariaDb, Flavor::Mysql9, Flavor::Mysql57];
    for (variant, flavor) in VARIANTS.into_iter().zip(flavors.into_iter().cycle()) {
        run(flavor, &SHORT, &[variant]).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_row_of_48_mib_arrives_in_each_store_and_protocol() -> Result<()> {
    for kind in StoreKind::ALL {
        for protocol in ["csv", "canal-json"] {
            a_large_row_arrives(kind, protocol, 48).await.with_context(|| format!("{protocol} in {kind}"))?;
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn tail_does_not_hold_a_file_in_memory() -> Result<()> {
    const ROWS: usize = 2560;
    let mut rig = Rig::new(StoreKind::Minio, "csv", "CREATE TABLE t (id INT PRIMARY KEY, note MEDIUMTEXT)").await?;
    rig.run().await?;
    rig.exec("INSERT INTO t VALUES (1, REPEAT('x', 100 << 10))").await?;
    let path = data_files(&rig.settled().await?).next().context("no file")?.path.clone();
    rig.prefix.put(&path, rig.prefix.get(&path).await?.context("it is gone")?.repeat(ROWS)).await?;

    let mut tail = Command::new(product::binary("changefeed-worker")?);
    tail.args(["tail", "--follow", "--until-stdin-closes"]).arg(rig.worker().file());
    let mut tail = tail.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut output = BufReader::new(tail.stdout.take().context("no pipe")?);
    let lines = (&mut output).lines().take(ROWS).count();
    let status = fs::read_to_string(format!("/proc/{}/status", tail.id()))?;
    tail.wait()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no peak")?;
    let peak_mib = peak.trim_end_matches("kB").trim().parse::<u64>()? >> 10;
    println!("tail read a file of 250 MiB in {peak_mib} MiB");
    assert!(lines == ROWS && peak_mib < 100, "{lines} lines in {peak_mib} MiB");
    Ok(())
}

/// The names go against the order of a listing as often as with it.
#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn tail_follows_a_table_through_renames_that_race_with_its_listings() -> Result<()> {
    for kind in StoreKind::ALL {
        let mut rig = Rig::new(kind, "csv", "CREATE TABLE t0 (id INT PRIMARY KEY)").await?;
        rig.run().await?;
        let (tail, mut expected) = (Following::start(&rig, &[])?, Vec::new());
        for id in 1..=60 {
            let [old, new] = [id - 1, id].map(|step| format!("t{}", step * 3 % 7));
            rig.exec(&format!("INSERT INTO {old} VALUES ({id}); RENAME TABLE {old} TO {new}")).await?;
            expected.extend([format!("I {old} {id}"), format!("{new} #")]);
        }
        tail.shows(&expected).await.with_context(|| format!("in {kind}"))?;
    }
    Ok(())
}
