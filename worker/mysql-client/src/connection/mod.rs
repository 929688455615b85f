//! The protocol: packets, the login, and statements with their answers.

mod login;
pub mod packets;
mod query;

use changefeed_model::Result;

use self::packets::Packets;
pub use self::query::{Done, QueryError, Rows, cells};
use crate::{Endpoint, PATIENCE};

const COM_QUIT: u8 = 0x01;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Mysql,
    Mariadb,
    Tidb,
}

impl Flavor {
    pub fn of_version(version: &str) -> Self {
        match version {
            _ if version.contains("TiDB") => Self::Tidb,
            _ if version.contains("MariaDB") => Self::Mariadb,
            _ => Self::Mysql,
        }
    }
}

/// How many statements the server takes in one text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statements {
    One,
    Several,
}

/// Logged in, with the server's own settings. Dropping it closes it at once, whatever is unread.
pub struct Connection {
    packets: Packets,
    /// This and the next are what the server's greeting says.
    pub(crate) id: u64,
    pub(crate) flavor: Flavor,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        Self::open_for(endpoint, Statements::One).await
    }

    pub(crate) async fn open_for(endpoint: &Endpoint, statements: Statements) -> Result<Self> {
        let login = tokio::time::timeout(endpoint.connect_timeout, login::connect(endpoint, statements));
        login.await.unwrap_or_else(|_| Err(endpoint.silent_at_login()))
    }

    /// For a command that is no statement.
    pub fn into_packets(self) -> Packets {
        self.packets
    }

    /// Says goodbye, so that the server logs no aborted connection.
    pub async fn close(mut self) {
        let _ = tokio::time::timeout(PATIENCE, self.packets.command(&[COM_QUIT])).await;
    }
}
