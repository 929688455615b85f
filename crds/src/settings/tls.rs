//! Resolves the `tls` of a MySQL server, at either end.

use super::{SpecError, syntax};
use crate::resource::{Credentials, SourceTls, TlsMode};

pub(crate) const NOT_A_SERVER_NAME: &str = "must be a host name or an IP address, without a port or brackets";
pub(crate) const UNUSED_WITHOUT_TLS: &str = "is not used with tls.mode disabled; remove one of them";
pub(crate) const UNUSED_UNVERIFIED: &str = "is used only with tls.mode verify-ca or verify-identity";

/// Refuses what the mode would ignore, since its author would believe the connection safer than it is.
/// `parent` is the path of the two keys, such as `spec.source`.
pub(super) fn resolve(
    parent: &str,
    tls: Option<&SourceTls>,
    credentials: Option<&Credentials>,
) -> Result<SourceTls, SpecError> {
    let tls = tls.cloned().unwrap_or_default();
    let Credentials { ca, cert, key, .. } = credentials.cloned().unwrap_or_default();
    let is_disabled = tls.mode == Some(TlsMode::Disabled);
    let is_unverified = matches!(tls.mode, Some(TlsMode::Disabled | TlsMode::Preferred | TlsMode::Required));
    let is_name = |name: &String| name.parse::<std::net::IpAddr>().is_ok() || syntax::is_host_name(name);
    let problems = [
        ("tls.server-name", !tls.server_name.iter().all(is_name), NOT_A_SERVER_NAME),
        ("tls.server-name", is_disabled && tls.server_name.is_some(), UNUSED_WITHOUT_TLS),
        ("credentials.ca", is_unverified && ca.is_some(), UNUSED_UNVERIFIED),
        ("credentials.cert", is_disabled && cert.is_some(), UNUSED_WITHOUT_TLS),
        ("credentials.key", is_disabled && key.is_some(), UNUSED_WITHOUT_TLS),
    ];
    match problems.into_iter().find(|(_, applies, _)| *applies) {
        Some((field, _, problem)) => Err(SpecError::new(format!("{parent}.{field}"), problem)),
        None => Ok(tls),
    }
}
