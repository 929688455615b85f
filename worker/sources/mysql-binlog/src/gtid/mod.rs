//! Global transaction identifiers.

mod mariadb;
mod set;

use std::fmt;
use std::str::FromStr;

pub use mariadb::{MariadbGtid, MariadbPosition};
pub use set::GtidSet;

/// The highest transaction number that a server accepts. The lowest is 1.
const LAST_NUMBER: u64 = i64::MAX as u64 - 1;
const LONGEST_TAG: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not {expected}")]
pub struct InvalidGtid {
    found: String,
    expected: &'static str,
}

impl InvalidGtid {
    fn new(found: &str, expected: &'static str) -> Self {
        Self { found: found.to_owned(), expected }
    }
}

/// One transaction, written `uuid[:tag]:number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gtid {
    pub source: GtidSource,
    pub number: u64,
}

impl Gtid {
    pub(crate) fn new(source: GtidSource, number: u64) -> Option<Self> {
        (1..=LAST_NUMBER).contains(&number).then_some(Self { source, number })
    }
}

impl fmt::Display for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.number)
    }
}

impl FromStr for Gtid {
    type Err = InvalidGtid;

    fn from_str(text: &str) -> Result<Self, InvalidGtid> {
        let (source, number) = text.rsplit_once(':').ok_or_else(|| InvalidGtid::new(text, "a GTID"))?;
        Ok(Self { source: source.parse()?, number: parse_number(number)? })
    }
}

/// What numbers its transactions: a server, or one tag on a server. Sorts as the server prints.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GtidSource {
    uuid: [u8; 16],
    /// Lower-case ASCII, padded with zeros.
    tag: [u8; LONGEST_TAG],
}

impl GtidSource {
    pub fn untagged(uuid: [u8; 16]) -> Self {
        Self { uuid, tag: [0; LONGEST_TAG] }
    }

    /// The same server with that tag, whose case does not count.
    pub fn with_tag(self, text: &str) -> Result<Self, InvalidGtid> {
        let valid = text.len() <= LONGEST_TAG
            && text.starts_with(|first: char| !first.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !valid {
            return Err(InvalidGtid::new(text, "a GTID tag"));
        }
        let mut tag = [0; LONGEST_TAG];
        tag[..text.len()].copy_from_slice(text.as_bytes());
        tag.make_ascii_lowercase();
        Ok(Self { tag, ..self })
    }

    pub fn uuid(&self) -> [u8; 16] {
        self.uuid
    }

    pub fn tag(&self) -> Option<&str> {
        let tag = self.tag.split(|&byte| byte == 0).next()?;
        str::from_utf8(tag).ok().filter(|tag| !tag.is_empty())
    }
}

impl fmt::Display for GtidSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, byte) in self.uuid.iter().enumerate() {
            let dash = if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" };
            write!(f, "{dash}{byte:02x}")?;
        }
        self.tag().map_or(Ok(()), |tag| write!(f, ":{tag}"))
    }
}

impl fmt::Debug for GtidSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for GtidSource {
    type Err = InvalidGtid;

    fn from_str(text: &str) -> Result<Self, InvalidGtid> {
        match text.split_once(':') {
            Some((uuid, tag)) => parse_uuid(uuid)?.with_tag(tag),
            None => parse_uuid(text),
        }
    }
}

fn parse_uuid(text: &str) -> Result<GtidSource, InvalidGtid> {
    let mut uuid = [0; 16];
    let valid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && hex::decode_to_slice(text.replace('-', ""), &mut uuid).is_ok();
    if valid { Ok(GtidSource::untagged(uuid)) } else { Err(InvalidGtid::new(text, "a server UUID")) }
}

fn parse_number(text: &str) -> Result<u64, InvalidGtid> {
    let number = text.trim().parse().ok().filter(|number| (1..=LAST_NUMBER).contains(number));
    number.ok_or_else(|| InvalidGtid::new(text, "a transaction number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    #[test]
    fn a_gtid_is_printed_as_it_was_read_but_in_lower_case() {
        for text in [format!("{UUID}:7"), format!("{UUID}:_batch9:{LAST_NUMBER}"), format!("{UUID}:{:a<32}:1", "")] {
            assert_eq!(text.to_uppercase().parse::<Gtid>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn what_the_server_would_refuse_is_refused() {
        let long_tag = format!(":{:a<33}:1", "");
        for rest in ["", ":0", ":9223372036854775807", "::1", ":9lives:1", ":a-b:1", ":é:1", &long_tag, "0:1"] {
            assert!(format!("{UUID}{rest}").parse::<Gtid>().is_err(), "{rest}");
        }
    }
}
