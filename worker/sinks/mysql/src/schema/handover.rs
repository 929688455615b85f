//! DDL that was under way when the feed's tables went to other workers.
//!
//! An intent lies in the row of its worker's slot, which that slot's next worker overwrites whenever it likes. So a
//! hand-over copies it into the checkpoint of every successor, and the one that meets the statement goes on from it.

use changefeed_model::{Boundary, Checkpoint, Fault, Reason, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::books::Books;
use super::intent::Intent;
use crate::checkpoint::{Fence, Lane};
use crate::merge::unmark_sql;

/// The sink's part of the checkpoint, which is null while it is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Inherited {
    /// One for each statement.
    pub(super) intents: Vec<Intent>,
}

impl Inherited {
    pub(crate) fn parse(state: &Value) -> Result<Self> {
        Option::deserialize(state).map(Option::unwrap_or_default).map_err(|error| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint is not a MySQL sink's: {error}"))
        })
    }

    pub(crate) fn to_state(&self) -> Value {
        if self.intents.is_empty() { Value::Null } else { serde_json::to_value(self).expect("it has only string keys") }
    }

    pub(crate) fn seed(states: &[Value]) -> Result<Self> {
        let mut seed = Self::default();
        for state in states {
            Self::parse(state)?.intents.into_iter().for_each(|intent| seed.add(intent));
        }
        Ok(seed)
    }

    /// Each statement came right after an earlier worker's checkpoint, so none lies behind a position with floors.
    pub(crate) fn advance_to(&mut self, at: &Boundary) {
        self.intents.retain(|intent| !at.floors.is_empty() || intent.is_ahead_of(at));
    }

    fn add(&mut self, intent: Intent) {
        match self.intents.iter_mut().find(|known| known.statement == intent.statement) {
            Some(known) if known.handovers < intent.handovers => *known = intent,
            Some(_) => {}
            None => self.intents.push(intent),
        }
    }
}

/// Waits for the slot's statement, if one still runs, since a successor in another slot would not look for it.
pub(crate) async fn hand_over(fence: &Fence, stored: Option<&Checkpoint>) -> Result<Inherited> {
    let session = &mut fence.connect_outside_run(Lane::DDL).await?;
    session.execute("BEGIN").await?;
    session.execute(&unmark_sql(&fence.target)).await?;
    fence.prove(session, Lane::DDL).await?;
    session.execute("COMMIT").await?;

    let Some(stored) = stored else { return Ok(Inherited::default()) };
    let mut inherited = Inherited::parse(&stored.sink)?;
    if let Some(intent) = Books::read_intent(&fence.target, session, Some(&stored.position.boundary)).await? {
        inherited.add(Intent { handovers: intent.handovers.saturating_add(1), ..intent });
    }
    Ok(inherited)
}

#[cfg(test)]
mod tests {
    use super::super::intent::Stage;
    use super::super::intent::tests::rename;
    use super::*;
    use changefeed_model::Tso;

    #[test]
    fn the_latest_word_on_a_statement_outlives_any_number_of_hand_overs() {
        let (ddl, other) = (rename("a", "b", "one", 7), rename("c", "d", "one", 9));
        let due = Intent::after(None, &ddl, Tso(10));
        let handed = |intent: &Intent| Intent { handovers: intent.handovers + 1, ..intent.clone() };
        let first = handed(&due);
        // The slot's own row is still there, and a successor has finished the statement.
        assert_eq!(Intent::latest(Some(&due), std::slice::from_ref(&first), &ddl, Tso(10)), Some(&first));
        let done = Intent { stage: Stage::Done, ..Intent::after(Some(&first), &ddl, Tso(10)) };
        assert_eq!(Intent::latest(Some(&done), std::slice::from_ref(&first), &ddl, Tso(10)), Some(&done));
        assert_eq!(Intent::latest(Some(&done), std::slice::from_ref(&first), &other, Tso(12)), None);
        let unrelated = Intent::after(Some(&first), &other, Tso(10));
        assert_eq!(Intent::latest(Some(&unrelated), std::slice::from_ref(&first), &ddl, Tso(10)), Some(&first));

        let state = |intent: Intent| Inherited { intents: vec![intent] }.to_state();
        let states = [state(handed(&due)), state(handed(&done)), Value::Null, state(first)];
        assert_eq!(Inherited::seed(&states).unwrap().intents, [handed(&done)]);
        assert_eq!(Inherited::seed(&[Value::Null]).unwrap().to_state(), Value::Null);
    }

    #[test]
    fn the_intent_of_a_feed_with_one_worker_is_stored_as_it_always_was() {
        let script = include_str!("../../fixtures/format1-record3.sql");
        let row = script.lines().find_map(|line| line.strip_prefix("INSERT INTO `ddl` VALUES ('shop/orders', '"));
        let stored = row.and_then(|row| row.strip_suffix("');")).unwrap().replace(r"\\", r"\").replace("''", "'");
        let intent: Intent = serde_json::from_str(&stored).unwrap();
        assert_eq!(serde_json::to_string(&intent).unwrap(), stored);
    }
}
