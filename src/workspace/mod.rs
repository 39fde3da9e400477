//! Loading and saving for both front ends: definitions, documents, histories and cases. Also the
//! threads and processes for slow work.

pub mod aws;
mod buffers;
pub mod cases;
pub mod children;
mod container;
pub mod document;
pub mod findings;
pub mod fixes;
pub mod history;
pub mod iteration;
mod job;
pub mod json_lines;
mod layout;
mod map_run;
pub mod mocks_file;
pub mod patch;
mod project;
pub mod redaction;
pub mod revision;
pub mod router;
pub mod sandbox;
mod saved_children;
mod saved_files;
#[cfg(unix)]
pub mod signals;
pub mod storage;
pub mod summary;
mod watcher;

pub use buffers::{BufferId, VisitKey};
pub use document::Supplied;
pub use job::{JobId, Worker, spawn};
pub use project::{ChoiceState, Project, Selected, Sources};
pub use sandbox::Sandbox;
pub use watcher::Watcher;
