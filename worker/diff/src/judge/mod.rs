//! Decides whether suspect rows really differ, while the sources are written to.
//!
//! A round reads the checkpoint, then the rows on every side, and then the binlog from that checkpoint to its end. The
//! target holds every change up to the checkpoint, and no side holds one beyond the log's end. So if the log between
//! them does not touch a row, both sides were read in the same state of it, and a difference is real. A row that was
//! changed and changed back is touched like any other.
//!
//! A touched row waits for the checkpoint to pass that change, and goes into the next round. One that is touched in
//! every round is equal once the target is found with one of the versions that the log shows for it.

pub mod difference;
pub mod reading;
mod watch;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use changefeed_model::{Cursor, Fault, Reason, Result};
use changefeed_source_mysql::has_reached;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, timeout};

use self::difference::Difference;
use self::reading::{Group, fingerprint};
pub use self::watch::concerns;
use self::watch::{Sighting, Watch};
use crate::report::{Kind, RowReport};
use crate::scan::Suspects;
use crate::server::Cells;
use crate::spool::Spool;
use crate::{Feed, Fixes, Options, Progress};

/// The memory for the suspects that are judged together.
const BATCH_BYTES: usize = 16 << 20;
const POLL: Duration = Duration::from_millis(250);

/// How long reading the log from a checkpoint to its end may take.
pub fn log_patience(options: &Options) -> Duration {
    options.wait.max(Duration::from_secs(20))
}

/// A table's suspects that are still open, each with its rows as they were last read.
struct Case<'a> {
    suspects: Suspects<'a>,
    groups: Vec<Group>,
}

impl Case<'_> {
    /// Keeps the suspects for which `stays` holds.
    fn retain(&mut self, mut stays: impl FnMut(&Suspects<'_>, &Cells, &Group) -> bool) {
        let all = std::mem::take(&mut self.suspects.keys).into_iter().zip(std::mem::take(&mut self.groups));
        let kept: (Vec<_>, Vec<_>) = all.filter(|(key, group)| stays(&self.suspects, key, group)).unzip();
        (self.suspects.keys, self.groups) = kept;
    }
}

/// For each feed that has changed a suspect, the place that its checkpoint must reach.
type Marks = HashMap<usize, Arc<dyn Cursor>>;

pub struct Judge<'a> {
    feeds: &'a [Feed],
    options: &'a Options,
    fixes: Option<&'a Fixes>,
    progress: &'a Progress,
    /// Places that were waited for in vain. No later batch waits again until they are reached.
    overdue: Marks,
    /// A log could not be read to its end in time, and would not be for later batches.
    is_outrun: bool,
}

impl<'a> Judge<'a> {
    pub fn new(feeds: &'a [Feed], options: &'a Options, fixes: Option<&'a Fixes>, progress: &'a Progress) -> Self {
        Self { feeds, options, fixes, progress, overdue: Marks::new(), is_outrun: false }
    }

    pub async fn run(mut self, mut queue: Receiver<Suspects<'_>>) {
        while let Some(first) = queue.recv().await {
            let (mut weight, mut cases) = (first.weight, vec![Case { suspects: first, groups: Vec::new() }]);
            while let Some(more) = (weight < BATCH_BYTES).then(|| queue.try_recv().ok()).flatten() {
                weight += more.weight;
                match cases.iter_mut().find(|case| case.suspects.plan.id == more.plan.id) {
                    Some(case) => case.suspects.keys.extend(more.keys),
                    None => cases.push(Case { suspects: more, groups: Vec::new() }),
                }
            }
            // A key that the sides spell differently can be listed twice.
            for case in &mut cases {
                let mut seen = HashSet::new();
                case.suspects.keys.retain(|key| seen.insert(fingerprint(key)));
            }
            if let Err(cause) = self.settle(&mut cases).await {
                self.read(&mut cases, false).await;
                cases.iter().for_each(|case| self.leave_undecided(&case.suspects, &case.groups, &cause));
            }
            self.progress.suspects.store(0, Relaxed);
        }
    }

    /// An error says why the cases that are left are undecided.
    async fn settle(&mut self, cases: &mut Vec<Case<'_>>) -> Result<(), String> {
        if self.options.wait.is_zero() {
            let spool = self.read(cases, true).await;
            for Case { suspects, groups } in &*cases {
                suspects.keys.iter().zip(groups).for_each(|(key, group)| self.convict(suspects, key, group, &spool));
            }
            return Ok(());
        }
        let (began, mut has_waited) = (Instant::now(), false);
        while !cases.is_empty() {
            let outcome = match self.round(cases, has_waited).await {
                Ok(_) if cases.is_empty() => break,
                Ok(Some(marks)) => self.await_checkpoints(marks, began).await.map(|()| has_waited = true),
                Ok(None) => Ok(()),
                Err(fault) => Err(fault),
            };
            let is_late = began.elapsed() >= self.options.wait;
            match outcome {
                Ok(()) if is_late => return Err("they were being written to for all of --wait".to_owned()),
                Ok(()) => {}
                Err(Fault { reason: Reason::ErrSourceUnavailable | Reason::ErrSinkUnavailable, .. }) if !is_late => {
                    sleep(POLL).await;
                }
                Err(fault) => return Err(fault.message),
            }
        }
        Ok(())
    }

