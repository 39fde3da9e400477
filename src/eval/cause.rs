//! The cause of each failure, as AWS words it.

use super::flow::FlowError;
use super::outcome::{ChoiceError, ErrorSite, EvalError, Failure, Side};
use crate::definition::{Choice, Computed, Field, Path, RuleNodeKind, SettingKind, State};
use crate::value::{Accessor, Language, PartialValue, ReferencePath, Root};

/// The field that failed.
#[derive(Default)]
struct Subject<'s> {
    /// As in `Choices[0]/Output/total`.
    field: String,
    /// Its path or expression.
    text: &'s str,
    /// The operand of a `...Path` operator.
    operand: &'s str,
    is_in_template: bool,
}

impl ChoiceError {
    /// Only a history, a run, or being the first state gives the id of the event.
    pub fn cause(&self, choice: &Choice, event_id: Option<u64>) -> Option<String> {
        let EvalError::Fails(failure) = &self.stop else { return None };
        let mut subject = self.site.computed(choice).map(Subject::of).unwrap_or_default();
        if let ErrorSite::Test(test) = self.site {
            let test = &choice.tests[test];
            subject.field = format!("Choices[{}]/Condition", test.rule.index());
            match &test.kind {
                RuleNodeKind::Data(test) => {
                    subject.text = &test.variable.text;
                    subject.operand = test.other_path().map_or("", |path| &path.text);
                }
                RuleNodeKind::Jsonata(part) => subject.text = &part.expression.text,
                _ => {}
            }
        }
        Some(cause(&choice.name, event_id.or(choice.is_first.then_some(2)), failure, &subject))
    }
}

impl FlowError {
    /// `raw_input` is the input of `state` before its `InputPath`.
    pub fn cause(&self, state: &State, raw_input: &PartialValue, event_id: u64) -> Option<String> {
        let EvalError::Fails(failure) = &self.stop else { return None };
        if let Failure::PathConflict(path) = failure {
            let effective_input =
                || raw_input.at(&state.flow.locate(&ReferencePath::root(Root::Input))?.steps);
            let input = (self.field != Field::ResultPath).then(effective_input).flatten();
            return Some(describe_conflict(path, input.as_ref().unwrap_or(raw_input)));
        }
        let whole_field = || Subject { field: self.field.to_string(), ..Subject::default() };
        Some(cause(
            &state.name,
            Some(event_id),
            failure,
            &self.computed.as_deref().map_or_else(whole_field, Subject::of),
        ))
    }
}

impl<'s> Subject<'s> {
    fn of(computed: &'s Computed) -> Self {
        Self {
            field: computed.field.clone(),
            text: computed.source.text(),
            operand: "",
            is_in_template: true,
        }
    }
}

fn cause(state: &str, event_id: Option<u64>, failure: &Failure, subject: &Subject<'_>) -> String {
    let Subject { field, text, operand, .. } = subject;
    let jsonata = |rest: &str| {
        format!("The JSONata expression '{text}' specified for the field '{field}' {rest}")
    };
    let unexpected = |expected: &str, value: &PartialValue| {
        jsonata(&format!(
            "returned an unexpected result type. Expected '{expected}', but was '{}' for value: \
             {value}",
            value.type_name()
        ))
    };
    let detail = match failure {
        Failure::TooLarge => {
            return format!(
                "The state/task '{state}' returned a result with a size exceeding the maximum \
                 number of bytes service limit."
            );
        }
        Failure::Missing(side) => {
            let path = if *side == Side::Left { text } else { operand };
            format!(
                "Invalid path '{path}': The choice state's condition path references an invalid \
                 value."
            )
        }
        Failure::NullInput => {
            "Unable to apply Path transformation to null or empty input.".to_owned()
        }
        Failure::NullOperand => {
            format!("Null value provided at path '{operand}': Unable to compare with a null input.")
        }
        Failure::InvalidOperand => format!("Invalid value provided at path '{operand}'"),
        Failure::OpenEscape => "The StringMatches pattern ends in an open escape.".to_owned(),
        Failure::NoMatch => "Failed to transition out of the state. The state does not point to a \
                             next state."
            .to_owned(),
        Failure::NoResult { path, .. } if subject.is_in_template => {
            let key = field.rsplit('/').next().unwrap_or_default();
            format!(
                "The JSONPath '{}' specified for the field '{key}' could not be found in the input",
                path.text
            )
        }
        Failure::NoResult { path, found } => {
            let is_last = found + 1 == path.address.steps.len() && path.query.is_empty();
            let what = if is_last { "No results for path:" } else { "Missing property in path" };
            format!(
                "Invalid path '{}' : {what} {}",
                path.text,
                bracketed(&path.address.prefix(found + 1))
            )
        }
        // Only a `FlowStop` has this failure, and it words the cause itself.
        Failure::PathConflict(path) => format!("Unable to apply ReferencePath {}", path.text),
        Failure::BadSetting { kind: SettingKind::List, value, .. } if !subject.is_in_template => {
            format!("Map state input must be an array but was: {value}")
        }
        Failure::BadSetting { kind: SettingKind::List, language: Language::Jsonata, value } => {
            unexpected("array", value)
        }
        Failure::BadSetting { value, .. } => {
            format!("The {field} field refers to value {value} which is not valid: {text}")
        }
        Failure::Intrinsic(reason) => {
            format!("There was an error while evaluating the intrinsic function: {text}. {reason}")
        }
        Failure::Undefined => jsonata("returned nothing (undefined)."),
        Failure::NotBoolean(value) => unexpected("boolean", value),
        Failure::Function => jsonata("returned an unsupported result type."),
        Failure::Threw(message) => jsonata(&format!("threw an error during evaluation. {message}")),
    };
    let entered =
        event_id.map(|id| format!(" (entered at the event id #{id})")).unwrap_or_default();
    format!("An error occurred while executing the state '{state}'{entered}. {detail}")
}

/// AWS names the step that an object or an array lacks, and for any other value the whole path.
fn describe_conflict(path: &Path, input: &PartialValue) -> String {
    let (found, parent) = input.resolve_prefix(&path.address.steps);
    let subject = match (parent, path.address.steps.get(found)) {
        (PartialValue::Array(_) | PartialValue::Object(_), Some(Accessor::Key(key))) => {
            format!("step \"{key}\"")
        }
        _ => format!("ReferencePath {}", path.text),
    };
    format!("Unable to apply {subject} to input {}", input.to_value())
}

/// `$['a'][0]`, the form in which AWS repeats a path.
fn bracketed(address: &ReferencePath) -> String {
    let steps = address.steps.iter().map(|step| match step {
        Accessor::Key(key) => format!("['{key}']"),
        Accessor::Index(index) => format!("[{index}]"),
    });
    ReferencePath::root(address.root).written(Language::JsonPath) + &steps.collect::<String>()
}
