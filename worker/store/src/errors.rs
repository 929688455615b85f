//! What a store's error means, in words that hold no credential and stay the same from try to try.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind};

use changefeed_model::Fault;

const LONGEST_CAUSE: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Trouble {
    pub kind: Kind,
    pub cause: String,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    NoSuchObject,
    /// The condition of a write did not hold.
    Conflict,
    /// The store knows the feed, and refuses this request.
    NotAllowed,
    LoginRefused,
    /// The bucket or the folder is wrong, or no client can be made of the credentials.
    Misconfigured,
    /// The Secret cannot be used, as this says.
    Secret(Box<Fault>),
    Untrusted,
    HostMismatch,
    /// It has no conditional writes.
    Unsuitable,
    Full,
    Silent,
    Unavailable,
}

impl Trouble {
    pub fn new(kind: Kind, cause: impl Display) -> Self {
        let text = cause.to_string();
        Self { kind, cause: text.lines().next().unwrap_or_default().trim().chars().take(LONGEST_CAUSE).collect() }
    }

    /// For an error before any request. A parser's may quote the credential that it choked on.
    pub(crate) fn of_setup(error: &object_store::Error) -> Self {
        let root = root_of(error);
        match root.downcast_ref::<io::Error>() {
            Some(error) => Self::new(Kind::Misconfigured, error),
            None => Self::new(Kind::Misconfigured, root.to_string().split(['"', '`', '\'']).next().unwrap_or_default()),
        }
    }
}

impl From<object_store::Error> for Trouble {
    fn from(error: object_store::Error) -> Self {
        use object_store::Error::{
            AlreadyExists, NotFound, NotImplemented, PermissionDenied, Precondition, Unauthenticated,
        };
        let root = root_of(&error);
        let text = root.to_string();
        // The rest of an answer may quote the request's key and signature.
        let code = text.split_once("<Code>").and_then(|(_, rest)| Some(rest.split_once("</Code>")?.0));
        // A listing and a deletion report every status alike, so the code comes first.
        let known = code.and_then(kind_of_code).or_else(|| kind_of_io(root.downcast_ref()?));
        let kind = known.unwrap_or_else(|| match &error {
            NotFound { .. } => Kind::NoSuchObject,
            AlreadyExists { .. } | Precondition { .. } => Kind::Conflict,
            PermissionDenied { .. } | Unauthenticated { .. } => Kind::LoginRefused,
            NotImplemented { .. } => Kind::Unsuitable,
            _ if text.contains("507 Insufficient Storage") => Kind::Full,
            _ if text.contains("certificate not valid for name") => Kind::HostMismatch,
            _ if text.contains("invalid peer certificate") => Kind::Untrusted,
            _ => Kind::Unavailable,
        });
        match (code, &kind) {
            (_, Kind::NoSuchObject) => Self::new(kind, "it is not there"),
            (Some(code), _) => Self::new(kind, format!("it answered {code}")),
            (None, _) => Self::new(kind, text),
        }
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::new(kind_of_io(&error).unwrap_or(Kind::Unavailable), error)
    }
}

fn kind_of_code(code: &str) -> Option<Kind> {
    Some(match code {
        "NoSuchBucket" | "ContainerNotFound" | "AuthorizationHeaderMalformed" | "PermanentRedirect" => {
            Kind::Misconfigured
        }
        "NoSuchKey" | "BlobNotFound" => Kind::NoSuchObject,
        "AccessDenied" | "AuthorizationPermissionMismatch" => Kind::NotAllowed,
        "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken" => Kind::LoginRefused,
        "AuthenticationFailed" | "AuthorizationFailure" => Kind::LoginRefused,
        "XMinioStorageFull" | "XMinioAdminBucketQuotaExceeded" | "QuotaExceeded" => Kind::Full,
        "NotImplemented" => Kind::Unsuitable,
        _ => return None,
    })
}

fn kind_of_io(error: &io::Error) -> Option<Kind> {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::NotADirectory => {
            Some(Kind::Misconfigured)
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Some(Kind::Full),
        _ => None,
    }
}

/// The errors around it quote the request's URL, which may hold a token, and its duration.
fn root_of(error: &object_store::Error) -> &(dyn Error + 'static) {
    let mut root: &(dyn Error + 'static) = error;
    while let Some(source) = root.source() {
        root = source;
    }
    root
}
