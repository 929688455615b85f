//! The command line.

use clap::{Parser, Subcommand};

use crate::cluster::{Flags, Kubectl};
use crate::failure::{EXIT_CODES, Exit, Failure, Result};
use crate::output::Format;
use crate::{completion, import, inspect, logs, requests, status, suspend};

/// Shows how feeds fare, and helps them over what stops them.
#[derive(Parser)]
#[command(name = "kubectl-changefeed", bin_name = "kubectl changefeed", version, after_long_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Print for a program to read
    #[arg(short, long, global = true, value_name = "FORMAT", display_order = 100)]
    pub output: Option<Format>,

    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show how a feed fares and what to type next, or list the feeds
    Status(status::Status),
    /// Print a worker's log
    Logs(logs::Logs),
    /// Test the source, its tables and the sink from inside the cluster. It writes nothing
    Check(inspect::Check),
    /// Print what a feed has written, decoded, as one JSON line for each event
    Tail(inspect::Tail),
    /// Compare the tables of a MySQL or TiDB target with the source, from inside the cluster. It writes to neither
    Diff(inspect::Diff),
    /// Stop the worker, and keep the checkpoint
    Suspend(suspend::Switch),
    /// Start a suspended feed again, at its checkpoint
    Resume(suspend::Switch),
    /// Move the position. Back repeats changes, and forward leaves some out
    Rewind(requests::Rewind),
    /// Go on from now after a purged binlog or a lost checkpoint, and accept the gap
    Reset(requests::Reset),
    /// Leave out the one row or DDL statement that the feed is stopped at
    Skip(requests::Skip),
    /// Copy tables again, while changes go on
    Resnapshot(requests::Resnapshot),
    /// Turn a Debezium connector or a TiCDC changefeed into a feed and its Secrets. It needs no cluster
    Import(import::Import),
    /// Print a completion script for the command kubectl-changefeed
    Completion(completion::Script),
}

impl Cli {
    pub fn execute(self) -> Result<()> {
        let (kubectl, output) = (&Kubectl::new(self.flags.clone()), self.output);
        match self.command {
            Command::Logs(_) | Command::Tail(_) if output == Some(Format::Yaml) => {
                Err(Failure::new(Exit::Usage, "this command prints lines of JSON, and no YAML; use -o json"))
            }
            Command::Status(status) => status.execute(kubectl, output),
            Command::Logs(logs) => logs.execute(kubectl, output),
            Command::Check(check) => check.execute(kubectl, output),
            Command::Tail(tail) => tail.execute(kubectl),
            Command::Diff(diff) => diff.execute(kubectl, output),
            Command::Suspend(switch) => switch.suspend(kubectl, output),
            Command::Resume(switch) => switch.resume(kubectl, output),
            Command::Rewind(rewind) => requests::execute(&rewind, kubectl, output),
            Command::Reset(reset) => requests::execute(&reset, kubectl, output),
            Command::Skip(skip) => requests::execute(&skip, kubectl, output),
            Command::Resnapshot(resnapshot) => requests::execute(&resnapshot, kubectl, output),
            Command::Import(import) => import.execute(self.flags.namespace.as_deref(), output),
            Command::Completion(script) => script.execute(),
        }
    }
}

#[cfg(test)]
pub mod tests {
    use clap::CommandFactory;

    use super::*;

    pub fn parse(line: &str) -> std::result::Result<Cli, String> {
        Cli::try_parse_from(format!("plugin {line}").split_whitespace()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_commands_and_flags_do_not_collide() {
        Cli::command().debug_assert();
    }

    #[test]
    fn kubectls_flags_stand_before_or_after_the_command() {
        let flags = "-n shop --context=prod --as ann --as-group a --as-group b --request-timeout 5s -ojson";
        for line in [format!("{flags} status cf/orders"), format!("status orders {flags}")] {
            let cli = parse(&line).unwrap();
            let passed = "--namespace=shop --context=prod --as=ann --request-timeout=5s --as-group=a --as-group=b";
            assert_eq!((cli.flags.arguments().join(" "), cli.output), (passed.to_owned(), Some(Format::Json)));
        }
    }

    #[test]
    fn arguments_that_leave_a_doubt_are_refused() {
        for (line, complaint) in [
            ("status orders -A", "cannot be used with"),
            ("status deploy/orders", "NAME or cf/NAME"),
            ("rewind orders", "--to-time"),
            ("rewind orders --to-earliest --to-time 5m", "cannot be used with"),
            ("rewind orders --to-file binlog.000001", "--to-offset"),
            ("rewind orders --to-earliest --to-offset 4", "cannot be used with"),
            ("rewind orders --to-time 2026-01-31T12:00:00", "zone"),
            ("rewind orders --to-gtid-set latest", "@@gtid_executed"),
            ("resnapshot orders", "--table"),
            ("resnapshot orders --table orders", "invalid value"),
            ("check", "NAME"),
            ("diff", "NAME"),
            ("check orders -f orders.yaml", "cannot be used with"),
            ("suspend orders --timeout 30", "such as 90s"),
        ] {
            let error = parse(line).err().unwrap_or_default();
            assert!(error.contains(complaint), "{line}: {error}");
        }
    }

    #[test]
    fn the_manual_has_every_command_and_exit_code() {
        let manual = include_str!("../../../docs/kubectl.md");
        for command in Cli::command().get_subcommands() {
            assert!(manual.contains(&format!("\n| `{}", command.get_name())), "{}", command.get_name());
        }
        for code in EXIT_CODES.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
            assert!(manual.contains(&format!("\n| {code} |")), "{code}");
        }
    }
}
