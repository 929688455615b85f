//! Which of a table's columns become which, in one statement.

use changefeed_model::{Ddl, TableDef};
use changefeed_mysql_ddl::renamed_columns;

use super::details::Details;
use super::{is_same_name, position};

/// For each column after `ddl`, its position before; `None` for a new one, even under a dropped one's name.
pub fn origins(ddl: &Ddl, previous: &TableDef, table: &TableDef) -> Result<Vec<Option<usize>>, String> {
    Ok(trace(previous, table, &renames(ddl)?, &Details::of_ddl(ddl)))
}

pub(super) fn renames(ddl: &Ddl) -> Result<Vec<(String, String)>, String> {
    if ddl.is_restated {
        return Ok(Vec::new());
    }
    renamed_columns(&ddl.sql, ddl.is_of_mariadb()).map_err(|why| why.to_string())
}

pub(super) fn trace(
    previous: &TableDef,
    table: &TableDef,
    renamed: &[(String, String)],
    details: &Details,
) -> Vec<Option<usize>> {
    let is_dropped = |name: &str| details.dropped_columns.iter().any(|dropped| is_same_name(dropped, name));
    let mut origins = vec![None; table.columns.len()];
    for (at, old) in previous.columns.iter().enumerate().filter(|(_, old)| !is_dropped(&old.name)) {
        let rename = renamed.iter().find(|(from, _)| is_same_name(from, &old.name));
        if let Some(place) = position(table, rename.map_or(&old.name, |(_, to)| to)) {
            origins[place] = Some(at);
        }
    }
    origins
}

/// Which columns need a place of their own for all to end up in order. `origins` has `None` for those that are added.
pub(super) fn displaced(origins: &[Option<usize>], defined: &[usize]) -> Vec<bool> {
    let is_in_order = |heeded: &dyn Fn(usize) -> bool| {
        origins.iter().enumerate().filter(|(at, _)| heeded(*at)).filter_map(|(_, origin)| *origin).is_sorted()
    };
    let places = 0..origins.len();
    if is_in_order(&|_| true) {
        let last_kept = origins.iter().rposition(Option::is_some);
        places.map(|at| origins[at].is_none() && Some(at) < last_kept).collect()
    } else if is_in_order(&|at| !defined.contains(&at)) {
        places.map(|at| origins[at].is_none() || defined.contains(&at)).collect()
    } else {
        vec![true; origins.len()]
    }
}
