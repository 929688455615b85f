//! What the sink relies on, on each kind of store.

use std::io::Write;
use std::sync::Arc;
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use changefeed_crds::manifest::Manifest;
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Authority, Minio, Port, Process, scratch_dir, tools};
use changefeed_model::{Fault, Reason, Secrets};
use changefeed_store::{Created, Payload, Store};
use futures::TryStreamExt;
use futures::future::try_join_all;
use serde_json::{Value, json};

struct Secret(Value);

impl Secrets for Secret {
    fn optional(&self, _: &str, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.0[key].as_str().map(Vec::from))
    }

    fn required(&self, secret: &str, key: &str) -> Result<Vec<u8>, Fault> {
        self.optional(secret, key)?.ok_or_else(|| Fault::new(Reason::ErrSecretMissing, key))
    }
}

fn store(uri: &str, secret: Option<Value>) -> Result<Store> {
    let mut resource = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "client"},
        "spec": {"source": {"uri": "mysql://127.0.0.1", "secret": "unused"}, "sink": {"uri": uri, "protocol": "csv"}},
    });
    if secret.is_some() {
        resource["spec"]["sink"]["secret"] = json!("store");
    }
    let settings = Manifest::read(resource.to_string().as_bytes())?.settings()?;
    Ok(Store::new(settings.sink.storage().context("no store")?, Arc::new(Secret(secret.unwrap_or_default()))))
}

/// Large enough to be streamed, and with a piece on disk between two in memory.
fn large(last: u8) -> Result<(Payload, Vec<u8>)> {
    let on_disk = Vec::from_iter((0..3_000_000_u32).map(|n| (n % 251) as u8));
    let mut file = tempfile::tempfile()?;
    file.write_all(&on_disk)?;
    let mut payload = Payload::from(b"first".to_vec());
    payload.push_file(file.into(), 7, on_disk.len() as u64 - 10);
    payload.push(vec![last].into());
    Ok((payload, [b"first", &on_disk[7..on_disk.len() - 3], &[last]].concat()))
}

async fn keeps_the_contract(kind: StoreKind) -> Result<()> {
    let prefix = Prefix::shared(kind, "client").await?;
    let store = store(&prefix.uri(), prefix.credentials())?;
    store.check().await?;
    ensure!(store.get("a").await?.is_none() && store.size("a").await?.is_none() && store.stream("a").await?.is_none());
    store.delete("a").await?;
    assert_eq!(prefix.list().await?.len(), 0, "{kind}");
    store.prove_conditions("probe").await?;

    // Names that a client might encode, or take for its own staging files.
    let names = ["%2E%2E", "a b+c&d=e?f", "a#1", "a%2Fb", "{x}[y]*<z>'\"~^|", "表é"];
    for name in names {
        let path = format!("odd/{name}/{name}");
        assert_eq!(store.create(&path, Vec::from(name)).await?, Created::Now, "{kind} {name}");
        assert_eq!(prefix.get(&path).await?, Some(name.into()), "{kind} {name}");
        assert_eq!(store.list(&format!("odd/{name}")).await?.files, [name], "{kind}");
        assert_eq!(store.create(&path, Vec::from(name)).await?, Created::Same, "{kind} {name}");
        assert_eq!(store.create(&path, Vec::from(format!("{name}."))).await?, Created::Taken, "{kind} {name}");
    }
    assert_eq!(store.list("odd").await?.folders, names, "{kind}");
    for name in names {
        let path = format!("odd/{name}/{name}");
        store.delete(&path).await?;
        assert_eq!(store.size(&path).await?, None, "{kind} {name}");
    }

    let (payload, content) = large(0)?;
    assert_eq!(store.create("large", payload.clone()).await?, Created::Now, "{kind}");
    assert_eq!(store.create("large", payload).await?, Created::Same, "{kind}");
    assert_eq!(store.create("large", large(1)?.0).await?, Created::Taken, "{kind}");
    assert_eq!(store.size("large").await?, Some(content.len() as u64));
    let streamed: Vec<Bytes> = store.stream("large").await?.context("missing")?.try_collect().await?;
    ensure!(streamed.concat() == content && prefix.get("large").await? == Some(content), "{kind}");

    let racers = try_join_all((0..8).map(|n| store.create("race", vec![n]))).await?;
    assert_eq!(racers.iter().filter(|&&created| created != Created::Taken).count(), 1, "{kind} {racers:?}");
    let read = store.get("race").await?.context("missing")?.version;
    let racers = try_join_all((10..18).map(|n| store.replace("race", vec![n].into(), Some(&read)))).await?;
    let winners = Vec::from_iter(iter::zip(10.., racers).filter_map(|(n, version)| version.map(|_| n)));
    assert_eq!(prefix.get("race").await?, Some(winners), "{kind}");
    assert_eq!(store.replace("race", "x".into(), None).await?, None, "{kind}");
    Ok(())
}

