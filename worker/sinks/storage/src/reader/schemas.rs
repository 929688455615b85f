//! Which schema files a prefix has.

use std::collections::BTreeMap;

use changefeed_model::{Result, Tso};
use changefeed_store::Store;
use futures::{StreamExt, TryStreamExt, stream};

use super::CONCURRENCY;
use crate::layout;

/// The path of each version's schema file.
pub type Versions = BTreeMap<Tso, String>;

/// By the folder of each table and database. No version is in it unless all that it follows on are.
pub async fn survey(store: &Store, is_known: impl Fn(&str, Tso) -> bool) -> Result<BTreeMap<String, Versions>> {
    let first = walk(store).await?;
    if first.iter().all(|(subject, versions)| versions.keys().all(|version| is_known(subject, *version))) {
        return Ok(first);
    }
    // The walk may have passed one table before its DDL, and then have seen another's later one.
    let horizon = first.values().flat_map(Versions::keys).max().copied();
    let count = |found: &BTreeMap<String, Versions>| found.values().map(Versions::len).sum::<usize>();
    let mut earlier = count(&first);
    loop {
        let mut next = walk(store).await?;
        next.values_mut().for_each(|versions| versions.retain(|version, _| Some(*version) <= horizon));
        // A worker that lags behind the others still adds versions below it.
        if count(&next) <= std::mem::replace(&mut earlier, count(&next)) {
            return Ok(next);
        }
    }
}

pub async fn of(store: &Store, subject: &str) -> Result<Versions> {
    let folder = format!("{subject}/{}", layout::META);
    let names = store.list(&folder).await?.files;
    Ok(names.iter().filter_map(|name| Some((layout::parse_schema_name(name)?.0, format!("{folder}/{name}")))).collect())
}

/// Paths stay as they are stored: TiCDC escapes no name, so its folders cannot be found from their names.
async fn walk(store: &Store) -> Result<BTreeMap<String, Versions>> {
    let is_name = |folder: &String| layout::unescape(folder).is_some();
    let mut subjects = Vec::new();
    for database in store.list("").await?.folders.into_iter().filter(is_name) {
        let tables = store.list(&database).await?.folders;
        subjects.extend(tables.into_iter().filter(is_name).map(|table| format!("{database}/{table}")));
        subjects.push(database);
    }
    let with_versions = async |subject: String| of(store, &subject).await.map(|versions| (subject, versions));
    stream::iter(subjects).map(with_versions).buffer_unordered(CONCURRENCY).try_collect().await
}
