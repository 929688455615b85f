//! Why a command did not succeed, and the exit code that tells a script.

pub type Result<T> = std::result::Result<T, Failure>;

/// Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The reader of the output has gone, as `head` does.
    Unread = 0,
    Failed = 1,
    Usage = 2,
    /// The command did its work, and the answer is no.
    Unfit = 3,
    NotFound = 4,
    Forbidden = 5,
    Unconfirmed = 6,
    TimedOut = 7,
    Interrupted = 130,
}

/// The codes of `diff`, which are those of every program of that name.
impl Exit {
    pub const DIFFERENT: Self = Self::Failed;
    pub const TROUBLE: Self = Self::Usage;
}

pub const EXIT_CODES: &str = "\
Exit codes (diff has its own: 0 equal, 1 different, 2 trouble):
  0  done
  1  the cluster cannot be reached, or something else failed
  2  a wrong argument or file
  3  the answer is no: not Ready, a failed check, a refused request, a setting that cannot be imported
  4  no such feed or pod, or changefeed is not installed
  5  not logged in, or a right is missing
  6  not confirmed, so nothing was changed
  7  timed out; a change that was made stays";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub exit: Exit,
    /// The cause, and on further lines the remedy. It is empty when the output has said it all.
    pub message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into() }
    }

    pub fn silent(exit: Exit) -> Self {
        Self::new(exit, "")
    }

    /// Adds a line.
    #[must_use]
    pub fn advise(mut self, advice: impl AsRef<str>) -> Self {
        self.message = format!("{}\n{}", self.message, advice.as_ref());
        self
    }
}
