//! Resolves the keys of `spec.sink` that concern a sink of files. What TiCDC would clamp to a range is refused.

pub(crate) mod schedule;

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sink_uri::SinkUri;
use super::{SpecError, StoreAddress, Volume, codec, reference, syntax};
use crate::resource::{CloudStorageConfig, Sink};
pub use schedule::Schedule;

pub const FLUSH_INTERVALS: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(600);
pub const FILE_SIZES: RangeInclusive<u64> = 1 << 10..=512 << 20;
pub const FILE_INDEX_DIGITS: RangeInclusive<usize> = 6..=20;
pub const MAX_WORKER_COUNT: u16 = 512;
const MAX_EXPIRATION_DAYS: u32 = 36_500;
const DEFAULT_SCHEDULE: &str = "0 0 2 * * *";

pub(crate) const NOT_AN_INTERVAL: &str = "must be a duration from 100ms to 10m, such as 5s";
pub(crate) const NOT_A_FILE_SIZE: &str = "must be a size from 1Ki to 512Mi, such as 64Mi, or a number of bytes";
pub(crate) const NO_TABLE_IDS: &str = "must be false: it asks for TiKV's table ids, which MySQL does not have";
pub(crate) const NEEDS_DAYS: &str = "needs the date-separator day, since a file's age is read from its folder's name";
pub(crate) const NO_SPOOL_DIR_IN_POD: &str =
    "works only outside Kubernetes, since the operator gives the worker a volume for its spool; remove it";
pub(crate) const NEEDS_VOLUME: &str = "is required with a file:// sink, whose files would otherwise vanish with the \
    pod; name a PersistentVolumeClaim, or use an object store";
pub(crate) const NOT_MOUNTABLE: &str = "needs a sink.uri such as file:///mnt/lake/orders: a folder under /mnt/, whose \
    names have only letters, digits, '.', '_' and '-', and do not start with a dot";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StorageSettings {
    /// Without parameters and without a final slash.
    pub uri: String,
    pub store: StoreAddress,
    /// Holds the store's credentials. Without it, the platform's workload identity serves.
    pub secret: Option<String>,
    /// Both the largest row and a size at which a file closes. Without it, no row is too large.
    pub max_message_bytes: Option<u64>,
    /// Uploads at once.
    pub worker_count: usize,
    pub flush_interval: Duration,
    pub file_size: u64,
    pub spool_quota_bytes: u64,
    /// `None` is the temporary folder.
    pub spool_dir: Option<String>,
    pub date_separator: DateSeparator,
    /// Of the dates in paths, and of the schedule of expiry.
    pub time_zone: TimeZone,
    pub file_index_digits: usize,
    /// Only with `DateSeparator::Day`.
    pub expiry: Option<Expiry>,
}

impl StorageSettings {
    /// With the default of every option.
    pub fn new(uri: impl Into<String>, store: StoreAddress) -> Self {
        Self {
            uri: uri.into(),
            store,
            secret: None,
            max_message_bytes: None,
            worker_count: 16,
            flush_interval: Duration::from_secs(5),
            file_size: 64 << 20,
            spool_quota_bytes: 10 << 30,
            spool_dir: None,
            date_separator: DateSeparator::default(),
            time_zone: TimeZone::UTC,
            file_index_digits: *FILE_INDEX_DIGITS.end(),
            expiry: None,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.store, StoreAddress::Folder { .. })
    }

