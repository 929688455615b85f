//! The dead letter: a JSON object with the facts of a skip, and as much of the change as fits.
//!
//! It is made from the change as routing has left it, so masks and column selectors hold.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use changefeed_model::{Change, ColumnType, DeadLetter, Fault, RowImage, RowOp, TableDef, Value};
use serde_json::{Map, Value as Json, json};

use super::obstacle::{Obstacle, statement};

/// The error and the position are cut no further than this.
const LEAST_TEXT_BYTES: usize = 256;

pub struct Letter<'a> {
    key: String,
    facts: Json,
    change: Change<'a>,
}

impl<'a> Letter<'a> {
    /// `bytes` are those of the change's messages.
    pub fn new(feed: &str, token: &str, obstacle: &Obstacle<'a>, fault: &Fault, bytes: Option<usize>) -> Self {
        let operation = match obstacle.change {
            Change::Rows { batch, .. } => match batch.op() {
                RowOp::Insert => "insert",
                RowOp::Update => "update",
                RowOp::Delete => "delete",
                RowOp::Read => "read",
            },
            Change::Ddl(_) => "ddl",
            Change::Marker => "message",
        };
        let mut facts = json!({
            "version": 1,
            "feed": feed,
            "token": token,
            "id": obstacle.id,
            "time": jiff::Timestamp::now(),
            "position": obstacle.position,
            "transaction": obstacle.transaction.as_ref().map(ToString::to_string),
            "database": obstacle.message.is_none().then_some(&obstacle.table.schema),
            "table": Some(&obstacle.table.table).filter(|table| !table.is_empty()),
            "operation": operation,
            "reason": fault.reason,
            "error": fault.message,
            "size": bytes,
        });
        if let Some(message) = obstacle.message {
            facts["message"] =
                json!({"topic": message.topic, "partition": message.partition, "offset": message.offset});
        }
        Self { key: format!("{feed}/{token}"), facts, change: obstacle.change }
    }

    /// With no value longer than `longest` bytes.
    fn write(&self, longest: usize, with_images: bool) -> Vec<u8> {
        let (mut letter, mut cut) = (self.facts.clone(), Vec::new());
        let mut text = |name: &str, whole: &str, longest: usize| {
            cut.extend((whole.len() > longest).then(|| name.to_owned()));
            Json::from(start_of(whole, longest))
        };
        for name in ["position", "error"] {
            letter[name] = text(name, self.facts[name].as_str().unwrap_or_default(), longest.max(LEAST_TEXT_BYTES));
        }
        match self.change {
            Change::Marker => {}
            Change::Ddl(ddl) => {
                letter["statement"] = text("statement", statement(ddl), longest);
                letter["key"] = Json::Null;
            }
            Change::Rows { batch, first, .. } => {
                let (row, table) = (batch.row(first), batch.table());
                let key = (!table.handle_key().is_empty()).then(|| row.latest());
                letter["key"] = columns(table, key, table.handle_key(), longest.max(LEAST_TEXT_BYTES), "key", &mut cut);
                let all = Vec::from_iter(0..table.columns.len());
                for (side, image) in [("before", row.before()), ("after", row.after())] {
                    cut.extend((image.is_some() && !with_images).then(|| side.to_owned()));
                    letter[side] = columns(table, image.filter(|_| with_images), &all, longest, side, &mut cut);
                }
            }
        }
        letter["cut"] = cut.into();
        letter.to_string().into_bytes()
    }
}

impl DeadLetter for Letter<'_> {
    fn key(&self) -> &str {
        &self.key
    }

    /// The longest values are cut first, all to one length.
    fn value(&self, most_bytes: usize) -> Option<Vec<u8>> {
        let fitting = |longest, with_images| Some(self.write(longest, with_images)).filter(|it| it.len() <= most_bytes);
        if let Some(whole) = fitting(most_bytes, true) {
            return Some(whole);
        }
        let Some(mut best) = fitting(0, true) else { return fitting(0, false) };
        let (mut fits, mut too_long) = (0, most_bytes);
        // To within a hundredth, since each try writes the whole letter.
        while too_long - fits > 1 + fits / 100 {
            let middle = fits.midpoint(too_long);
            match fitting(middle, true) {
                Some(letter) => (best, fits) = (letter, middle),
                None => too_long = middle,
            }
        }
        Some(best)
    }
}

/// Those columns by name, but for the ones that the source did not log.
fn columns(
    table: &TableDef,
    image: Option<RowImage<'_>>,
    positions: &[usize],
    longest: usize,
    member: &str,
    cut: &mut Vec<String>,
) -> Json {
    let Some(image) = image else { return Json::Null };
    let logged = positions.iter().filter(|&&at| image.get(at) != Value::Absent);
    let members = logged.map(|&at| {
        let column = &table.columns[at];
        let (value, is_cut) = plain(image.get(at), &column.kind, longest);
        cut.extend(is_cut.then(|| format!("{member}.{}", column.name)));
        (column.name.clone(), value)
    });
    Map::from_iter(members).into()
}

/// Also returns whether it was cut.
fn plain(value: Value<'_>, kind: &ColumnType, longest: usize) -> (Json, bool) {
    let text = |text: &str| (start_of(text, longest).into(), text.len() > longest);
    let binary = |bytes: &[u8]| (BASE64_STANDARD.encode(&bytes[..bytes.len().min(longest)]), bytes.len() > longest);
    let whole = |json: Json| (json, false);
    match (value, kind) {
        (Value::Absent | Value::Null, _) => whole(Json::Null),
        (Value::Int(number), _) => whole(number.into()),
        (Value::UInt(number), _) => whole(number.into()),
        (Value::Float(_) | Value::Double(_), _) => whole(value.to_string().parse::<f64>().ok().into()),
        (Value::Text(it) | Value::Json(it), _) => text(it),
        (Value::Bytes(bytes), _) => {
            let (base64, is_cut) = binary(bytes);
            (base64.into(), is_cut)
        }
        (Value::Geometry { srid, wkb }, _) => {
            let (base64, is_cut) = binary(wkb);
            (json!({"srid": srid, "wkb": base64}), is_cut)
        }
        (Value::Vector(vector), _) => text(&vector.to_string()),
        (Value::Enum(position), ColumnType::Enum { labels }) => {
            let label = position.checked_sub(1).and_then(|index| labels.get(usize::from(index)));
            whole(label.map_or(position.into(), |label| label.as_str().into()))
        }
        (Value::Set(bits), ColumnType::Set { labels }) => {
            let members = labels.iter().take(64).enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            text(&Vec::from_iter(members.map(|(_, label)| label.as_str())).join(","))
        }
        (Value::Timestamp(0), _) => whole("0000-00-00 00:00:00".into()),
        (Value::Timestamp(micros), _) => whole(json!(jiff::Timestamp::from_microsecond(micros).ok())),
        _ => whole(value.to_string().into()),
    }
}

fn start_of(text: &str, longest: usize) -> &str {
    &text[..text.floor_char_boundary(longest)]
}
