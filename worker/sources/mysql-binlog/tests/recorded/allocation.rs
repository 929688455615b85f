//! The hot path's promise: no allocation for an event, and none for a value.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use changefeed_mysql_binlog::{Event, EventReader, Header, RowDecoder};

use crate::sample;

#[derive(Clone, Copy)]
pub struct Allocated {
    pub blocks: usize,
    pub bytes: usize,
}

thread_local! {
    static ALLOCATED: Cell<Allocated> = const { Cell::new(Allocated { blocks: 0, bytes: 0 }) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work, with the caller's arguments.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Allocated { blocks, bytes } = ALLOCATED.get();
        ALLOCATED.set(Allocated { blocks: blocks + 1, bytes: bytes + layout.size() });
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

pub fn allocated_by<T>(work: impl FnOnce() -> T) -> (T, Allocated) {
    ALLOCATED.set(Allocated { blocks: 0, bytes: 0 });
    (work(), ALLOCATED.get())
}

#[test]
fn the_events_of_a_transaction_are_read_without_allocating() {
    let mut reader = EventReader::new(true);
    for event in sample::raw_events() {
        let (event, allocated) = allocated_by(|| {
            let event = reader.read(event).unwrap().1;
            if let Event::Query(query) = &event {
                query.text().unwrap();
            }
            event
        });
        assert_eq!(allocated.blocks, usize::from(matches!(event, Event::Rotate { .. })), "{event:?}");
    }
}

#[test]
fn a_thousand_rows_take_only_the_allocations_of_their_batch() {
    const WRITE_ROWS: u8 = 30;
    /// Table id, flags, length of the extra data, column count, and a bitmap of 20 columns.
    const BEFORE_ROWS: usize = Header::LEN + 6 + 2 + 2 + 1 + 3;

    let event = sample::raw_events().into_iter().find(|event| event[4] == WRITE_ROWS).unwrap();
    let row = &event[BEFORE_ROWS..event.len() - 4];
    let event = sample::seal([&event[..BEFORE_ROWS], &row.repeat(1000), &[0; 4]].concat());
    let Event::Rows(rows) = EventReader::new(true).read(event).unwrap().1 else { panic!("not a rows event") };
    let mut decoder = RowDecoder::new(&sample::changes()[0].0, sample::table()).unwrap();

    let (batch, allocated) = allocated_by(|| decoder.decode(&rows, sample::ORIGIN).unwrap());
    assert_eq!(batch.len(), 1000);
    assert!(allocated.blocks < 40, "{} allocations", allocated.blocks);
}
