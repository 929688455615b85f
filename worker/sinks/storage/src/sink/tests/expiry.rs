use std::time::Duration;

use changefeed_crds::settings::{Expiry, Schedule};
use changefeed_model::unix_millis;
use jiff::Timestamp;
use jiff::tz::{self, TimeZone};

use super::*;
use crate::sink::completeness::Reached;
use crate::sink::expiry::{Horizon, first_kept};

fn millis(time: &str) -> u64 {
    time.parse::<Timestamp>().unwrap().as_millisecond() as u64
}

fn expiring_each_second() -> Folder {
    let mut folder = Folder::new();
    folder.settings.date_separator = DateSeparator::Day;
    folder.settings.expiry = Some(Expiry { days: 2, schedule: Schedule::parse("* * * * * *").unwrap() });
    folder
}

async fn wait_until_gone(folder: &Folder, paths: &[&str]) {
    let gone = async {
        while paths.iter().any(|path| folder.path(path).exists()) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), gone).await.expect("they expire");
}

#[test]
fn days_are_counted_back_in_the_feeds_zone() {
    let (time, east) = (millis("2020-03-10T23:00:00Z"), TimeZone::fixed(tz::offset(2)));
    assert_eq!(first_kept(time, 2, &TimeZone::UTC).unwrap(), "2020-03-08");
    assert_eq!(first_kept(time, 2, &east).unwrap(), "2020-03-09");
    assert_eq!([first_kept(0, 1, &east), first_kept(time, u32::MAX, &east)], [None, None]);
}

#[test]
fn nothing_expires_during_a_copy() {
    let (horizon, time) = (Horizon::default(), millis("2020-03-10T23:00:00Z"));
    let mut boundary = Boundary::new(Arc::new(Anywhere), Clock::starting_at(time), time, Catalog::default());
    for (tables_left, expected) in [(0, Some("2020-03-09")), (1, None)] {
        Arc::make_mut(&mut boundary.copy).tally.tables_left = tables_left;
        horizon.follow(Reached::of(&boundary));
        assert_eq!(first_kept(horizon.millis(), 1, &TimeZone::UTC).as_deref(), expected);
    }
}

#[tokio::test]
async fn only_data_and_indexes_of_days_long_before_the_checkpoint_expire() {
    let folder = expiring_each_second();
    let expired = ["d/t/1/2020-03-07/CDC1.csv", "d/t/1/2020-03-07/meta/CDC.index", "d/u/1/55/2019-01-01/CDC1.json"];
    let mut kept = vec![
        "d/t/1/2020-03-08/CDC1.csv",
        "d/t/1/2020-03-08/meta/CDC.index",
        "d/t/1/2020-03-06/notes.txt",
        "d/t/2/2019-01/CDC1.csv",
        "d/t/3/CDC1.csv",
        "d/t/meta/schema_1_0000000001.json",
        "d/2019-01-01/1/2020-03-09/CDC1.csv",
        "2019-01-01/t/meta/schema_1_0000000001.json",
        "other-feed/d/t/1/2019-01-01/CDC1.csv",
    ];
    expired.iter().chain(&kept).for_each(|path| folder.put(path, "x"));
    let mut run = folder.run().await;
    run.checkpoint.position.boundary.time_millis = millis("2020-03-10T00:00:01Z");
    run.barrier().await.unwrap();
    wait_until_gone(&folder, &["d/t/1/2020-03-07", "d/u/1/55/2019-01-01"]).await;
    // Once this has gone too, a whole sweep has passed.
    folder.put(expired[2], "x");
    wait_until_gone(&folder, &expired).await;
    kept.push("metadata");
    kept.sort_unstable();
    assert_eq!(folder.paths(), kept);
}

#[tokio::test]
async fn a_source_whose_clock_is_far_ahead_takes_none_of_todays_files() {
    let (folder, old) = (expiring_each_second(), "d/t/1/2020-01-01/CDC1.csv");
    let mut run = folder.run().await;
    run.checkpoint.position.boundary.time_millis = 2 * unix_millis();
    run.store(&table("t", "a"), "1").await;
    for _ in 0..2 {
        folder.put(old, "x");
        wait_until_gone(&folder, &["d/t/1/2020-01-01"]).await;
    }
    assert_eq!(folder.replay(), ["t@100 a:", "t 1"]);
}

#[tokio::test]
async fn a_stale_worker_deletes_nothing_and_says_so() {
    let (mut folder, old) = (expiring_each_second(), "d/t/1/2020-01-01/CDC1.csv");
    let mut stale = folder.run().await;
    stale.checkpoint.position.boundary.time_millis = unix_millis();
    stale.barrier().await.unwrap();
    folder.settings.expiry = None;
    let _owner = folder.run().await;
    folder.put(old, "x");
    let warned = async {
        while stale.sink.status().warnings.is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), warned).await.expect("it warns");
    assert!(stale.sink.status().warnings[0].contains("another worker"));
    assert!(folder.get(old).is_some());
}
