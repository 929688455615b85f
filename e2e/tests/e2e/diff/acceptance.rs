//! More servers, and tables that are too large for `make test`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions, Run, product, scratch_dir};

use super::live::live;
use super::types::every_type;
use super::{Outcome, numbers};
use crate::mysql_sink::rig::{Rig, shared_servers, start_servers};

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn every_type_is_judged_as_a_value_and_as_a_key() -> Result<()> {
    for source in crate::ddl::servers()? {
        let target = if source == Flavor::MariaDb { Flavor::default() } else { source };
        let (source, target) = start_servers(source, target).await?;
        every_type(&source, &target, true).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn live_writes_are_no_drift_with_gtids_or_on_mariadb() -> Result<()> {
    for flavor in [Flavor::default(), Flavor::MariaDb] {
        let source = Mysql::start_with(MysqlOptions::default().flavor(flavor).gtids(true).quick()).await?;
        live(&source, shared_servers().await?.1).await.with_context(|| format!("on {flavor}"))?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn memory_does_not_grow_with_the_damage() -> Result<()> {
    const MOST_KIB: u64 = 200 << 10;
    let tables = "CREATE TABLE many (id INT PRIMARY KEY, v INT); CREATE TABLE keyless (id INT, v INT);
        CREATE TABLE wide (id INT PRIMARY KEY, v LONGTEXT)";
    let rig = Rig::new(&format!(
        "{tables}; INSERT many SELECT n, n FROM {}; INSERT keyless SELECT * FROM many WHERE id <= 200000;
        INSERT wide SELECT id, REPEAT('x', 1 << 20) FROM many WHERE id <= 300",
        numbers(500_000)
    ))
    .await?;
    rig.exec_on_target(tables).await?;
    let folder = scratch_dir("diff")?;
    std::fs::write(folder.path().join("feed.yaml"), rig.manifest())?;

    // Nothing of a process can be read from outside once it has ended, but its parent is told.
    let measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); \
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
    let mut diff = Command::new("python3");
    diff.current_dir(&folder).args(["-c", measure]).arg(product::binary("changefeed-worker")?);
    let printed = diff.args(["diff", "feed.yaml", "--json", "--quiet", "--fix-sql", "fix.sql"]).run().await?;
    let (result, peak) = printed.trim().rsplit_once('\n').context("no peak")?;
    let found = Outcome(serde_json::from_str(result)?).is("different")?;
    for (table, rows) in [("many", 500_000), ("keyless", 200_000), ("wide", 300)] {
        assert_eq!(found.counts(table), [rows, 0, 0].map(Some), "{table}");
    }
    ensure!(std::fs::metadata(folder.path().join("fix.sql"))?.len() > 300 << 20);
    println!("diff took at most {peak} KiB, and {} s", found.0["seconds"]);
    ensure!(peak.parse::<u64>()? < MOST_KIB, "diff took {peak} KiB");
    Ok(())
}
