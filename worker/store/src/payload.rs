//! The content of a new object, in pieces that lie in memory or on disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::errors::Trouble;

/// How much of a file is in memory at a time.
pub(crate) const BLOCK_BYTES: u64 = 256 << 10;

#[derive(Clone, Default)]
pub struct Payload {
    pieces: Vec<Piece>,
    len: u64,
}

#[derive(Clone)]
enum Piece {
    Memory(Bytes),
    /// At most one block.
    Disk {
        file: Arc<File>,
        offset: u64,
        len: usize,
    },
}

impl Payload {
    pub fn push(&mut self, bytes: Bytes) {
        self.len += bytes.len() as u64;
        self.pieces.extend((!bytes.is_empty()).then_some(Piece::Memory(bytes)));
    }

    /// That part of the file must stay as it is for as long as the payload, or a clone of it, holds the file.
    pub fn push_file(&mut self, file: Arc<File>, offset: u64, len: u64) {
        self.len += len;
        self.pieces.extend((0..len).step_by(BLOCK_BYTES as usize).map(|start| Piece::Disk {
            file: file.clone(),
            offset: offset + start,
            len: BLOCK_BYTES.min(len - start) as usize,
        }));
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// It reads the disk on the caller's thread.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = io::Result<Bytes>> {
        self.pieces.iter().map(Piece::read)
    }

    pub(crate) fn stream(&self) -> BoxStream<'static, io::Result<Bytes>> {
        let read = |piece: Piece| async move {
            match piece {
                Piece::Memory(bytes) => Ok(bytes),
                on_disk => tokio::task::spawn_blocking(move || on_disk.read()).await.map_err(io::Error::other)?,
            }
        };
        stream::iter(self.pieces.clone()).then(read).boxed()
    }

    pub(crate) async fn equals(&self, mut other: BoxStream<'_, Result<Bytes, Trouble>>) -> Result<bool, Trouble> {
        let (mut blocks, mut ours) = (self.stream(), Bytes::new());
        while let Some(mut theirs) = other.try_next().await? {
            while !theirs.is_empty() {
                if ours.is_empty() {
                    let Some(next) = blocks.try_next().await? else { return Ok(false) };
                    ours = next;
                }
                let common = ours.len().min(theirs.len());
                if ours[..common] != theirs[..common] {
                    return Ok(false);
                }
                ours.advance(common);
                theirs.advance(common);
            }
        }
        Ok(ours.is_empty() && blocks.try_next().await?.is_none())
    }
}

impl Piece {
    fn read(&self) -> io::Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::Disk { file, offset, len } => {
                let mut block = vec![0; *len];
                file.read_exact_at(&mut block, *offset)?;
                Ok(block.into())
            }
        }
    }
}

impl From<Vec<Bytes>> for Payload {
    fn from(pieces: Vec<Bytes>) -> Self {
        let mut payload = Self::default();
        pieces.into_iter().for_each(|bytes| payload.push(bytes));
        payload
    }
}

impl From<Bytes> for Payload {
    fn from(bytes: Bytes) -> Self {
        vec![bytes].into()
    }
}

impl From<Vec<u8>> for Payload {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}
