//! The kinds of server that a feed follows, and how each is installed and run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::Result;

use crate::command::Run;
use crate::janitor::scratch_dir;
use crate::tools;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    Mysql57,
    Mysql80,
    #[default]
    Mysql84,
    Mysql9,
    MariaDb,
}

impl Flavor {
    pub const ALL: [Self; 5] = [Self::Mysql57, Self::Mysql80, Self::Mysql84, Self::Mysql9, Self::MariaDb];

    /// MySQL 8.4 and MariaDB, or all of them when `CHANGEFEED_MATRIX` is 1.
    ///
    /// `make matrix` finds a test that loops over these by `every_server` in its name, or in a module `servers`.
    pub fn under_test() -> Vec<Self> {
        let matrix = env::var_os("CHANGEFEED_MATRIX").is_some_and(|value| value == "1");
        if matrix { Self::ALL.to_vec() } else { vec![Self::Mysql84, Self::MariaDb] }
    }

    /// The statement that shows where the binlog ends.
    pub fn show_log_status(self) -> &'static str {
        match self {
            Self::Mysql84 | Self::Mysql9 => "SHOW BINARY LOG STATUS",
            Self::Mysql57 | Self::Mysql80 | Self::MariaDb => "SHOW MASTER STATUS",
        }
    }

    /// The folder above the server's `bin`.
    pub(crate) fn prefix(self) -> Result<PathBuf> {
        match self {
            Self::Mysql57 => tools::MYSQL_57.prefix(),
            Self::Mysql80 => tools::MYSQL_80.prefix(),
            Self::Mysql84 => tools::MYSQL.prefix(),
            Self::Mysql9 => tools::MYSQL_9.prefix(),
            Self::MariaDb => tools::mariadb_prefix(),
        }
    }

    /// The server for a data folder, writing a row binlog.
    pub(crate) fn server(self, data: &Path, gtids: bool) -> Result<Command> {
        let mut server = self.command(if self == Self::MariaDb { "sbin/mariadbd" } else { "bin/mysqld" }, data)?;
        match self {
            Self::Mysql57 | Self::MariaDb => {
                server.args(["--log-bin=binlog", "--binlog-format=ROW", "--server-id=1", "--log-slave-updates"])
            }
            _ => server.arg("--mysqlx=OFF"),
        };
        // No feed reads it, and it takes a quarter of a start's CPU and half of the memory.
        server.arg("--performance-schema=OFF");
        let switch = if gtids { "ON" } else { "OFF" };
        match self {
            Self::MariaDb => server.arg(format!("--gtid-strict-mode={switch}")),
            _ => server.args([format!("--gtid-mode={switch}"), format!("--enforce-gtid-consistency={switch}")]),
        };
        Ok(server)
    }

    /// Creates a data folder and runs `setup` in it, which has one statement on each line.
    pub(crate) fn initialize(self, data: &Path, setup: &str) -> Result<()> {
        let work = scratch_dir("mysql-setup")?;
        let script = work.path().join("setup.sql");
        // MariaDB and MySQL 5.7 install without loading the tables of users.
        fs::write(&script, format!("FLUSH PRIVILEGES;\n{setup}"))?;
        if self == Self::MariaDb {
            self.command("bin/mariadb-install-db", data)?
                .args(["--auth-root-authentication-method=normal", "--skip-test-db"])
                .arg(format!("--extra-file={}", script.display()))
                .run_blocking()?;
            return Ok(());
        }
        let mut mysqld = self.command("bin/mysqld", data)?;
        mysqld.arg("--initialize-insecure").arg(format!("--init-file={}", script.display())).run_blocking()?;
        // Without this file each copy makes up a server UUID of its own.
        Ok(fs::remove_file(data.join("auto.cnf"))?)
    }

    /// A small redo log makes the data folder quick to copy. The builds differ in their default character
    /// set, so each gets utf8mb4 with its own default collation.
    fn command(self, program: &str, data: &Path) -> Result<Command> {
        let prefix = self.prefix()?;
        let mut command = Command::new(prefix.join(program));
        command.arg("--no-defaults").arg(format!("--datadir={}", data.display()));
        command.args(["--character-set-server=utf8mb4", "--skip-name-resolve"]).args(match self {
            Self::Mysql57 | Self::MariaDb => ["--innodb-log-file-size=16M", "--collation-server=utf8mb4_general_ci"],
            _ => ["--innodb-redo-log-capacity=32M", "--collation-server=utf8mb4_0900_ai_ci"],
        });
        if self == Self::Mysql57 {
            command.arg(format!("--lc-messages-dir={}", prefix.join("share/mysql").display()));
            command.arg(format!("--plugin-dir={}", prefix.join("lib/plugin").display()));
        }
        if self == Self::MariaDb {
            let libraries = prefix.join(format!("lib/{}-linux-gnu", env::consts::ARCH));
            command.arg(format!("--basedir={}", prefix.display())).env("LD_LIBRARY_PATH", libraries);
        }
        // Given a user, MariaDB's installer also changes the owners of its own files.
        if rustix::process::geteuid().is_root() && !program.ends_with("install-db") {
            command.arg("--user=root");
        }
        Ok(command)
    }
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mysql57 => "MySQL 5.7",
            Self::Mysql80 => "MySQL 8.0",
            Self::Mysql84 => "MySQL 8.4",
            Self::Mysql9 => "MySQL 9",
            Self::MariaDb => "MariaDB",
        })
    }
}
