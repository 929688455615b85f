//! The rules of `credentials`, at both ends.

use super::{Rule, absent_or, is_present, rule};
use crate::settings::credentials::NOT_A_KEY;
use crate::settings::syntax::{OBJECT_NAME, SECRET_KEY};

const CREDENTIALS: [&str; 5] = ["username", "password", "ca", "cert", "key"];

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    vec![
        ("spec.source.credentials", names()),
        ("spec.sink.credentials", names()),
        ("spec.source", secrets("spec.source")),
        ("spec.sink", secrets("spec.sink")),
    ]
}

fn secret_name(path: &str) -> Rule {
    rule(&format!(".{path}"), absent_or(path, &format!(".matches(r'{OBJECT_NAME}')")), "must be the name of a Secret")
}

fn names() -> Vec<Rule> {
    let key = |path: &str| rule(&format!(".{path}"), absent_or(path, &format!(".matches(r'{SECRET_KEY}')")), NOT_A_KEY);
    CREDENTIALS.iter().flat_map(|name| [secret_name(&format!("{name}.secret")), key(&format!("{name}.key"))]).collect()
}

/// `parent` is the path of `secret` and `credentials`.
fn secrets(parent: &str) -> Vec<Rule> {
    let has_a_secret = |name| {
        let path = format!("credentials.{name}");
        let test = format!("has(self.secret) || !{} || has(self.{path}.secret)", is_present(&path));
        rule(&format!(".{path}"), test, format!("needs a secret, here or in {parent}.secret"))
    };
    CREDENTIALS.into_iter().map(has_a_secret).chain([secret_name("secret")]).collect()
}
