//! TLS, SASL and ACLs at the source.

use anyhow::{Result, ensure};
use changefeed_e2e::AclOperation::Read;
use changefeed_e2e::{Grant, Granted, Listener, Record, SecureKafka};

use crate::kafka_source::rig::{Rig, blocked_by, reports, row};
use crate::security::feed_file::FeedFile;

const SCRAM: &str = "SCRAM-SHA-256";

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_secured_topic_needs_a_login_and_read_and_names_what_it_lacks() -> Result<()> {
    let kafka = SecureKafka::start(&[("reader", "right"), ("feed", "other")]).await?;
    let rig = Rig::on(&kafka, 1).await?;
    let uri = format!("kafka://{}/{}?sasl-mechanism=plain", kafka.listener(Listener::SaslTls), rig.topic);
    let file =
        FeedFile::new(rig.feed().set("source.uri", uri)).source("username", "reader").source("password", "right");
    file.set("source.kafka-config.enable-tls", true).fails("ErrSourceUntrusted", "ca.crt in source.secret").await?;
    let file = file.source("ca.crt", &*kafka.authority.cert);
    file.source("password", "wrong").fails("ErrSourceLoginFailed", "refused the PLAIN login").await?;
    file.fails("ErrSourceAccessDenied", &format!("lacks Read on topic {}", rig.topic)).await?;

    let grant = Grant { user: "reader".to_owned(), operation: Read, resource: Granted::Topic(rig.topic.clone()) };
    kafka.set_granted(&grant, true).await?;
    let worker = file.start()?;
    rig.send(&[row(0, 1)]).await?;
    rig.delivers(&file.feed, &[1]).await?;
    let warnings = worker.wait_until_ready().await?["warnings"].to_string();
    ensure!(warnings.contains("Allow DescribeConfigs"), "{warnings}");

    kafka.set_granted(&grant, false).await?;
    reports(&worker, "ErrSourceAccessDenied", "lacks Read").await?;
    file.source("username", "feed").source("password", "other").give_to(&worker)?;
    rig.send(&[row(0, 2)]).await?;
    rig.delivers(&file.feed, &[1, 2]).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_client_certificate_and_a_token_each_open_a_topic() -> Result<()> {
    let kafka = SecureKafka::start(&[]).await?;
    let rig = Rig::on(&kafka, 1).await?;
    rig.send(&[row(0, 1)]).await?;
    let through = |listener| {
        let feed = rig.feed().set("source.uri", format!("kafka://{}/{}", kafka.listener(listener), rig.topic));
        let file = FeedFile::new(feed).source("username", ()).source("password", ());
        file.source("ca.crt", &*kafka.authority.cert)
    };
    through(Listener::MutualTls).fails("ErrSourceTls", "the Secret that source.secret names").await?;
    let certified = through(Listener::MutualTls).source_identity(&kafka.clients.client("feed").await?);
    kafka.tokens.register("feed", "right");
    let with_token = (through(Listener::SaslTls).source("client-secret", "right"))
        .set("source.kafka-config.sasl-mechanism", "oauthbearer")
        .set("source.kafka-config.sasl-oauth-client-id", "feed")
        .set("source.kafka-config.sasl-oauth-token-url", kafka.tokens.url());
    for file in [certified, with_token] {
        let _worker = file.start()?;
        rig.delivers(&file.feed, &[1]).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_wrong_secret_is_a_passing_warning_and_a_revoked_password_an_error() -> Result<()> {
    let kafka = SecureKafka::start(&[]).await?;
    kafka.set_scram(SCRAM, "feed", "first").await?;
    let rig = Rig::on(&kafka, 1).await?;
    let uri = format!("kafka://{}/{}?sasl-mechanism=scram-sha-256", kafka.listener(Listener::Sasl), rig.topic);
    let file = FeedFile::new(rig.feed().set("source.uri", uri)).source("username", "feed").source("password", "first");
    let worker = file.start()?;
    worker.wait_until_ready().await?;
    for (password, is_warned, ids) in [("wrong", true, &[1][..]), ("first", false, &[1, 2])] {
        file.source("password", password).give_to(&worker)?;
        let is_told = async || {
            let report = worker.report().await?;
            ensure!(report["warnings"].to_string().contains("its earlier credentials") == is_warned, "{report}");
            Ok(())
        };
        worker.wait_until("the warning to follow the Secret", is_told).await?;
        rig.send(&[row(0, ids.len() as u64)]).await?;
        rig.delivers(&file.feed, ids).await?;
    }

    // Each try has a new consumer, while the connections that ask about the topic outlive the password.
    rig.send(&[Record { value: Some(b"{".to_vec()), ..Record::default() }]).await?;
    blocked_by(&worker, "ErrMessageRejected", "offset 2").await?;
    kafka.set_scram(SCRAM, "feed", "second").await?;
    reports(&worker, "ErrSourceLoginFailed", SCRAM).await.map(drop)
}
