//! What each kind of statement does to the open transaction.

use std::sync::Arc;

use changefeed_model::{Ddl, DdlSession, DdlStatement, Event as Output, Events, Result, UnfitChange};
use changefeed_mysql_binlog::QueryEvent;
use changefeed_mysql_ddl::Statement;

use super::{Assembler, Need, Query, outside_transaction, schema};
use crate::share::PASSED_OVER;

impl Assembler {
    pub(super) fn query(&mut self, event: &QueryEvent, second: u32, out: &mut Events) -> Result<Need> {
        if event.sql == b"BEGIN"[..] {
            self.begin(second, out);
            self.open.as_mut().ok_or_else(outside_transaction)?.explicit = true;
            return Ok(Need::Nothing);
        }
        let query = Query::new(event, &self.facts);
        if query.statement == Statement::Schema && self.stops_for_meeting(event, &query, second) {
            return Ok(Need::Nothing);
        }
        self.statement(event, &query, second, out)
    }

    pub(super) fn statement(
        &mut self,
        event: &QueryEvent,
        query: &Query<'_>,
        second: u32,
        out: &mut Events,
    ) -> Result<Need> {
        if query.statement != Statement::Xa {
            self.begin(second, out);
        }
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        open.has_statements = true;
        match (query.statement, &mut open.branch) {
            (Statement::Xa, _) => return self.xa_statement(query, second, out),
            (Statement::Begin, _) => open.explicit = true,
            (Statement::Commit, _) => open.explicit = false,
            (Statement::Rollback, _) => {
                self.held.roll_back(None)?;
                (open.explicit, open.branch) = (false, None);
            }
            (Statement::Savepoint, Some(branch)) => branch.savepoint(query.savepoint()),
            (Statement::Savepoint, None) => self.held.savepoint(query.savepoint(), open.steps),
            (Statement::RollbackToSavepoint, Some(branch)) => branch.roll_back(&query.savepoint())?,
            (Statement::RollbackToSavepoint, None) => self.held.roll_back(Some(&query.savepoint()))?,
            (Statement::Dml, branch) => {
                out.warnings.extend(schema::pass_statement(query, &self.catalog, &self.filter)?);
                branch.iter_mut().for_each(|branch| branch.has_statements = true);
            }
            (Statement::Irrelevant, _) => {}
            (Statement::Schema, _) if open.without_effect || self.suspended.is_some() => {}
            (Statement::Schema, _) => {
                self.ddl(query, event.session(second, query.session.explicit_defaults_for_timestamp))?;
            }
        }
        if self.open.as_ref().is_some_and(|open| !open.explicit) {
            self.end(out)?;
        }
        Ok(Need::Nothing)
    }

    fn ddl(&mut self, query: &Query<'_>, session: DdlSession) -> Result<()> {
        self.tables.forget_definitions();
        let before = self.catalog.clone();
        let schema::Followed { changes, failure } =
            schema::follow(query, Arc::make_mut(&mut self.catalog), &self.filter);
        let (fault, lost) = failure.map(|(fault, lost)| (self.locate(fault), lost)).unzip();
        self.displace(query, &changes, &before);
        let ties = self.ties(query);
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        open.next_ordinal += self.tables.count_put_off();
        let (database, sql) = (query.session.database.clone(), query.sql.to_string());
        let statement = Arc::new(DdlStatement { origin: self.at.origin(), database, sql, session: Some(session) });
        // No part goes on alone: half of a swap, or a drop without its create, would leave consumers without the table.
        let mut hold = |ddl: Ddl, ordinal| {
            let delivered = self.floors.delivered(|earlier| ties.concern(earlier, &ddl));
            // A statement that is not followed is stopped at, or skipped, whole.
            let is_due = match fault {
                None => ordinal >= delivered && ties.concern(&self.holder, &ddl),
                Some(_) => delivered < u64::MAX && ties.is_judged_by(&self.holder, &ddl),
            };
            let (weight, ddl) = (2 * ddl.sql.len(), Box::new(Ddl { statement: Some(statement.clone()), ..ddl }));
            let event = match &fault {
                _ if !is_due => Output::Ddl { ordinal: PASSED_OVER, ddl },
                None => Output::Ddl { ordinal, ddl },
                Some(fault) => UnfitChange::Ddl(ddl).because(fault.clone()),
            };
            self.held.push(open.steps, event, weight);
        };
        lost.into_iter().flatten().for_each(|ddl| hold(ddl, open.next_ordinal));
        for ddl in changes {
            if schema::is_captured(&ddl, &self.filter) {
                hold(ddl, open.next_ordinal);
            }
            open.next_ordinal += 1;
        }
        Ok(())
    }
}
