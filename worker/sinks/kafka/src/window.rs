//! Which messages are in flight, and how far the acknowledgements reach without a gap.
//!
//! Verdicts arrive in any order, and a later message can succeed after an earlier one has failed. Only
//! the unbroken prefix counts: a failed message stays at the window's front for good.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode;
use tokio::sync::Notify;

use crate::client::{DELIVERY_TIMEOUT, is_size_refusal, lock};

#[derive(Default)]
pub(crate) struct Window {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    slots: VecDeque<Slot>,
    /// The length of the prefix, which is also the sequence number of the first slot.
    pub(crate) acknowledged: u64,
    pub(crate) acknowledged_bytes: u64,
    /// Of all slots, so that a slow partition bounds the window too.
    pub(crate) bytes: u64,
    undecided: usize,
    /// Since when the first slot has been first.
    front_since: Option<Instant>,
    pub(crate) failure: Option<RDKafkaErrorCode>,
}

struct Slot {
    /// The number of the change that the message belongs to.
    change: u64,
    bytes: u64,
    stored: bool,
}

impl State {
    /// The sequence number that the next message gets.
    pub(crate) fn end(&self) -> u64 {
        self.acknowledged + self.slots.len() as u64
    }

    fn is_overdue(&self) -> bool {
        self.front_since.is_some_and(|since| since.elapsed() > DELIVERY_TIMEOUT)
    }

    /// The first change with a message that is not acknowledged.
    pub(crate) fn first_open_change(&self) -> Option<u64> {
        self.slots.front().map(|slot| slot.change)
    }
}

impl Window {
    pub(crate) fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&lock(&self.state))
    }

    /// Returns the message's sequence number, unless one has failed or the window holds `max_bytes`.
    #[inline]
    pub(crate) fn try_open(&self, change: u64, bytes: u64, max_bytes: u64) -> Option<u64> {
        let mut state = lock(&self.state);
        if state.failure.is_some() || state.bytes >= max_bytes {
            return None;
        }
        state.front_since.get_or_insert_with(Instant::now);
        state.slots.push_back(Slot { change, bytes, stored: false });
        state.bytes += bytes;
        state.undecided += 1;
        Some(state.end() - 1)
    }

    /// Call it once for each opened message.
    pub(crate) fn decide(&self, sequence: u64, verdict: Result<(), RDKafkaErrorCode>) {
        let mut guard = lock(&self.state);
        let state = &mut *guard;
        state.undecided -= 1;
        match verdict {
            Ok(()) => state.slots[(sequence - state.acknowledged) as usize].stored = true,
            // The client fails everything else after a refusal, and may report those first.
            Err(code) if is_size_refusal(code) => state.failure = Some(code),
            Err(code) => state.failure = state.failure.or(Some(code)),
        }
        while let Some(slot) = state.slots.pop_front_if(|slot| slot.stored) {
            state.acknowledged += 1;
            state.acknowledged_bytes += slot.bytes;
            state.bytes -= slot.bytes;
            state.front_since = state.slots.front().map(|_| Instant::now());
        }
        drop(guard);
        self.changed.notify_waiters();
    }

    /// Waits until `condition` holds, or fails if a message has failed first.
    pub(crate) async fn wait(&self, condition: impl Fn(&State) -> bool) -> Result<(), RDKafkaErrorCode> {
        self.wait_for(|state| if condition(state) { Some(Ok(())) } else { state.failure.map(Err) }).await
    }

    /// Waits until every message has its verdict, or the first is overdue.
    pub(crate) async fn settled(&self) {
        self.wait_for(|state| (state.undecided == 0 || state.is_overdue()).then_some(())).await;
    }

    async fn wait_for<T>(&self, answer: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(answer) = self.read(&answer) {
                return answer;
            }
            if tokio::time::timeout(Duration::from_secs(1), changed).await.is_err() {
                let mut state = lock(&self.state);
                if state.is_overdue() {
                    state.failure.get_or_insert(RDKafkaErrorCode::MessageTimedOut);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_later_success_does_not_cover_an_earlier_failure() {
        let window = Window::default();
        let sequences = [0, 1, 1, 2].map(|change| window.try_open(change, 10, 100).unwrap());
        window.decide(sequences[3], Ok(()));
        assert_eq!(window.read(State::first_open_change), Some(0));

        window.decide(sequences[0], Ok(()));
        window.decide(sequences[1], Ok(()));
        assert!(window.settled().now_or_never().is_none());
        window.decide(sequences[2], Err(RDKafkaErrorCode::MessageTimedOut));

        assert!(window.settled().now_or_never().is_some());
        assert_eq!(window.read(State::first_open_change), Some(1), "half of change 1 is not enough");
        assert_eq!(window.wait(|state| state.acknowledged >= 2).now_or_never(), Some(Ok(())));
        let past_the_gap = window.wait(|state| state.acknowledged >= 4).now_or_never();
        assert_eq!(past_the_gap, Some(Err(RDKafkaErrorCode::MessageTimedOut)));
        assert_eq!(window.try_open(3, 10, 100), None);
    }

    #[test]
    fn the_window_is_bounded_in_bytes_but_takes_one_message_of_any_size() {
        let window = Window::default();
        let huge = window.try_open(0, 1000, 100).unwrap();
        assert_eq!(window.try_open(1, 1, 100), None);
        window.decide(huge, Ok(()));
        assert_eq!(window.try_open(1, 1, 100), Some(1));
    }
}
