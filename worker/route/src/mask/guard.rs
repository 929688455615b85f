//! Stops at a rename after which a masked column would be sent as it is.
//!
//! It judges by the statement and the settings alone, so a restart meets the same verdict until a mask is changed.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::Settings;
use changefeed_model::{
    Boundary, Ddl, DdlKind, Event, Events, Fault, Findings, Reason, Result, TableDef, Transform, UnfitChange,
};
use changefeed_mysql_ddl::renamed_columns;

use super::{Masks, deciding};
use crate::select::is_same_name;

pub struct Guard {
    masks: Masks,
    captured: TableFilter,
}

impl Guard {
    pub fn new(settings: &Settings) -> Self {
        Self { masks: Masks::new(settings), captured: settings.filter.clone() }
    }

    pub fn check(&self, ddl: &Ddl) -> Result<()> {
        let (old_name, name) = (ddl.renamed_from.as_ref().unwrap_or(&ddl.name), &ddl.name);
        let (before, after) = (self.masks.of_table(old_name), self.masks.of_table(name));
        if before.is_empty() || name.table.is_empty() || !self.captured.matches(&name.schema, &name.table) {
            return Ok(());
        }
        let failed = |message: String, remedy: &str| Fault::new(Reason::ErrMaskFailed, message).with_remedy(remedy);
        let out_of_matcher = |field: &str| {
            let remedy = "Add the new name to the mask's matcher, or exclude it in filter.rules.";
            failed(format!("{old_name} is renamed to {name}, which {field} does not mask"), remedy)
        };

        let renames = match ddl.kind {
            DdlKind::ModifyColumn | DdlKind::AlterTable => renamed_columns(&ddl.sql, ddl.is_of_mariadb()),
            _ => Ok(Vec::new()),
        };
        let renames = renames.map_err(|why| {
            let message = format!("it is not known whether a statement renames a masked column of {old_name}: {why}");
            failed(message, "Exclude the table in filter.rules until the feed has passed the statement.")
        })?;
        for (old, new) in renames.iter().filter(|(_, new)| deciding(&after, new).is_none()) {
            let Some((_, mask)) = deciding(&before, old) else { continue };
            return Err(failed(
                format!("the column {old} of {old_name} is renamed to {new}, which {} does not mask", mask.field),
                "List both names in the mask's columns, and set optional: true.",
            ));
        }

        let Some(table) = &ddl.table else {
            let lost = before.iter().find(|(number, _)| after.iter().all(|(kept, _)| kept != number));
            return lost.map_or(Ok(()), |(_, mask)| Err(out_of_matcher(&mask.field)));
        };
        let names = table.columns.iter().map(|column| column.name.as_str());
        let mut unmasked = names.filter(|column| {
            deciding(&after, column).is_none() && !renames.iter().any(|(_, new)| is_same_name(new, column))
        });
        unmasked
            .find_map(|column| deciding(&before, column))
            .map_or(Ok(()), |(_, mask)| Err(out_of_matcher(&mask.field)))
    }
}

impl Transform for Guard {
    fn start(&mut self, _: &Boundary, tables: Vec<Arc<TableDef>>, _: &mut Findings) -> Vec<Arc<TableDef>> {
        tables
    }

    fn pass(&mut self, event: Event, out: &mut Events) -> Result<()> {
        if let Event::Ddl { ddl, .. } = &event {
            self.check(ddl)?;
        }
        // Nothing tells what a statement that was not followed has renamed, so no request may skip it.
        if let Some((ddl, fault)) = unfollowed(&event)
            && ddl.renamed_from.iter().chain([&ddl.name]).any(|name| !self.masks.of_table(name).is_empty())
        {
            // Its parts come in one read, and an earlier one would be offered for a skip.
            let is_part = |other: &Ddl| other.statement == ddl.statement;
            while out.events.pop_if(|last| unfollowed(last).is_some_and(|(other, _)| is_part(other))).is_some() {}
            return Err(fault.clone());
        }
        out.events.push(event);
        Ok(())
    }
}

fn unfollowed(event: &Event) -> Option<(&Ddl, &Fault)> {
    let Event::Unfit(unfit) = event else { return None };
    if let UnfitChange::Ddl(ddl) = &unfit.change { Some((ddl, &unfit.fault)) } else { None }
}
