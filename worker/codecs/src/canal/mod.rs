//! The protocol `canal-json`: one JSON object for each row, statement or watermark, and every value a string.

mod column;
mod decoder;
mod encoder;
mod mysql_type;
mod table;
mod typed;

pub use decoder::CanalReader;
pub use encoder::Canal;
pub use mysql_type::unquote_all;
pub use typed::TypedCanal;
