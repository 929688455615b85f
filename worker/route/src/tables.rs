//! The plans of the tables that exist, no two of which have one target unless the sink merges them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use changefeed_crds::settings::Settings;
use changefeed_model::{Catalog, Fault, Reason, Result, TableDef, TableName};
use imbl::ordmap::DiffItem;

use crate::plan::Plan;
use crate::rules::{self, Rules};
use crate::select;
use crate::targets::Targets;

pub struct Tables {
    /// By the name at the source.
    plans: HashMap<TableName, Arc<Plan>>,
    last: Option<Arc<Plan>>,
    /// The source of each target. An outbox has no target. Empty if the sink merges.
    sources: HashMap<TableName, TableName>,
    /// Only with several workers, and unless the sink merges.
    of_all_workers: Option<Targets>,
    pub merges: bool,
    /// As of the last boundary.
    pub catalog: Arc<Catalog>,
    subjects: Option<Subjects>,
}

/// Finds the topics on which Avro schemas of different tables meet.
struct Subjects {
    own_topic: Arc<str>,
    /// The first table of each topic, until a second has been warned of.
    first_tables: HashMap<Arc<str>, Option<TableName>>,
}

impl Tables {
    pub fn new(settings: &Settings) -> Self {
        let own_topic =
            settings.sink.kafka().and_then(|kafka| kafka.topic.as_deref()).filter(|_| rules::shares_subjects(settings));
        let subjects = own_topic.map(|topic| Subjects { own_topic: topic.into(), first_tables: HashMap::new() });
        let merges = settings.sink.mysql().is_some();
        let of_all_workers = (settings.workers.count > 1 && !merges).then(Targets::default);
        let (plans, last, sources, catalog) = Default::default();
        Self { plans, last, sources, of_all_workers, merges, catalog, subjects }
    }

    /// Makes this version the table's current one.
    #[inline]
    pub fn plan(&mut self, table: &Arc<TableDef>, rules: &Rules, warnings: &mut Vec<String>) -> Result<&Arc<Plan>> {
        let plan = match self.last.take().filter(|last| Arc::ptr_eq(&last.source, table)) {
            Some(last) => last,
            None => self.known(table).map_or_else(|| self.add(table, rules, warnings), Ok)?,
        };
        Ok(self.last.insert(plan))
    }

    pub fn known(&self, table: &Arc<TableDef>) -> Option<Arc<Plan>> {
        self.plans.get(&table.name).filter(|plan| Arc::ptr_eq(&plan.source, table)).cloned()
    }

    /// Each table's target, and its name at the source.
    pub fn targets(&self) -> impl Iterator<Item = (&TableName, &TableName)> {
        self.sources.iter().chain(self.of_all_workers.iter().flat_map(Targets::iter))
    }

    pub fn remove(&mut self, name: &TableName) {
        self.last = None;
        self.of_all_workers.iter_mut().for_each(|targets| targets.remove(name));
        if let Some(plan) = self.plans.remove(name).filter(|plan| !plan.is_outbox) {
            self.sources.remove(&plan.table.name);
        }
    }

    /// Forgets the tables that are gone, also those whose DDL a filter has dropped.
    pub fn follow(&mut self, catalog: &Arc<Catalog>, rules: &Rules) {
        if Arc::ptr_eq(&self.catalog, catalog) {
            return;
        }
        let before = std::mem::replace(&mut self.catalog, catalog.clone());
        for difference in before.tables.diff(&catalog.tables) {
            match (difference, &mut self.of_all_workers) {
                (DiffItem::Remove(name, _), _) => self.remove(name),
                (DiffItem::Add(name, _) | DiffItem::Update { new: (name, _), .. }, Some(all)) => all.add(name, rules),
                _ => {}
            }
        }
    }

    #[cold]
    fn add(&mut self, table: &Arc<TableDef>, rules: &Rules, warnings: &mut Vec<String>) -> Result<Arc<Plan>> {
        let (plan, name) = (Arc::new(Plan::new(table, rules)?), &table.name);
        if !plan.is_outbox && !self.merges {
            let target = &plan.table.name;
            let holder = self.sources.entry(target.clone()).or_insert_with(|| name.clone());
            let rival = self.of_all_workers.as_ref().and_then(|all| all.rival(name, target));
            if let Some(holder) = Some(&*holder).filter(|holder| *holder != name).or(rival) {
                let message = format!("{holder} and {name} would both be delivered as {target}");
                return Err(Fault::new(Reason::ErrTableRouteConflict, message));
            }
            warnings.extend(select::keyless_warning(table, &plan.table));
            warnings.extend(self.subjects.as_mut().and_then(|subjects| subjects.add(&plan.table)));
        }
        self.plans.insert(name.clone(), plan.clone());
        Ok(plan)
    }
}

impl Subjects {
    fn add(&mut self, table: &TableDef) -> Option<String> {
        let topic = table.topic().unwrap_or(&self.own_topic);
        let first = match self.first_tables.entry(topic.clone()) {
            Entry::Occupied(entry) => entry.into_mut().take_if(|first| *first != table.name)?,
            Entry::Vacant(entry) => {
                entry.insert(Some(table.name.clone()));
                return None;
            }
        };
        Some(format!(
            "{first} and {} share the topic {topic}, and so its subjects, whose compatibility level must then be NONE. \
             Give each table a topic of its own.",
            table.name
        ))
    }
}
