//! Character sets that the server converts as the WHATWG's Encoding Standard does, but for a few codes.
//! The end-to-end tests compare every code with a real server.

use std::ops::RangeInclusive;

#[derive(Debug)]
pub(super) struct DoubleByte {
    web: &'static encoding_rs::Encoding,
    /// The bytes beyond ASCII that are a code by themselves.
    singles: Option<RangeInclusive<u8>>,
    /// The first and last of each run of codes that are refused, though that standard has them.
    gaps: &'static [(u16, u16)],
    /// Codes that mean something else to the server.
    own: &'static [(u16, char)],
}

#[rustfmt::skip]
pub(super) static GBK: DoubleByte = DoubleByte {
    web: &encoding_rs::GBK_INIT,
    singles: None,
    gaps: &[
        (0xa2e3, 0xa2e3), (0xa3a0, 0xa3a0), (0xa6d9, 0xa6df), (0xa6ec, 0xa6ed), (0xa6f3, 0xa6f3), (0xa8bc, 0xa8bc),
        (0xa8bf, 0xa8bf), (0xa989, 0xa995), (0xfe50, 0xfea0),
    ],
    own: &[],
};

/// The server has kana and Cyrillic letters from 0xc6a1, in another order. They are left out.
#[rustfmt::skip]
pub(super) static BIG5: DoubleByte = DoubleByte {
    web: &encoding_rs::BIG5_INIT,
    singles: None,
    gaps: &[
        (0x8740, 0xa0fe), (0xa15a, 0xa15a), (0xa1c3, 0xa1c3), (0xa1c5, 0xa1c5), (0xa1fe, 0xa240), (0xa2cc, 0xa2cc),
        (0xa2ce, 0xa2ce), (0xa3c0, 0xa3e1), (0xc6a1, 0xc8fe), (0xf9dd, 0xfefe),
    ],
    own: &[
        (0xa145, '\u{2022}'), (0xa14e, '\u{ff64}'), (0xa1c2, '\u{203e}'), (0xa1e3, '\u{223c}'), (0xa1f2, '\u{2641}'),
        (0xa1f3, '\u{2609}'), (0xa241, '\u{ff0f}'), (0xa242, '\u{ff3c}'), (0xa244, '\u{a5}'), (0xa246, '\u{a2}'),
        (0xa247, '\u{a3}'),
    ],
};

/// The server converts 0x815f to a backslash, but does not take it for an escape. So it is left out.
#[rustfmt::skip]
pub(super) static SJIS: DoubleByte = DoubleByte {
    web: &encoding_rs::SHIFT_JIS_INIT,
    singles: Some(0xa1..=0xdf),
    gaps: &[(0x815f, 0x815f), (0x8740, 0x879c), (0xed40, 0xfc4b)],
    own: &[
        (0x8160, '\u{301c}'), (0x8161, '\u{2016}'), (0x817c, '\u{2212}'), (0x8191, '\u{a2}'), (0x8192, '\u{a3}'),
        (0x81ca, '\u{ac}'),
    ],
};

impl DoubleByte {
    pub fn convert(&self, mut bytes: &[u8], out: &mut String) -> Option<()> {
        while let Some(first) = bytes.first() {
            let is_single = first.is_ascii() || self.singles.as_ref().is_some_and(|singles| singles.contains(first));
            out.push(self.character(bytes.split_off(..if is_single { 1 } else { 2 })?)?);
        }
        Some(())
    }

    fn character(&self, code: &[u8]) -> Option<char> {
        const PRIVATE_USE: RangeInclusive<char> = '\u{e000}'..='\u{f8ff}';

        let number = code.iter().fold(0, |number, &byte| number << 8 | u16::from(byte));
        if let Some(&(_, own)) = self.own.iter().find(|(own, _)| *own == number) {
            return Some(own);
        }
        if self.gaps.iter().any(|&(first, last)| (first..=last).contains(&number)) {
            return None;
        }
        let text = self.web.decode_without_bom_handling_and_without_replacement(code)?;
        text.parse().ok().filter(|character| !PRIVATE_USE.contains(character))
    }
}
