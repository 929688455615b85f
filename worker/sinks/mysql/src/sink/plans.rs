//! The plan for each table that has had rows since the last DDL.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_model::{Fault, Reason, Result, TableDef, TableName};
use changefeed_mysql_client::shape::{Shape, show_create};

use crate::rows::{Facts, Plan};
use crate::schema::Schema;
use crate::session::{Session, Target};

/// Tables mostly come in bursts, between which no connection need be held.
const LONGEST_IDLE: Duration = Duration::from_secs(2);

pub struct Plans {
    target: Target,
    trusts_keys: bool,
    by_source: HashMap<TableName, Arc<Plan>>,
    /// The target's tables whose plan has no share.
    unshared: HashSet<TableName>,
    reader: Option<(Session, Instant)>,
}

impl Plans {
    pub fn new(target: Target, trusts_keys: bool) -> Self {
        Self { target, trusts_keys, by_source: HashMap::new(), unshared: HashSet::new(), reader: None }
    }

    pub fn known(&self, table: &Arc<TableDef>) -> Option<&Arc<Plan>> {
        self.by_source.get(table.source_name()).filter(|plan| Arc::ptr_eq(&plan.table, table) || plan.table == *table)
    }

    /// For a table that is not `known`: whether another version of it has a plan, or another table has one that takes
    /// the same target for its own.
    pub fn are_outdated_by(&self, table: &TableDef) -> bool {
        self.by_source.contains_key(table.source_name()) || self.unshared.contains(&table.name)
    }

    /// Reads the target's table. No change under an earlier plan for it may be waiting or under way.
    pub async fn make(&mut self, table: &Arc<TableDef>, schema: &mut Schema) -> Result<Arc<Plan>> {
        schema.ensure(table).await?;
        self.release_if_idle();
        let mut reader = match self.reader.take() {
            Some((reader, _)) => reader,
            None => self.target.connect().await?,
        };
        let shown = show_create(&mut reader, &table.name).await?;
        let Some((shown, shape)) = shown.zip(Shape::read(&mut reader, &table.name).await?) else {
            return Err(Fault::new(Reason::ErrTargetTable, format!("{} is gone from the target", table.name)));
        };
        let collations = if Plan::needs_collations(&shape) { schema.source_collations(table).await } else { None };
        let (flavor, collations, share) = (reader.flavor(), collations.unwrap_or_default(), schema.share(table));
        let facts = Facts { shape, shown, flavor, collations, share, trusts_keys: self.trusts_keys };
        let plan = Arc::new(Plan::new(table.clone(), facts)?);
        tracing::debug!(table = %table.name, style = ?plan.style, "planned");
        self.reader = Some((reader, Instant::now()));
        self.unshared.extend(plan.share.is_none().then(|| table.name.clone()));
        self.by_source.insert(table.source_name().clone(), plan.clone());
        Ok(plan)
    }

    /// One statement can change many tables, and what they share.
    pub fn clear(&mut self) {
        self.by_source.clear();
        self.unshared.clear();
    }

    pub fn release_if_idle(&mut self) {
        self.reader.take_if(|(_, last_used)| last_used.elapsed() >= LONGEST_IDLE);
    }
}
