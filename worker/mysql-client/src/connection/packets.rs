//! MySQL's packet framing. Payloads are slices of the read buffer, not copies.

use std::io::ErrorKind;

use bytes::{Buf, Bytes, BytesMut};
use changefeed_model::{Fault, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::{Side, tls};

pub const COM_QUERY: u8 = 0x03;
pub const OK: u8 = 0x00;
pub const END: u8 = 0xfe;
pub(super) const ERROR: u8 = 0xff;

const HEADER_BYTES: usize = 4;
/// A frame of this length is continued by the next.
const FULL_FRAME: usize = 0xff_ffff;
/// The server's own limit of 1 GiB, and a frame to spare.
const MAX_PAYLOAD_BYTES: usize = (1 << 30) + FULL_FRAME;
/// The usual size of a buffer.
pub const READ_BYTES: usize = 256 << 10;

pub struct Packets {
    pub(super) side: Side,
    socket: Socket,
    frames: Frames,
}

enum Socket {
    Plain(TcpStream),
    Tls(Box<tls::Session>),
}

#[derive(Default)]
struct Frames {
    buffer: BytesMut,
    /// The full frames so far of a payload that is not complete.
    long_payload: BytesMut,
    sequence: u8,
}

impl Packets {
    pub(super) fn new(socket: TcpStream, side: Side) -> Self {
        Self { side, socket: Socket::Plain(socket), frames: Frames::default() }
    }

    /// Goes on with the same exchange, over TLS.
    pub(super) async fn encrypted(self, server: &Endpoint, credentials: &Credentials) -> Result<Self> {
        let Self { side, socket: Socket::Plain(socket), frames } = self else { return Ok(self) };
        // They would pass for bytes that came over TLS.
        if !frames.buffer.is_empty() {
            return Err(side.broken("the server sent more than its greeting"));
        }
        Ok(Self { side, socket: Socket::Tls(Box::new(tls::handshake(socket, server, credentials).await?)), frames })
    }

    pub(super) fn is_encrypted(&self) -> bool {
        matches!(self.socket, Socket::Tls(_))
    }

    /// Starts a new exchange.
    pub async fn command(&mut self, payload: &[u8]) -> Result<()> {
        self.frames.sequence = 0;
        self.send(payload).await
    }

    pub(super) async fn send(&mut self, payload: &[u8]) -> Result<()> {
        let mut framed = Vec::with_capacity(payload.len() + HEADER_BYTES);
        let closing_frame = payload.len().is_multiple_of(FULL_FRAME).then_some(&[][..]);
        for frame in payload.chunks(FULL_FRAME).chain(closing_frame) {
            framed.extend(&frame.len().to_le_bytes()[..3]);
            framed.push(self.frames.sequence);
            framed.extend(frame);
            self.frames.sequence = self.frames.sequence.wrapping_add(1);
        }
        let side = self.side;
        let broken = |error| side.broken(error);
        match &mut self.socket {
            Socket::Plain(socket) => socket.write_all(&framed).await.map_err(broken),
            Socket::Tls(session) => {
                session.write_all(&framed).await.map_err(broken)?;
                session.flush().await.map_err(broken)
            }
        }
    }

    pub async fn receive(&mut self) -> Result<Bytes> {
        loop {
            if let Some(payload) = self.buffered()? {
                return Ok(payload);
            }
            self.fill().await?;
        }
    }

    #[inline]
    pub fn buffered(&mut self) -> Result<Option<Bytes>> {
        self.frames.next_payload().map_err(|cause| self.side.broken(cause))
    }

    pub async fn fill(&mut self) -> Result<()> {
        self.frames.make_room();
        let read = match &mut self.socket {
            Socket::Plain(socket) => socket.read_buf(&mut self.frames.buffer).await,
            Socket::Tls(session) => session.read_buf(&mut self.frames.buffer).await,
        };
        match read {
            Ok(1..) => Ok(()),
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => {
                Err(tls::of_login(&error, self.side).unwrap_or_else(|| self.side.broken(error)))
            }
            _ => Err(self.side.broken("the server closed it")),
        }
    }

    /// The server's error, or a complaint about a packet that is none.
    pub fn unexpected(&self, payload: &[u8]) -> Fault {
        let [ERROR, low, high, rest @ ..] = payload else {
            return self.side.broken("the server sent an unexpected packet");
        };
        let message = match rest {
            [b'#', _, _, _, _, _, after_sql_state @ ..] => after_sql_state,
            _ => rest,
        };
        self.side.refused(u16::from_le_bytes([*low, *high]), &String::from_utf8_lossy(message))
    }
}

impl Frames {
    #[inline]
    fn next_payload(&mut self) -> Result<Option<Bytes>, &'static str> {
        while let Some(length) = self.next_length() {
            if self.buffer[3] != self.sequence {
                return Err("a packet is out of sequence, so this may not be a MySQL server");
            }
            if self.buffer.len() < HEADER_BYTES + length {
                break;
            }
            self.sequence = self.sequence.wrapping_add(1);
            self.buffer.advance(HEADER_BYTES);
            let frame = self.buffer.split_to(length);
            if length < FULL_FRAME && self.long_payload.is_empty() {
                return Ok(Some(frame.freeze()));
            }
            if self.long_payload.len() + length > MAX_PAYLOAD_BYTES {
                return Err("a packet is larger than MySQL allows");
            }
            self.long_payload.extend_from_slice(&frame);
            if length < FULL_FRAME {
                return Ok(Some(std::mem::take(&mut self.long_payload).freeze()));
            }
        }
        Ok(None)
    }

    fn next_length(&self) -> Option<usize> {
        let &[low, middle, high, _] = self.buffer.first_chunk()?;
        Some(u32::from_le_bytes([low, middle, high, 0]) as usize)
    }

    /// Moves to a new buffer only when this one is nearly used up, so that events which arrive one by
    /// one share a buffer instead of each keeping its own alive.
    fn make_room(&mut self) {
        let frame = self.next_length().map_or(0, |length| HEADER_BYTES + length);
        let missing = frame.saturating_sub(self.buffer.len());
        if self.buffer.capacity() - self.buffer.len() < missing.max(READ_BYTES / 16) {
            let mut fresh = BytesMut::with_capacity(self.buffer.len() + missing.max(READ_BYTES));
            fresh.extend_from_slice(&self.buffer);
            self.buffer = fresh;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_of_exactly_one_full_frame_ends_with_an_empty_one() {
        let mut frames = Frames::default();
        frames.buffer.extend([0xff, 0xff, 0xff, 0]);
        frames.buffer.resize(HEADER_BYTES + FULL_FRAME, 7);
        assert_eq!(frames.next_payload(), Ok(None));

        frames.buffer.extend([0, 0, 0, 1, 2, 0, 0, 2, 8]);
        assert_eq!(frames.next_payload().unwrap().unwrap().len(), FULL_FRAME);
        assert_eq!(frames.next_payload(), Ok(None));
        frames.buffer.extend([9]);
        assert_eq!(frames.next_payload().unwrap().unwrap()[..], [8, 9]);
    }

    #[test]
    fn another_protocol_is_an_error() {
        let mut frames = Frames::default();
        frames.buffer.extend(b"SSH-2.0-OpenSSH");
        assert!(frames.next_payload().unwrap_err().contains("may not be a MySQL server"));
    }
}
