//! The events that a server makes up for a stream, which no file holds.

use anyhow::{Result, ensure};
use bytes::Bytes;
use changefeed_mysql_binlog::{Event, EventReader, GtidSet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::server::Server;

/// Just enough of the client protocol to ask for the log as root, who has no password.
struct Client(UnixStream);

impl Client {
    async fn connect(server: &Server) -> Result<Self> {
        const PROTOCOL_41_WITH_AUTH_PLUGINS: u32 = 0x0200 | 0x8000 | 0x8_0000;

        let mut client = Self(UnixStream::connect(&server.first_row("SELECT @@socket").await?[0]).await?);
        let _greeting = client.receive().await?;
        let capabilities = PROTOCOL_41_WITH_AUTH_PLUGINS.to_le_bytes();
        client.send(1, &[&capabilities, &[0; 4], &[45], &[0; 23], b"root\0", &[0], b"caching_sha2_password\0"]).await?;
        client.receive_ok().await?;
        Ok(client)
    }

    async fn dump(&mut self, flags: u16, known: &GtidSet) -> Result<()> {
        const COM_QUERY: u8 = 3;
        const COM_BINLOG_DUMP_GTID: u8 = 30;

        let settings = b"SET @source_binlog_checksum = 'CRC32', @source_heartbeat_period = 10000000";
        self.send(0, &[&[COM_QUERY], settings]).await?;
        self.receive_ok().await?;
        let (server_id, no_file, offset, known) = (77u32.to_le_bytes(), [0; 4], 4u64.to_le_bytes(), known.encode());
        let len = u32::try_from(known.len())?.to_le_bytes();
        self.send(0, &[&[COM_BINLOG_DUMP_GTID], &flags.to_le_bytes(), &server_id, &no_file, &offset, &len, &known])
            .await
    }

    async fn send(&mut self, sequence: u32, parts: &[&[u8]]) -> Result<()> {
        let payload = parts.concat();
        self.0.write_u32_le(sequence << 24 | u32::try_from(payload.len())?).await?;
        Ok(self.0.write_all(&payload).await?)
    }

    async fn receive(&mut self) -> Result<Bytes> {
        let mut payload = vec![0; self.0.read_u32_le().await? as usize & 0xff_ffff];
        self.0.read_exact(&mut payload).await?;
        Ok(payload.into())
    }

    async fn receive_ok(&mut self) -> Result<Bytes> {
        let packet = self.receive().await?;
        ensure!(packet.starts_with(&[0]), "the server answered {packet:?}");
        Ok(packet.slice(1..))
    }
}

#[tokio::test]
async fn a_stream_skips_a_set_of_either_encoding_and_ends_in_heartbeats_of_either_version() -> Result<()> {
    let server = Server::take_turn().await?;
    let executed_after = async |sql| {
        server.run(sql).await?;
        anyhow::Ok(server.first_row("SELECT @@gtid_executed").await?[0].parse::<GtidSet>()?)
    };
    let untagged = executed_after("CREATE TABLE t (n INT)").await?;
    let insert_tagged = "SET gtid_next = 'AUTOMATIC:tag'; INSERT INTO t VALUES (1)";
    let tagged = executed_after(insert_tagged).await?;
    server.run(insert_tagged).await?;
    // Each of these starts a new file.
    server.run("SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (2)").await?;
    let all = executed_after("SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES (3)").await?;
    let status = server.first_row("SHOW BINARY LOG STATUS").await?;
    let end = (status[0].clone(), status[1].parse()?);

    for (known, flags, heartbeat_type) in [(untagged, 0, 27), (tagged, 2, 41)] {
        let mut client = Client::connect(&server).await?;
        client.dump(flags, &known).await?;
        let mut reader = EventReader::new(true);
        let (mut sent, mut files) = (GtidSet::default(), Vec::new());
        let read_to_end = async {
            loop {
                match reader.read(client.receive_ok().await?)? {
                    (_, Event::Gtid(event)) => sent.insert(event.gtid.unwrap()),
                    (_, Event::Rotate { file, offset }) => files.push((file, offset)),
                    (header, Event::Heartbeat { file, offset }) if (&file, offset) == (&end.0, end.1) => {
                        return anyhow::Ok(header.type_code);
                    }
                    _ => {}
                }
            }
        };
        assert_eq!(tokio::time::timeout(changefeed_e2e::PATIENCE, read_to_end).await??, heartbeat_type);
        assert_eq!(sent, all.difference(&known));
        files.dedup();
        assert_eq!(files, [1, 2, 3].map(|number| (format!("binlog.00000{number}"), 4)));
    }
    Ok(())
}
