//! The installation with cargo, and the operator's measured promises, whose figures are in docs/install.md. Each of
//! those prints its figures before it judges them. They mean something only on a release build and a quiet machine.

mod install;
mod live_feeds;
mod many_resources;
mod takeover;

use anyhow::{Result, ensure};

#[derive(Default)]
struct Figures {
    missed: Vec<String>,
}

impl Figures {
    fn note(&mut self, figure: String, meets_target: bool) {
        println!("{figure}{}", if meets_target { "" } else { " MISSED" });
        self.missed.extend((!meets_target).then_some(figure));
    }

    fn judge(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "missed: {:#?}", self.missed);
        Ok(())
    }
}
