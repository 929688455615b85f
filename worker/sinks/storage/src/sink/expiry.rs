//! Deletes the data files and indexes of days that lie more than `file-expiration-days` before the checkpoint.
//!
//! Only what the layout calls data or an index is deleted, never a schema file, `metadata`, the checkpoint or a
//! stranger's file. The count of days starts from the checkpoint or from now, whichever is earlier, so neither a feed that
//! lags nor a wrong clock on one side takes a file early, and today's directory is never touched.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use changefeed_crds::settings::Expiry;
use changefeed_model::meters::METERS;
use changefeed_model::{Result, unix_millis};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::task::JoinSet;

use super::Target;
use super::completeness::Reached;
use crate::layout::{self, Directory};

const DAY_MILLIS: u64 = 24 * 60 * 60 * 1000;

pub(super) struct Sweeper {
    horizon: Horizon,
    warning: Arc<Mutex<Option<String>>>,
    task: JoinSet<()>,
}

/// The earliest stored checkpoint's time in milliseconds, or 0 while nothing may expire.
#[derive(Clone, Default)]
pub(super) struct Horizon(Arc<AtomicU64>);

impl Horizon {
    /// During a copy `metadata` stands still, so a loader that waits for it has not read anything since.
    pub(super) fn follow(&self, reached: Option<Reached>) {
        self.0.store(reached.map_or(0, |reached| reached.time_millis), Relaxed);
    }

    pub(super) fn millis(&self) -> u64 {
        self.0.load(Relaxed).min(unix_millis())
    }
}

impl Sweeper {
    pub(super) fn start(target: Arc<Target>) -> Self {
        let mut sweeper = Self { horizon: Horizon::default(), warning: Arc::default(), task: JoinSet::new() };
        // One worker sweeps the whole prefix.
        if let Some(expiry) = target.settings.expiry.clone().filter(|_| target.keeper.slot().index == 0) {
            sweeper.task.spawn(run(target, expiry, sweeper.horizon(), sweeper.warning.clone()));
        }
        sweeper
    }

    pub(super) fn horizon(&self) -> Horizon {
        self.horizon.clone()
    }

    pub(super) fn stop(&mut self) {
        self.task.abort_all();
    }

    pub(super) fn warning(&self) -> Option<String> {
        self.warning.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

async fn run(target: Arc<Target>, expiry: Expiry, horizon: Horizon, warning: Arc<Mutex<Option<String>>>) {
    let zone = &target.settings.time_zone;
    let mut last = Timestamp::now();
    while let Some(next) = expiry.schedule.next_after(&last.to_zoned(zone.clone())) {
        tokio::time::sleep(next.timestamp().duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;
        if let Some(first_kept) = first_kept(horizon.millis(), expiry.days, zone) {
            let failure = sweep(&target, &first_kept).await.err();
            *warning.lock().unwrap_or_else(PoisonError::into_inner) =
                failure.map(|fault| format!("Expired files were not deleted: {}. {}", fault.message, fault.remedy()));
        }
        last = Timestamp::now().max(next.timestamp());
    }
}

pub(super) fn first_kept(millis: u64, days: u32, zone: &TimeZone) -> Option<String> {
    let millis = millis.checked_sub(u64::from(days) * DAY_MILLIS)?;
    Some(zone.to_datetime(Timestamp::from_millisecond(millis.try_into().ok()?).ok()?).date().to_string())
}

/// Lists folder by folder, so that it holds the names of one at a time, and looks into none of a day that stays.
async fn sweep(target: &Target, first_kept: &str) -> Result<()> {
    target.keeper.confirm().await?;
    let mut folders = target.store.list("").await?.folders;
    folders.retain(|name| layout::unescape(name).is_some());
    while let Some(folder) = folders.pop() {
        match Directory::parse(&folder) {
            Some(Directory { date: Some(date), .. }) => {
                let is_a_day = date.len() == first_kept.len();
                if is_a_day && *date < *first_kept {
                    delete_day(target, &folder).await?;
                }
            }
            // Databases and tables come before the first level that is a directory.
            directory if directory.is_some() || folder.split('/').count() <= 2 => {
                let inner = target.store.list(&folder).await?.folders;
                folders.extend(inner.iter().map(|name| format!("{folder}/{name}")));
            }
            _ => {}
        }
    }
    Ok(())
}

async fn delete_day(target: &Target, folder: &str) -> Result<()> {
    let (store, index) = (&target.store, layout::index_in(folder));
    // First, so that no index names a file that is gone.
    store.delete(&index).await?;
    let mut names = store.list(folder).await?.files;
    names.retain(|name| layout::parse_data_name(name).is_some());
    let (count, at_once) = (names.len(), target.settings.worker_count);
    let delete = |name: String| async move {
        store.delete(&format!("{folder}/{name}")).await.inspect(|()| METERS.files.expired.add(1))
    };
    stream::iter(names).map(delete).buffer_unordered(at_once).try_collect::<()>().await?;
    for emptied in index.rsplit_once('/').map(|(meta, _)| meta).into_iter().chain([folder]) {
        store.prune(emptied).await?;
    }
    if count > 0 {
        tracing::info!(folder, files = count, "deleted expired files");
    }
    Ok(())
}
