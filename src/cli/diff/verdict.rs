//! The word for each result of `diff`.

use crate::cli::Status;
use crate::explain::line::Emphasis;

pub(super) fn describe_status(status: Status) -> (Emphasis, &'static str) {
    match status {
        Status::Success => (Emphasis::Good, "same"),
        Status::Failure => (Emphasis::Bad, "different"),
        Status::Inconclusive => (Emphasis::Doubtful, "unknown"),
    }
}
