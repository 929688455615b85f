//! Chooses layouts, and who moves how far. A seed gives the same choices each time.

use anyhow::Result;
use changefeed_model::{Cursor, Layout, Pin};

use super::crew::Crew;

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    pub fn layout(&mut self) -> Layout {
        let workers = [1, 2, 3, 3, 4][self.below(5)];
        let pin = Pin { tables: vec!["shop.a".into(), "shop.c0".into()], worker: self.below(workers) as u32 };
        Layout { workers: workers as u32, pins: Vec::from_iter((workers > 1).then_some(pin)), ..Layout::default() }
    }

    /// Has a few workers each take up to `most` steps, and sometimes start again.
    pub async fn play(&mut self, crew: &mut Crew, end: &dyn Cursor, most: usize) -> Result<()> {
        for _ in 0..3 * crew.size() {
            let index = self.below(crew.size());
            for _ in 0..=self.below(most) {
                crew.step(index, end).await?;
            }
            if self.below(8) == 0 {
                crew.restart(index).await?;
            }
        }
        Ok(())
    }
}
