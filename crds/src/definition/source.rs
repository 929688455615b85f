//! The parts of the schema of `spec.source` that the types cannot express.

use serde_json::{Value, json};

use crate::resource::source::{MAX_CONDITION_LENGTH, MAX_CONDITIONS};
use crate::settings::position::UNIX_MILLIS;
use crate::settings::syntax::TIME;

/// A null is kept wherever dropping it would quietly mean "from now" or "every row". It is then refused.
/// Client-side `kubectl apply` alone drops nulls before the server sees them.
pub(super) fn refine(source: &mut Value) {
    widen_start_from(&mut source["properties"]["start-from"]);
    for key in ["partitions", "header-filter"] {
        source["properties"][key]["nullable"] = json!(true);
    }

    let filter = &mut source["properties"]["snapshot-filter"];
    filter["maxProperties"] = json!(MAX_CONDITIONS);
    filter["additionalProperties"]["maxLength"] = json!(MAX_CONDITION_LENGTH);
    filter["additionalProperties"]["nullable"] = json!(true);
}

/// A structural schema can take both a word and a map only by having no type. The API server then drops none of the
/// map's keys, so a misspelt one is seen and refused. But CEL cannot look inside, which leaves plain OpenAPI checks.
pub(super) fn widen_start_from(start: &mut Value) {
    if let Some(members) = start.as_object_mut() {
        members.remove("type");
    }
    start["x-kubernetes-preserve-unknown-fields"] = json!(true);
    start["nullable"] = json!(true);

    // Each of these keywords applies only to values of its own type. So what is not a map passes all the forms of
    // a map, and `oneOf` refuses it.
    let forms = [&["gtid-set"][..], &["file", "offset"], &["timestamp"], &["debezium-offset"], &["offsets"]];
    let forms = forms.map(|keys| {
        // These check nothing, but make the API server report the errors of the form that comes nearest.
        let properties = Value::from_iter(keys.iter().map(|key| (*key, json!({}))));
        json!({"required": keys, "maxProperties": keys.len(), "properties": properties})
    });
    start["anyOf"] = json!([{"enum": ["latest", "earliest"]}, {"oneOf": forms}]);

    start["properties"]["debezium-offset"]["x-kubernetes-preserve-unknown-fields"] = json!(true);

    let timestamp = &mut start["properties"]["timestamp"];
    timestamp["minimum"] = json!(UNIX_MILLIS.start);
    timestamp["maximum"] = json!(UNIX_MILLIS.end - 1);
    timestamp["pattern"] = json!(format!("{TIME}|^[1-9][0-9]{{11,12}}$"));
}
