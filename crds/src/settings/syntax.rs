//! The small languages of names and values. The CRD's rules use the same patterns.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

/// A DNS subdomain, which is what Kubernetes takes as the name of most objects.
pub(crate) const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

/// Kubernetes' own rule, which also keeps the key a plain file name: it is not `.`, and does not begin with `..`.
pub(crate) const SECRET_KEY: &str = r"^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$";

pub(crate) const HOST_NAME: &str = r"^[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_][A-Za-z0-9_-]*)*\.?$";

/// Of the checkpoint's database. In lower case, it is the same one under every `lower_case_table_names`.
pub(crate) const DATABASE_NAME: &str = r"^[a-z0-9_-]{1,64}$";

/// Also the form of a client id.
pub(crate) const TOPIC_NAME: &str = r"^[A-Za-z0-9._-]+$";

pub(crate) const PASSWORD_PARAMETER: &str = r"(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=";

/// The parameters in which object stores take credentials.
pub(crate) const STORE_CREDENTIAL: &str =
    r"(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)=";

/// A folder below /mnt. No name in it starts with a dot, so it cannot lead out.
pub(crate) const MOUNTED_FOLDER: &str = r"^file:///mnt(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+/*$";

/// Without a user, parameters or a fragment.
pub(crate) const HTTP_URL: &str =
    r"^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~:%/-]*)?$";

pub(crate) const NOT_AN_HTTP_URL: &str = "must be http://host:port or https://host:port, with a path if need be";

const OFFSET: &str = r"^[-+](0[0-9]|1[0-4]):[0-5][0-9]$";

/// As Go writes one, such as `1m30s`.
pub(crate) const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$";

pub(crate) const NOT_A_TIMEOUT: &str = "must be a duration from 1ms to 1h, such as 10s";

/// A Kubernetes quantity that is not negative.
pub(crate) const QUANTITY: &str = r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$";

/// A quantity of bytes. It leaves out the suffix `m`, which means a thousandth and is always a slip for `M`.
pub(crate) const SIZE: &str = r"^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$";

pub(crate) const MAX_SIZE: u64 = 1 << 50;

pub(crate) const NOT_A_SIZE: &str = "must be a size such as 512Mi or 10Gi, or a number of bytes, from 1 to 1024Ti";

/// RFC 3339 in the years 1970 to 2999. The zone is required, since the user's and the server's often differ.
pub(crate) const TIME: &str = r"^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$";

/// The characters of MySQL's and MariaDB's notations. The source parses the set, since it knows the server's kind.
pub(crate) const GTID_SET: &str = r"^[ \t\r\n]*[0-9A-Fa-f][-0-9A-Za-z_:, \t\r\n]*$";

pub(crate) const BINLOG_FILE: &str = r"^[^/\\\x00-\x1f]+\.[0-9]+$";

pub(super) const MAX_TOPIC_NAME_LENGTH: usize = 249;

pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

pub(super) fn is_object_name(name: &str, max_length: usize) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(OBJECT_NAME));
    name.len() <= max_length && PATTERN.is_match(name)
}

pub(super) fn is_secret_key(key: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(SECRET_KEY));
    key.len() <= 253 && PATTERN.is_match(key)
}

pub(super) fn is_host_name(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(HOST_NAME));
    name.len() <= 253 && PATTERN.is_match(name)
}

pub(super) fn is_database_name(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(DATABASE_NAME));
    PATTERN.is_match(name)
}

pub(super) fn has_credentials(uri: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(PASSWORD_PARAMETER));
    uri.contains('@') || PATTERN.is_match(uri)
}

/// An encoded `@` counts too, since a parameter may itself be a URL.
pub(super) fn has_store_credentials(uri: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(STORE_CREDENTIAL));
    has_credentials(uri) || uri.contains("%40") || PATTERN.is_match(uri)
}

pub(super) fn is_mounted_folder(uri: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(MOUNTED_FOLDER));
    PATTERN.is_match(uri)
}

