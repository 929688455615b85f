//! Opens the claims that stubs name.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use changefeed_crds::settings::{CodecSettings, LargeMessages};
use serde::Deserialize;

use super::{DecodeError, Need, Result};
use crate::frame::large::claim_name;

/// Those supplied for the message at hand.
pub struct Claims {
    are_raw: bool,
    by_name: HashMap<String, Vec<u8>>,
}

impl Claims {
    pub fn new(codec: &CodecSettings) -> Self {
        let are_raw = matches!(&codec.large_messages, LargeMessages::ClaimCheck(store) if store.raw_value);
        Self { are_raw, by_name: HashMap::new() }
    }

    pub fn supply(&mut self, name: String, content: Vec<u8>) -> Result<()> {
        verify(&name, &content).map(|()| _ = self.by_name.insert(name, content))
    }

    pub fn clear(&mut self) {
        self.by_name.clear();
    }

    /// Shows `read` the key and the value of the message that a stub stands for.
    pub fn open<T>(
        &self,
        location: &str,
        stub_key: Option<&[u8]>,
        read: impl FnOnce(Option<&[u8]>, Option<&[u8]>) -> T,
    ) -> Result<T> {
        let name = name_in(location)?;
        let content = self.by_name.get(name).ok_or_else(|| DecodeError::Needs(Need::Claim(name.to_owned())))?;
        if self.are_raw {
            return Ok(read(stub_key, Some(content)));
        }
        let (key, value) = unwrap(name, content)?;
        Ok(read(key.as_deref(), Some(&value)))
    }
}

/// Only the last part of a location counts, so a message cannot lead a reader outside the feed's own store.
pub fn name_in(location: &str) -> Result<&str> {
    let name = location.rsplit('/').next().unwrap_or_default();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..256).contains(&name.len()) && !name.starts_with('.') {
        return Ok(name);
    }
    Err(DecodeError::malformed(format!("the claim's location {location:.300?} does not end in a file's name")))
}

/// TiCDC's names are random, and say nothing about the content.
fn verify(name: &str, content: &[u8]) -> Result<()> {
    let expected = claim_name(content);
    if name.len() == expected.len() && name != expected {
        return Err(DecodeError::malformed(format!("claim {name} is damaged: its content has another SHA-256")));
    }
    Ok(())
}

/// The message's key and value.
fn unwrap(name: &str, content: &[u8]) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
    #[derive(Deserialize)]
    struct Wrapped {
        key: Option<String>,
        value: String,
    }
    let invalid = || {
        DecodeError::malformed(format!(
            "claim {name} is no wrapped message; was it written with claim-check-raw-value?"
        ))
    };
    let Wrapped { key, value } = serde_json::from_slice(content).map_err(|_| invalid())?;
    let bytes = |text| STANDARD.decode(text).map_err(|_| invalid());
    Ok((key.map(bytes).transpose()?, bytes(value)?))
}
