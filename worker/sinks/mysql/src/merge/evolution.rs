//! The table that serves all members, from the one that the target has. No I/O.
//!
//! What lets more rows in happens at the first member that needs it: a new column or index, a wider type, NULL, the end
//! of a unique key. What lets fewer in waits for the last.

use changefeed_model::{Column, Fault, Index, IndexRole, Reason, Result, TableDef};

use super::filling::Step;
use super::key::Key;
use super::registry::Member;
use crate::schema::dialect::{Dialect, holds, is_same_name, position};

pub(super) enum Cause<'a> {
    Start,
    /// DDL of one member, whose new definition is among those of the members.
    Altered(&'a Member, &'a Step<'a>),
    /// These are no longer among the members.
    Left(&'a [Member]),
}

/// What `Dialect::alter` needs besides the target's present table.
#[derive(Debug)]
pub(super) struct Wanted {
    pub table: TableDef,
    pub renamed: Vec<(String, String)>,
    /// The names of the columns that are defined anew.
    pub defined: Vec<String>,
}

pub(super) fn evolve(held: &TableDef, members: &[Member], cause: &Cause<'_>, dialect: Dialect) -> Result<Wanted> {
    let mut wanted = Wanted { table: held.clone(), renamed: Vec::new(), defined: Vec::new() };
    check_keys(held, members)?;
    let is_used = |name: &str| members.iter().any(|member| position(&member.definition, name).is_some());
    let mut former = Vec::new();
    match cause {
        Cause::Start => {}
        Cause::Left(gone) => former.extend(gone.iter().flat_map(|member| &member.definition.columns)),
        Cause::Altered(member, step) => {
            check_step(member, step, members)?;
            former.extend(&step.previous.columns);
            for (old, new) in
                step.renames().filter(|(old, new)| !is_used(&old.name) && position(held, &new.name).is_none())
            {
                if let Some(at) = position(held, &old.name) {
                    wanted.table.columns[at].name.clone_from(&new.name);
                    wanted.renamed.push((old.name.clone(), new.name.clone()));
                }
            }
        }
    }
    for column in former.into_iter().filter(|column| !is_used(&column.name)) {
        wanted.remove(&column.name);
    }

    let mut seen = Vec::<&str>::new();
    for member in members {
        for (at, column) in member.definition.columns.iter().enumerate() {
            if seen.iter().any(|name| is_same_name(name, &column.name)) {
                continue;
            }
            seen.push(&column.name);
            let before = at.checked_sub(1).map(|before| &member.definition.columns[before]);
            wanted.serve(&column.name, before, members, cause, dialect)?;
        }
    }
    if let Cause::Altered(_, step) = cause {
        wanted.follow_indexes(step, members);
    }
    Ok(wanted)
}

impl Wanted {
    /// Gives the table a column by that name which takes every member's rows. A new one goes behind `before`.
    fn serve(
        &mut self,
        name: &str,
        before: Option<&Column>,
        members: &[Member],
        cause: &Cause<'_>,
        dialect: Dialect,
    ) -> Result<()> {
        let versions: Vec<_> =
            members.iter().filter_map(|member| Some((member, column(&member.definition, name)?))).collect();
        let there = column(&self.table, name).cloned();
        let widest = versions.iter().map(|(_, it)| *it).find(|wide| versions.iter().all(|(_, it)| holds(wide, it)));
        let has_room = there.as_ref().is_some_and(|there| versions.iter().all(|(_, it)| dialect.has_room(there, it)));
        check_versions(&self.table, &versions, widest.is_some() || has_room)?;
        let Some(widest) = widest.or(there.as_ref()) else { return Ok(()) };

        let is_in_all = versions.len() == members.len();
        let is_agreed = versions.iter().all(|(_, it)| is_same_type(it, widest) && it.default == widest.default);
        let is_touched =
            matches!(cause, Cause::Altered(_, step) if column(step.previous, name) != column(step.table, name));
        let is_retyped = matches!(cause, Cause::Altered(_, step)
            if column(step.previous, name).is_some_and(|old| !is_same_type(old, widest)));
        let mut new = match &there {
            None => widest.clone(),
            // A person may have chosen a wider type, which only a change of the members' type undoes.
            Some(there) if is_touched && is_agreed && has_room && !is_retyped => {
                Column { nullable: widest.nullable, default: widest.default.clone(), ..there.clone() }
            }
            Some(_) if is_touched && is_agreed => widest.clone(),
            Some(there) if !has_room && (is_touched || !is_agreed) => {
                Column { nullable: there.nullable, comment: there.comment.clone(), ..widest.clone() }
            }
            Some(there) => there.clone(),
        };
        let nullable = Vec::from_iter(versions.iter().map(|(_, it)| it.nullable));
        let is_anew = there.as_ref() != Some(&new);
        new.nullable |= nullable.contains(&true) && (is_anew || is_touched || nullable.contains(&false));
        new.nullable |= !is_in_all && new.default.is_none() && new.generated.is_none() && !new.auto_increment;

        match position(&self.table, name) {
            Some(at) => {
                let there = &self.table.columns[at];
                let is_served = dialect.has_room(there, &new)
                    && holds(&new, there)
                    && (there.nullable, &there.default) == (new.nullable, &new.default);
                if is_served || *there == new {
                    return Ok(());
                }
                self.table.columns[at] = new;
            }
            None => {
                let at = before.and_then(|before| position(&self.table, &before.name)).map_or(0, |before| before + 1);
                let places = self.table.indexes.iter_mut().flat_map(|index| &mut index.columns);
                places.filter(|place| **place >= at).for_each(|place| *place += 1);
                self.table.columns.insert(at, new);
            }
        }
        self.defined.push(name.to_owned());
        Ok(())
    }

    /// A unique key goes with any of its columns, since the rest of it would be stricter.
    fn remove(&mut self, name: &str) {
        let Some(at) = position(&self.table, name) else { return };
        self.table.columns.remove(at);
        self.table.indexes.retain_mut(|index| {
            let rank = index.columns.iter().position(|place| *place == at);
            if let Some(rank) = rank {
                index.columns.remove(rank);
                if rank < index.detail.parts.len() {
                    index.detail.parts.remove(rank);
                }
            }
            index.columns.iter_mut().filter(|place| **place > at).for_each(|place| *place -= 1);
            rank.is_none() || !(index.unique || index.columns.is_empty())
        });
    }

    fn follow_indexes(&mut self, Step { previous, table, .. }: &Step<'_>, members: &[Member]) {
        let has = |table: &TableDef, wanted: &Signature| table.indexes.iter().any(|it| signature(table, it) == *wanted);
        let holders = |wanted: &Signature| members.iter().filter(|member| has(&member.definition, wanted)).count();
        for index in previous.indexes.iter().filter(|index| index.name != Index::PRIMARY) {
            let old = signature(previous, index);
            if !has(table, &old) && (index.unique || holders(&old) == 0) {
                let held = self.table.clone();
                self.table.indexes.retain(|it| it.name == Index::PRIMARY || signature(&held, it) != old);
            }
        }
        for index in table.indexes.iter().filter(|index| index.name != Index::PRIMARY) {
            let new = signature(table, index);
            let is_due = !has(previous, &new) && (!index.unique || holders(&new) == members.len());
            let places: Option<Vec<_>> =
                index.columns.iter().map(|&at| position(&self.table, &table.columns[at].name)).collect();
            if let Some(columns) = places.filter(|_| is_due && !has(&self.table, &new)) {
                // Until the last member has renamed a column, its indexes are there twice.
                let is_free = |name: &String| self.table.indexes.iter().all(|it| !is_same_name(&it.name, name));
                let numbered = (2..).map(|number| format!("{:.60}_{number}", index.name));
                let name = std::iter::once(index.name.clone()).chain(numbered).find(is_free).unwrap_or_default();
                self.table.indexes.push(Index { name, columns, ..index.clone() });
            }
        }
    }
}

/// What an index is, whatever it is called: whether it is unique or of words, and its parts.
type Signature = (bool, bool, Vec<(String, u32)>);

fn signature(table: &TableDef, index: &Index) -> Signature {
    let part = |(rank, &at): (usize, &usize)| {
        (table.columns[at].name.to_lowercase(), index.detail.parts.get(rank).map_or(0, |part| part.prefix))
    };
    let expression = index.functional.then(|| (index.name.to_lowercase(), u32::MAX));
    (
        index.unique,
        index.detail.role == IndexRole::FullText,
        index.columns.iter().enumerate().map(part).chain(expression).collect(),
    )
}

fn column<'a>(table: &'a TableDef, name: &str) -> Option<&'a Column> {
    position(table, name).map(|at| &table.columns[at])
}

