//! Cuts a range into chunks that join up, one at a time.

use changefeed_model::Result;
use changefeed_mysql_client::sql;

use crate::plan::Layout;
use crate::plan::order::Range;
use crate::server::{Cells, split};

/// Counting rows costs a scan of its own. Where an integer key is dense, this many chunks follow by arithmetic.
const STRIDES: u8 = 7;

pub struct Cutter<'a> {
    layout: &'a Layout,
    /// Those whose rows are counted. Each is asked once those before it have too few left.
    sides: std::ops::Range<usize>,
    rows: u64,
    rest: Option<Range>,
    stride: i128,
    strides_left: u8,
}

impl<'a> Cutter<'a> {
    pub fn new(layout: &'a Layout, sides: std::ops::Range<usize>, range: Range, rows: u64) -> Self {
        let sides = if layout.order.is_empty() { 0..0 } else { sides };
        Self { layout, sides, rows: rows.max(1), rest: Some(range), stride: 0, strides_left: 0 }
    }

    pub async fn next(&mut self) -> Result<Option<Range>> {
        let Some(rest) = self.rest.take() else { return Ok(None) };
        let Some(end) = self.end_of_first(&rest).await? else { return Ok(Some(rest)) };
        self.rest = Some(Range { after: Some(end.clone()), up_to: rest.up_to });
        Ok(Some(Range { after: rest.after, up_to: Some(end) }))
    }

    async fn end_of_first(&mut self, rest: &Range) -> Result<Option<Cells>> {
        let start = rest.after.as_ref().filter(|_| rest.up_to.is_none()).and_then(|key| self.integer(key));
        if let (Some(start), 1..) = (start, self.strides_left) {
            self.strides_left -= 1;
            return Ok(Some(vec![Some((start + self.stride).to_string().into_bytes())]));
        }
        while !self.sides.is_empty() {
            let found = self.nth_key(self.sides.start, rest).await?;
            let Some(end) = found.filter(|end| rest.after.as_ref() != Some(end)) else {
                self.sides.start += 1;
                continue;
            };
            let span = start.zip(self.integer(&end)).map(|(start, end)| end - start);
            if let Some(span) = span.filter(|span| (1..=2 * i128::from(self.rows)).contains(span)) {
                (self.stride, self.strides_left) = (span, STRIDES);
            }
            return Ok(Some(end));
        }
        Ok(None)
    }

    /// Only for a key that is one integer.
    fn integer(&self, key: &Cells) -> Option<i128> {
        let ([field], [Some(cell)]) = (&self.layout.identity[..], &key[..]) else { return None };
        let is_integer = self.layout.fields[*field].columns.iter().all(|column| column.data_type.ends_with("int"));
        str::from_utf8(cell).ok().filter(|_| is_integer)?.parse().ok()
    }

    async fn nth_key(&self, side: usize, range: &Range) -> Result<Option<Cells>> {
        let (layout, mut key) = (self.layout, None);
        let order = layout.pick(&layout.order);
        let names: Vec<_> = order.iter().map(|field| sql::name(&field.columns[side].name)).collect();
        let sql = format!(
            "SELECT {} {} ORDER BY {} LIMIT 1 OFFSET {}",
            layout.select(&layout.order, side).join(", "),
            layout.rows(side, range.conditions(&order, side)),
            names.join(", "),
            self.rows - 1
        );
        let take = |packet: &[u8]| {
            key = Some(split(packet, names.len())?.into_iter().map(|cell| cell.map(<[u8]>::to_vec)).collect());
            Ok(())
        };
        layout.sides[side].server.stream(&sql, take).await?;
        Ok(key)
    }
}
