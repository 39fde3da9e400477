//! Reads histories and logs in two passes. The first finds the byte range of each event and groups
//! the ranges by execution; the second reads the ranges of a few executions at a time. Memory use
//! therefore depends neither on the size of the payloads nor on the order of the events.

mod file_index;
mod grouping;
mod loading;
mod scan_result;
mod scanner;
mod window;

pub use file_index::{FileIndex, IndexedExecution, Unreadable, read_history};
pub use loading::RecordBatch;
pub use window::ReadSeek;