    /// `None` if a worker took over meanwhile, which may have gone back in the log.
    async fn round(&mut self, cases: &mut Vec<Case<'_>>, has_waited: bool) -> Result<Option<Marks>> {
        let sides = cases.iter().flat_map(|case| &case.suspects.layout.sides);
        let (mut trails, mut marks) = (Vec::new(), Marks::new());
        for number in BTreeSet::from_iter(sides.filter_map(|side| side.feed)) {
            let (feed, checkpoint) = (&self.feeds[number], self.feeds[number].checkpoint().await?);
            let sides = cases.iter().flat_map(|case| &case.suspects.layout.sides);
            let mut own = sides.filter(|side| side.feed == Some(number));
            if let Some(side) = own.find(|side| checkpoint.as_ref().is_some_and(|at| feed.is_copying(at, &side.table)))
            {
                return Err(undecided(format!("{} is being copied", side.table)));
            }
            let trail = if self.is_outrun { return Err(outrun()) } else { feed.trail(checkpoint.as_ref()).await? };
            trails.push((number, checkpoint.map(|checkpoint| checkpoint.epoch), trail));
        }
        let spool = self.read(cases, true).await;
        if cases.is_empty() {
            return Ok(None);
        }
        let mut watches = Vec::from_iter(cases.iter().map(|case| Watch::new(case.suspects.layout, &case.groups)));
        for (number, epoch, mut trail) in trails {
            let may_merge = self.feeds.len() > 1 || !self.feeds[number].settings.routing.dispatchers.is_empty();
            let following = watch::follow(number, may_merge, &mut trail, &mut watches);
            let followed = timeout(log_patience(self.options), following).await;
            self.is_outrun = followed.is_err();
            marks.extend(followed.map_err(|_| outrun())??.map(|mark| (number, mark)));
            if self.feeds[number].checkpoint().await?.map(|checkpoint| checkpoint.epoch) != epoch {
                return Ok(None);
            }
        }
        for (case, watch) in cases.iter_mut().zip(watches) {
            case.retain(|suspects, key, group| match watch.sighting(group) {
                Sighting::Untouched => {
                    self.convict(suspects, key, group, &spool);
                    false
                }
                Sighting::Touched => true,
                // Before that, it may be the version at which a feed has stopped.
                Sighting::Matched => !has_waited,
            });
        }
        cases.retain(|case| !case.groups.is_empty());
        Ok(Some(marks))
    }

    async fn await_checkpoints(&mut self, marks: Marks, began: Instant) -> Result<()> {
        for (number, mark) in marks {
            let feed = &self.feeds[number];
            loop {
                let Some(checkpoint) = feed.checkpoint().await? else {
                    return Err(undecided(format!(
                        "the source changes them, and the feed {} has not run",
                        feed.name()
                    )));
                };
                let at = &*checkpoint.position.boundary.cursor;
                if has_reached(at, &*mark)? {
                    break;
                }
                let is_stuck = self.overdue.get(&number).is_some_and(|old| has_reached(at, &**old) != Ok(true));
                if is_stuck || began.elapsed() >= self.options.wait {
                    if !is_stuck {
                        self.overdue.insert(number, mark);
                    }
                    return Err(undecided(format!("the feed {} has not yet applied changes to them", feed.name())));
                }
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    /// Reads the rows anew, and drops the suspects that are equal and the tables that fail.
    async fn read(&self, cases: &mut Vec<Case<'_>>, may_convict: bool) -> Option<Spool> {
        let spool = self.fixes.filter(|_| may_convict).map(|_| Spool::new()).transpose();
        for case in &mut *cases {
            let Suspects { plan, layout, ref keys, .. } = case.suspects;
            let read = match &spool {
                Ok(_) if plan.may_do_better() => Ok(Vec::new()),
                Ok(spool) => reading::read(layout, keys, spool.as_ref()).await,
                Err(fault) => Err(fault.clone()),
            };
            case.groups = read.inspect_err(|fault| plan.fail(fault)).unwrap_or_default();
            if self.options.wait.is_zero() && case.groups.iter().any(|group| group.versions.is_empty()) {
                plan.fail(&undecided("rows vanish while it is compared, which --wait 0 does not allow".to_owned()));
            }
            case.retain(|_, _, group| !group.is_equal());
        }
        cases.retain(|case| !case.groups.is_empty());
        self.progress.suspects.store(cases.iter().map(|case| case.groups.len() as u64).sum(), Relaxed);
        spool.ok().flatten()
    }

    fn convict(&self, suspects: &Suspects<'_>, key: &Cells, group: &Group, spool: &Option<Spool>) {
        let Suspects { plan, layout, .. } = *suspects;
        for (difference, rows) in difference::of(group) {
            let kind = match difference {
                Difference::Missing(_) => Kind::Missing,
                Difference::Extra(_) => Kind::Extra,
                Difference::Changed { .. } => Kind::Changed,
            };
            let columns = difference.fields().into_iter().map(|at| layout.fields[at].name().to_owned()).collect();
            plan.report().count(RowReport { kind, key: group.label.clone(), columns }, rows, self.options.listed_rows);
            self.progress.differences.fetch_add(rows, Relaxed);
            if let Some((fixes, spool)) = self.fixes.zip(spool.as_ref())
                && let Err(fault) = fixes.add(suspects, key, group, (&difference, rows), spool)
            {
                plan.fail(&fault);
            }
        }
    }

    fn leave_undecided(&self, suspects: &Suspects<'_>, groups: &[Group], cause: &str) {
        let mut report = suspects.plan.report();
        report.error.get_or_insert_with(|| format!("some rows cannot be judged: {cause}"));
        for group in groups {
            let row = RowReport { kind: Kind::Undecided, key: group.label.clone(), columns: Vec::new() };
            report.count(row, 1, self.options.listed_rows);
        }
    }
}

/// Only its message is shown.
fn undecided(cause: String) -> Fault {
    Fault::new(Reason::ErrInternal, cause)
}

fn outrun() -> Fault {
    undecided("the feed is too far behind for its log to be read within --wait".to_owned())
}
