//! The controller as the lanes share it, with the clock and the meters.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use changefeed_model::meters::{METERS, Setback};

use super::controller::Controller;
use super::window::{Outcome, Window};

#[derive(Clone)]
pub struct Governor(Arc<Shared>);

struct Shared {
    created: Instant,
    limit: AtomicUsize,
    state: Mutex<(Window, Controller)>,
}

/// One attempt at a transaction. If it is just dropped, it counts as neither a commit nor a setback.
pub struct Flight {
    governor: Governor,
    began: Duration,
    outcome: Outcome,
}

impl Governor {
    /// Unless it `adapts`, the limit is always the ceiling.
    pub fn new(ceiling: usize, adapts: bool) -> Self {
        let controller = Controller::new(ceiling, adapts);
        let state = Mutex::new((Window::default(), controller));
        let governor = Self(Arc::new(Shared { created: Instant::now(), limit: AtomicUsize::new(1), state }));
        governor.publish(controller);
        governor
    }

    /// How many transactions may be under way. It changes only when a `Flight` ends.
    pub fn limit(&self) -> usize {
        self.0.limit.load(Relaxed)
    }

    /// Call it for each attempt, and after any pause before that.
    pub fn begin(&self) -> Flight {
        let (mut state, now) = self.lock();
        state.0.begin(now);
        Flight { governor: self.clone(), began: now, outcome: Outcome::Abandoned }
    }

    /// The clock is read under the lock, so that the window never sees it fall.
    fn lock(&self) -> (MutexGuard<'_, (Window, Controller)>, Duration) {
        let state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        (state, self.0.created.elapsed())
    }

    fn publish(&self, controller: Controller) {
        self.0.limit.store(controller.limit(), Relaxed);
        METERS.target.concurrency_limit.set(controller.limit() as u64);
        METERS.target.set_phase(controller.phase());
    }
}

impl Flight {
    /// `changes` are counted before they are collapsed, and `bytes` are those of the SQL.
    pub fn committed(mut self, changes: u64, bytes: u64) {
        self.outcome = Outcome::Committed { changes, bytes };
    }

    pub fn failed(mut self, setback: Setback) {
        METERS.target.note_setback(setback);
        self.outcome = Outcome::SetBack;
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        let (mut state, now) = self.governor.lock();
        let ((window, controller), took) = (&mut *state, now - self.began);
        METERS.target.busy_nanos.add_nanos(took);
        if let Outcome::Committed { .. } = self.outcome {
            METERS.target.transaction_micros.observe_time(took);
        }
        if let Some(sample) = window.end(self.began, now, self.outcome, controller.limit()) {
            *controller = controller.next(sample);
            self.governor.publish(*controller);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::setback_of;
    use super::*;

    #[test]
    fn busy_errors_lower_the_limit_unless_it_is_fixed() {
        for (code, adapts, expected) in
            [(9001, true, 1), (9002, true, 1), (9003, true, 1), (1205, true, 1), (9003, false, 16)]
        {
            let governor = Governor::new(16, adapts);
            (0..10).for_each(|_| governor.begin().failed(setback_of(code).unwrap()));
            assert_eq!(governor.limit(), expected, "{code}");
        }
        assert_eq!(setback_of(1062), None);
    }
}
