//! A source, seen through the feed's filters and routing.

use std::sync::Arc;

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::meters::METERS;
use changefeed_model::{Boundary, Events, Fault, Findings, Partial, Result, Source, TableDef, Transform};

/// One rule can fail for every table, and status has little room.
const PROBLEMS_TOLD: usize = 3;

pub struct Opened {
    pub source: Box<dyn Source>,
    /// The tables that it gives, as they are at its start.
    pub tables: Vec<Arc<TableDef>>,
    pub findings: Findings,
    pub is_mariadb: bool,
}

impl Opened {
    /// Fails if the feed's rules cannot be applied to its tables.
    pub fn check(&self) -> Result<()> {
        self.findings.problems.iter().take(PROBLEMS_TOLD).cloned().reduce(Fault::and).map_or(Ok(()), Err)
    }
}

/// The tables that the filter takes, as they are at the source's start.
pub fn captured(source: &dyn Source, filter: &TableFilter) -> Vec<Arc<TableDef>> {
    let at = source.start();
    let names = at.catalog.tables.keys().filter(|name| filter.matches(&name.schema, &name.table));
    names.filter_map(|name| at.catalog.known(name)).cloned().collect()
}

/// Each transform sees what the one before it gives.
pub fn open(
    mut source: Box<dyn Source>,
    mut tables: Vec<Arc<TableDef>>,
    transforms: Vec<Box<dyn Transform>>,
) -> Opened {
    let (at, mut findings) = (source.start(), Findings::default());
    for mut transform in transforms {
        tables = transform.start(&at, tables, &mut findings);
        source = through(source, transform);
    }
    Opened { source, tables, findings, is_mariadb: false }
}

pub fn through(source: Box<dyn Source>, transform: Box<dyn Transform>) -> Box<dyn Source> {
    Box::new(Transformed { source, transform })
}

struct Transformed {
    source: Box<dyn Source>,
    transform: Box<dyn Transform>,
}

#[async_trait]
impl Source for Transformed {
    fn start(&self) -> Boundary {
        self.source.start()
    }

    fn inherited(&self) -> Option<Partial> {
        self.source.inherited()
    }

    fn is_replica(&self) -> bool {
        self.source.is_replica()
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        let earlier = out.events.len();
        let outcome = self.source.read(out).await;
        let _busy = METERS.transform.busy();
        for event in out.events.split_off(earlier) {
            self.transform.pass(event, out)?;
        }
        outcome
    }
}