/// Without a final slash.
pub(super) fn http_url(text: &str) -> Result<String, String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(HTTP_URL));
    let address = text.split('/').nth(2).filter(|_| PATTERN.is_match(text)).ok_or(NOT_AN_HTTP_URL)?;
    host_and_port(address, 80)?;
    Ok(text.trim_end_matches('/').to_owned())
}

/// `+08:00` or the like, in seconds east of UTC.
pub(super) fn offset(text: &str) -> Option<i32> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(OFFSET));
    let (hours, minutes) = PATTERN.find(text)?.as_str()[1..].split_once(':')?;
    let seconds = hours.parse::<i32>().ok()? * 3600 + minutes.parse::<i32>().ok()? * 60;
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

pub(super) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>();
    chosen.ok_or_else(|| format!("must be one of: {}", names().join(", ")))
}

pub(super) fn kafka_name(name: &str) -> Result<String, String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(TOPIC_NAME));
    if name.len() <= MAX_TOPIC_NAME_LENGTH && PATTERN.is_match(name) && name != "." && name != ".." {
        Ok(name.to_owned())
    } else {
        Err(format!("must be 1 to {MAX_TOPIC_NAME_LENGTH} letters, digits, `.`, `_` and `-`"))
    }
}

/// Kafka refuses two topics whose names differ only in `.` and `_`.
pub(super) fn is_same_topic(one: &str, other: &str) -> bool {
    one.replace('.', "_") == other.replace('.', "_")
}

pub(super) fn is_gtid_set(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(GTID_SET));
    PATTERN.is_match(text)
}

pub(super) fn is_binlog_file(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(BINLOG_FILE));
    PATTERN.is_match(name)
}

/// In Unix milliseconds, rounded down.
pub(super) fn time(text: &str) -> Option<u64> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(TIME));
    let time: jiff::Timestamp = PATTERN.find(text)?.as_str().parse().ok()?;
    time.as_millisecond().try_into().ok()
}

/// In bytes. A double holds every size up to the largest exactly.
pub(super) fn size(text: &str) -> Option<u64> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(SIZE));
    let text = PATTERN.find(text)?.as_str();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
    let power = (1..).zip(['K', 'M', 'G', 'T']).find(|(_, prefix)| unit.to_uppercase().starts_with(*prefix));
    let bytes = number.parse::<f64>().ok()? * base.powi(power.map_or(0, |(power, _)| power));
    (1.0..=MAX_SIZE as f64).contains(&bytes).then_some(bytes.round() as u64)
}

/// Takes the spellings that TiCDC does.
pub(super) fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => Err("must be true or false".to_owned()),
    }
}

pub(super) fn positive<T: TryFrom<i64>>(text: &str, max: impl Into<i64>) -> Result<T, String> {
    let max = max.into();
    let number = text.parse().ok().filter(|number| (1..=max).contains(number));
    number
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| format!("must be a positive whole number, at most {max}"))
}

/// A duration as Go writes one, such as `1m30s`.
pub(super) fn timeout(text: &str) -> Result<Duration, String> {
    const RANGE: std::ops::RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(3600);
    go_duration(text).filter(|duration| RANGE.contains(duration)).ok_or_else(|| NOT_A_TIMEOUT.to_owned())
}

/// As Go writes one.
pub fn go_duration(mut text: &str) -> Option<Duration> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|character| !is_numeric(character))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let scale = match unit {
            "ns" => 1e-9,
            "us" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return None,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        text = rest;
    }
    Duration::try_from_secs_f64(seconds).ok()
}

/// Splits `host`, `host:port` or `[address]:port`. An IPv6 address keeps its brackets.
pub(super) fn host_and_port(text: &str, default_port: u16) -> Result<(&str, u16), String> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, Some(port)),
        _ => (text, None),
    };
    let is_valid = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)),
    };
    if !is_valid {
        return Err("has an invalid host; write a name, an IPv4 address, or an IPv6 address in brackets".to_owned());
    }
    match port.map_or(Ok(default_port), str::parse) {
        Ok(port) if port > 0 => Ok((host, port)),
        _ => Err("has an invalid port; write a number from 1 to 65535".to_owned()),
    }
}
