//! The handshake: TLS where it is wanted, then `caching_sha2_password` or `mysql_native_password`.

use std::sync::atomic::Ordering::Relaxed;

use bytes::BufMut;
use changefeed_model::{Fault, Reason, Result};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::HandshakePacket;
use mysql_common::scramble::{scramble_native, scramble_sha256};
use tokio::net::TcpStream;

use super::packets::{END, OK, Packets};
use super::{Connection, Flavor, Statements};
use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::side::{Problem, Side};
use crate::tls::{self, Encrypt};

const CACHING_SHA2: &[u8] = b"caching_sha2_password";
const NATIVE: &[u8] = b"mysql_native_password";

const PROTOCOL_VERSION: u8 = 10;
const UTF8MB4_GENERAL_CI: u8 = 45;
const NONCE_BYTES: usize = 20;
const SWITCH_PLUGIN: u8 = END;
const MORE_DATA: u8 = 0x01;
const SEND_PUBLIC_KEY: u8 = 0x02;
const FAST_AUTH_SUCCEEDED: u8 = 0x03;
const FULL_AUTH_NEEDED: u8 = 0x04;
/// What a 2048-bit key can encrypt, less the closing zero.
const MAX_PASSWORD_BYTES: usize = 213;

pub(super) async fn connect(server: &Endpoint, statements: Statements) -> Result<Connection> {
    let side = server.side;
    let credentials = Credentials::read(server)?;
    let (wanted, _) = tls::policy(server, &credentials);
    if wanted != Encrypt::Always && server.had_to_encrypt.load(Relaxed) {
        let message = format!("the {side}'s Secret has lost its certificates, which would turn TLS off");
        return Err(Fault::new(Reason::ErrSecretInvalid, message)
            .with_remedy(format!("Put them back, or set {side}.tls.mode.")));
    }
    let connection = negotiate(server, &credentials, wanted, statements)
        .await
        .map_err(|fault| Credentials::hide_name(server, fault))?;
    server.had_to_encrypt.fetch_or(wanted == Encrypt::Always, Relaxed);
    Ok(connection)
}

async fn negotiate(
    server: &Endpoint,
    credentials: &Credentials,
    wanted: Encrypt,
    statements: Statements,
) -> Result<Connection> {
    let is = |fault: &Fault, problem| fault.reason == server.side.reason(problem);
    let greeted = Greeted::by(server).await?;
    let encrypts = match wanted {
        Encrypt::Never => false,
        Encrypt::OnDemand => greeted.offers_tls && server.demands_tls.load(Relaxed),
        Encrypt::IfOffered => greeted.offers_tls,
        Encrypt::Always => true,
    };
    let may_encrypt = wanted == Encrypt::OnDemand && greeted.offers_tls && !encrypts;
    let refusal = match greeted.log_in(server, credentials, encrypts, statements).await {
        // An account that requires TLS is refused in the same words as a wrong password.
        Err(fault) if may_encrypt && (is(&fault, Problem::Tls) || is(&fault, Problem::LoginFailed)) => fault,
        outcome => return outcome,
    };
    match Greeted::by(server).await?.log_in(server, credentials, true, statements).await {
        Ok(connection) => {
            server.demands_tls.store(true, Relaxed);
            Ok(connection)
        }
        Err(fault) if is(&fault, Problem::LoginFailed) || is(&refusal, Problem::Tls) => Err(fault),
        Err(fault) => {
            let message = format!("{}; in case the account requires TLS: {}", refusal.message, fault.message);
            Err(server.side.fault(Problem::LoginFailed, message))
        }
    }
}

/// A connection on which only the server has spoken.
struct Greeted {
    packets: Packets,
    id: u64,
    flavor: Flavor,
    offers_tls: bool,
    plugin: &'static [u8],
    nonce: Vec<u8>,
}

impl Greeted {
    async fn by(server: &Endpoint) -> Result<Self> {
        let (side, socket) = (server.side, TcpStream::connect((&*server.host, server.port)).await);
        let socket = socket.map_err(|error| side.unavailable(format!("cannot reach {server}: {error}")))?;
        socket.set_nodelay(true).map_err(|error| side.broken(error))?;
        let mut packets = Packets::new(socket, side);
        let greeting = packets.receive().await?;
        if greeting.first() != Some(&PROTOCOL_VERSION) {
            return Err(refused(&packets, &greeting));
        }
        let handshake: HandshakePacket<'_> = ParseBuf(&greeting).parse(()).map_err(|error| side.broken(error))?;
        Ok(Self {
            packets,
            id: handshake.connection_id().into(),
            flavor: Flavor::of_version(&String::from_utf8_lossy(handshake.server_version_ref())),
            offers_tls: handshake.capabilities().contains(CapabilityFlags::CLIENT_SSL),
            plugin: if handshake.auth_plugin_name_ref() == Some(NATIVE) { NATIVE } else { CACHING_SHA2 },
            nonce: handshake.nonce(),
        })
    }

