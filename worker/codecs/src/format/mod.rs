//! Forms of values that do not depend on the protocol. Writers append to a buffer and allocate nothing.

pub mod avro;
pub mod compression;
pub mod ddl_kind;
pub mod decimal;
pub mod default;
pub mod hash;
pub mod jdbc;
pub mod json;
pub mod labels;
pub mod mysql_json;
pub mod names;
pub mod number;
pub mod scan;
pub mod temporal;
pub mod text;
pub mod tidb_type;

/// What `write` appends, for text that is prepared once or read back.
pub fn spelled(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}
