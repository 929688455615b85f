//! Finds the tables to compare, and plans each once its feeds have nothing left to do to its definition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Checkpoint, Event, Events, Fault, Reason, Result, TableName};
use changefeed_mysql_client::Endpoint;
use changefeed_sink_mysql::feeds_of_targets;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use crate::Options;
use crate::feed::{Feed, Member};
use crate::judge::{concerns, log_patience};
use crate::plan::{Layout, Plan, Side, structure};
use crate::report::TableReport;
use crate::server::Server;

const PAUSE: Duration = Duration::from_millis(500);

pub struct Survey<'a> {
    feeds: &'a [Feed],
    options: &'a Options,
    target: Arc<Server>,
    /// One for each feed.
    sources: Vec<Arc<Server>>,
    /// Those of the feeds, each once.
    checkpoint_databases: BTreeSet<&'a str>,
    /// For each target, the feed of each member that the sink has registered.
    registered: BTreeMap<TableName, Vec<String>>,
    planned: BTreeSet<TableName>,
    plans_made: u64,
}

impl<'a> Survey<'a> {
    pub async fn open(feeds: &'a [Feed], options: &'a Options) -> Result<Self> {
        let (mut target, mut names, mut checkpoint_databases) = (None::<Endpoint>, BTreeSet::new(), BTreeSet::new());
        for feed in feeds {
            let Some(settings) = feed.settings.sink.mysql() else {
                let message = format!("the feed {} does not write to MySQL or TiDB", feed.name());
                return Err(unsuitable(message, "Give a feed whose sink.uri begins with mysql:// or tidb://."));
            };
            let first = target.get_or_insert_with(|| Endpoint::target(settings, feed.secrets.clone())).address();
            if first != settings.address() {
                let message = format!("the feeds write to different targets, {first} and {}", settings.address());
                return Err(unsuitable(message, "Compare each target by itself."));
            }
            if !names.insert(feed.name()) {
                return Err(unsuitable(format!("the feed {} is given twice", feed.name()), "Give each feed once."));
            }
            checkpoint_databases.insert(settings.checkpoint_database.as_str());
        }
        let target = target.ok_or_else(|| unsuitable("there is no feed".to_owned(), "Give at least one."))?;
        let (target, mut sources) = (Arc::new(Server::open(target, options.threads).await?), Vec::new());
        for feed in feeds {
            sources.push(Arc::new(
                Server::open(Endpoint::source(&feed.source, feed.secrets.clone()), options.threads).await?,
            ));
        }
        Ok(Self {
            feeds,
            options,
            target,
            sources,
            checkpoint_databases,
            registered: BTreeMap::new(),
            planned: BTreeSet::new(),
            plans_made: 0,
        })
    }

    pub async fn close(self) {
        for server in self.sources.iter().chain([&self.target]) {
            server.close().await;
        }
    }

    /// For those targets again, and for all that have had no plan yet. A rename may have made one of the other.
    pub async fn plans(&mut self, again: BTreeSet<TableName>) -> Result<Vec<Plan>> {
        self.planned.retain(|target| !again.contains(target));
        let (began, mut expected, mut settled) = (Instant::now(), again, Vec::new());
        loop {
            // Read first, so that the target holds all that they cover when its definitions are read.
            let mut checkpoints = Vec::new();
            for feed in self.feeds {
                checkpoints.push(if self.options.wait.is_zero() { None } else { feed.checkpoint().await? });
            }
            let planned = self.planned.clone();
            let mut drafts = self.draft(|target| !planned.contains(target)).await?;
            if planned.is_empty() && expected.is_empty() {
                self.check_choice(&drafts)?;
            }
            for (plan, _) in &drafts {
                expected.remove(&plan.target);
            }
            drafts.extend(
                expected.into_iter().map(|gone| troubled(gone, "no captured table leads to it any more".into())),
            );
            let mut pending = self.pending(&drafts, &checkpoints).await;
            let is_late = began.elapsed() >= self.options.wait;
            for (mut plan, _) in drafts {
                if !pending.contains_key(&plan.target) {
                    settled.push(plan);
                } else if is_late {
                    (plan.layout, plan.report().error) = (None, pending.remove(&plan.target));
                    settled.push(plan);
                }
            }
            self.planned.extend(settled.iter().map(|plan| plan.target.clone()));
            if pending.is_empty() {
                return Ok(settled);
            }
            expected = pending.into_keys().collect();
            sleep(PAUSE).await;
        }
    }

