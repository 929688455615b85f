//! The rules of `spec.requests`, and of the edits that need one.

use super::{Rule, rule};
use crate::settings::DEFAULT_CHECKPOINT_DATABASE;
use crate::settings::requests::ONE_ACTION;

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    let actions = "[has(self.rewind), has(self.reset), has(self.skip), has(self.resnapshot)]";
    let has_one_action = rule("", format!("{actions}.exists_one(given, given)"), ONE_ACTION);
    let stays =
        rule("", "self == oldSelf", "cannot be changed, since a token is handled only once; give it a new token");
    vec![("spec.requests.[]", vec![has_one_action, stays]), ("", vec![topic_stays(), database_stays()])]
}

fn topic_stays() -> Rule {
    let topic = |feed: &str| format!("{feed}.spec.sink.checkpoint__dash__topic");
    let (new, old) = (topic("self"), topic("oldSelf"));
    // A rule cannot see the namespace, so the default's name is known only by its two ends.
    let is_default = |topic: &str| {
        format!("({topic}.startsWith('changefeed.') && {topic}.endsWith('.' + self.metadata.name + '.checkpoint'))")
    };
    let is_same = format!(
        "(has({new}) ? (has({old}) ? {new} == {old} : {}) : (!has({old}) || {}))",
        is_default(&new),
        is_default(&old)
    );
    checkpoint_stays("topic", &is_same)
}

fn database_stays() -> Rule {
    let name = |feed: &str| {
        let key = format!("{feed}.spec.sink.checkpoint__dash__database");
        format!("(has({key}) ? {key} : '{DEFAULT_CHECKPOINT_DATABASE}')")
    };
    checkpoint_stays("database", &format!("{} == {}", name("self"), name("oldSelf")))
}

/// It passes whenever the place is unchanged, so it never holds up `suspend`, a finalizer or status.
fn checkpoint_stays(place: &str, is_same: &str) -> Rule {
    let has_none = "!has(oldSelf.status) || !has(oldSelf.status.checkpoint)";
    // The edit may undo an earlier one, or name a restored checkpoint.
    let is_in_trouble = "(has(oldSelf.status.lastError) && oldSelf.status.lastError.reason.startsWith('ErrCheckpoint') \
        && has(oldSelf.status.state) && oldSelf.status.state != 'Running')";
    let gives_up = |feed: &str| {
        format!(
            "(has({feed}.spec.requests) && {feed}.spec.requests.exists(request, has(request.reset) \
             && request.reset.checkpoint == oldSelf.status.checkpoint.id))"
        )
    };
    rule(
        &format!(".spec.sink.checkpoint-{place}"),
        format!("{is_same} || {has_none} || {is_in_trouble} || {} || {}", gives_up("self"), gives_up("oldSelf")),
        format!(
            "cannot be changed, since the feed's position is in the present {place}. To give that up and go on from \
             now, add to spec.requests in the same edit: {{token: NEW, reset: {{checkpoint: ID}}}}, with the ID from \
             status.checkpoint.id"
        ),
    )
}
