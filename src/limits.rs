//! Every bound on what the program accepts, and the AWS quotas that it points out.
//! `docs/files.md` states the same figures.

use std::time::Duration;

const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// A definition, a template, an input, or one line of a JSON Lines file.
pub const FILE_BYTES: usize = 16 * MIB;
/// A history, a log, a cases file, or the inputs that the debugger lists.
pub const RECORD_BYTES: usize = 500 * MIB;
/// The inputs that the debugger lists, each with its position and its result in memory.
pub const LISTED_INPUTS: usize = 5_000_000;
/// Levels of objects and lists in a definition.
pub const NESTING: usize = 250;
/// Memory that aliases, includes and substitutions may add to one file.
pub const EXPANSION_BYTES: usize = 128 * MIB;
/// References that lead to further references: includes, locals, `${self:...}`.
pub const REFERENCE_DEPTH: usize = 32;
/// `..` segments in one path. Each multiplies the work by the depth of the input.
pub const DESCENTS: usize = 2;

/// AWS also stops an expression after one second.
pub const EXPRESSION_TIME: Duration = Duration::from_secs(1);
pub const EXPRESSION_MEMORY_BYTES: usize = 1536 * MIB;
/// AWS also stops an expression at 100 levels.
pub const EXPRESSION_DEPTH: usize = 100;
pub const EXPRESSION_ITEMS: usize = 1_000_000;
/// The memory of the values that one state builds.
pub const RESULT_BYTES: usize = 128 * MIB;

/// The steps of one run, with those of every Distributed Map.
pub const RUN_STEPS: usize = 250_000;
/// The memory of the values that one run builds. What a step only passes on costs nothing.
pub const RUN_BYTES: usize = 512 * MIB;
/// Levels of objects and lists in the data of a run.
pub const DATA_NESTING: usize = 127;

/// The newest executions of a state machine that are fetched without `--since` or `--limit`.
pub const FETCHED_EXECUTIONS: usize = 200;
/// Levels of child executions that are fetched below the execution that the user named.
pub const CHILD_DEPTH: usize = 10;
/// The executions of a Map Run that are listed for each status.
pub const MAP_RUN_LISTED: usize = 100;
/// The failed executions of a Map Run whose errors are fetched, with one call each.
pub const MAP_RUN_DESCRIBED: usize = 25;

pub const AWS_EVENTS: u64 = 25_000;
pub const AWS_EXPRESS_SECONDS: u64 = 300;
/// The documented number of concurrent iterations of an inline Map.
pub const AWS_INLINE_CONCURRENCY: usize = 40;
pub const AWS_DISTRIBUTED_CONCURRENCY: usize = 10_000;
/// AWS gives an expression about 7 MB for a value, and a character may take two bytes there.
pub const AWS_EXPRESSION_CHARS: usize = 3_500_000;
pub const AWS_DEFINITION_BYTES: usize = MIB;
pub const AWS_PAYLOAD_BYTES: usize = 256 * KIB;
pub const AWS_LABEL_CHARS: usize = 40;
pub const AWS_NAME_CHARS: usize = 80;
pub const AWS_ASSIGNMENTS: usize = 50;
