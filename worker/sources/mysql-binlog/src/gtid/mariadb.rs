//! MariaDB's GTIDs. Each domain is one ordered stream, so a position needs only the last of each.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::InvalidGtid;

/// One transaction, written `domain-server-sequence`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MariadbGtid {
    pub domain: u32,
    pub server_id: u32,
    pub sequence: u64,
}

impl MariadbGtid {
    /// Reads GTIDs with commas between them, such as `gtid_binlog_state`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, InvalidGtid> {
        if text.is_empty() { Ok(Vec::new()) } else { text.split(',').map(str::parse).collect() }
    }
}

impl fmt::Display for MariadbGtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.domain, self.server_id, self.sequence)
    }
}

impl FromStr for MariadbGtid {
    type Err = InvalidGtid;

    fn from_str(text: &str) -> Result<Self, InvalidGtid> {
        let parse = || {
            let (domain, rest) = text.trim().split_once('-')?;
            let (server_id, sequence) = rest.split_once('-')?;
            Some(Self {
                domain: domain.parse().ok()?,
                server_id: server_id.parse().ok()?,
                sequence: sequence.parse().ok()?,
            })
        };
        parse().ok_or_else(|| InvalidGtid::new(text, "a MariaDB GTID"))
    }
}

/// The last transaction of each domain.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MariadbPosition(BTreeMap<u32, MariadbGtid>);

impl MariadbPosition {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The order of the log counts, not the number: without `gtid_strict_mode` that can go down.
    pub fn advance(&mut self, gtid: MariadbGtid) {
        self.0.insert(gtid.domain, gtid);
    }

    pub fn last_in(&self, domain: u32) -> Option<MariadbGtid> {
        self.0.get(&domain).copied()
    }

    pub fn gtids(&self) -> impl Iterator<Item = MariadbGtid> {
        self.0.values().copied()
    }
}

impl fmt::Display for MariadbPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gtids().enumerate().try_for_each(|(index, gtid)| write!(f, "{}{gtid}", if index == 0 { "" } else { "," }))
    }
}

impl FromStr for MariadbPosition {
    type Err = InvalidGtid;

    fn from_str(text: &str) -> Result<Self, InvalidGtid> {
        let mut position = Self::default();
        for gtid in MariadbGtid::parse_list(text)? {
            if position.0.insert(gtid.domain, gtid).is_some() {
                return Err(InvalidGtid::new(text, "a position with one GTID for each domain"));
            }
        }
        Ok(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_keeps_the_latest_of_each_domain() {
        let mut position: MariadbPosition = "7-1-18446744073709551615, 0-1-9".parse().unwrap();
        position.advance("0-2-3".parse().unwrap());
        assert_eq!(position.to_string(), "0-2-3,7-1-18446744073709551615");
        assert_eq!("".parse(), Ok(MariadbPosition::default()));
    }

    #[test]
    fn text_that_is_not_wholly_understood_is_refused() {
        for text in ["0-1", "0-1-2-3", "0-1-x", "0-1-2,", "4294967296-1-1", "0-1-2,0-2-3"] {
            assert!(text.parse::<MariadbPosition>().is_err(), "{text}");
        }
    }
}
