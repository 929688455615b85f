//! The handshake, with `caching_sha2_password` or `mysql_native_password`.

use bytes::BufMut;
use changefeed_model::{Fault, Reason, Result};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::HandshakePacket;
use mysql_common::scramble::{scramble_native, scramble_sha256};

use super::packets::{END, OK, Packets, unexpected};
use crate::errors::broken;
use crate::server::Credentials;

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

pub(super) async fn log_in(packets: &mut Packets, credentials: &Credentials) -> Result<()> {
    let greeting = packets.receive().await?;
    if greeting.first() != Some(&PROTOCOL_VERSION) {
        return Err(unexpected(&greeting));
    }
    let handshake: HandshakePacket<'_> = ParseBuf(&greeting).parse(()).map_err(broken)?;
    let plugin = if handshake.auth_plugin_name_ref() == Some(NATIVE) { NATIVE } else { CACHING_SHA2 };
    let mut nonce = handshake.nonce();
    let password = credentials.password.as_bytes();
    packets.send(&response(&credentials.username, plugin, &scramble(plugin, &nonce, password)?)).await?;

    // A switch, a demand for the password, the key and the verdict are the longest honest exchange.
    for _ in 0..4 {
        let packet = packets.receive().await?;
        match &packet[..] {
            [OK, ..] => return Ok(()),
            [SWITCH_PLUGIN, request @ ..] => {
                let mut parts = request.splitn(2, |&byte| byte == 0);
                let plugin = parts.next().unwrap_or_default();
                nonce = parts.next().unwrap_or_default().iter().copied().take(NONCE_BYTES).collect();
                packets.send(&scramble(plugin, &nonce, password)?).await?;
            }
            [MORE_DATA, FAST_AUTH_SUCCEEDED] => {}
            [MORE_DATA, FULL_AUTH_NEEDED] => packets.send(&[SEND_PUBLIC_KEY]).await?,
            [MORE_DATA, public_key @ ..] => packets.send(&encrypt(password, &nonce, public_key)?).await?,
            _ => return Err(unexpected(&packet)),
        }
    }
    Err(broken("the login does not end"))
}

fn response(username: &str, plugin: &[u8], scramble: &[u8]) -> Vec<u8> {
    let capabilities = CapabilityFlags::CLIENT_LONG_PASSWORD
        | CapabilityFlags::CLIENT_PROTOCOL_41
        | CapabilityFlags::CLIENT_SECURE_CONNECTION
        | CapabilityFlags::CLIENT_PLUGIN_AUTH;
    let mut response = Vec::new();
    response.put_u32_le(capabilities.bits());
    response.put_u32_le(1 << 30);
    response.put_u8(UTF8MB4_GENERAL_CI);
    response.put_bytes(0, 23);
    response.extend([username.as_bytes(), &[0, scramble.len() as u8], scramble, plugin, &[0]].concat());
    response
}

fn scramble(plugin: &[u8], nonce: &[u8], password: &[u8]) -> Result<Vec<u8>> {
    match plugin {
        CACHING_SHA2 => Ok(scramble_sha256(nonce, password).map(Vec::from).unwrap_or_default()),
        NATIVE => Ok(scramble_native(nonce, password).map(Vec::from).unwrap_or_default()),
        // The server also answers so, at random, for a user that does not exist.
        _ => Err(Fault::new(
            Reason::ErrSourceAccessDenied,
            format!(
                "the user does not exist, or logs in with {}, which is not supported",
                String::from_utf8_lossy(plugin)
            ),
        )
        .with_remedy("Check the Secret's username, and that the user is IDENTIFIED WITH caching_sha2_password or mysql_native_password.")),
    }
}

fn encrypt(password: &[u8], nonce: &[u8], public_key: &[u8]) -> Result<Vec<u8>> {
    if password.len() > MAX_PASSWORD_BYTES {
        return Err(Fault::new(Reason::ErrSourceAccessDenied, "the password is too long to send without TLS")
            .with_remedy(format!("Use a password of at most {MAX_PASSWORD_BYTES} bytes.")));
    }
    let masked: Vec<u8> =
        password.iter().chain(&[0]).zip(nonce.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
    // The library has no other way to say that a key is malformed.
    std::panic::catch_unwind(|| mysql_common::crypto::encrypt(&masked, public_key))
        .map_err(|_| broken("the server's public key cannot be read"))
}
