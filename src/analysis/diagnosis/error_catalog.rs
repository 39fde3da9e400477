//! The errors that a state can raise, and the names in `ErrorEquals` that match none of them.

use super::error_names::{
    find_similar_predefined_error, get_stem, is_misspelled, is_predefined_error,
};
use super::error_rules::ErrorRule;
use super::names::{compare_names, find_expanded_name};
use crate::definition::{State, Task};
use crate::value::api_model::{Operation, Resource};

/// The errors of the Lambda platform that its API model does not list.
const LAMBDA_PLATFORM_ERRORS: [&str; 5] = [
    "Lambda.ClientExecutionTimeoutException",
    "Lambda.Unknown",
    "Runtime.ExitError",
    "Runtime.OutOfMemory",
    "Sandbox.Timedout",
];

/// A name in `ErrorEquals` that its state cannot raise, and that no other name makes harmless.
pub struct UnraisableError {
    pub rule: ErrorRule,
    /// The index of the name in `ErrorEquals`.
    pub name_index: usize,
    pub mismatch: ErrorMismatch,
    /// Whether the state's work can raise errors with any name.
    pub has_custom_errors: bool,
}

/// Why a listed name matches no error.
pub enum ErrorMismatch {
    /// It is a near miss of the error `intended`.
    Misspelled { intended: String },
    /// It has the reserved prefix `States.`.
    NotPredefined,
    /// It uses `*` as a wildcard.
    Wildcard,
    /// It is meant for the failure of a child execution, which its parent sees as `States.TaskFailed`.
    ChildFailure,
    /// The model of the SDK integration's action lacks it.
    NotModelled {
        /// The service's spelling of the name, if the model lists it for another action.
        service_error: Option<String>,
        /// The errors of the action, or the only one whose name has each word of the listed name.
        candidates: Vec<String>,
        /// The name of the errors outside the model.
        general: String,
    },
}

/// Returns the names in the retriers and catchers of `state` that are ineffective.
pub fn find_unraisable_errors(state: &State) -> Vec<UnraisableError> {
    if state.retriers.is_empty() && state.catchers.is_empty() {
        return Vec::new();
    }
    let catalog = state.task().and_then(ErrorCatalog::new);
    let retriers: Vec<_> = (0..state.retriers.len()).map(ErrorRule::Retry).collect();
    let catchers: Vec<_> = (0..state.catchers.len()).map(ErrorRule::Catch).collect();
    let has_custom_errors = catalog.as_ref().is_none_or(|catalog| catalog.has_custom_errors);
    let mut errors = Vec::new();
    for rules in [retriers, catchers] {
        let is_listed = |name: &str| {
            rules.iter().flat_map(|rule| rule.get_error_names(state)).any(|listed| listed == name)
        };
        for &rule in &rules {
            let names = rule.get_error_names(state);
            let mismatches: Vec<_> = names
                .iter()
                .map(|name| classify_name(name.as_literal()?, state, catalog.as_ref()))
                .collect();
            let is_rule_dead = mismatches.iter().all(Option::is_some);
            let has_task_wildcard = names.iter().any(|name| name == "States.TaskFailed");
            for (name_index, mismatch) in mismatches.into_iter().enumerate() {
                let Some(mismatch) = mismatch else { continue };
                let is_harmful = match &mismatch {
                    ErrorMismatch::Misspelled { intended } => {
                        !is_listed(intended)
                            && (!has_task_wildcard || is_predefined_error(intended))
                    }
                    _ => is_rule_dead && name_index == 0,
                };
                if is_harmful {
                    errors.push(UnraisableError { rule, name_index, mismatch, has_custom_errors });
                }
            }
        }
    }
    errors
}

/// Returns `None` if `state` may raise `listed`.
fn classify_name(
    listed: &str,
    state: &State,
    catalog: Option<&ErrorCatalog>,
) -> Option<ErrorMismatch> {
    if is_predefined_error(listed)
        || catalog.is_some_and(|catalog| catalog.is_service_error(listed))
    {
        return None;
    }
    if let Some(intended) = find_similar_predefined_error(listed) {
        return Some(ErrorMismatch::Misspelled { intended });
    }
    if listed.ends_with('*') {
        return Some(ErrorMismatch::Wildcard);
    }
    match listed.strip_prefix("States.") {
        // A Fail state inside a Map or a Parallel state can raise any name.
        Some(name) => (state.task().is_some() && !name.starts_with("Http."))
            .then_some(ErrorMismatch::NotPredefined),
        None => catalog?.classify_name(listed),
    }
}

