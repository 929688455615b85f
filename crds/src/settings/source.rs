//! Resolves `spec.source`.

use super::{DEFAULT_SPILL_QUOTA_BYTES, MysqlSettings, SpecError, credentials, position, snapshot, syntax, tls};
use crate::resource::Source;

const DEFAULT_PORT: u16 = 3306;

pub(super) fn resolve(source: &Source, is_case_sensitive: bool) -> Result<MysqlSettings, SpecError> {
    let (host, port) = address(&source.uri).map_err(|problem| SpecError::new("spec.source.uri", problem))?;
    Ok(MysqlSettings {
        host: host.trim_matches(['[', ']']).to_owned(),
        port,
        secret: source.secret.clone(),
        credentials: credentials::resolve("spec.source", Some(&source.secret), source.credentials.as_ref())?,
        tls: tls::resolve("spec.source", source.tls.as_ref(), source.credentials.as_ref())?,
        mode: source.mode.unwrap_or_default(),
        start_from: position::start_from(source)?,
        snapshot: snapshot::resolve(source, is_case_sensitive)?,
        spill_quota_bytes: spill_quota(source)?,
    })
}

fn spill_quota(source: &Source) -> Result<u64, SpecError> {
    let Some(written) = &source.spill_quota else { return Ok(DEFAULT_SPILL_QUOTA_BYTES) };
    syntax::size(&written.to_string()).ok_or_else(|| SpecError::new("spec.source.spill-quota", syntax::NOT_A_SIZE))
}

fn address(uri: &str) -> Result<(&str, u16), String> {
    if syntax::has_credentials(uri) {
        return Err("must not hold a user or a password; put them in the Secret that source.secret names".to_owned());
    }
    let rest = uri.strip_prefix("mysql://").ok_or("must be mysql://host or mysql://host:port")?;
    let address = rest.strip_suffix('/').unwrap_or(rest);
    if address.contains('?') {
        return Err("takes no parameters; remove the `?` and what follows it".to_owned());
    }
    if address.contains('/') {
        return Err("names no database; choose tables in spec.filter.rules".to_owned());
    }
    syntax::host_and_port(address, DEFAULT_PORT)
}