    pub(super) fn check_for_pod(&self, volume: Option<&Volume>) -> Result<(), SpecError> {
        if self.is_folder() && volume.is_none() {
            return Err(SpecError::new("spec.sink.volume", NEEDS_VOLUME));
        }
        if self.spool_dir.is_some() {
            return Err(invalid("spool-base-dir", format!("(here or in the URI) {NO_SPOOL_DIR_IN_POD}")));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DateSeparator {
    None,
    Year,
    Month,
    #[default]
    Day,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expiry {
    /// At least 1.
    pub days: u32,
    pub schedule: Schedule,
}

fn field(key: &str) -> String {
    format!("spec.sink.cloud-storage-config.{key}")
}

fn invalid(key: &str, problem: impl Into<String>) -> SpecError {
    SpecError::new(field(key), problem)
}

pub(super) fn resolve(
    sink: &Sink,
    uri: &SinkUri,
    defaults: StorageSettings,
    warnings: &mut Vec<String>,
) -> Result<StorageSettings, SpecError> {
    let config = sink.storage.cloud_storage_config.clone().unwrap_or_default();
    if uri.flag("use-table-id-as-path", config.use_table_id_as_path)? {
        return Err(SpecError::new(uri.deciding_field("use-table-id-as-path"), NO_TABLE_IDS));
    }
    if sink.storage.enable_partition_separator == Some(true) {
        warnings.push(
            "spec.sink.enable-partition-separator has no effect: a partitioned table is written as one, with no folder \
             for each partition"
                .to_owned(),
        );
    }
    let mut secret = reference("spec.sink.secret", "Secret", sink.secret.as_ref())?;
    if secret.take_if(|_| defaults.is_folder()).is_some() {
        warnings.push("spec.sink.secret has no effect with a file:// sink".to_owned());
    }
    let date_separator = sink.storage.date_separator.unwrap_or_default();
    let quota = |text: &str| syntax::size(text).ok_or_else(|| syntax::NOT_A_SIZE.to_owned());
    Ok(StorageSettings {
        secret,
        max_message_bytes: uri
            .setting("max-message-bytes", sink.max_message_bytes, |text| syntax::positive(text, i32::MAX))?,
        worker_count: uri
            .setting("worker-count", config.worker_count, |text| syntax::positive(text, MAX_WORKER_COUNT))?
            .unwrap_or(defaults.worker_count),
        flush_interval: uri
            .setting("flush-interval", config.flush_interval.as_ref(), flush_interval)?
            .unwrap_or(defaults.flush_interval),
        file_size: uri.setting("file-size", config.file_size.as_ref(), file_size)?.unwrap_or(defaults.file_size),
        spool_quota_bytes: uri
            .setting("spool-disk-quota", config.spool_disk_quota.as_ref(), quota)?
            .unwrap_or(defaults.spool_quota_bytes),
        spool_dir: uri.setting("spool-base-dir", config.spool_base_dir.as_ref(), absolute_folder)?,
        date_separator,
        time_zone: codec::time_zone(sink)?,
        file_index_digits: sink.storage.file_index_digit.map_or(Ok(defaults.file_index_digits), file_index_digits)?,
        expiry: expiry(&config, date_separator, warnings)?,
        ..defaults
    })
}

/// The claim is mounted at the first folder below `/mnt`, so that the rest of the path lies within it.
pub(super) fn volume(sink: &Sink, settings: &StorageSettings) -> Result<Option<Volume>, SpecError> {
    const FIELD: &str = "spec.sink.volume";
    let Some(name) = reference(FIELD, "PersistentVolumeClaim", sink.storage.volume.as_ref())? else { return Ok(None) };
    match &settings.store {
        StoreAddress::Folder { path } if syntax::is_mounted_folder(&settings.uri) => {
            Ok(Some(Volume { name, path: path.split('/').take(3).collect::<Vec<_>>().join("/") }))
        }
        _ => Err(SpecError::new(FIELD, NOT_MOUNTABLE)),
    }
}

fn flush_interval(text: &str) -> Result<Duration, String> {
    let interval = syntax::go_duration(text).filter(|interval| FLUSH_INTERVALS.contains(interval));
    interval.ok_or_else(|| NOT_AN_INTERVAL.to_owned())
}

fn file_size(text: &str) -> Result<u64, String> {
    syntax::size(text).filter(|size| FILE_SIZES.contains(size)).ok_or_else(|| NOT_A_FILE_SIZE.to_owned())
}

fn absolute_folder(text: &str) -> Result<String, String> {
    let is_absolute = text.starts_with('/') && !text.contains(char::is_control);
    is_absolute.then(|| text.to_owned()).ok_or_else(|| "must be an absolute folder, such as /var/spool".to_owned())
}

fn file_index_digits(written: i64) -> Result<usize, SpecError> {
    let digits = usize::try_from(written).ok().filter(|digits| FILE_INDEX_DIGITS.contains(digits));
    digits.ok_or_else(|| SpecError::new("spec.sink.file-index-digit", "must be from 6 to 20"))
}

fn expiry(
    config: &CloudStorageConfig,
    date_separator: DateSeparator,
    warnings: &mut Vec<String>,
) -> Result<Option<Expiry>, SpecError> {
    const DAYS: &str = "file-expiration-days";
    const SCHEDULE: &str = "file-cleanup-cron-spec";
    let schedule = Schedule::parse(config.file_cleanup_cron_spec.as_deref().unwrap_or(DEFAULT_SCHEDULE));
    let schedule = schedule.map_err(|problem| invalid(SCHEDULE, problem))?;
    match u32::try_from(config.file_expiration_days.unwrap_or(0)) {
        Ok(0) => {
            let unused = config.file_cleanup_cron_spec.as_ref();
            warnings.extend(unused.map(|_| format!("{} has no effect without {DAYS}", field(SCHEDULE))));
            Ok(None)
        }
        Ok(_) if date_separator != DateSeparator::Day => Err(invalid(DAYS, NEEDS_DAYS)),
        Ok(days @ ..=MAX_EXPIRATION_DAYS) => Ok(Some(Expiry { days, schedule })),
        _ => Err(invalid(DAYS, format!("must be from 0, which keeps all files, to {MAX_EXPIRATION_DAYS}"))),
    }
}
