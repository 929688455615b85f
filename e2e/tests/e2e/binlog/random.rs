//! Random SQL values. They are the same in every run, unless `CHANGEFEED_SEED` gives another seed.

use std::ops::RangeInclusive;

pub fn seed() -> u64 {
    std::env::var("CHANGEFEED_SEED").map_or(1, |seed| seed.parse().expect("CHANGEFEED_SEED is a number"))
}

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn seeded() -> Self {
        Self(seed())
    }

    /// One for another task, so that neither's numbers depend on when the other draws.
    pub fn fork(&mut self) -> Self {
        Self(self.bits())
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.bits() as usize % choices.len()]
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.bits().is_multiple_of(count)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn within(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.bits() % (range.end() - range.start() + 1)
    }

    pub fn sign(&mut self) -> &'static str {
        if self.bits() & 1 == 0 { "" } else { "-" }
    }

    /// Of any length up to `width` bits, so that small numbers come up too.
    pub fn integer(&mut self, width: u64) -> u64 {
        self.bits() >> (64 - self.within(1..=width))
    }

    /// Rich in zeros, which is where groups of digits go wrong.
    pub fn digits(&mut self, count: u64) -> String {
        let zeros = self.within(0..=1) * 40;
        (0..count).map(|_| self.within(0..=9 + zeros).saturating_sub(zeros).to_string()).collect()
    }

    pub fn double(&mut self) -> String {
        let number = f64::from_bits(self.bits());
        if number.is_finite() { format!("{number:e}") } else { self.double() }
    }

    pub fn bytes(&mut self, most: u64) -> String {
        let bytes: Vec<_> = (0..self.within(0..=most)).map(|_| self.integer(8) as u8).collect();
        format!("x'{}'", hex::encode(bytes))
    }

    pub fn string(&mut self, most: u64) -> String {
        (0..self.within(0..=most)).filter_map(|_| char::from_u32(self.integer(21) as u32)).collect()
    }

    pub fn date(&mut self) -> String {
        format!("{:04}-{:02}-{:02}", self.within(0..=9999), self.within(0..=12), self.within(0..=31))
    }

    pub fn clock(&mut self, last_hour: u64, fsp: u64) -> String {
        let (hour, minute, second) = (self.within(0..=last_hour), self.within(0..=59), self.within(0..=59));
        format!("{hour:02}:{minute:02}:{second:02}.{}0", self.digits(fsp))
    }
}

/// A literal that needs no escapes.
pub fn text(text: &str) -> String {
    format!("_utf8mb4 x'{}'", hex::encode(text))
}
