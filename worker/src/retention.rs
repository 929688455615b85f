//! Warns before the source deletes what the feed has not delivered, or stops taking its credentials.
//!
//! It runs beside the pipeline, because the warning matters most when that is blocked or cannot start.

use std::time::{Duration, Instant};

use changefeed_crds::report::State;
use changefeed_model::Reason;

use crate::feed::{Feed, Retention};
use crate::observe::Status;

const TICK: Duration = Duration::from_secs(1);
const READ_WHEN_CALM: Duration = Duration::from_secs(60);
/// So that a warning ends soon after its remedy.
const READ_WHEN_WARNING: Duration = Duration::from_secs(5);

/// Returns once the feed has finished, and so needs the log no more. While the server cannot be asked, its last answer holds.
pub async fn watch(feed: Feed, status: Status) {
    let (mut retention, mut asked, mut period) = (None, None::<Instant>, READ_WHEN_WARNING);
    while !status.has_finished() {
        if asked.is_none_or(|at| at.elapsed() >= period) {
            let follows = !status.is_on_standby();
            let cursor = status.trends().cursor().filter(|_| follows);
            retention = feed.retention(cursor.as_deref()).await.ok().or(retention);
            asked = Some(Instant::now());
        }
        let report = status.report();
        // A worker on standby does not follow the checkpoint, and after a purge it is too late.
        let is_lost = matches!(report.reason, Reason::ErrBinlogPurged | Reason::ErrOffsetsLost);
        let at_risk = report.state != State::Standby && !is_lost;
        let behind = report.lag_seconds.filter(|_| at_risk).and_then(|lag| Duration::try_from_secs_f64(lag).ok());
        let warnings = retention.as_ref().map(|retention| retention.warnings(behind));
        period = if warnings.as_ref().is_some_and(Vec::is_empty) { READ_WHEN_CALM } else { READ_WHEN_WARNING };
        status.retention(warnings.into_iter().flatten().chain(feed.rotation_warning()).collect());
        let used = retention.as_ref().zip(behind).map(|(retention, behind)| retention.used(behind));
        status.trends().note_retention(retention.as_ref().and_then(Retention::period), used);
        tokio::time::sleep(TICK).await;
    }
    status.retention(Vec::new());
    status.trends().note_retention(None, None);
}
