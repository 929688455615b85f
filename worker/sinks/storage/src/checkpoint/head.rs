//! The object `checkpoint`: a line of JSON that says who owns the feed, and then the record.

use bytes::Bytes;
use changefeed_model::{Fault, Result, Rival};
use changefeed_store::Version;
use serde::{Deserialize, Serialize};

use super::{Slot, unreadable};

/// Raise it for any change to the first line, or to where things are stored, and go on reading the older ones.
const FORMAT: u64 = 1;
const RIVALS_KEPT: usize = 32;
/// No count gets this far, and counting on from it cannot overflow.
pub(super) const HIGHEST_COUNT: u64 = 1 << 53;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    pub(crate) epoch: u64,
    /// Random for each process, since a checkpoint that was deleted and made again gives out the same epochs.
    pub(crate) id: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FirstLine {
    format: u64,
    claim: Claim,
    /// Counts the writes of owners, and so not the notes of rivals.
    beat: u64,
    /// Tells a feed that has stored none yet from an object that was cut short.
    has_record: bool,
    rivals: Vec<Rival>,
}

/// The default is that of a prefix without the object.
#[derive(Default)]
pub(crate) struct Head {
    version: Option<Version>,
    line: FirstLine,
    /// All after the first line, as it was found. If that line is damaged, the whole object: a claim then keeps the
    /// damage, which only a reset may put an end to.
    body: Bytes,
    flaw: Option<Flaw>,
}

enum Flaw {
    Damaged(Fault),
    Newer(Fault),
}

impl Head {
    pub(crate) async fn read(slot: &Slot) -> Result<Self> {
        let path = slot.head();
        let found = slot.store.get(&path).await?;
        Ok(found.map_or_else(Self::default, |found| Self {
            version: Some(found.version),
            ..Self::parse(found.bytes, &path)
        }))
    }

    fn parse(bytes: Bytes, path: &str) -> Self {
        let end = bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| at + 1);
        let (text, body) = (&bytes[..end], bytes.slice(end..));
        let format = serde_json::from_slice::<serde_json::Value>(text).unwrap_or_default()["format"].as_u64();
        let flaw = match (format, serde_json::from_slice::<FirstLine>(text)) {
            (Some(newer), _) if newer > FORMAT => Flaw::Newer(
                unreadable(format!("{path} has format {newer}, and this worker reads up to {FORMAT}"))
                    .with_remedy("Run the version that wrote the checkpoint, or a later one."),
            ),
            (_, Err(error)) => Flaw::Damaged(unreadable(format!("the first line of {path}: {error}"))),
            (_, Ok(line)) if line.format == 0 || line.claim.epoch.max(line.beat) > HIGHEST_COUNT => {
                Flaw::Damaged(unreadable(format!("the first line of {path} has a number out of range")))
            }
            (_, Ok(line)) => {
                let line = FirstLine { has_record: line.has_record || !body.is_empty(), ..line };
                return Self { version: None, line, body, flaw: None };
            }
        };
        let line = FirstLine { has_record: true, ..FirstLine::default() };
        Self { version: None, line, body: bytes, flaw: Some(flaw) }
    }

    /// Fails unless the first line can be understood.
    pub(crate) fn check(&self) -> Result<()> {
        match &self.flaw {
            Some(Flaw::Damaged(fault) | Flaw::Newer(fault)) => Err(fault.clone()),
            None => Ok(()),
        }
    }

    pub(crate) fn is_newer(&self) -> bool {
        matches!(self.flaw, Some(Flaw::Newer(_)))
    }

    pub(crate) fn claim(&self) -> Option<&Claim> {
        (self.version.is_some() && self.flaw.is_none()).then_some(&self.line.claim)
    }

    pub(crate) fn record(&self) -> Option<&[u8]> {
        self.line.has_record.then(|| self.body.trim_ascii_end())
    }

    pub(crate) fn rivals(&self) -> &[Rival] {
        &self.line.rivals
    }

    /// Changes with each write of an owner, even of one whose format is unknown.
    pub(crate) fn activity(&self) -> u64 {
        if self.flaw.is_some() { crc32fast::hash(&self.body).into() } else { self.line.beat }
    }

    pub(crate) fn set_claim(&mut self, claim: Claim) {
        self.line.claim = claim;
        self.beat();
    }

    pub(super) fn set_record(&mut self, record: &[u8]) {
        (self.line.has_record, self.body) = (true, [record, b"\n"].concat().into());
    }

    pub(super) fn beat(&mut self) {
        self.line.beat += 1;
    }

    pub(crate) fn note(&mut self, rival: &Rival) {
        let rivals = &mut self.line.rivals;
        rivals.retain(|known| known.identity != rival.identity);
        rivals.push(rival.clone());
        rivals.drain(..rivals.len().saturating_sub(RIVALS_KEPT));
    }

    /// Returns false, with nothing written, if the object has changed since it was read.
    pub(crate) async fn write(self, slot: &Slot) -> Result<bool> {
        if self.is_newer() {
            self.check()?;
        }
        let line = serde_json::to_vec(&FirstLine { format: FORMAT, ..self.line }).expect("it has only string keys");
        let bytes = [&line[..], b"\n", &self.body].concat();
        Ok(slot.store.replace(&slot.head(), bytes.into(), self.version.as_ref()).await?.is_some())
    }
}
