//! Kafka Connect's own `JsonConverter`, as an independent judge of the messages.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::command::Run;
use crate::kafka::Record;
use crate::{product, tools};

/// A record as a Connect sink would see it: only the fields that its schemas declare.
///
/// Bytes are in base64, decimals are strings, and Connect's dates and times are ISO 8601 instants.
/// An absent key or value is null.
#[derive(Debug)]
pub struct Converted {
    pub key: Value,
    pub value: Value,
}

/// The converter with its default settings, so with schemas required.
pub struct JsonConverter;

impl JsonConverter {
    /// Converts every record, or fails with Connect's words for the first one that it refuses.
    ///
    /// Each call starts a JVM, so pass the records together.
    pub async fn convert(records: &[Record]) -> Result<Vec<Converted>> {
        let mut input = String::new();
        for record in records {
            for (part, bytes) in [("key", &record.key), ("value", &record.value)] {
                if let Some(bytes) = bytes {
                    input += &format!("{part} {}\n", hex::encode(bytes));
                }
            }
        }
        let output = tools::java_with_kafka()?
            .arg(product::checkout().join("e2e/java/Convert.java"))
            .finish(&input)
            .await?
            .success()?;

        let mut answers = output.lines();
        let mut seen = |bytes: &Option<Vec<u8>>| {
            let Some(bytes) = bytes else {
                return Ok(Value::Null);
            };
            let mut answer: Value = serde_json::from_str(answers.next().context("no answer")?)?;
            if let Some(why) = answer["refused"].as_str() {
                let message = String::from_utf8_lossy(bytes);
                bail!("JsonConverter refused a message: {why}\n{message:.4000}");
            }
            Ok(answer["seen"].take())
        };
        records.iter().map(|record| Ok(Converted { key: seen(&record.key)?, value: seen(&record.value)? })).collect()
    }
}
