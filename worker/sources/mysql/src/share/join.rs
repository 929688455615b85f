//! The one position from which the workers of a new layout all start.

use std::sync::Arc;

use changefeed_model::{Boundary, CopyState, Fault, Part, Position, Reason, Result, TableEntry, Tally};

use super::{Holder, Meetings};
use crate::copy::inherit;
use crate::cursor::BinlogCursor;

/// The lowest of the parts' places, with a floor for what each has delivered beyond it. Its copy state is the sum of
/// theirs, which serves people and a rewind. A worker that starts here goes by the floors instead.
pub fn join(parts: &[Part]) -> Result<Position> {
    if let [only] = parts
        && only.share.is_whole()
    {
        return Ok(only.position.clone());
    }
    let cursor_of = |part: &Part| BinlogCursor::from_json(part.position.boundary.cursor.to_json());
    let cursors = parts.iter().map(cursor_of).collect::<Result<Vec<_>>>()?;
    let placed = || parts.iter().zip(&cursors);
    let (lowest, cursor) = placed()
        .filter(|(_, cursor)| cursors.iter().all(|other| other.has_reached(cursor)))
        .min_by_key(|(part, _)| part.position.boundary.clock.commit_ts)
        .ok_or_else(|| diverged(parts))?;

    let mut boundary = lowest.position.boundary.clone();
    for (part, _) in placed().filter(|(_, other)| cursor.has_reached(other)) {
        learn_definitions(&mut boundary, part)?;
    }
    let floors = Part::floors(parts);
    let mut copy = CopyState { tally: total(parts), ..CopyState::default() };
    for floor in &floors {
        let holder = Holder::of(&floor.share)?;
        inherit(&mut copy, &floor.copy, |name| holder.holds(name));
    }
    let cursor = Arc::new(BinlogCursor { meetings: Meetings::default(), ..cursor.clone() });
    let boundary = Boundary { cursor, copy: Arc::new(copy), floors: Arc::new(floors), ..boundary };
    Ok(Position { boundary, partial: None })
}

/// Only a table's owner reads its definition from the server where DDL did not tell it. `part` is at the same place.
fn learn_definitions(boundary: &mut Boundary, part: &Part) -> Result<()> {
    let holder = Holder::of(&part.share)?;
    for (name, entry) in &part.position.boundary.catalog.tables {
        if matches!(entry, TableEntry::Known(_))
            && boundary.catalog.tables.get(name) != Some(entry)
            && holder.holds(name)
        {
            Arc::make_mut(&mut boundary.catalog).tables.insert(name.clone(), entry.clone());
        }
    }
    Ok(())
}

fn total(parts: &[Part]) -> Tally {
    let sum = |figure: fn(&Tally) -> u64| {
        parts.iter().map(|part| figure(&part.position.boundary.copy.tally)).fold(0, u64::saturating_add)
    };
    Tally {
        tables_done: sum(|tally| tally.tables_done),
        tables_left: sum(|tally| tally.tables_left),
        rows: sum(|tally| tally.rows),
        rows_left: sum(|tally| tally.rows_left),
    }
}

fn diverged(parts: &[Part]) -> Fault {
    let places: Vec<_> = parts.iter().map(|part| format!("{} is at {}", part.share, part.position)).collect();
    let message = format!("none of the workers' positions lies before all the others: {}", places.join("; "));
    Fault::new(Reason::ErrSourceChanged, message).with_remedy(
        "They were read from different servers. Run the feed with its earlier workers and pins until all have caught \
         up, and then make the change again.",
    )
}
