//! What a server's errors mean for the feed, which depends on the end that the server is.

use std::fmt::{self, Display};

use changefeed_model::{Fault, Reason};

use crate::code;

/// It prints as its key in the spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Sink,
}

/// What can go wrong at either end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    Unavailable,
    LoginFailed,
    AccessDenied,
    Untrusted,
    HostMismatch,
    Tls,
}

impl Side {
    pub(crate) fn reason(self, problem: Problem) -> Reason {
        let (of_source, of_sink) = match problem {
            Problem::Unavailable => (Reason::ErrSourceUnavailable, Reason::ErrSinkUnavailable),
            Problem::LoginFailed => (Reason::ErrSourceLoginFailed, Reason::ErrSinkLoginFailed),
            Problem::AccessDenied => (Reason::ErrSourceAccessDenied, Reason::ErrSinkAccessDenied),
            Problem::Untrusted => (Reason::ErrSourceUntrusted, Reason::ErrSinkUntrusted),
            Problem::HostMismatch => (Reason::ErrSourceHostMismatch, Reason::ErrSinkHostMismatch),
            Problem::Tls => (Reason::ErrSourceTls, Reason::ErrSinkTls),
        };
        if self == Self::Source { of_source } else { of_sink }
    }

    /// The general advice of a sink's reasons is for every kind of sink, so a target gets its own.
    pub(crate) fn fault(self, problem: Problem, message: impl Into<String>) -> Fault {
        let fault = Fault::new(self.reason(problem), message);
        if self == Self::Source {
            return fault;
        }
        fault.with_remedy(match problem {
            Problem::Unavailable => "Check that the target is up and that sink.uri can be reached from the worker.",
            Problem::LoginFailed => {
                "Correct the username and password in sink.secret. Check too that the account may log in from the \
                 worker's address, and that the Secret has the client certificate that it requires, if any."
            }
            Problem::AccessDenied => {
                "On the target, grant the feed's user the privilege that the message names, for the replicated \
                 databases and for sink.checkpoint-database."
            }
            Problem::Untrusted => {
                "Put the certificate of the target's authority in the sink's Secret as ca.crt, or name it in \
                 sink.credentials.ca."
            }
            Problem::HostMismatch => {
                "Put a name that the certificate lists in sink.uri or sink.tls.server-name. For one that lists none, \
                 as those that MySQL makes itself, set sink.tls.mode: verify-ca."
            }
            Problem::Tls => "Make the target's TLS settings and sink.tls agree. TLS 1.2 or 1.3 is needed.",
        })
    }

    /// For an error that the server has sent.
    pub fn refused(self, number: u16, message: &str) -> Fault {
        let text = format!("MySQL error {number}: {message}");
        let no_login = |remedy: &str| self.fault(Problem::LoginFailed, &text).with_remedy(remedy);
        let is_sink = self == Self::Sink;
        match number {
            code::ACCESS_DENIED
            | code::ACCESS_DENIED_WITHOUT_PASSWORD
            | code::DATABASE_ACCESS_DENIED
            | code::TABLE_ACCESS_DENIED
            | code::PRIVILEGE_NEEDED => self.fault(Problem::AccessDenied, text),
            code::COLUMN_ACCESS_DENIED if is_sink => self.fault(Problem::AccessDenied, text),
            code::HOST_NOT_ALLOWED => {
                no_login("On the server, let the feed's account log in from the worker's address.")
            }
            // The server also answers so, at random, for a user that does not exist.
            code::PLUGIN_NOT_LOADED => {
                no_login("Check the Secret's username, and that the user is IDENTIFIED WITH caching_sha2_password.")
            }
            code::HOST_BLOCKED => no_login(
                "Too many handshakes have failed, as with a wrong CA. Mend that, then on the server: TRUNCATE \
                 performance_schema.host_cache; or on MariaDB: FLUSH HOSTS;",
            ),
            code::PASSWORD_MUST_CHANGE | code::PASSWORD_EXPIRED => {
                no_login("Give the account a new password, and put it in the Secret.")
            }
            code::ACCOUNT_LOCKED
            | code::LOCKED_BY_FAILED_LOGINS
            | code::MARIADB_USER_BLOCKED
            | code::MARIADB_ACCOUNT_LOCKED => {
                no_login("Check the password in the Secret, then on the server: ALTER USER ... ACCOUNT UNLOCK;")
            }
            code::TLS_REQUIRED => {
                self.fault(Problem::Tls, text).with_remedy(format!("Remove {self}.tls.mode: disabled."))
            }
            code::OPTION_PREVENTS | code::READ_ONLY_TRANSACTION | code::READ_ONLY_MODE if is_sink => self
                .fault(Problem::Unavailable, text)
                .with_remedy("Point sink.uri at the server that takes writes, or turn read_only off on this one."),
            code::TOO_MANY_CONNECTIONS | code::TOO_MANY_USER_CONNECTIONS | code::USER_LIMIT_REACHED if is_sink => self
                .fault(Problem::Unavailable, text)
                .with_remedy("Raise the target's limit that the message names, or lower worker-count."),
            _ if is_sink && code::DISK_FULL.contains(&number) => Fault::new(Reason::ErrSinkFull, text),
            // A purged binlog ends up here too. The next start finds out what exactly is missing.
            _ => self.fault(Problem::Unavailable, text),
        }
    }

    /// For a connection that is of no more use.
    pub fn broken(self, cause: impl Display) -> Fault {
        self.unavailable(format!("the connection to {} failed: {cause}", self.server()))
    }

    pub fn unavailable(self, message: impl Into<String>) -> Fault {
        self.fault(Problem::Unavailable, message)
    }

    /// Names the server in a message.
    pub(crate) fn server(self) -> &'static str {
        if self == Self::Source { "MySQL" } else { "the target" }
    }
}

impl Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Source { "source" } else { "sink" })
    }
}
