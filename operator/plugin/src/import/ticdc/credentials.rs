//! Moves TiCDC's credentials into Secrets. The files that it names are on its servers, and are not read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::import::config::{Config, Setting};
use crate::import::draft::{CLAIMS, Draft, REGISTRY, SINK, Store};
use crate::import::report::Verdict;
use crate::import::uri;

const KAFKA: &str = "sink.kafka-config";

pub fn translate(config: &mut Config, draft: &mut Draft) {
    tls(config, draft);
    sasl(config, draft);
    if let Some(registry) = config.take_filled("sink.schema-registry") {
        let (url, login) = uri::without_login(&registry.text());
        draft.carry("sink.schema-registry", url, &registry);
        login.into_iter().for_each(|(key, value)| draft.keep_secret(REGISTRY, key, &value));
    }
    claim_store(config, draft);
}

fn tls(config: &mut Config, draft: &mut Draft) {
    let switch = format!("{KAFKA}.enable-tls");
    let mut is_on = config.get(&switch).is_some_and(|setting| matches!(&*setting.word(), "true" | "t" | "1"));
    for credential in ["ca", "cert", "key"] {
        if let Some(path) = config.take_filled(&format!("{KAFKA}.{credential}")) {
            draft.lacks_pem(SINK, credential, &path);
            is_on = true;
        }
    }
    // In a feed, it would turn TLS on.
    if !is_on && let Some(setting) = config.take(&format!("{KAFKA}.insecure-skip-verify")) {
        draft.dropped(&setting, "TLS is off");
    }
}

fn sasl(config: &mut Config, draft: &mut Draft) {
    let mut take = |key| config.take_filled(&format!("{KAFKA}.sasl-{key}"));
    let (mechanism, user, password, secret) =
        (take("mechanism"), take("user"), take("password"), take("oauth-client-secret"));
    let mut unused = vec![&user, &password, &secret];
    match mechanism.as_ref().map(|setting| (setting, setting.word())) {
        None => {}
        Some((setting, word)) if word == "gssapi" => {
            draft.differs(setting, "Kerberos is not implemented; use SCRAM, OAUTHBEARER or a client certificate");
        }
        Some((setting, word)) if word == "oauthbearer" => {
            draft.carry(&format!("{KAFKA}.sasl-mechanism"), word, setting);
            let decode = |text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
            match secret.as_ref().map(|secret| (secret, decode(secret.text()))) {
                Some((_, Some(text))) => draft.keep_secret(SINK, "client-secret", &text),
                Some((secret, None)) => draft.invalid(secret, "must be text in base64"),
                None => draft.lacks(SINK, "client-secret", setting, "the client's secret"),
            }
            unused.pop();
        }
        Some((setting, word)) => {
            draft.carry(&format!("{KAFKA}.sasl-mechanism"), word, setting);
            for (key, given) in [("username", &user), ("password", &password)] {
                match given {
                    Some(given) => draft.keep_secret(SINK, key, &given.raw()),
                    None => draft.lacks(SINK, key, setting, &format!("the {key}")),
                }
            }
            unused.drain(..2);
        }
    }
    unused.into_iter().flatten().for_each(|setting| draft.dropped(setting, "sasl-mechanism does not use it"));
}

fn claim_store(config: &mut Config, draft: &mut Draft) {
    let field = format!("{KAFKA}.large-message-handle.claim-check-storage-uri");
    let Some(store) = config.take_filled(&field) else { return };
    let text = store.text();
    let (location, parameters) = uri::split_query(&text);
    let mut kept = form_urlencoded::Serializer::new(String::new());
    for (name, value) in parameters {
        let name = name.replace('_', "-");
        if !store_credential(draft, CLAIMS, &name, &value, &store) {
            kept.append_pair(&name, &value);
        }
    }
    if location.starts_with("file:") {
        let advice = "name a PersistentVolumeClaim in claim-check-volume, and a folder under /mnt/";
        draft.report.add(Verdict::ToDo, &store, advice);
    }
    draft.carry(&field, format!("{location}?{}", kept.finish()).trim_end_matches('?'), &store);
}

/// False unless this parameter of a store's URI is a credential.
pub fn store_credential(draft: &mut Draft, secret: Store, name: &str, value: &str, from: &Setting) -> bool {
    match name {
        "access-key" | "secret-access-key" | "session-token" | "account-key" | "sas-token" => {
            // No key has a space: it is a + that was not escaped.
            draft.keep_secret(secret, name, &value.replace(' ', "+"));
        }
        "credentials-file" => draft.lacks(secret, "credentials.json", from, "the file of credentials-file"),
        _ => return false,
    }
    true
}
