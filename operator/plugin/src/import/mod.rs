//! `import`: another tool's configuration as a feed and its Secrets. It needs no cluster.
//!
//! No setting is lost unnoticed. A translator takes each one out of a [`config::Config`], and either carries it into
//! the [`draft::Draft`] or reports it. One that it does not know counts as changing the messages. While the
//! [`report`] holds such a one, or the feed fails the worker's own validation, nothing is printed that could be applied.

mod config;
mod debezium;
mod draft;
mod input;
mod report;
#[cfg(test)]
mod tests;
mod ticdc;
mod uri;
mod validation;
mod yaml;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::output::{Format, note, print};
use config::Setting;
use draft::Draft;
use input::{Input, Syntax};
use report::Report;

#[derive(clap::Args)]
pub struct Import {
    /// A Debezium connector in JSON or properties, a KafkaConnector, or TiCDC's TOML; - is standard input
    #[arg(value_name = "FILE", required_unless_present = "sink_uri")]
    file: Option<PathBuf>,
    /// The feed's name [default: the connector's, or TiCDC's topic, folder or host]
    #[arg(long)]
    name: Option<String>,
    /// The database, as mysql://HOST[:PORT], with USER[:PASSWORD]@ if you like. TiCDC's configuration needs it
    #[arg(long, value_name = "URI")]
    source_uri: Option<String>,
    /// TiCDC's sink URI, or a connector's brokers as kafka://HOST:PORT[,HOST:PORT]
    #[arg(long, value_name = "URI")]
    sink_uri: Option<String>,
    /// Go on from the connector's offsets, as Kafka Connect prints them or in Strimzi's ConfigMap
    #[arg(long, value_name = "FILE")]
    offsets: Option<PathBuf>,
    /// The Connect worker's properties, or the KafkaConnect: the brokers, their login and the default converters
    #[arg(long, value_name = "FILE")]
    worker: Option<PathBuf>,
    /// Which connector, if the file has several
    #[arg(long, value_name = "NAME")]
    connector: Option<String>,
    /// A rule for filter.rules, in place of the connector's lists of databases and tables. It may be repeated
    #[arg(long, value_name = "RULE")]
    filter: Vec<String>,
    /// Leave this setting out although the messages change. It may be repeated
    #[arg(long, value_name = "SETTING")]
    accept: Vec<String>,
}

impl Import {
    pub fn execute(self, namespace: Option<&str>, output: Option<Format>) -> Result<()> {
        let (report, objects) = self.convert(namespace, Input::open)?;
        report.lines().iter().for_each(|line| note(line));
        let objects = objects.ok_or_else(|| report.failure())?;
        match output {
            Some(Format::Json) => Format::Json.print(&json!({"apiVersion": "v1", "kind": "List", "items": objects})),
            _ => print(yaml::documents(&objects).trim_end()),
        }
    }

    /// There are no objects if the report forbids them.
    fn convert(
        &self,
        namespace: Option<&str>,
        open: impl Fn(&Path) -> Result<Input>,
    ) -> Result<(Report, Option<Vec<Value>>)> {
        let paths = [&self.file, &self.offsets, &self.worker];
        if paths.iter().filter(|path| path.as_ref().is_some_and(|path| path.as_os_str() == "-")).count() > 1 {
            return Err(usage("standard input can be only one of the files"));
        }
        let [file, offsets, worker] = paths.map(|path| path.as_deref().map(&open).transpose());
        let mut draft = match file? {
            Some(file) if file.syntax != Syntax::Toml => debezium::translate(self, &file, worker?, offsets?)?,
            file => ticdc::translate(self, file.as_ref())?,
        };
        draft.namespace = namespace.map(str::to_owned).or(draft.namespace);
        draft.report.accept(&self.accept);
        let objects = validation::finish(&mut draft);
        Ok((draft.report, objects))
    }

    /// `theirs` is the name that the other tool has for the feed.
    fn draft(&self, theirs: &str) -> Draft {
        let mut draft = Draft::new(self.name.clone().unwrap_or_else(|| draft::feed_name(theirs)));
        if self.name.is_none() && draft.name != theirs {
            draft.note(format!("The feed is named {}. If another has that name, give --name.", draft.name));
        }
        if let Some(uri) = &self.source_uri {
            let (address, login) = uri::without_login(uri);
            draft.carry("source.uri", address, &Setting::flag("--source-uri", ""));
            login.into_iter().for_each(|(key, value)| draft.keep_secret(draft::SOURCE, key, &value));
        }
        draft
    }
}

fn usage(message: impl Into<String>) -> Failure {
    Failure::new(Exit::Usage, message)
}
