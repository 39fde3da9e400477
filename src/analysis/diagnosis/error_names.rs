//! Classifies the differences between an error's name and a name in `ErrorEquals`.

use super::names::compare_names;
use crate::definition::Pattern;

/// Why a listed name does not match an error that it was probably meant for, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ErrorNameDifference {
    Case,
    /// One name lacks the service prefix of the other.
    ServicePrefix,
    Spelling,
    /// The listed name has the reserved prefix `States.`, but is not predefined.
    NotPredefined,
    /// The listed name uses `*` as a wildcard.
    Wildcard,
    /// The listed name occurs only inside the error's `Cause`.
    InCause,
    /// `States.Timeout` is listed, but the timeout is the Lambda function's own.
    FunctionTimeout,
    /// `States.ALL` or `States.TaskFailed` is listed, and excludes this error.
    Excluded,
}

const PREDEFINED_ERRORS: [&str; 18] = [
    "ALL",
    "BranchFailed",
    "DataLimitExceeded",
    "ExceedToleratedFailureThreshold",
    "HeartbeatTimeout",
    "Http.Socket",
    "IntrinsicFailure",
    "ItemReaderFailed",
    "NoChoiceMatched",
    "ParameterPathFailure",
    "Permissions",
    "QueryEvaluationError",
    "ReferencePathConflict",
    "ResultPathMatchFailure",
    "ResultWriterFailed",
    "Runtime",
    "TaskFailed",
    "Timeout",
];

pub(super) fn is_predefined_error(name: &str) -> bool {
    name.strip_prefix("States.").is_some_and(|name| PREDEFINED_ERRORS.contains(&name))
}

/// Returns the only predefined error that `listed` misspells or truncates.
pub(super) fn find_similar_predefined_error(listed: &str) -> Option<String> {
    let (prefix, name) = listed.split_once('.')?;
    compare_names(prefix, "States")?;
    let mut similar = PREDEFINED_ERRORS.into_iter().filter(|predefined| {
        compare_names(name, predefined).is_some() || predefined.starts_with(name)
    });
    similar.next().filter(|_| similar.next().is_none()).map(|name| format!("States.{name}"))
}

/// Compares `listed` with the error `actual`, which it does not match. Returns `None` if they are
/// unrelated.
pub(super) fn compare_error_names(
    listed: &str,
    actual: &str,
    cause: &str,
) -> Option<ErrorNameDifference> {
    let reserved = listed.strip_prefix("States.");
    if is_predefined_error(listed) {
        return match listed {
            "States.ALL" | "States.TaskFailed" => Some(ErrorNameDifference::Excluded),
            "States.Timeout" if actual == "Sandbox.Timedout" => {
                Some(ErrorNameDifference::FunctionTimeout)
            }
            _ => None,
        };
    }
    let (lower_listed, lower_actual) = (listed.to_lowercase(), actual.to_lowercase());
    Some(if lower_listed == lower_actual {
        ErrorNameDifference::Case
    } else if lower_listed == strip_service(&lower_actual)
        || strip_service(&lower_listed) == lower_actual
    {
        ErrorNameDifference::ServicePrefix
    } else if is_misspelled(&lower_listed, &lower_actual) {
        ErrorNameDifference::Spelling
    } else if listed.contains('*') && Pattern::new(listed).check(actual).is_ok() {
        ErrorNameDifference::Wildcard
    } else if reserved.is_some_and(|name| !name.starts_with("Http.") && !name.contains('$')) {
        ErrorNameDifference::NotPredefined
    } else if cause.contains(&format!("\"{listed}\"")) {
        ErrorNameDifference::InCause
    } else {
        return None;
    })
}

fn strip_service(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, unqualified)| unqualified)
}

/// Returns a lowercase error name without its service and its generic suffixes.
pub(super) fn get_stem(name: &str) -> &str {
    ["exception", "fault", "error"].into_iter().fold(strip_service(name.trim()), |name, suffix| {
        name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name)
    })
}

/// Compares lowercase names, with and without their service and their suffix. The names of two
/// different services are distinct.
pub(super) fn is_misspelled(listed: &str, actual: &str) -> bool {
    let services = listed.rsplit_once('.').zip(actual.rsplit_once('.'));
    services.is_none_or(|((listed, _), (actual, _))| compare_names(listed, actual).is_some())
        && compare_names(get_stem(listed), get_stem(actual)).is_some()
}

/// Returns the name that should replace `listed`, which nearly matches the error `actual`. `None`
/// if `listed` may be a valid name that other executions need.
pub fn find_intended_error_name(
    listed: &str,
    actual: &str,
    difference: ErrorNameDifference,
) -> Option<String> {
    match difference {
        // Such a name, as `Lambda.ServiceException`, is probably one that the service raises.
        ErrorNameDifference::ServicePrefix | ErrorNameDifference::Spelling
            if listed.contains('.') && !actual.contains('.') && listed.ends_with("Exception") =>
        {
            None
        }
        // An application may define both of two similar names, such as `Shipped` and `Skipped`.
        ErrorNameDifference::Spelling if !actual.contains('.') => None,
        ErrorNameDifference::Case
        | ErrorNameDifference::ServicePrefix
        | ErrorNameDifference::Spelling => Some(actual.to_owned()),
        ErrorNameDifference::NotPredefined => {
            let reserved = listed.strip_prefix("States.")?;
            let is_intended = |name: &&str| {
                compare_names(reserved, name).is_some()
                    || name.starts_with(reserved) && actual.strip_prefix("States.") == Some(name)
            };
            PREDEFINED_ERRORS.into_iter().find(is_intended).map(|name| format!("States.{name}"))
        }
        _ => None,
    }
}
