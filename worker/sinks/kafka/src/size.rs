//! Message sizes, counted as the broker counts them.

use changefeed_model::Message;

const BATCH_HEADER_BYTES: usize = 61;
/// A record's attributes, timestamp delta, offset delta and header count, when it is alone in its batch.
const RECORD_FIXED_BYTES: usize = 4;

/// The size of an uncompressed record batch that holds this message alone.
#[inline]
pub(crate) fn batch_size(message: Message<'_>) -> u64 {
    let prefixed = |length: usize| varint_size(length) + length;
    let record = RECORD_FIXED_BYTES + prefixed(message.key.len()) + prefixed(message.value.len());
    (BATCH_HEADER_BYTES + prefixed(record)) as u64
}

/// Lengths are zigzag varints: one sign bit, and seven bits a byte.
#[inline]
fn varint_size(length: usize) -> usize {
    let bits = usize::BITS - length.leading_zeros() + 1;
    bits.div_ceil(7) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn length_prefixes_grow_at_the_zigzag_boundaries() {
        assert_eq!([0, 63, 64, 8191, 8192, 1_048_575, 1_048_576].map(varint_size), [1, 1, 2, 2, 3, 3, 4]);
    }

    #[test]
    fn kafkas_default_limit_holds_a_value_of_1048516_bytes() {
        assert_eq!(batch_size(Message { key: b"", value: &vec![0; 1_048_516] }), 1_048_588);
    }
}
