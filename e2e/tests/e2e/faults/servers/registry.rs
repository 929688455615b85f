//! A schema registry that goes away while DDL makes new schemas. The judge reads the feed's Avro.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, bail};
use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use changefeed_e2e::{Feed, Kafka, Mysql, Proxy, SchemaRegistry};
use serde_json::{Value, json};

use super::silence;
use crate::faults::fault::{Fault, fault};
use crate::faults::plan::block_on;
use crate::faults::rig::{Rig, Servers};
use crate::faults::sinks::{Topic, Translator};

const UNAVAILABLE: &str = "ErrRegistryUnavailable";

pub struct Registered {
    proxy: Proxy,
    mysql: Mysql,
    kafka: &'static Kafka,
    registry: &'static SchemaRegistry,
}

impl Servers for Registered {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        let (mysql, kafka, registry) = tokio::try_join!(Mysql::start(), Kafka::shared(), SchemaRegistry::shared())?;
        Ok(Self { proxy: Proxy::to(&registry.address())?, mysql, kafka, registry })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.kafka.address()).translated(self.translator()))
    }

    async fn adapt(&mut self, mut feed: Feed) -> Result<Feed> {
        feed.spec["sink"].as_object_mut().and_then(|sink| sink.remove("debezium-disable-schema"));
        let url = self.registry.url().replace(&self.registry.address(), &self.proxy.address());
        let feed = feed.set("sink.protocol", "debezium-avro").set("sink.schema-registry", url);
        Ok(feed.uri_parameter("avro-enable-watermark", true))
    }
}

impl Registered {
    /// It asks the registry itself, which stays up behind the proxy. A schema that is not there yet fails the feed.
    fn translator(&self) -> Translator {
        let (registry, mut schemas) = (self.registry, HashMap::new());
        Box::new(move |value| {
            let Some((&[0, a, b, c, d], mut datum)) = value.split_first_chunk() else {
                bail!("no schema's id starts {:.200}", hex::encode(value));
            };
            let schema = match schemas.entry(u32::from_be_bytes([a, b, c, d])) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let text = block_on(registry.schema(*new.key()))?;
                    new.insert(Schema::parse_str(&text)?)
                }
            };
            let payload = Value::try_from(GenericDatumReader::builder(schema).build()?.read_value(&mut datum)?)?;
            Ok(Some(json!({"payload": payload}).to_string().into_bytes()))
        })
    }
}

pub fn faults() -> Vec<Fault<Registered>> {
    vec![fault!("registry-refusing", refusing), fault!("registry-silent", silent)]
}

async fn refusing(rig: &mut Rig<Registered>) -> Result<()> {
    rig.servers.proxy.refuse();
    rig.bank.alter().await?;
    rig.named(&[UNAVAILABLE]).await?;
    let is_refusing = tokio::net::TcpStream::connect(rig.servers.proxy.address()).await.is_err();
    rig.fired(is_refusing, "the registry's address refuses connections")?;
    rig.linger(10).await;
    rig.servers.proxy.restore();
    Ok(())
}

async fn silent(rig: &mut Rig<Registered>) -> Result<()> {
    silence(rig, |servers| &servers.proxy, UNAVAILABLE, async |rig| rig.bank.alter().await).await
}
