//! TLS and logins at the source, and at a target.

mod certificates;
mod logins;
mod modes;
mod remedies;
mod target;

use anyhow::{Context, Result};
use changefeed_e2e::{Authority, Feed, Identity, Kafka, Mysql, MysqlOptions, Orders};

use super::feed_file::FeedFile;

const HOST: &str = "127.0.0.1";
const MODE: &str = "source.tls.mode";

/// A server with the table `shop.orders`, and a feed of it with no TLS setting.
struct Rig {
    mysql: Mysql,
    kafka: &'static Kafka,
    file: FeedFile,
}

impl Rig {
    async fn new(label: &str, options: MysqlOptions) -> Result<Self> {
        let (mysql, kafka) = (Mysql::start_with(options).await?, Kafka::shared().await?);
        let feed = Feed::new(label, &mysql, kafka);
        Orders::create(&mysql, "shop", kafka, &feed.topic).await?;
        Ok(Self { mysql, kafka, file: FeedFile::new(feed) })
    }

    fn orders(&self) -> Orders<'_> {
        Orders::existing(&self.mysql, "shop", self.kafka, &self.file.feed.topic)
    }

    async fn alter_user(&self, how: &str) -> Result<()> {
        self.mysql.exec(&format!("ALTER USER {} {how}", Mysql::USER)).await
    }

    async fn counter(&self, name: &str) -> Result<u64> {
        let rows = self.mysql.query(&format!("SHOW GLOBAL STATUS LIKE '{name}'")).await?;
        Ok(rows.first().and_then(|row| row[1].as_ref()).context("no such counter")?.parse()?)
    }

    /// Whether `check`, which must pass, has used TLS.
    async fn encrypts(&self, file: &FeedFile) -> Result<bool> {
        let before = self.counter("Ssl_accepts").await?;
        file.passes().await?;
        Ok(self.counter("Ssl_accepts").await? > before)
    }

    /// Has MySQL 8 show that certificate to new connections, and take clients of that authority.
    async fn reload(&self, clients: &Authority, server: &Identity) -> Result<()> {
        let [ca, cert, key] = [&clients.cert_file, &server.cert_file, &server.key_file].map(|file| file.display());
        let files = format!("GLOBAL ssl_ca = '{ca}', GLOBAL ssl_cert = '{cert}', GLOBAL ssl_key = '{key}'");
        self.mysql.exec(&format!("SET {files}; ALTER INSTANCE RELOAD TLS")).await
    }
}

fn with_tls(options: MysqlOptions, clients: &Authority, server: &Identity) -> MysqlOptions {
    [("ca", &clients.cert_file), ("cert", &server.cert_file), ("key", &server.key_file)]
        .iter()
        .fold(options, |options, (name, file)| options.flag(&format!("--ssl-{name}={}", file.display())))
}