    /// Rows can seem to differ merely because a target has gained a source or a column since its plan was made.
    pub async fn fail_outdated(&mut self, plans: &[Plan]) -> Result<()> {
        let differing = plans.iter().filter(|plan| plan.report().differing_rows() > 0);
        let differing: BTreeMap<_, _> = differing.map(|plan| (plan.target.clone(), plan)).collect();
        if differing.is_empty() {
            return Ok(());
        }
        let basis = |plan: &Plan| {
            let fields = plan.layout.iter().flat_map(|layout| &layout.fields);
            (plan.report().sources.clone(), Vec::from_iter(fields.map(|field| field.columns.clone())))
        };
        let drafts = self.draft(|target| differing.contains_key(target)).await?;
        let now: BTreeMap<_, _> = drafts.iter().map(|(plan, _)| (&plan.target, basis(plan))).collect();
        for plan in differing.values().filter(|plan| now.get(&plan.target) != Some(&basis(plan))) {
            plan.fail(&Fault::new(Reason::ErrInternal, "DDL changed it each time that it was compared"));
        }
        Ok(())
    }

    /// A slip in a pattern must not pass for equality.
    fn check_choice(&self, drafts: &[(Plan, Vec<Member>)]) -> Result<()> {
        let names =
            || drafts.iter().flat_map(|(plan, members)| members.iter().map(|it| &it.source).chain([&plan.target]));
        let mut patterns = self.options.tables.iter().flat_map(|tables| tables.inclusions());
        let message = match patterns.find(|rule| !names().any(|name| rule.fits(&name.schema, &name.table))) {
            Some(rule) => format!("there is no table to compare that matches {}", rule.text),
            None if drafts.is_empty() => "there is no table to compare".to_owned(),
            None => return Ok(()),
        };
        let remedy = "Check the feed's filter.rules, the patterns of --table, and what the source's user may SELECT.";
        Err(unsuitable(message, remedy))
    }

    async fn draft(&mut self, is_due: impl Fn(&TableName) -> bool) -> Result<Vec<(Plan, Vec<Member>)>> {
        let (mut targets, mut drafts) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let options = self.options;
        let is_chosen =
            |name: &TableName| options.tables.as_ref().is_none_or(|it| it.matches(&name.schema, &name.table));
        for (number, feed) in self.feeds.iter().enumerate() {
            let captured = feed.captured(number, self.feeds.len()).await?;
            for member in captured.members {
                targets.entry(member.routed.name.clone()).or_default().push(member);
            }
            for (name, why) in captured.unknown.into_iter().filter(|(name, _)| is_due(name) && is_chosen(name)) {
                drafts.push(troubled(name, format!("the source's definition cannot be read: {why}")));
            }
        }
        targets.retain(|target, members| {
            is_due(target)
                && !self.checkpoint_databases.contains(target.schema.as_str())
                && (is_chosen(target) || members.iter().any(|member| is_chosen(&member.source)))
        });
        self.registered = self.read_registry().await?;
        let ids = self.plans_made + 1..;
        self.plans_made += targets.len() as u64;
        let plans = ids.zip(targets).map(|(id, (target, members))| self.plan(id, target, members));
        drafts.extend(stream::iter(plans).buffered(options.threads).collect::<Vec<_>>().await);
        Ok(drafts)
    }

    async fn plan(&self, id: u64, target: TableName, members: Vec<Member>) -> (Plan, Vec<Member>) {
        let sources = members.iter().map(|member| member.label.clone()).collect();
        let mut report = TableReport { target: target.to_string(), sources, ..TableReport::default() };
        members.iter().flat_map(|member| &member.notes).for_each(|note| report.note(note.clone()));
        let plan = match self.lay_out(&target, &members, &mut report).await {
            Ok(layout) => Plan::new(id, target, layout, report),
            Err(fault) => {
                let plan = Plan::new(id, target, None, report);
                plan.fail(&fault);
                plan
            }
        };
        (plan, members)
    }

