//! The reader of a storage sink's schema files and data files, in both protocols and under any CSV options.

#![no_main]

use changefeed_fuzz::messages::{WORDS, file, file_seeds};

libfuzzer_sys::fuzz_target!(init: changefeed_fuzz::prepare(file_seeds(), WORDS), |input: &[u8]| {
    file::read_any(input);
});
