//! What status says about the target's tables.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Status has little room, and the log has them all.
const KEPT: usize = 10;

/// Clones share one list, so it can be read while DDL runs.
#[derive(Clone, Default)]
pub(super) struct Warnings(Arc<Mutex<VecDeque<String>>>);

impl Warnings {
    pub(super) fn add(&self, warning: String) {
        let mut all = self.all();
        if !all.contains(&warning) {
            if all.len() == KEPT {
                all.pop_front();
            }
            tracing::warn!("{warning}");
            all.push_back(warning);
        }
    }

    pub(super) fn withdraw(&self, warning: &str) {
        self.all().retain(|other| other != warning);
    }

    pub(super) fn list(&self) -> Vec<String> {
        self.all().iter().cloned().collect()
    }

    fn all(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
