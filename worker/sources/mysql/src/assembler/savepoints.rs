//! A transaction's savepoints, each with how far the transaction had come.

use changefeed_model::{Fault, Reason};

/// The log does not show that one was released, so the older half is forgotten at this number.
const MAX_SAVEPOINTS: usize = 100_000;

#[derive(Default)]
pub(super) struct Savepoints<T> {
    /// Oldest first. Names are in lower case.
    list: Vec<(String, T)>,
    has_forgotten: bool,
}

impl<T: Copy> Savepoints<T> {
    pub(super) fn set(&mut self, name: String, reach: T) {
        self.list.pop_if(|(last, _)| *last == name);
        if self.list.len() == MAX_SAVEPOINTS {
            self.list.drain(..MAX_SAVEPOINTS / 2);
            self.has_forgotten = true;
        }
        self.list.push((name, reach));
    }

    /// Drops the later ones, as the server does. `None` if it cannot be told which one is meant: the server compares
    /// names without their accents, so another spelling counts only if nothing else can be meant.
    pub(super) fn return_to(&mut self, savepoint: &str) -> Option<T> {
        let mut candidates = self.list.iter().enumerate().rev().filter(|(_, (name, _))| may_be_equal(name, savepoint));
        let (index, &(ref name, reach)) = candidates.next()?;
        if name != savepoint && (self.has_forgotten || candidates.next().is_some()) {
            return None;
        }
        self.list.truncate(index + 1);
        Some(reach)
    }
}

/// Whether two names in lower case could differ in their accents alone.
fn may_be_equal(a: &str, b: &str) -> bool {
    let alike =
        |(a, b): (char, char)| a == b || (a.is_lowercase() && b.is_lowercase() && !(a.is_ascii() && b.is_ascii()));
    a.chars().count() == b.chars().count() && a.chars().zip(b.chars()).all(alike)
}

pub(super) fn unknown_savepoint() -> Fault {
    let message = "a transaction was rolled back to a savepoint, and the undone rows cannot be told";
    Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(Reason::ErrUnsupportedDdl.remedy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_could_mean_either_of_two_is_not_guessed() {
        let mut savepoints = Savepoints::default();
        savepoints.set("e".into(), 0);
        assert_eq!(savepoints.return_to("é"), Some(0));
        savepoints.set("é".into(), 1);
        assert_eq!((savepoints.return_to("e"), savepoints.return_to("é")), (None, Some(1)));
    }

    #[test]
    fn only_distinct_names_push_an_old_one_out() {
        for (distinct, outer) in [(false, Some(0)), (true, None)] {
            let mut savepoints = Savepoints::default();
            savepoints.set("outer".into(), 0);
            (1..=MAX_SAVEPOINTS).for_each(|n| savepoints.set(format!("s{}", if distinct { n } else { 0 }), n));
            assert!(savepoints.list.len() <= MAX_SAVEPOINTS);
            assert_eq!(savepoints.return_to("outer"), outer);
        }
    }
}
