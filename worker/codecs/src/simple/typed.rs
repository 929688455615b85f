//! Reads the protocol `simple` as typed rows, by the schemas that its bootstraps and DDL bring.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use changefeed_crds::settings::{CodecSettings, SimpleSettings};
use changefeed_model::{
    Column, ColumnType, Ddl, DdlKind, Index, Need, Origin, ReadRows, Reading, RowOp, TableDef, TableName, Unread,
};

use super::definition;
use super::message::{Received, UntypedRow, Wire};
use super::reader::check_images;
use super::schema::TableSchema;
use crate::DecodedOp;
use crate::typed::sent::Object;
use crate::typed::shape::{Identity, Images, Shape, Shapes};
use crate::typed::value::Spelling;
use crate::typed::{self, Part, Reader, Result, declaration, malformed, statement};

pub struct TypedSimple {
    wire: Wire,
    /// By version. Old ones stay, since a slower partition still has their rows.
    known: HashMap<TableName, HashMap<u64, Arc<TableDef>>>,
    shapes: Shapes,
}

impl TypedSimple {
    pub fn new(settings: &SimpleSettings, codec: &CodecSettings) -> Self {
        Self { wire: Wire::of(settings, codec), known: HashMap::new(), shapes: Shapes::new(&codec.time_zone) }
    }

    /// The first definition of a version stays.
    fn note(&mut self, version: u64, table: Arc<TableDef>) -> Arc<TableDef> {
        self.known.entry(table.name.clone()).or_default().entry(version).or_insert(table).clone()
    }

    fn row(&mut self, row: &UntypedRow, origin: &Origin) -> Result<Part> {
        check_images(row)?;
        let (version, commit_ts) = (row.schema_version, row.commit_ts);
        let declared = (self.known.get(&row.name).and_then(|versions| versions.get(&version)))
            .ok_or_else(|| Unread::Needs(Need::Definition { table: row.name.clone(), version, commit_ts }))?;
        let op = match row.op {
            DecodedOp::Insert | DecodedOp::Read => RowOp::Insert,
            DecodedOp::Update => RowOp::Update,
            DecodedOp::Delete => RowOp::Delete,
        };
        let images: Vec<_> = row.old.iter().chain(&row.data).map(Object::of_fields).collect();
        let latest = images.last().ok_or_else(|| malformed("a row has no image"))?;
        let is_declared = latest.0.len() == declared.columns.len();

        let identify = |identity: &mut Identity| {
            identity.add_all([&row.name.schema, &row.name.table]);
            identity.add(version.to_le_bytes());
            identity.add([u8::from(is_declared)]);
            identity.add_all(latest.names().filter(|_| !is_declared));
        };
        let describe = || {
            let table = if is_declared { declared.clone() } else { narrowed(declared, &latest.names().collect()) };
            let spellings = table.columns.iter().map(spelling).collect();
            Shape::new(table, spellings)
        };
        let batch = self.shapes.batch(Images { op, all: &images, origin }, identify, describe);
        let (is_key_only, tso) = (row.key_only, Some(commit_ts));
        let rows = batch.map(|batch| ReadRows { is_declared, is_key_only, ..typed::rows(batch, tso, None) });
        Ok(Part::of_table((&row.name.schema, &row.name.table), tso, rows))
    }
}

impl Reader for TypedSimple {
    fn read(&mut self, _: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>> {
        let (schemas, statement) = match self.wire.read(value.ok_or_else(|| malformed("it has no value"))?)?.0 {
            Received::Row(UntypedRow { claim: Some(location), .. }) if !location.is_empty() => {
                return Ok(vec![Part::Claim(location)]);
            }
            Received::Row(row) => return Ok(vec![self.row(&row, origin)?]),
            Received::Watermark(watermark) => return Ok(vec![Reading::Watermark(watermark).into()]),
            Received::Bootstrap(schema) => ([None, Some(schema)], None),
            Received::Ddl { sql, commit_ts, table, previous } => ([previous, table], Some((sql, commit_ts))),
        };
        let define = |schema: &Option<TableSchema>| -> Result<_> {
            let Some(schema) = schema else { return Ok(None) };
            Ok(definition::of(schema)?.map(|table| (schema.version, Arc::new(table))))
        };
        let defined = [define(&schemas[0])?, define(&schemas[1])?];
        let defined = defined.map(|it| it.map(|(version, table)| (version, self.note(version, table))));
        let told = defined.iter().flatten().cloned();
        let mut parts: Vec<_> = told.map(|(version, table)| Reading::Definition { version, table }.into()).collect();

        let Some((sql, commit_ts)) = statement else { return Ok(parts) };
        // A statement about a database names it only in its text.
        let [before, name] = schemas.map(|schema| schema.as_ref().map(TableSchema::name));
        let name = name.or_else(|| before.clone()).unwrap_or_else(|| TableName::new("", ""));
        let renamed_from = before.filter(|before| *before != name);
        if let Some(bare) = statement::ddl(name, &sql) {
            let [previous, table] = defined.map(|it| it.map(|(_, table)| table));
            let is_gone = bare.kind == DdlKind::DropTable;
            let (previous, table) = if is_gone { (previous.or(table), None) } else { (previous, table) };
            parts.push(statement::reading(Ddl { previous, table, renamed_from, ..bare }, Some(commit_ts), None).into());
        }
        Ok(parts)
    }
}

/// A schema also lists the columns that rows lack: virtual ones, unselected ones, and in a stub all but the key.
fn narrowed(table: &TableDef, names: &HashSet<&str>) -> Arc<TableDef> {
    let kept: Vec<_> = (0..table.columns.len()).filter(|&at| names.contains(table.columns[at].name.as_str())).collect();
    let index = |index: &Index| {
        let columns = index.columns.iter().map(|at| kept.binary_search(at).ok()).collect::<Option<_>>()?;
        Some(Index { columns, ..index.clone() })
    };
    Arc::new(TableDef {
        name: table.name.clone(),
        columns: kept.iter().map(|&at| table.columns[at].clone()).collect(),
        indexes: table.indexes.iter().filter_map(index).collect(),
        charset: table.charset.clone(),
        route: None,
    })
}

fn spelling(column: &Column) -> Spelling {
    match &column.kind {
        kind if declaration::is_binary(kind) => Spelling::Base64,
        // Avro has the 64th label in the sign of a long.
        ColumnType::Set { .. } => Spelling::Wrapped,
        _ => Spelling::Plain,
    }
}
