//! A target logs in as a source does, and its mistakes have the sink's reasons and remedies.

use anyhow::{Result, ensure};
use changefeed_e2e::{Authority, Mysql, MysqlOptions, Signal};

use super::super::feed_file::FeedFile;
use super::super::markers::Markers;
use super::{HOST, with_tls};
use crate::mysql_sink::rig::{Rig, settle, shared_servers};

const SECRET: &str = "target";
const WRONG: &str = "wr0ng-m@rker/+&%";

#[tokio::test]
async fn each_mistake_at_a_target_is_named_and_its_remedy_is_enough() -> Result<()> {
    let (authority, stranger) = (Authority::new("ca").await?, Authority::new("stranger").await?);
    let options = with_tls(MysqlOptions::default().quick(), &authority, &authority.server(&["db.test"]).await?);
    let ((source, _), target) = tokio::try_join!(shared_servers(), Mysql::start_target_with(options))?;
    let rig = Rig::on(source, &target, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)").await?;
    let (user, rights, database) = (Mysql::WRITER, Mysql::WRITER_RIGHTS, &rig.database);
    let narrow = format!("REVOKE ALL, GRANT OPTION FROM {user}; GRANT {rights} ON {database}.* TO {user}");
    target.exec(&format!("{narrow}; ALTER USER {user} REQUIRE SUBJECT '/CN=writer'")).await?;

    let (client, foreign) = (authority.client("writer").await?, stranger.client("writer").await?);
    let plain = FeedFile::new(rig.feed.clone()).set("sink.secret", SECRET).env("RUST_LOG", "trace");
    let plain = plain.key(SECRET, "username", user).key(SECRET, "password", Mysql::WRITER_PASSWORD);
    let trusting = plain.key(SECRET, "ca.crt", &*authority.cert);
    let named = trusting.set("sink.tls.server-name", "db.test");
    let good = named.key(SECRET, "tls.crt", &*client.cert).key(SECRET, "tls.key", &*client.key);
    let wrong = good.key(SECRET, "password", WRONG);
    let markers = Markers::of(&[WRONG, Mysql::WRITER_PASSWORD]);
    for (file, reason, words) in [
        (named.key(SECRET, "ca.crt", &*stranger.cert), "ErrSinkUntrusted", "sink.credentials.ca"),
        (plain.set("sink.uri", format!("mysql+ssl://{}/", target.address())), "ErrSinkUntrusted", "public authority"),
        (trusting.clone(), "ErrSinkHostMismatch", &*format!("is not for {HOST}")),
        (
            named.key(SECRET, "tls.crt", &*foreign.cert).key(SECRET, "tls.key", &*foreign.key),
            "ErrSinkTls",
            "sink's Secret",
        ),
        (named.clone(), "ErrSinkLoginFailed", "client certificate"),
        (wrong.clone(), "ErrSinkLoginFailed", "sink.secret"),
        (good.key(SECRET, "ca.crt", "none"), "ErrSecretInvalid", "ca.crt of Secret target"),
        (good.clone(), "ErrSinkAccessDenied", "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON `changefeed_meta`.*"),
    ] {
        let checked = file.fails(reason, words).await?;
        ensure!(!checked.stdout.contains("ErrSource") && !checked.stdout.contains("Kafka"), "{}", checked.stdout);
        markers.are_not_in("the output of check", &format!("{}{}", checked.stdout, checked.stderr))?;
    }

    // One worker follows its Secret and its rights.
    let worker = wrong.start()?;
    worker.wait_for_reason("ErrSinkLoginFailed").await?;
    good.give_to(&worker)?;
    worker.wait_for_reason("ErrSinkAccessDenied").await?;
    target.exec(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON changefeed_meta.* TO {user}")).await?;
    good.fails("ErrSinkAccessDenied", "lacks CREATE on").await?;
    target.exec(&format!("GRANT CREATE ON changefeed_meta.* TO {user}")).await?;
    good.passes().await?;
    worker.wait_until_ready().await?;
    settle(&worker, source).await?;
    assert_eq!(rig.target_rows("SELECT id FROM t").await?, ["1"]);
    worker.stop(Signal::TERM).await?;
    markers.are_not_in("the log", &worker.logs())?;

    // Once the tables exist, it needs no right to create any.
    target.exec(&format!("REVOKE CREATE ON changefeed_meta.* FROM {user}")).await?;
    good.passes().await?;
    good.start()?.wait_until_ready().await.map(drop)
}
