//! Reads the identity and the hash of each row of a small part of a table.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use changefeed_model::{Fault, Reason, Result};
use futures::future::try_join_all;

use super::LISTING_BYTES;
use crate::plan::{Layout, TARGET};
use crate::server::{Cells, split, unreadable};

/// The sources' rows of one identity, less the target's.
#[derive(Default)]
struct Balance {
    rows: i64,
    hashes: u64,
    /// Of all sides.
    total: usize,
}

#[derive(Default)]
struct Listing {
    balances: HashMap<Cells, Balance>,
    bytes: u64,
}

/// The identities whose rows differ, each with their number on all sides.
pub async fn differing(layout: &Layout, conditions: impl Fn(usize) -> Vec<String>) -> Result<Vec<(Cells, usize)>> {
    let listing = Mutex::new(Listing::default());
    let read = async |side: usize| {
        let mut list = match layout.has_lookup {
            true => layout.select(&layout.identity, side),
            false => vec![layout.identity_hash(side)],
        };
        list.insert(0, format!("LEFT({}, 16)", layout.row_hash(side)));
        let sql = format!("SELECT {} {}", list.join(", "), layout.rows(side, conditions(side)));
        let take = |packet: &[u8]| {
            let cells = split(packet, list.len())?;
            let hash = cells[0].and_then(|cell| u64::from_str_radix(str::from_utf8(cell).ok()?, 16).ok());
            let key = match layout.has_lookup {
                true => layout.key(side, cells[1..].iter().copied()),
                false => vec![cells[1].map(<[u8]>::to_vec)],
            };
            listing.lock().unwrap_or_else(PoisonError::into_inner).add(side, key, hash.ok_or_else(unreadable)?)
        };
        layout.sides[side].server.stream(&sql, take).await
    };
    try_join_all((0..layout.sides.len()).map(read)).await?;

    let balances = listing.into_inner().unwrap_or_else(PoisonError::into_inner).balances.into_iter();
    let uneven = balances.filter(|(_, balance)| balance.rows != 0 || balance.hashes != 0);
    let mut found: Vec<_> = uneven.map(|(key, balance)| (key, balance.total)).collect();
    found.sort_unstable_by(|(one, _), (other, _)| by_length(one).cmp(by_length(other)));
    Ok(found)
}

/// Puts positive numbers in their order.
fn by_length(key: &Cells) -> impl Iterator<Item = (usize, &[u8])> {
    key.iter().flatten().map(|cell| (cell.len(), &cell[..]))
}

impl Listing {
    fn add(&mut self, side: usize, key: Cells, hash: u64) -> Result<()> {
        let bytes = 96 + key.iter().flatten().map(|cell| 40 + cell.len() as u64).sum::<u64>();
        let balance = self.balances.entry(key).or_default();
        self.bytes += if balance.total == 0 { bytes } else { 0 };
        let (rows, hash) = if side == TARGET { (-1, hash.wrapping_neg()) } else { (1, hash) };
        *balance =
            Balance { rows: balance.rows + rows, hashes: balance.hashes.wrapping_add(hash), total: balance.total + 1 };
        if self.bytes > 4 * LISTING_BYTES {
            return Err(Fault::new(Reason::ErrInternal, "a part of the table grew too fast to be compared"));
        }
        Ok(())
    }
}
