//! TCP ports that no other test takes.

use std::fmt;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

// Below the range from which the kernel gives ports to outgoing connections.
const FIRST: u32 = 20_000;
const COUNT: u32 = 10_000;

/// A TCP port, reserved until this is dropped, also while its server is down.
///
/// The reservation is the UDP port of the same number: the kernel gives that to one process only,
/// and takes it back however the process ends.
pub struct Port {
    number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        // Always moving on keeps a lingering client from reaching the next test's server.
        static TRIED: AtomicU32 = AtomicU32::new(0);
        let start = std::process::id() % 100 * 100;
        (0..COUNT)
            .find_map(|_| {
                let offset = (start + TRIED.fetch_add(1, Ordering::Relaxed)) % COUNT;
                Self::try_reserve((FIRST + offset) as u16)
            })
            .context("no free port on loopback")
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        Some(Self { number, _reservation: reservation })
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}
