//! The two objects that say how far a feed has come. Neither may move back, nor `metadata` pass the checkpoint.

use anyhow::Result;
use changefeed_e2e::storage::Prefix;
use serde_json::Value;

use crate::faults::judge::{Finding, Verdict};

pub const METADATA: &str = "metadata";
pub const CHECKPOINT: &str = ".changefeed/checkpoint";

#[derive(Default)]
pub struct Marks {
    pub metadata: Option<u64>,
    /// The `commit_ts` of its last whole transaction.
    pub checkpoint: Option<u64>,
    epoch: Option<u64>,
}

impl Marks {
    pub async fn read(&mut self, prefix: &Prefix) -> Result<()> {
        let (metadata, checkpoint) = (lines(prefix, METADATA).await?, lines(prefix, CHECKPOINT).await?);
        advance("metadata", &mut self.metadata, metadata.first(), "/checkpoint-ts")?;
        advance("the epoch", &mut self.epoch, checkpoint.first(), "/claim/epoch")?;
        advance("the checkpoint", &mut self.checkpoint, checkpoint.get(1), "/clock/commit_ts")?;
        if self.metadata > self.checkpoint {
            let text = format!("metadata says {:?}, and the checkpoint only {:?}", self.metadata, self.checkpoint);
            return Err(Verdict::Late.because(text).into());
        }
        Ok(())
    }
}

/// There are none if the object is missing.
async fn lines(prefix: &Prefix, path: &str) -> Result<Vec<Value>> {
    let Some(content) = prefix.get(path).await? else { return Ok(Vec::new()) };
    let lines = content.trim_ascii_end().split(|&byte| byte == b'\n').map(serde_json::from_slice);
    let partial = |_| Verdict::Partial.because(format!("{path} holds \"{}\"", content.escape_ascii()));
    Ok(lines.collect::<Result<_, _>>().map_err(partial)?)
}

fn advance(what: &str, known: &mut Option<u64>, document: Option<&Value>, pointer: &str) -> Result<(), Finding> {
    let number = |it: &Value| {
        it.pointer(pointer).and_then(Value::as_u64).ok_or_else(|| Verdict::Partial.because(format!("{what} is {it}")))
    };
    let now = document.map(number).transpose()?;
    if now < *known {
        return Err(Verdict::Regressed.because(format!("{what} went from {known:?} to {now:?}")));
    }
    *known = now;
    Ok(())
}
