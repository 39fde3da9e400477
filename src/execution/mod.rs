//! Executions as timelines of steps. A recording and a local run both give one, and replay, origins
//! and the debugger read its steps without caring which it was.

mod arn;
mod children;
mod compare;
mod details;
mod events;
mod failed_catcher;
mod history_index;
mod local_mocks;
mod loop_folding;
mod mocks;
mod provenance;
mod raw_json;
mod recorded_context;
mod recording;
mod reevaluate;
mod replay;
mod run;
mod timeline;

pub use arn::{Arn, ArnKind, get_execution_name, get_machine_name, split_execution_name};
pub use children::{
    Child, ChildStatus, ErrorGroup, ExecutionCounts, MapRun, find_failing_child, find_last_map_run,
    list_children,
};
pub use compare::{
    Comparison, ComparisonStatus, Divergence, Transition, Uncertainty, compare_executions,
};
pub use events::{Record, recognise};
pub use failed_catcher::{FailedCatcher, find_failed_catcher};
pub use history_index::{
    FileIndex, IndexedExecution, ReadSeek, RecordBatch, Unreadable, read_history,
};
pub use local_mocks::convert_local_file;
pub use loop_folding::{Folded, fold_steps};
pub use mocks::{Mocks, parse_response, serialize_response};
pub use provenance::{Origin, OriginKind, ProvenanceEdge, Tracer, UntracedReason};
pub use raw_json::RecordedText;
pub use reevaluate::{find_first_drift, reevaluate_step};
pub use replay::{Replay, Replayed, check_agreement};
pub use run::{RunConfig, run, takes_error, test_error};
pub use timeline::{
    CallMismatch, End, ExecutionStatus, FailedAttempt, Payload, Response, Restart, StateError,
    Step, TOO_MANY_EVENTS, Timeline, UndecidedReason,
};
