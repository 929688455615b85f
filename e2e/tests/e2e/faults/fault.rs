//! What a fault is, and what it is crossed with.

use std::fmt;

use anyhow::Result;
use futures::future::LocalBoxFuture;

use super::judge::Allowance;
use super::rig::{Rig, Servers};
use super::sinks::Sink;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    AtLeastOnce,
    ExactlyOnce,
}

impl Mode {
    pub const ALL: [Self; 2] = [Self::AtLeastOnce, Self::ExactlyOnce];

    /// The value of `sink.delivery`.
    pub fn name(self) -> &'static str {
        match self {
            Self::AtLeastOnce => "at-least-once",
            Self::ExactlyOnce => "exactly-once",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The copy is under way, beside the stream.
    Snapshot,
    Stream,
}

/// Causes the fault, calls [`Rig::fired`], and [`Rig::named`] if the feed cannot go on. The fault ends when it returns.
pub type Script<S> = for<'a> fn(&'a mut Rig<S>) -> LocalBoxFuture<'a, Result<()>>;

pub struct Fault<S> {
    pub name: &'static str,
    pub script: Script<S>,
    pub times: usize,
    pub allowance: Allowance,
    pub obstacle: fn() -> Option<String>,
    pub needs_new_feed: bool,
    /// Tells its servers how to set a feed up, where they have several ways. It comes before the name.
    pub scene: &'static str,
    only_phase: Option<Phase>,
}

/// A [`Fault`] of a name, an async function of the rig, and any further arguments for that.
macro_rules! fault {
    ($name:expr, $script:path $(, $argument:expr)*) => {
        $crate::faults::fault::Fault::new($name, |rig| Box::pin($script(rig $(, $argument)*)))
    };
}
pub(crate) use fault;

impl<S> Fault<S> {
    pub fn new(name: &'static str, script: Script<S>) -> Self {
        Self {
            name,
            script,
            times: 1,
            allowance: Allowance::default(),
            obstacle: || None,
            needs_new_feed: false,
            scene: "",
            only_phase: None,
        }
    }

    /// How often `make chaos` runs it in each mode and phase.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// At-least-once delivery may send changes again.
    pub fn may_repeat(self) -> Self {
        Self { allowance: Allowance { repeats: true, ..self.allowance }, ..self }
    }

    /// So may a worker that has been superseded.
    pub fn may_overlap(self) -> Self {
        Self { allowance: Allowance { repeats: true, overlaps: true }, ..self }
    }

    /// `obstacle` says why this machine cannot cause the fault, if it cannot.
    pub fn unless(self, obstacle: fn() -> Option<String>) -> Self {
        Self { obstacle, ..self }
    }

    /// It strikes at something that a feed does only once.
    pub fn on_a_new_feed(self) -> Self {
        Self { needs_new_feed: true, ..self }
    }

    pub fn in_scene(self, scene: &'static str) -> Self {
        Self { scene, ..self }
    }

    pub fn only_in(self, phase: Phase) -> Self {
        Self { only_phase: Some(phase), ..self }
    }

    pub fn renamed(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

impl<S: Servers> Fault<S> {
    pub fn title(&self) -> String {
        format!("{}{}{}{}", S::LABEL, self.scene, if self.scene.is_empty() { "" } else { "/" }, self.name)
    }

    /// It in each of its phases, and each mode that the sink has.
    pub fn cases(self) -> Vec<Case<S>> {
        let phases = [Phase::Snapshot, Phase::Stream];
        let all = (0..4).map(|nth| Case { fault: self, mode: Mode::ALL[nth % 2], phase: phases[(nth + nth / 2) % 2] });
        let is_possible = |case: &Case<S>| {
            S::Sink::MODES.contains(&case.mode) && self.only_phase.is_none_or(|phase| phase == case.phase)
        };
        all.filter(is_possible).collect()
    }
}

pub struct Case<S> {
    pub fault: Fault<S>,
    pub mode: Mode,
    pub phase: Phase,
}

impl<S: Servers> fmt::Display for Case<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.phase == Phase::Snapshot { "snapshot" } else { "stream" };
        write!(f, "{}/{}/{phase}", self.fault.title(), self.mode.name())
    }
}

// Deriving these would ask the same of the servers.
impl<S> Copy for Fault<S> {}

impl<S> Clone for Fault<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Case<S> {}

impl<S> Clone for Case<S> {
    fn clone(&self) -> Self {
        *self
    }
}
