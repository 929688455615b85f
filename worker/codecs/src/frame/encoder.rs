//! Makes an `Encoder` of a `Format`.

use std::sync::Arc;

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{
    Ddl, Encoder, Messages, Placement, Result, RowBatch, RowEncoder, SubjectSchema, TableDef, Transaction, Tso,
    Upcoming,
};

use super::cautions::Cautions;
use super::records::Records;
use super::rows::Rows;
use super::topics::WatermarkTopics;
use super::{Format, Stamp, TableFormat};
use crate::table_cache::TableCache;

pub fn around<F: Format>(format: F, codec: &CodecSettings, tables: &[Arc<TableDef>]) -> Box<dyn Encoder> {
    Box::new(Framed {
        codec: Arc::new(codec.clone()),
        tables: TableCache::new(),
        topics: WatermarkTopics::of(tables),
        records: F::REGISTERS_ROWS.then(|| Records::of(tables)),
        cautions: Cautions::new(format.option_for_old_rows(), codec),
        format,
    })
}

struct Framed<F: Format> {
    format: F,
    codec: Arc<CodecSettings>,
    tables: TableCache<Arc<Rows<F::Table>>>,
    topics: WatermarkTopics,
    records: Option<Records>,
    cautions: Cautions,
}

impl<F: Format> Framed<F> {
    #[inline]
    fn table(&mut self, table: &Arc<TableDef>) -> Result<&Arc<Rows<F::Table>>> {
        self.tables.get(table, || {
            if let Some(records) = &mut self.records {
                records.claim(table)?;
                if records.shares_topic(table) {
                    self.cautions.shares_subjects(table);
                }
            }
            self.cautions.check_key(table);
            self.topics.add(table);
            Rows::new(self.format.prepare(table)?, table, self.codec.clone()).map(Arc::new)
        })
    }
}

impl<F: Format> Encoder for Framed<F> {
    fn schemas(&mut self, of: Upcoming<'_>) -> Result<&[Arc<SubjectSchema>]> {
        match of {
            Upcoming::Notices => Ok(self.format.schemas()),
            Upcoming::Rows(table, _) => Ok(self.table(table)?.format.schemas()),
            Upcoming::Ddl(_) => Ok(&[]),
        }
    }

    fn introduce(&mut self, batch: &RowBatch, now_millis: u64, out: &mut Messages) {
        self.format.introduce(batch, now_millis, out);
    }

    fn rows(&mut self, _: &Transaction, batch: &RowBatch) -> Result<Arc<dyn RowEncoder>> {
        Ok(self.table(batch.table())?.clone())
    }

    fn ddl(&mut self, transaction: &Transaction, ddl: &Ddl, now_millis: u64, out: &mut Messages) -> Result<()> {
        if ddl.is_announcement() {
            return Ok(());
        }
        self.tables.forget(ddl);
        self.topics.follow(ddl, transaction.commit_ts);
        self.records.iter_mut().for_each(|records| records.follow(ddl));
        // The sink makes a schema file of it.
        if let Some(lines) = &self.codec.lines {
            if lines.output_column_id {
                self.cautions.check_column_ids(ddl);
            }
            return Ok(());
        }
        let count = out.iter().len();
        self.format.ddl(ddl, Stamp::of(transaction, now_millis), out)?;
        if out.iter().len() == count {
            self.cautions.left_out(ddl);
        }
        Ok(())
    }

    fn watermark(&mut self, watermark: Tso, now_millis: u64, out: &mut Messages) {
        let topics = self.topics.for_watermark(watermark);
        if !self.format.has_watermarks() || self.codec.lines.is_some() {
            return;
        }
        for topic in [None].into_iter().chain(topics.iter().map(Some)) {
            let mut message = out.draft();
            self.format.watermark(Stamp { commit_ts: watermark, start_ts: watermark, now_millis }, &mut message);
            message.address(topic, Placement::All);
        }
    }

    fn heartbeat(&mut self, now_millis: u64, out: &mut Messages) {
        self.format.heartbeat(now_millis, out);
    }

    fn warnings(&self) -> Vec<String> {
        self.format.warnings().into_iter().chain(self.cautions.list()).collect()
    }
}
