//! How a feed fares, in one value; and the operator's own reason codes. The worker's are in `changefeed_crds`.

use changefeed_crds::reason::{Reason, Retry};
use changefeed_crds::report::{self, Report};

/// `status.state`: the worker's states, and those in which no worker speaks for the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Pending,
    Starting,
    Running,
    Retrying,
    Blocked,
    Stalled,
    Standby,
    Stopping,
    Finished,
    Suspended,
    Deleting,
    Unknown,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Starting => "Starting",
            Self::Running => "Running",
            Self::Retrying => "Retrying",
            Self::Blocked => "Blocked",
            Self::Stalled => "Stalled",
            Self::Standby => "Standby",
            Self::Stopping => "Stopping",
            Self::Finished => "Finished",
            Self::Suspended => "Suspended",
            Self::Deleting => "Deleting",
            Self::Unknown => "Unknown",
        }
    }
}

impl From<report::State> for State {
    fn from(state: report::State) -> Self {
        match state {
            report::State::Starting => Self::Starting,
            report::State::Running => Self::Running,
            report::State::Retrying => Self::Retrying,
            report::State::Blocked => Self::Blocked,
            report::State::Stalled => Self::Stalled,
            report::State::Standby => Self::Standby,
            report::State::Stopping => Self::Stopping,
            report::State::Finished => Self::Finished,
        }
    }
}

/// Which conditions are true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// Ready too.
    Finished,
    Reconciling,
    Stalled,
    /// Stopped on purpose.
    Resting,
}

macro_rules! codes {
    ($($code:ident: $state:ident, $health:ident, $remedy:literal;)*) => {
        /// A reason code of the operator's own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($code,)*
        }

        impl Code {
            #[cfg(test)]
            const ALL: &[Code] = &[$(Code::$code,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Code::$code => stringify!($code),)* }
            }

            /// The state, the condition, and the remedy, which is empty when nothing is wrong.
            fn meaning(self) -> (State, Health, &'static str) {
                match self { $(Code::$code => (State::$state, Health::$health, $remedy),)* }
            }
        }
    };
}

codes! {
    WorkerPending: Pending, Reconciling, "";
    Rescaling: Pending, Reconciling, "";
    Suspending: Stopping, Reconciling, "";
    Suspended: Suspended, Resting, "";
    CleaningUp: Deleting, Reconciling, "";

    ErrNameTaken: Stalled, Stalled, "Delete or rename that object, or give the feed another name.";
    ErrWorkerRefused: Stalled, Stalled, "Correct spec.pod, or the quota, policy or permission that the message names.";
    ErrApiServer: Retrying, Reconciling, "If it persists, check the API server and its admission webhooks.";
    ErrUnschedulable: Retrying, Reconciling,
        "Add capacity, or change resources, nodeSelector, tolerations or affinity in spec.pod.";
    ErrImagePull: Retrying, Reconciling,
        "Check the chart's image values, and that its pull secrets exist in the feed's namespace.";
    ErrPodStuck: Retrying, Reconciling,
        "Read its events with kubectl describe pod. Look for a volume, the network, a slow pull or a tiny memory limit.";
    ErrOutOfMemory: Retrying, Reconciling, "Raise spec.pod.resources.limits.memory.";
    ErrWorkerCrashed: Retrying, Reconciling, "Read the pod's log, with kubectl logs --previous.";
    ErrWorkerUnreachable: Unknown, Reconciling,
        "Check the pod's node, and that network policies let the operator reach port 8080 of the pod.";
    ErrReportRejected: Unknown, Stalled, "Run the operator and the worker from the same version of the image.";
    ErrCleanupIncomplete: Deleting, Stalled,
        "Delete it yourself, or a feed created under the same name will resume from it.";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub state: State,
    pub health: Health,
    pub reason: &'static str,
    pub message: String,
    /// Present exactly when something is wrong.
    pub remedy: Option<String>,
}

impl Verdict {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let (state, health, remedy) = code.meaning();
        let remedy = (!remedy.is_empty()).then(|| remedy.to_owned());
        Self { state, health, reason: code.as_str(), message: message.into(), remedy }
    }

    /// For what the operator sees before the worker does.
    pub fn stalled(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            state: State::Stalled,
            health: Health::Stalled,
            reason: reason.as_str(),
            message: message.into(),
            remedy: Some(reason.remedy().to_owned()),
        }
    }

    pub fn of_report(report: &Report) -> Self {
        let state = State::from(report.state);
        let health = match state {
            State::Blocked | State::Stalled => Health::Stalled,
            State::Finished => Health::Finished,
            _ if report.ready => Health::Ready,
            _ => Health::Reconciling,
        };
        let remedy = (report.reason.retry() != Retry::NotNeeded)
            .then(|| report.remedy.clone().unwrap_or_else(|| report.reason.remedy().to_owned()));
        Self { state, health, reason: report.reason.as_str(), message: report.message.clone(), remedy }
    }

    /// The line that `kubectl get` shows. An error starts with its code.
    pub fn summary(&self) -> String {
        let message = self.message.split_whitespace().collect::<Vec<_>>().join(" ");
        if self.remedy.is_some() && !message.starts_with(self.reason) {
            format!("{}: {message}", self.reason)
        } else {
            message
        }
    }

    /// The summary, and then the remedy.
    pub fn advice(&self) -> String {
        match &self.remedy {
            Some(remedy) => format!("{}. {remedy}", self.summary().trim_end_matches('.')),
            None => self.summary(),
        }
    }
}

/// Cuts `text` to at most `max_bytes`, and marks the cut.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    const MARK: &str = "...";
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}{MARK}", &text[..text.floor_char_boundary(max_bytes.saturating_sub(MARK.len()))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_every_code_and_state() {
        let manual = include_str!("../../../docs/status.md");
        let codes = Code::ALL.iter().flat_map(|code| [code.as_str(), code.meaning().0.as_str()]);
        let reasons = Reason::ALL.iter().map(|reason| reason.as_str());
        let states = report::State::ALL.iter().map(|state| State::from(*state).as_str());
        for name in codes.chain(reasons).chain(states) {
            assert!(manual.contains(&format!("\n| `{name}` |")), "docs/status.md lacks {name}");
        }
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(shorten("表表表", 9), "表表表");
        assert_eq!(shorten("表表表", 8), "表...");
    }
}
