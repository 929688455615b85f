//! The URI of a folder or an object store. No error quotes it, since it could hold a misplaced key.

use std::collections::BTreeMap;

use super::{SpecError, StoreAddress, query, syntax};

pub(crate) const HAS_CREDENTIALS: &str =
    "must not hold credentials; put them in the Secret that claim-check-secret names";
pub(crate) const NOT_A_STORE: &str =
    "must be s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder";

/// The schemes of each kind of store, and its parameters.
pub(crate) const KINDS: [(&[&str], &[&str]); 4] = [
    (&["s3"], &["endpoint", "region", "force-path-style"]),
    (&["gcs", "gs"], &[]),
    (&["azblob", "azure"], &["account-name", "endpoint"]),
    (&["file"], &[]),
];

/// TiCDC's other parameters of stores, and what serves instead.
pub(crate) const NOT_IMPLEMENTED: [(&[&str], &str); 5] = [
    (&["storage-class", "access-tier"], "give the bucket a lifecycle rule or a default tier"),
    (&["sse", "sse-kms-key-id", "encryption-scope"], "set the bucket's default encryption"),
    (&["acl", "predefined-acl"], "grant access in the bucket's policy"),
    (&["role-arn", "external-id", "profile"], "give the role to the service account in pod.serviceAccountName"),
    (&["provider", "use-accelerate-endpoint"], "set endpoint and force-path-style as the store needs"),
];

/// `None` for a scheme that is no store's.
pub fn parameters(scheme: &str) -> Option<&'static [&'static str]> {
    KINDS.into_iter().find(|(schemes, _)| schemes.contains(&scheme)).map(|(_, parameters)| parameters)
}

/// What to say of a parameter that is not among `known`, if some store in TiCDC has it.
pub fn refusal(name: &str, known: &[&str]) -> Option<String> {
    let instead = NOT_IMPLEMENTED.into_iter().find(|(names, _)| names.contains(&name));
    let is_of_another = KINDS.iter().any(|(_, parameters)| parameters.contains(&name));
    let advice = instead.map(|(_, advice)| format!("is not implemented; remove it, and {advice}"));
    advice.or_else(|| is_of_another.then(|| takes_only(known)))
}

fn takes_only(known: &[&str]) -> String {
    match known {
        [] => "is not implemented; this kind of store takes no parameters".to_owned(),
        _ => format!("is not implemented; this kind of store takes only: {}", known.join(", ")),
    }
}

/// The URI without its parameters and without a final slash, and what it points to.
pub(super) fn parse(field: &str, uri: &str) -> Result<(String, StoreAddress), SpecError> {
    if syntax::has_store_credentials(uri) {
        return Err(SpecError::new(field, HAS_CREDENTIALS));
    }
    parse_with(field, uri, |_, known| Some(takes_only(known))).map(|(location, address, _)| (location, address))
}

/// Also gives the parameters. `refusal` judges each that is not the store's own, and is told which are.
pub(super) fn parse_with(
    field: &str,
    uri: &str,
    refusal: impl Fn(&str, &[&'static str]) -> Option<String>,
) -> Result<(String, StoreAddress, BTreeMap<String, String>), SpecError> {
    let invalid = |problem: &str| SpecError::new(field, problem);
    let (location, query) = uri.split_once('?').unwrap_or((uri, ""));
    let location = location.trim_end_matches('/');
    let (scheme, rest) = location.split_once("://").ok_or_else(|| invalid(NOT_A_STORE))?;
    // Readers would not agree on whether a `%` escapes.
    if uri.contains('#') || rest.contains(|character: char| character == '%' || character.is_control()) {
        return Err(invalid("may have no `#`, and no `%` or control character in its path"));
    }
    let known = parameters(scheme).ok_or_else(|| invalid(NOT_A_STORE))?;
    let parameters =
        Parameters::parse(field, query, |name| if known.contains(&name) { None } else { refusal(name, known) })?;
    let bucket = || bucket_and_prefix(rest).map_err(invalid);

    let address = match scheme {
        "file" if rest.starts_with('/') => StoreAddress::Folder { path: rest.to_owned() },
        "file" => return Err(invalid("must name an absolute folder, with three slashes, as in file:///mnt/data")),
        "s3" => {
            let (bucket, prefix) = bucket()?;
            StoreAddress::S3 {
                bucket,
                prefix,
                endpoint: parameters.get("endpoint", syntax::http_url)?,
                region: parameters.get("region", host_label)?,
                force_path_style: parameters.get("force-path-style", syntax::boolean)?,
            }
        }
        "gcs" | "gs" => {
            let (bucket, prefix) = bucket()?;
            StoreAddress::Gcs { bucket, prefix }
        }
        "azblob" | "azure" => {
            let (container, prefix) = bucket()?;
            let account = parameters.get("account-name", host_label)?;
            StoreAddress::Azure { container, prefix, account, endpoint: parameters.get("endpoint", syntax::http_url)? }
        }
        _ => return Err(invalid(NOT_A_STORE)),
    };
    Ok((location.to_owned(), address, parameters.values))
}

fn bucket_and_prefix(text: &str) -> Result<(String, String), &'static str> {
    let (bucket, prefix) = text.split_once('/').unwrap_or((text, ""));
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !bucket.starts_with(|first: char| first.is_ascii_alphanumeric()) || !bucket.bytes().all(is_allowed) {
        return Err("must name a bucket or a container, of letters, digits, `.`, `_` and `-`");
    }
    if !prefix.is_empty() && prefix.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err("has a prefix with `//`, `.` or `..` in it; remove that");
    }
    Ok((bucket.to_owned(), prefix.to_owned()))
}

/// The store's client puts such a value into a host name.
fn host_label(text: &str) -> Result<String, String> {
    let is_label = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_label.then(|| text.to_owned()).ok_or_else(|| "must be letters, digits and `-`".to_owned())
}

struct Parameters<'a> {
    field: &'a str,
    values: BTreeMap<String, String>,
}

impl<'a> Parameters<'a> {
    /// As in TiCDC, a name may have `_` for `-`.
    fn parse(field: &'a str, text: &str, refusal: impl Fn(&str) -> Option<String>) -> Result<Self, SpecError> {
        let normal = |pair: &str| {
            let (name, value) = pair.split_at(pair.find('=').unwrap_or(pair.len()));
            name.replace('_', "-") + value
        };
        let text = text.split('&').map(normal).collect::<Vec<_>>().join("&");
        Ok(Self { field, values: query::parse(field, &text, refusal)? })
    }

    fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, SpecError> {
        let value = self.values.get(name).map(|text| parse(text)).transpose();
        value.map_err(|problem| SpecError::new(query::field(self.field, name), problem))
    }
}