#[tokio::test]
async fn each_store_creates_once_replaces_one_version_and_keeps_names() -> Result<()> {
    try_join_all(StoreKind::ALL.map(keeps_the_contract)).await.map(drop)
}

#[tokio::test]
async fn a_wrong_key_or_bucket_is_named_and_no_key_is_shown() -> Result<()> {
    const WRONG: &str = "d3Jvbmcta2V5";
    let buckets = [(StoreKind::Minio, "secret-access-key"), (StoreKind::Azurite, "account-key")];
    for (kind, key) in buckets {
        let prefix = Prefix::shared(kind, "client").await?;
        let mut wrong = prefix.credentials().context("no Secret")?;
        wrong[key] = json!(WRONG);
        let mistakes = [
            (store(&prefix.uri(), Some(wrong))?, Reason::ErrSinkLoginFailed),
            (store(&prefix.uri().replacen("://", "://no", 1), prefix.credentials())?, Reason::ErrSinkAccessDenied),
        ];
        for (store, reason) in mistakes {
            for outcome in [store.check().await, store.get("a").await.map(drop), store.prove_conditions("a").await] {
                let fault = outcome.err().with_context(|| format!("{kind} gave no {reason}"))?;
                ensure!(fault.reason == reason && !format!("{fault:?}").contains(WRONG), "{kind}: {fault}");
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_store_with_its_own_authority_needs_it_for_small_and_streamed_writes() -> Result<()> {
    let (authority, dir, port) = (Authority::new("store").await?, scratch_dir("minio")?, Port::reserve()?);
    let server = authority.server(&["localhost"]).await?;
    fs::create_dir_all(dir.path().join("data/secure"))?;
    fs::write(dir.path().join("public.crt"), server.cert)?;
    fs::write(dir.path().join("private.key"), server.key)?;
    let mut command = tools::command("minio")?;
    command
        .args(["server", "--quiet", "--certs-dir", ".", "--address", &format!("127.0.0.1:{port}"), "data"])
        .envs([("MINIO_ROOT_USER", Minio::USER), ("MINIO_ROOT_PASSWORD", Minio::PASSWORD)])
        .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
    let minio = Process::spawn("minio", &mut command, dir.path())?;

    let mut trusting = Minio::credentials();
    trusting["ca.crt"] = json!(authority.cert);
    let at = |host: &str, secret: &Value| {
        store(&format!("s3://secure/feed?endpoint=https://{host}:{port}"), Some(secret.clone()))
    };
    let good = at("localhost", &trusting)?;
    minio.wait_until("MinIO to answer", async || Ok(good.prove_conditions("probe").await?)).await?;
    assert_eq!(good.create("large", large(0)?.0).await?, Created::Now);

    let mistakes = [
        (at("localhost", &Minio::credentials())?, Reason::ErrSinkUntrusted),
        (at("127.0.0.1", &trusting)?, Reason::ErrSinkHostMismatch),
    ];
    for (store, reason) in mistakes {
        let (small, streamed) = tokio::join!(store.create("a", vec![0]), store.create("a", large(0)?.0));
        for fault in [small.err(), streamed.err()] {
            ensure!(fault.as_ref().is_some_and(|fault| fault.reason == reason), "{fault:?}");
        }
    }
    Ok(())
}
