//! What no real server does on request. The end-to-end tests have the contract on each kind of store.

mod folder;
mod wayward_server;

use std::sync::Arc;

use changefeed_crds::settings::{StorageSettings, StoreAddress};
use changefeed_model::{Result, Secrets};
use changefeed_store::Store;

const KEY: &str = "never-print-this-key";

struct Keys;

impl Secrets for Keys {
    fn optional(&self, _: &str, _: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn required(&self, _: &str, _: &str) -> Result<Vec<u8>> {
        Ok(KEY.into())
    }
}

fn store(address: StoreAddress) -> Store {
    let settings = StorageSettings::new("the-uri".to_owned(), address);
    Store::new(&StorageSettings { secret: Some("keys".to_owned()), ..settings }, Arc::new(Keys))
}
