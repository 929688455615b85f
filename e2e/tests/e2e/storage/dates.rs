//! Dates in paths, and the expiry that goes by them.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{Azurite, StoreKind};
use futures::future::try_join_all;
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::rig::{Rig, data_files, outline};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY)";
/// At any time, one of them has another date than UTC has.
const ZONES: [&str; 2] = ["Pacific/Pago_Pago", "Pacific/Kiritimati"];

#[tokio::test]
async fn paths_have_the_date_of_the_feeds_zone_and_an_edit_keeps_the_order() -> Result<()> {
    let mut rig = Rig::new(StoreKind::Folder, "csv", TABLE).await?;
    rig.set("sink.file-index-digit", 6);
    let steps = [("day", "%F", 0), ("none", "", 0), ("year", "%Y", 0), ("month", "%Y-%m", 0), ("day", "%F", 1)];
    for (id, (separator, format, zone)) in steps.into_iter().enumerate() {
        let today = || anyhow::Ok(Timestamp::now().in_tz(ZONES[zone])?.strftime(format).to_string());
        let before = today()?;
        rig.set("sink.date-separator", separator).set("sink.time-zone", ZONES[zone]).run().await?;
        rig.exec(&format!("INSERT INTO t VALUES ({id})")).await?;

        let loaded = rig.settled().await?;
        assert_eq!(outline(&loaded), Vec::from_iter((0..=id).map(|id| format!("I t {id}"))));
        let file = data_files(&loaded).last().context("no file")?;
        let is_today = [before, today()?].contains(&file.date.clone().unwrap_or_default());
        assert!(is_today && file.path.ends_with("/CDC000001.csv"), "{separator}: {}", file.path);
    }
    // Here it is still yesterday, whose folder a loader has left behind.
    rig.set("sink.time-zone", ZONES[0]).run().await?;
    rig.exec("INSERT INTO t VALUES (5)").await?;
    assert_eq!(outline(&rig.settled().await?), Vec::from_iter((0..=5).map(|id| format!("I t {id}"))));
    Ok(())
}

async fn expires(kind: StoreKind) -> Result<()> {
    let mut rig = Rig::new(kind, "csv", TABLE).await?;
    // The other tests log in with the account's key.
    if kind == StoreKind::Azurite {
        rig.feed.sink_credentials = Some(json!({"sas-token": Azurite::sas_token()?}));
    }
    let every_second = json!({"file-expiration-days": 3, "file-cleanup-cron-spec": "* * * * * *"});
    rig.set("sink.cloud-storage-config", every_second).run().await?;
    rig.exec("INSERT INTO t VALUES (1)").await?;
    let file = data_files(&rig.settled().await?).next().context("no file")?.clone();
    let (today, written) = (file.date.context("no date")?, rig.prefix.contents().await?);

    let day = |ago: i32| anyhow::Ok((today.parse::<jiff::civil::Date>()? - ago.days()).to_string());
    let (recent, old) = (day(2)?, day(4)?);
    let foreign = format!("notes/{old}/readme.txt");
    rig.prefix.put(&foreign, "not the feed's").await?;
    for date in [&recent, &old] {
        for (path, content) in written.iter().filter(|(path, _)| path.contains(&today)) {
            rig.prefix.put(&path.replace(&today, date), content.clone()).await?;
        }
    }
    let have_expired = async || {
        let left = Vec::from_iter(rig.prefix.list().await?.into_keys().filter(|path| path.contains(&old)));
        ensure!(left == [foreign.as_str()], "{left:?}");
        Ok(())
    };
    rig.worker().wait_until("the old files to expire", have_expired).await?;
    let loaded = rig.settled().await?;
    assert_eq!(Vec::from_iter(data_files(&loaded).map(|file| file.date.as_ref())), [Some(&recent), Some(&today)]);
    assert_eq!(rig.worker().tail().await?.len(), 2);
    Ok(())
}

#[tokio::test]
async fn only_the_feeds_files_of_old_dates_expire() -> Result<()> {
    try_join_all(StoreKind::ALL.map(expires)).await.map(drop)
}
