//! One address in front of a server, which can fall silent or turn to another server.

use std::sync::Arc;

use anyhow::Result;
use changefeed_e2e::Mysql;
use tokio::io::{copy, copy_bidirectional, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub(super) struct Relay {
    /// The value for `source.uri`.
    pub uri: String,
    server: Arc<watch::Sender<String>>,
}

impl Relay {
    pub async fn to(mysql: &Mysql) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let uri = format!("mysql://{}", listener.local_addr()?);
        let server = Arc::new(watch::Sender::new(mysql.address()));
        let routes = server.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, routes.subscribe()));
            }
        });
        Ok(Self { uri, server })
    }

    /// New connections go to that server. Those that exist stay open, and their packets are dropped.
    pub fn turn_to(&self, mysql: &Mysql) {
        self.server.send_replace(mysql.address());
    }
}

async fn relay(mut client: TcpStream, mut route: watch::Receiver<String>) -> Result<()> {
    let address = route.borrow_and_update().clone();
    let mut server = TcpStream::connect(address).await?;
    tokio::select! {
        _ = copy_bidirectional(&mut client, &mut server) => {}
        _ = route.changed() => {
            copy(&mut client, &mut sink()).await?;
        }
    }
    Ok(())
}
