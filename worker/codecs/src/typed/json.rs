//! JSON documents in the form of `Value::Json`. Scalars keep their spelling.

use serde_json::value::RawValue;

use super::sent::{raw_members, unquoted};

/// Above MySQL's limit of 100.
const DEEPEST: usize = 128;

/// `None` unless it is JSON.
pub fn normalized(document: &str) -> Option<String> {
    let mut out = String::with_capacity(document.len());
    write(&mut out, serde_json::from_str(document).ok()?, 0)?;
    Some(out)
}

fn write(out: &mut String, value: &RawValue, depth: usize) -> Option<()> {
    let json = value.get();
    match json.as_bytes().first().filter(|_| depth <= DEEPEST)? {
        b'{' => {
            let named = raw_members(json)?.into_iter().map(|(name, value)| Some((unquoted(name.get())?, name, value)));
            let mut members = named.collect::<Option<Vec<_>>>()?;
            members.sort_by(|a, b| a.0.cmp(&b.0));
            out.push('{');
            for (nth, (_, name, value)) in members.into_iter().enumerate() {
                out.extend([if nth == 0 { "" } else { ", " }, name.get(), ": "]);
                write(out, value, depth + 1)?;
            }
            out.push('}');
        }
        b'[' => {
            out.push('[');
            for (nth, item) in serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().enumerate() {
                out.push_str(if nth == 0 { "" } else { ", " });
                write(out, item, depth + 1)?;
            }
            out.push(']');
        }
        _ => out.push_str(json),
    }
    Some(())
}
