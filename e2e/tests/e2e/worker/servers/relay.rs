//! One address in front of a server, which can hold a long answer back, fall silent or turn to another server.

use std::sync::Arc;

use anyhow::Result;
use changefeed_e2e::Mysql;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

/// More than the sockets take for a client that does not read on.
const LONG_ANSWER_BYTES: u64 = 12 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Gate {
    Open,
    Shut,
    Holding,
}

pub(super) struct Relay {
    /// The value for `source.uri`.
    pub uri: String,
    server: Arc<watch::Sender<String>>,
    gate: watch::Sender<Gate>,
}

impl Relay {
    pub async fn to(mysql: &Mysql) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let uri = format!("mysql://{}", listener.local_addr()?);
        let server = Arc::new(watch::Sender::new(mysql.address()));
        let gate = watch::Sender::new(Gate::Open);
        let (routes, gates) = (server.clone(), gate.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, routes.subscribe(), gates.clone()));
            }
        });
        Ok(Self { uri, server, gate })
    }

    /// New connections go to that server. Those that exist stay open, and their packets are dropped.
    pub fn turn_to(&self, mysql: &Mysql) {
        self.server.send_replace(mysql.address());
    }

    /// Stops the next long answer part-way, and returns then. The gate is shut from the call on.
    pub fn hold_a_long_answer(&self) -> impl Future<Output = Result<()>> {
        self.gate.send_replace(Gate::Shut);
        async { Ok(self.gate.subscribe().wait_for(|gate| *gate == Gate::Holding).await.map(drop)?) }
    }

    pub fn release(&self) {
        self.gate.send_replace(Gate::Open);
    }
}

async fn relay(mut client: TcpStream, mut route: watch::Receiver<String>, gate: watch::Sender<Gate>) -> Result<()> {
    let address = route.borrow_and_update().clone();
    // A fixed size, since one that grows could take in the rest of an answer that is held.
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(128 << 10)?;
    let mut server = socket.connect(address.parse()?).await?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let answers = async {
        copy(&mut (&mut from_server).take(LONG_ANSWER_BYTES), &mut to_client).await?;
        // Otherwise the answer has ended.
        if from_server.peek(&mut [0]).await? > 0 && *gate.borrow() == Gate::Shut {
            gate.send_replace(Gate::Holding);
            gate.subscribe().wait_for(|gate| *gate == Gate::Open).await?;
        }
        copy(&mut from_server, &mut to_client).await?;
        anyhow::Ok(to_client.shutdown().await?)
    };
    tokio::select! {
        _ = answers => {}
        _ = copy(&mut from_client, &mut to_server) => {}
        _ = route.changed() => {
            copy(&mut from_client, &mut sink()).await?;
        }
    }
    Ok(())
}
