//! The instruments.

mod decoded;
mod inserts;
mod tally;
pub mod usage;
pub mod whole_run;
pub mod window;

pub use decoded::Decoded;
pub use inserts::Inserts;
pub use tally::{Change, Tally};

/// The middle value, or the mean of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[count / 2].midpoint(values[(count - 1) / 2]),
    }
}

#[test]
fn the_median_of_odd_and_even_counts() {
    assert_eq!(median([9.0, 1.0, 2.0]), 2.0);
    assert_eq!(median([9.0, 1.0, 2.0, 4.0]), 3.0);
}
