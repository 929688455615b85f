//! From a statement's text to what it says. Nothing here looks at a catalog.

mod alter;
mod ast;
mod column;
mod command;
mod cursor;
mod data_type;
mod key;
mod lexer;
mod table;

pub use ast::*;
pub use command::parse;
pub use lexer::{Lexer, Token};
pub use table::fills_from_query;
