//! Resumes beyond 4 GiB in one file, which no request can name. The file is sent from its top instead.

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_binlog::{Event, Header};

use super::FIRST_EVENT_OFFSET;
use crate::cursor::BinlogCursor;

/// Makes the stream look as if it began at `target`.
pub(super) struct CatchUp {
    target: u64,
    /// Where the last event ended. `None` before the rotation that opens the stream.
    reached: Option<u64>,
}

impl CatchUp {
    pub(super) fn to(cursor: &BinlogCursor) -> Option<Self> {
        (!cursor.is_by_gtid() && cursor.offset > u32::MAX.into())
            .then_some(Self { target: cursor.offset, reached: None })
    }

    /// Fails unless an event ends exactly at the target.
    pub(super) fn keeps(&mut self, header: &Header, event: &mut Event) -> Result<bool> {
        let target = self.target;
        let missed = || Fault::new(Reason::ErrSourceChanged, format!("no event ends at offset {target} of the binlog"));
        match (&mut self.reached, event) {
            (Some(reached), _) if *reached == target => Ok(true),
            (None, Event::Rotate { offset, .. }) => {
                (*offset, self.reached) = (target, Some(FIRST_EVENT_OFFSET));
                Ok(true)
            }
            (None, _) | (_, Event::Rotate { .. }) => Err(missed()),
            (_, Event::Heartbeat { .. }) => Ok(false),
            (Some(reached), event) => {
                // A header has only the low 32 bits of its end, and inside a transaction MariaDB 11.4 has none.
                let step =
                    if header.end_offset == 0 { header.size } else { header.end_offset.wrapping_sub(*reached as u32) };
                *reached += u64::from(step);
                if *reached > target { Err(missed()) } else { Ok(matches!(event, Event::FormatDescription)) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    /// Which of a format description and six events of 1 GiB are kept.
    fn kept(target: u64) -> Result<Vec<bool>> {
        let header = |size: u64, end: u64| Header {
            timestamp: 0,
            server_id: 1,
            size: size as u32,
            end_offset: end as u32,
            flags: 0,
            type_code: 0,
        };
        let mut catch_up = CatchUp { target, reached: None };
        let mut rotation = Event::Rotate { file: "binlog.000001".into(), offset: FIRST_EVENT_OFFSET };
        assert!(catch_up.keeps(&header(40, 0), &mut rotation)?);
        assert!(matches!(rotation, Event::Rotate { offset, .. } if offset == target));
        let events = (1..=6).map(|n| (header(GIB, 100 + n * GIB), Event::Xid));
        let all = [(header(96, 100), Event::FormatDescription)].into_iter().chain(events);
        all.map(|(header, mut event)| catch_up.keeps(&header, &mut event)).collect()
    }

    #[test]
    fn an_offset_with_the_same_low_bits_is_not_taken_for_the_target() {
        assert_eq!(kept(100 + 5 * GIB).unwrap(), [true, false, false, false, false, false, true]);
        assert_eq!(kept(99 + 5 * GIB).unwrap_err().reason, Reason::ErrSourceChanged);
    }
}
