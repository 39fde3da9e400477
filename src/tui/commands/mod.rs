//! The commands that involve both the session and the panes, or the file system.

pub(super) mod clipboard;
pub(super) mod editing;
pub(super) mod provenance;
pub(super) mod reload;
pub(super) mod saving;
mod saving_mocks;
pub(super) mod suggestions;