    async fn lay_out(&self, name: &TableName, members: &[Member], report: &mut TableReport) -> Result<Option<Layout>> {
        let Some(target) = self.target.shape(name).await? else {
            report.structure.push("the target lacks the table".to_owned());
            return Ok(None);
        };
        // Their rows would look like extra ones, and the fix SQL would delete them.
        let registered = self.registered.get(name).map_or(&[][..], Vec::as_slice);
        let strangers = registered.iter().filter(|name| self.feeds.iter().all(|feed| feed.name() != **name));
        let strangers = BTreeSet::from_iter(strangers.map(String::as_str));
        if !strangers.is_empty() {
            let names = Vec::from_iter(strangers).join(", ");
            report.error = Some(format!("it also holds the rows of other feeds; compare it together with {names}"));
            return Ok(None);
        }
        let mut sides = vec![Side { server: self.target.clone(), table: name.clone(), feed: None, condition: None }];
        let mut shapes = Vec::new();
        for Member { feed, source, condition, .. } in members {
            let server = self.sources[*feed].clone();
            let gone = || Fault::new(Reason::ErrSourceUnavailable, format!("{source} is gone from the source"));
            shapes.push(server.shape(source).await?.ok_or_else(gone)?);
            sides.push(Side { server, table: source.clone(), feed: Some(*feed), condition: condition.clone() });
        }
        let is_foreign = |member: &Member| self.sources[member.feed].flavor != self.target.flavor;
        let sources = members.iter().zip(&shapes);
        let sources: Vec<_> = sources
            .map(|(member, shape)| structure::Source { member, shape, is_foreign: is_foreign(member) })
            .collect();
        structure::compare(&sources, &target, report);
        let has_former_sources = registered.len() > members.len();
        if has_former_sources {
            report.note("it has kept the rows of a source that is no longer captured, which show as extra".to_owned());
        }
        Ok(Some(Layout { has_former_sources, ..Layout::new(sides, &sources, &target, report) }))
    }

    async fn read_registry(&self) -> Result<BTreeMap<TableName, Vec<String>>> {
        let mut registered = BTreeMap::<_, Vec<_>>::new();
        for database in &self.checkpoint_databases {
            for (table, feed) in self.target.with(async |client| feeds_of_targets(client, database).await).await? {
                registered.entry(table).or_default().push(feed);
            }
        }
        Ok(registered)
    }

    /// The targets that a feed is still copying, or whose difference in structure it may yet mend; and why.
    async fn pending(
        &self,
        drafts: &[(Plan, Vec<Member>)],
        checkpoints: &[Option<Checkpoint>],
    ) -> BTreeMap<TableName, String> {
        let mut pending = BTreeMap::new();
        for (number, (feed, checkpoint)) in self.feeds.iter().zip(checkpoints).enumerate() {
            let Some(checkpoint) = checkpoint else { continue };
            let mut doubtful = Vec::new();
            for (plan, members) in drafts {
                for member in members.iter().filter(|member| member.feed == number) {
                    if !self.options.structure_only && feed.is_copying(checkpoint, &member.source) {
                        pending.insert(plan.target.clone(), format!("the copy of {} is not complete", member.label));
                    } else if !plan.report().structure.is_empty() {
                        doubtful.push((&plan.target, member));
                    }
                }
            }
            if doubtful.is_empty() {
                continue;
            }
            let search = async {
                let (mut trail, mut events) = (feed.trail(Some(checkpoint)).await?, Events::default());
                while trail.read(&mut events).await? {
                    for event in std::mem::take(&mut events).events {
                        let Event::Ddl { ddl, .. } = event else { continue };
                        for (target, member) in doubtful.iter().filter(|(_, member)| concerns(&ddl, &member.source)) {
                            let why = format!("the feed has not yet applied DDL on {}", member.label);
                            pending.insert((*target).clone(), why);
                        }
                    }
                }
                Ok::<_, Fault>(())
            };
            let cause = match timeout(log_patience(self.options), search).await {
                Ok(Ok(())) => continue,
                Ok(Err(fault)) => fault.message,
                Err(_) => "the feed is too far behind".to_owned(),
            };
            let why = format!("it is not known whether the feed has DDL left to apply: {cause}");
            pending.extend(doubtful.iter().map(|(target, _)| ((*target).clone(), why.clone())));
        }
        pending
    }
}

fn troubled(target: TableName, error: String) -> (Plan, Vec<Member>) {
    let report = TableReport { target: target.to_string(), error: Some(error), ..TableReport::default() };
    (Plan::new(0, target, None, report), Vec::new())
}

fn unsuitable(message: String, remedy: &str) -> Fault {
    Fault::new(Reason::ErrInvalidSpec, message).with_remedy(remedy)
}
