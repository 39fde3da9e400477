//! Reads JSON in place, including JSON inside a JSON string, without copying or unescaping it.
//!
//! A log message is an event inside a string, with payloads inside strings again. serde_json
//! unescapes each level before it parses the next, which the `replay --summary` benchmark cannot
//! afford: most payloads are never read.

mod lexer;
#[cfg(test)]
mod tests;
mod text;

pub(super) use lexer::{LexError, Lexer};
pub use text::RecordedText;
pub(super) use text::{RawValue, SharedBytes};