/// The errors of the service that a Task calls.
struct ErrorCatalog {
    operation: Operation,
    prefix: &'static str,
    is_sdk: bool,
    is_lambda: bool,
    awaits_child: bool,
    /// Whether a function or the holder of a task token can raise errors with any name.
    has_custom_errors: bool,
}

impl ErrorCatalog {
    fn new(task: &Task) -> Option<Self> {
        // Any other Resource than an integration or an activity is a function's ARN.
        let function = Resource { service: "lambda", action: "invoke", suffix: "" };
        let resource = Resource::parse(&task.resource).unwrap_or(function);
        let operation = resource.find_operation()?;
        let is_lambda = resource.service == "lambda";
        let is_function_call = resource.action == "invoke";
        Some(Self {
            operation,
            prefix: operation.service.error_prefix.as_deref()?,
            is_sdk: resource.is_sdk(),
            is_lambda,
            awaits_child: resource.service == "states" && resource.suffix.starts_with(".sync"),
            has_custom_errors: is_function_call || task.integration.shape.is_none(),
        })
    }

    /// Returns the name of the errors that the model does not list.
    fn format_general_error(&self) -> String {
        let vendor = match self.prefix {
            _ if self.is_sdk => "",
            "Lambda" | "StepFunctions" => "AWS",
            _ => "Amazon",
        };
        format!("{0}.{vendor}{0}Exception", self.prefix)
    }

    fn list_errors(&self) -> impl Iterator<Item = String> {
        let platform_errors = LAMBDA_PLATFORM_ERRORS.into_iter().filter(|_| self.is_lambda);
        (self.operation.list_errors().chain(["SdkClientException"]))
            .map(|name| format!("{}.{name}", self.prefix))
            .chain([self.format_general_error()])
            .chain(platform_errors.map(str::to_owned))
    }

    /// A model may omit an error from an operation that does return it, so any of the service's counts.
    fn is_service_error(&self, listed: &str) -> bool {
        listed.split_once('.').is_some_and(|(prefix, name)| {
            prefix == self.prefix && self.operation.service.errors.iter().any(|own| own == name)
        })
    }

    fn classify_name(&self, listed: &str) -> Option<ErrorMismatch> {
        let (prefix, name) = listed.split_once('.').unwrap_or(("", listed));
        if (self.has_custom_errors && prefix.is_empty())
            || self.list_errors().any(|error| error == listed)
        {
            return None;
        }
        // A name with another service's prefix belongs to a list that several Tasks share.
        let is_own_prefix = prefix.is_empty()
            || compare_names(prefix, self.prefix).is_some()
            || [prefix, self.prefix].iter().all(|prefix| ["Sfn", "StepFunctions"].contains(prefix));
        let compared = if is_own_prefix { name } else { listed }.to_lowercase();
        let general = self.format_general_error();
        let is_general = is_own_prefix
            && !prefix.is_empty()
            && compared.ends_with(&format!("{}exception", prefix.to_lowercase()));
        let intended =
            self.list_errors().find(|error| is_misspelled(&compared, &error.to_lowercase()));
        match intended {
            Some(intended) => Some(ErrorMismatch::Misspelled { intended }),
            None if self.has_custom_errors => None,
            None if is_general => Some(ErrorMismatch::Misspelled { intended: general }),
            // The service may return an exception that its model lacks.
            None if self.awaits_child
                && (prefix.is_empty() || is_own_prefix && !name.ends_with("Exception")) =>
            {
                Some(ErrorMismatch::ChildFailure)
            }
            None => self.is_sdk.then(|| self.classify_unmodelled_name(name)),
        }
    }

    /// `name` has no service prefix, and misspells no error of the action.
    fn classify_unmodelled_name(&self, name: &str) -> ErrorMismatch {
        let add_prefix = |error: &str| format!("{}.{error}", self.prefix);
        let lowercase_name = name.to_lowercase();
        let service_error = (self.operation.service.errors.iter())
            .find(|error| get_stem(&error.to_lowercase()) == get_stem(&lowercase_name));
        let candidates = match find_expanded_name(name, self.operation.list_errors()) {
            Some(expanded) => vec![add_prefix(expanded)],
            None => self.operation.list_errors().map(add_prefix).collect(),
        };
        ErrorMismatch::NotModelled {
            service_error: service_error.map(|error| add_prefix(error)),
            candidates,
            general: self.format_general_error(),
        }
    }
}
