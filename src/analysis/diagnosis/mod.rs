//! Root-cause analysis of one execution or one Choice evaluation. Every result is data;
//! `explain` renders it as text.

mod anomaly;
mod assumptions;
mod caught_errors;
mod chain;
mod control_dependence;
mod counterfactual;
mod diagnoser;
mod discarded_result;
mod ending;
mod error_catalog;
mod error_names;
mod error_rules;
mod failure;
mod guard_advice;
mod ineffective_assign;
mod invalid_mock;
mod lanes;
mod literal_path;
mod matching_path;
mod missing_path;
mod model;
mod names;
mod near_miss;
mod newer_value;
mod operands;
mod own_result;
mod pagination;
mod read;
mod reported_error;
mod result_hints;
mod shared_read;
mod similar_result_path;
mod similarity;
mod singleton;
mod stale_value;
mod steps;

pub use anomaly::DiagnosedAnomaly;
pub use assumptions::{find_decision_assumptions, find_run_assumptions};
pub use caught_errors::{SkippedWrite, find_error_path};
pub use chain::{CauseChain, CauseLink, LinkKind};
pub use diagnoser::Diagnoser;
pub use ending::{DiagnosedExecution, DiagnosedLink, LinkDetail, MAX_EXPLAINED_LINKS};
pub use error_catalog::{ErrorMismatch, UnraisableError, find_unraisable_errors};
pub use error_names::{ErrorNameDifference, find_intended_error_name};
pub use error_rules::{
    AttemptOutcome, AttemptTrace, ErrorNearMiss, ErrorRule, ErrorRuleResult, ErrorRuleTrace,
};
pub use failure::{FailedRead, FieldFailure};
pub use guard_advice::{GuardAdvice, advise_guard};
pub use missing_path::{
    MissingPath, PathHint, diagnose_missing_in_expression, diagnose_missing_in_test,
    diagnose_missing_operand, diagnose_missing_path, diagnose_missing_read,
};
pub use model::*;
pub use names::{NameDifference, compare_names, compare_paths, find_expanded_name};
pub use near_miss::{
    LiteralMisuse, NearMiss, find_literal_misuse, find_near_miss, find_similar_item,
    find_type_test_conversion, list_near_misses,
};
pub use newer_value::{find_member, may_supersede};
pub use operands::*;
pub use result_hints::unwrap_typed_attribute;
pub use similarity::*;
pub use steps::{BranchReason, DiagnosedError, DiagnosedFailure, DiagnosedVisit, ValueMove};
