//! The payloads of DDL messages.

use changefeed_model::{Ddl, DdlKind, TableDef, TableName};

use super::ddl_column;
use crate::format::json::quoted;

pub fn key_payload(ddl: &Ddl) -> String {
    format!(r#"{{"databaseName":{}}}"#, quoted(&ddl.name.schema))
}

/// What follows `ts_ms` in the value's payload. `None` for a statement that the protocol leaves out.
pub fn payload_members(ddl: &Ddl) -> Option<String> {
    use DdlKind::*;
    let change = match ddl.kind {
        AddForeignKey | DropForeignKey => return None,
        CreateDatabase | DropDatabase | AlterDatabase | TruncateTable => String::new(),
        CreateTable | CreateView => table_change("CREATE", ddl),
        DropTable | DropView => table_change("DROP", ddl),
        // TiCDC reports DROP INDEX as a DROP, which tells consumers that the table is gone.
        DropIndex | RenameTable | AddColumn | DropColumn | ModifyColumn | SetColumnDefault | AddIndex | RenameIndex
        | IndexVisibility | AddPrimaryKey | DropPrimaryKey | AutoIncrement | TableComment | TableCharset
        | AddPartition | DropPartition | TruncatePartition | ExchangePartition | ReorganizePartition | PartitionBy
        | RemovePartitioning | AlterTable => table_change("ALTER", ddl),
    };
    let (database, sql) = (quoted(&ddl.name.schema), quoted(&ddl.sql));
    Some(format!(r#","databaseName":{database},"schemaName":null,"ddl":{sql},"tableChanges":[{change}]"#))
}

fn table_change(kind: &str, ddl: &Ddl) -> String {
    let id = |name: &TableName| format!(r#""{}"."{}""#, name.schema, name.table);
    let ids: Vec<_> = ddl.renamed_from.iter().chain([&ddl.name]).map(id).collect();
    let table = ddl.table.as_ref().map_or_else(|| "null".to_owned(), |table| describe(table, &ddl.defined_columns));
    format!(r#"{{"type":"{kind}","id":{},"table":{table}}}"#, quoted(&ids.join(",")))
}

fn describe(table: &TableDef, defined_columns: &[usize]) -> String {
    let key = table.primary_key().map_or(&[][..], |index| &index.columns);
    let key: Vec<_> = key.iter().filter_map(|&at| table.columns.get(at)).map(|column| quoted(&column.name)).collect();
    let columns: Vec<_> = (table.columns.iter().enumerate())
        .map(|(position, column)| ddl_column::describe(column, position, defined_columns.contains(&position)))
        .collect();
    format!(
        r#"{{"defaultCharsetName":{},"primaryKeyColumnNames":[{}],"columns":[{}],"comment":null}}"#,
        quoted(&table.charset),
        key.join(","),
        columns.join(","),
    )
}
