//! When a sink may commit, if it makes changes and checkpoint visible together.
//!
//! Each change is seen once because a commit's checkpoint covers exactly the changes in it, and what is not committed
//! is never seen. A source transaction is seen whole because no commit falls inside a piece: the whole transaction, or
//! as much of a large or slow one as a sink can hold open. A run that cannot finish a piece rolls back instead.

use std::ops::Range;
use std::time::Duration;

use changefeed_model::{Messages, Pacing};

/// Of keys and values, before any stub takes their place.
const PIECE_BYTES: usize = 64 << 20;
/// Well within the time after which a sink gives its transaction up.
const PIECE_AGE: Duration = Duration::from_secs(240);
/// No single pause counts for more, so that a frozen process does not wake to cut a small transaction.
const LONGEST_PAUSE: Duration = Duration::from_secs(90);
/// Nothing is sent during a commit, so commits get about this share of the time.
const TIME_PER_COMMIT_TIME: u32 = 20;
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

pub struct Pieces {
    piece: Option<Piece>,
    /// Whether a piece can be full.
    is_bounded: bool,
    /// How many changes the last commit covered.
    committed: u64,
    has_notices: bool,
    is_rolled_back: bool,
    period: Duration,
}

struct Piece {
    first_change: u64,
    bytes: usize,
    age: Duration,
}

impl Piece {
    fn is_full(&self) -> bool {
        self.bytes >= PIECE_BYTES || self.age >= PIECE_AGE
    }
}

impl Pieces {
    pub fn new(pacing: Pacing) -> Self {
        let is_bounded = !pacing.holds_any_transaction;
        Self {
            piece: None,
            is_bounded,
            committed: 0,
            has_notices: false,
            is_rolled_back: false,
            period: SHORTEST_PERIOD,
        }
    }

    pub fn begin_transaction(&mut self, taken: u64) {
        self.piece = Some(Piece { first_change: taken, bytes: 0, age: Duration::ZERO });
    }

    /// Ends the piece here, if there is one, and begins the next of its transaction.
    pub fn cut(&mut self, taken: u64) {
        if self.piece.is_some() {
            self.begin_transaction(taken);
        }
    }

    pub fn end_transaction(&mut self) {
        self.piece = None;
    }

    /// Counts the messages of rows that the sink has taken.
    pub fn weigh(&mut self, messages: &Messages, changes: Range<usize>) {
        let Some(piece) = &mut self.piece else { return };
        let parts = changes.flat_map(|index| messages.change(index)).flat_map(|it| [it.key(), it.value()]);
        piece.bytes += parts.flatten().map(<[u8]>::len).sum::<usize>();
    }

    pub fn age(&mut self, by: Duration) {
        self.piece.iter_mut().for_each(|piece| piece.age += by.min(LONGEST_PAUSE));
    }

    pub fn note_notice(&mut self) {
        self.has_notices = true;
    }

    /// Whether watermarks or heartbeats await a commit.
    pub fn has_notices(&self) -> bool {
        self.has_notices
    }

    pub fn may_commit(&self, taken: u64) -> bool {
        let is_whole = |piece: &Piece| taken == piece.first_change || (self.is_bounded && piece.is_full());
        taken == self.committed || (!self.is_rolled_back && self.piece.as_ref().is_none_or(is_whole))
    }

    /// How long after the last commit the next is due, if consumers are waiting for anything.
    pub fn period(&self, taken: u64) -> Option<Duration> {
        match &self.piece {
            Some(piece) if self.is_bounded && piece.is_full() => Some(Duration::ZERO),
            _ => (taken != self.committed || self.has_notices).then_some(self.period),
        }
    }

    pub fn note_commit(&mut self, taken: u64, took: Duration) {
        (self.committed, self.has_notices) = (taken, false);
        self.period = (took * TIME_PER_COMMIT_TIME).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        self.cut(taken);
    }

    /// Returns the size of the piece.
    pub fn note_roll_back(&mut self) -> usize {
        (self.is_rolled_back, self.has_notices) = (true, false);
        self.piece.as_ref().map_or(0, |piece| piece.bytes)
    }

    /// Whether the piece shares its commit, and so its roll-back, with changes before it.
    pub fn holds_back_whole_transactions(&self) -> bool {
        self.piece.as_ref().is_some_and(|piece| piece.first_change > self.committed)
    }

    /// The run is ahead of the sink then. It may wait, but must start again before it goes on.
    pub fn is_rolled_back(&self) -> bool {
        self.is_rolled_back
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use changefeed_model::Placement;

    use super::*;

    fn one_row_of(bytes: usize) -> Messages {
        let mut messages = Messages::default();
        let Ok(()) = messages.add_change::<Infallible>(|out| {
            let mut draft = out.draft();
            draft.value::<Infallible>(|out| {
                out.resize(bytes, 0);
                Ok(())
            })?;
            draft.address(None, Placement::All);
            Ok(())
        });
        messages
    }

    #[test]
    fn no_commit_falls_inside_a_transaction_until_it_has_grown_to_a_piece() {
        let (mut pieces, quarter) = (Pieces::new(Pacing::default()), one_row_of(PIECE_BYTES / 4));
        pieces.begin_transaction(3);
        let mut cuts = Vec::new();
        for taken in 3..=12 {
            if pieces.may_commit(taken) {
                cuts.push(taken);
                pieces.note_commit(taken, Duration::ZERO);
            }
            pieces.weigh(&quarter, 0..1);
        }
        assert_eq!(cuts, [3, 7, 11]);
        pieces.end_transaction();
        assert!(pieces.may_commit(13));
    }

    #[test]
    fn a_slow_transaction_is_cut_in_time_but_not_for_one_long_freeze() {
        let mut pieces = Pieces::new(Pacing::default());
        pieces.begin_transaction(0);
        pieces.age(Duration::from_secs(3600));
        assert!(!pieces.may_commit(1));
        (0..30).for_each(|_| pieces.age(Duration::from_secs(5)));
        assert_eq!((pieces.may_commit(1), pieces.period(1)), (true, Some(Duration::ZERO)));
    }

    #[test]
    fn a_sink_that_holds_any_transaction_has_one_cut_only_on_demand() {
        let mut pieces = Pieces::new(Pacing { holds_any_transaction: true, ..Pacing::default() });
        pieces.begin_transaction(0);
        (0..10).for_each(|_| pieces.age(LONGEST_PAUSE));
        assert!(!pieces.may_commit(1));
        pieces.cut(1);
        assert_eq!([1, 2].map(|taken| pieces.may_commit(taken)), [true, false]);
    }

    #[test]
    fn after_a_roll_back_only_what_was_committed_before_may_be_committed() {
        let mut pieces = Pieces::new(Pacing::default());
        pieces.note_commit(2, Duration::ZERO);
        pieces.begin_transaction(5);
        pieces.note_roll_back();
        assert!(pieces.holds_back_whole_transactions());
        pieces.end_transaction();
        assert_eq!([2, 3, 5].map(|taken| pieces.may_commit(taken)), [true, false, false]);
    }
}
