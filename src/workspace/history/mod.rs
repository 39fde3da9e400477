//! Reads the executions of history sources on all cores, without holding them all in memory.

mod catalog;
mod fetch;
mod history_file;
mod history_text;
mod locator;
mod progress;
mod reader;
mod saved_definitions;
mod selection;
mod source;
mod spool;

pub use locator::Locator;
pub use progress::ReadProgress;
pub use reader::{Executions, HistoryReader, Recording, RecordingEntry};
pub use saved_definitions::SavedDefinitions;
pub use selection::Selection;
pub use source::HistorySource;

pub use crate::execution::Unreadable;
