//! Reads messages back. What lies elsewhere, a schema or a claim, the caller fetches when it is asked to.

pub mod claim;
mod decoded;
pub mod registered;

use changefeed_crds::settings::{CodecSettings, Protocol};

use self::claim::Claims;
pub use decoded::{Datum, DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow, Fields, Need};

pub type Result<T> = std::result::Result<T, DecodeError>;

/// One protocol's part.
pub trait Reader: Send {
    /// A message that fails, and a stub that names a claim, leave no trace. Such a stub is given at once, with its
    /// `claim` set, and its values are not used.
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Vec<Decoded>>;

    /// The answer to `Need::Schema`.
    fn learn(&mut self, _id: u32, _schema: &str) -> Result<()> {
        Ok(())
    }

    /// See `Decoder::held_back`.
    fn held_back(&self) -> usize {
        0
    }
}

pub struct Decoder {
    reader: Box<dyn Reader>,
    claims: Claims,
}

impl Decoder {
    /// It reads the protocol with any options, but must be told of flattening, compression and raw claims.
    pub fn new(protocol: &Protocol, codec: &CodecSettings) -> Self {
        Self { reader: crate::reader(protocol, codec), claims: Claims::new(codec) }
    }

    /// Reads the changes in one message, whole or not at all. After `DecodeError::Needs`, call `supply`, and then
    /// this again with the same message.
    pub fn decode(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Vec<Decoded>> {
        let outcome = self.reader.read(key, value).and_then(|events| self.redeem(key, events));
        if !matches!(outcome, Err(DecodeError::Needs(_))) {
            self.claims.clear();
        }
        outcome
    }

    pub fn supply(&mut self, need: Need, content: Vec<u8>) -> Result<()> {
        match need {
            Need::Schema(id) => match std::str::from_utf8(&content) {
                Ok(text) => self.reader.learn(id, text),
                Err(_) => Err(DecodeError::malformed(format!("schema {id} is not UTF-8"))),
            },
            Need::Claim(name) => self.claims.supply(name, content),
        }
    }

    /// How many rows wait for their table's schema. They come out with the message that brings it.
    pub fn held_back(&self) -> usize {
        self.reader.held_back()
    }

    /// Puts each claim's row in the place of its stub.
    fn redeem(&mut self, stub_key: Option<&[u8]>, events: Vec<Decoded>) -> Result<Vec<Decoded>> {
        let mut redeemed = Vec::with_capacity(events.len());
        for event in events {
            let Some(location) = event.claim() else {
                redeemed.push(event);
                continue;
            };
            let whole = self.claims.open(location, stub_key, |key, value| self.reader.read(key, value))??;
            if whole.iter().any(|event| event.claim().is_some()) {
                let name = claim::name_in(location)?;
                return Err(DecodeError::malformed(format!("claim {name} names another claim")));
            }
            redeemed.extend(whole);
        }
        Ok(redeemed)
    }
}
