//! The error that every stage speaks.

pub use changefeed_crds::reason::Reason;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why data does not move. The reason decides whether and how the worker retries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Fault {
    pub reason: Reason,
    /// What happened, and to what. Shown to users, so it never holds a credential.
    pub message: String,
    remedy: Option<String>,
}

impl Fault {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), remedy: None }
    }

    /// Replaces the reason's general advice with exact advice.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// One error that tells of both, under this one's reason.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let message = format!("{}; also, {other}", self.message);
        Self::new(self.reason, message).with_remedy(format!("{} Also: {}", self.remedy(), other.remedy()))
    }

    pub fn remedy(&self) -> &str {
        self.remedy.as_deref().unwrap_or(self.reason.remedy())
    }
}

/// What a check has found: problems stop a feed, and warnings do not.
#[derive(Debug, Default)]
pub struct Findings {
    pub problems: Vec<Fault>,
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn merge(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.warnings.extend(other.warnings);
    }
}