fn is_same_type(one: &Column, other: &Column) -> bool {
    holds(one, other) && holds(other, one)
}

pub(super) fn drift(target: &TableDef, one: &Member, other: &Member, why: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrShardDrift, format!("{one} and {other} cannot share {}: {why}", target.name))
}

fn check_versions(target: &TableDef, versions: &[(&Member, &Column)], has_type: bool) -> Result<()> {
    for (at, (one, own)) in versions.iter().enumerate() {
        for (other, theirs) in &versions[at + 1..] {
            let name = &own.name;
            if own.generated.is_some() != theirs.generated.is_some() {
                return Err(drift(target, one, other, format_args!("only one of them computes the column {name}")));
            }
            if !has_type && !holds(own, theirs) && !holds(theirs, own) {
                let [own, theirs] = [own, theirs].map(|column| Dialect::describe(column));
                return Err(drift(target, one, other, format_args!("the column {name} is {own} and {theirs}"))
                    .with_remedy(
                        "Give the target's column a type that holds both, or give each table a target of its own in \
                     sink.dispatchers.",
                    ));
            }
        }
    }
    Ok(())
}

/// Rows have their owners by one key, which the target must keep unique.
fn check_keys(target: &TableDef, members: &[Member]) -> Result<()> {
    fn key(table: &TableDef) -> Vec<&Column> {
        let mut columns: Vec<_> = table.handle_key().iter().map(|&at| &table.columns[at]).collect();
        columns.sort_by_key(|column| column.name.to_lowercase());
        columns
    }
    let describe = |key: &[&Column]| {
        let parts = Vec::from_iter(key.iter().map(|column| format!("{} {}", column.name, Dialect::describe(column))));
        if parts.is_empty() { "none".to_owned() } else { format!("({})", parts.join(", ")) }
    };
    let [first, others @ ..] = members else { return Ok(()) };
    let own = key(&first.definition);
    for other in others {
        let theirs = key(&other.definition);
        let is_alike =
            |(one, other): (&&Column, &&Column)| is_same_name(&one.name, &other.name) && Key::is_alike(one, other);
        if own.is_empty() || own.len() != theirs.len() || !own.iter().zip(&theirs).all(is_alike) {
            let why =
                format!("merged tables need the same key, and theirs are {} and {}", describe(&own), describe(&theirs));
            return Err(drift(target, first, other, why));
        }
        let is_within = |at: &usize| own.iter().any(|column| is_same_name(&column.name, &target.columns[*at].name));
        if !target.indexes.iter().any(|index| index.unique && !index.functional && index.columns.iter().all(is_within))
        {
            let fault = drift(target, first, other, format_args!("it has no unique key on {}", describe(&own)));
            return Err(fault.with_remedy("Add that key to the target's table."));
        }
    }
    Ok(())
}

/// The work on a member's rows may be done twice, and must give the source's values.
fn check_step(member: &Member, step: &Step<'_>, members: &[Member]) -> Result<()> {
    let Some(other) = members.iter().find(|other| other.number != member.number) else { return Ok(()) };
    let is_reused = |(old, new): &(&Column, &Column)| {
        position(step.table, &old.name).is_some() || position(step.previous, &new.name).is_some()
    };
    let why = if let Some((old, new)) = step.renames().find(is_reused) {
        format!("one statement renames the column {} to {} and gives one of those names to another", old.name, new.name)
    } else if let Some(column) = step.additions().find(|column| column.auto_increment) {
        format!("the new column {} numbers the rows of one of them", column.name)
    } else {
        return Ok(());
    };
    Err(drift(step.table, member, other, why).with_remedy(RECOPY))
}

pub(super) const RECOPY: &str = "Delete from the target any rows that the statement has taken away. Then skip it with \
    kubectl changefeed skip NAME, and copy the table again with kubectl changefeed resnapshot NAME.";
