//! Progress on standard error: one line that changes on a terminal, and else a line now and then.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use changefeed_diff::Progress;

const CLEAR_LINE: &str = "\r\x1b[K";

pub async fn show_during<T>(work: impl Future<Output = T>, progress: &Progress) -> T {
    let (is_terminal, mut work) = (std::io::stderr().is_terminal(), std::pin::pin!(work));
    let (mut pause, start, end) =
        if is_terminal { (Duration::from_millis(250), CLEAR_LINE, "") } else { (Duration::from_secs(1), "", "\n") };
    loop {
        if let Ok(result) = tokio::time::timeout(pause, &mut work).await {
            let _ = write!(std::io::stderr(), "{start}");
            return result;
        }
        let _ = write!(std::io::stderr(), "{start}{}{end}", line(progress));
        if !is_terminal {
            pause = (pause * 2).min(Duration::from_secs(10));
        }
    }
}

fn line(progress: &Progress) -> String {
    let get = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
    let (begun, rows) = (get(&progress.tables_begun), get(&progress.rows));
    if begun == 0 {
        return "reading definitions, and waiting for the feed's copy and DDL".to_owned();
    }
    let (tables, estimate) = (get(&progress.tables), get(&progress.estimated_rows).max(rows));
    let mut line = format!("table {begun} of {tables}, {rows} of about {estimate} rows");
    for (counter, what) in [(&progress.differences, "differ"), (&progress.suspects, "to check again")] {
        if let count @ 1.. = get(counter) {
            line += &format!(", {count} {what}");
        }
    }
    line
}