    async fn log_in(
        self,
        server: &Endpoint,
        credentials: &Credentials,
        encrypts: bool,
        statements: Statements,
    ) -> Result<Connection> {
        let Self { mut packets, id, flavor, offers_tls, plugin, nonce } = self;
        let preamble = preamble(encrypts, statements);
        if encrypts {
            if !offers_tls {
                return Err(tls::not_offered(server));
            }
            packets.send(&preamble).await?;
            packets = packets.encrypted(server, credentials).await?;
        }
        let (username, password) = (credentials.username.as_bytes(), credentials.password.as_bytes());
        let proof = scramble(server.side, plugin, &nonce, password)?;
        let response = [&preamble, username, &[0, proof.len() as u8], &proof, plugin, &[0]].concat();
        if let Err(cut_off) = packets.send(&response).await {
            // A server that refuses the client's certificate says so before it hangs up.
            return Err(packets.receive().await.err().unwrap_or(cut_off));
        }
        authenticate(&mut packets, nonce, password).await?;
        Ok(Connection { packets, id, flavor })
    }
}

async fn authenticate(packets: &mut Packets, mut nonce: Vec<u8>, password: &[u8]) -> Result<()> {
    let side = packets.side;
    // A switch, a demand for the password, the key and the verdict are the longest honest exchange.
    for _ in 0..4 {
        let packet = packets.receive().await?;
        match &packet[..] {
            [OK, ..] => return Ok(()),
            [SWITCH_PLUGIN, request @ ..] => {
                let mut parts = request.splitn(2, |&byte| byte == 0);
                let plugin = parts.next().unwrap_or_default();
                nonce = parts.next().unwrap_or_default().iter().copied().take(NONCE_BYTES).collect();
                packets.send(&scramble(side, plugin, &nonce, password)?).await?;
            }
            [MORE_DATA, FAST_AUTH_SUCCEEDED] => {}
            [MORE_DATA, FULL_AUTH_NEEDED] if packets.is_encrypted() => packets.send(&[password, &[0]].concat()).await?,
            [MORE_DATA, FULL_AUTH_NEEDED] => packets.send(&[SEND_PUBLIC_KEY]).await?,
            [MORE_DATA, public_key @ ..] => packets.send(&encrypt(side, password, &nonce, public_key)?).await?,
            _ => return Err(refused(packets, &packet)),
        }
    }
    Err(side.broken("the login does not end"))
}

/// The server has one code for a wrong password and for some missing privileges. Here it can only be the first.
fn refused(packets: &Packets, packet: &[u8]) -> Fault {
    match packets.unexpected(packet) {
        fault if fault.reason == packets.side.reason(Problem::AccessDenied) => {
            packets.side.fault(Problem::LoginFailed, fault.message)
        }
        fault => fault,
    }
}

/// The start of the client's answer. Sent alone, it asks for TLS.
fn preamble(encrypts: bool, statements: Statements) -> Vec<u8> {
    let mut capabilities = CapabilityFlags::CLIENT_LONG_PASSWORD
        | CapabilityFlags::CLIENT_FOUND_ROWS
        | CapabilityFlags::CLIENT_PROTOCOL_41
        | CapabilityFlags::CLIENT_SECURE_CONNECTION
        | CapabilityFlags::CLIENT_MULTI_RESULTS
        | CapabilityFlags::CLIENT_PLUGIN_AUTH;
    capabilities.set(CapabilityFlags::CLIENT_SSL, encrypts);
    capabilities.set(CapabilityFlags::CLIENT_MULTI_STATEMENTS, statements == Statements::Several);
    let mut preamble = Vec::new();
    preamble.put_u32_le(capabilities.bits());
    preamble.put_u32_le(1 << 30);
    preamble.put_u8(UTF8MB4_GENERAL_CI);
    preamble.put_bytes(0, 23);
    preamble
}

fn scramble(side: Side, plugin: &[u8], nonce: &[u8], password: &[u8]) -> Result<Vec<u8>> {
    match plugin {
        CACHING_SHA2 => Ok(scramble_sha256(nonce, password).map(Vec::from).unwrap_or_default()),
        NATIVE => Ok(scramble_native(nonce, password).map(Vec::from).unwrap_or_default()),
        // The server also answers so, at random, for a user that does not exist.
        _ => Err(side.fault(
            Problem::LoginFailed,
            format!(
                "the user does not exist, or logs in with {}, which is not supported",
                String::from_utf8_lossy(plugin)
            ),
        )
        .with_remedy("Check the Secret's username, and that the user is IDENTIFIED WITH caching_sha2_password or mysql_native_password.")),
    }
}

fn encrypt(side: Side, password: &[u8], nonce: &[u8], public_key: &[u8]) -> Result<Vec<u8>> {
    if password.len() > MAX_PASSWORD_BYTES {
        return Err(side
            .fault(Problem::LoginFailed, "the password is too long to send without TLS")
            .with_remedy(format!("Use TLS, or a password of at most {MAX_PASSWORD_BYTES} bytes.")));
    }
    let masked: Vec<u8> =
        password.iter().chain(&[0]).zip(nonce.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
    // The library has no other way to say that a key is malformed.
    std::panic::catch_unwind(|| mysql_common::crypto::encrypt(&masked, public_key))
        .map_err(|_| side.broken("the server's public key cannot be read"))
}
