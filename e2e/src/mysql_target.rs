//! A server in the role of a feed's target.

use anyhow::Result;

use crate::mysql::{Mysql, MysqlOptions};

impl Mysql {
    /// The user of a sink. Only [`Mysql::add_writer`] makes it.
    pub const WRITER: &str = "writer";
    /// Distinctive, so that a test can look for it where it must not appear.
    pub const WRITER_PASSWORD: &str = "never-print-this-target-password";
    /// What the documentation asks for on a target.
    pub const WRITER_RIGHTS: &str =
        "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX, REFERENCES, CREATE VIEW, SHOW VIEW, TRIGGER";

    /// A server with the user [`Mysql::WRITER`], and with another server id than a source has.
    pub async fn start_target() -> Result<Self> {
        Self::start_target_with(MysqlOptions::default()).await
    }

    pub async fn start_target_with(mut options: MysqlOptions) -> Result<Self> {
        options.flags.insert(0, "--server-id=100".to_owned());
        let target = Self::start_with(options).await?;
        target.add_writer().await?;
        Ok(target)
    }

    /// Lets any server be a target, a source too. The binlog says nothing of it.
    pub async fn add_writer(&self) -> Result<()> {
        let (user, password, rights) = (Self::WRITER, Self::WRITER_PASSWORD, Self::WRITER_RIGHTS);
        self.exec(&format!(
            "SET sql_log_bin = 0; CREATE USER IF NOT EXISTS {user} IDENTIFIED BY '{password}'; \
             GRANT {rights} ON *.* TO {user}"
        ))
        .await
    }
}
