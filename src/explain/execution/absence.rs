//! Renders the diagnosis that a finding of an absent path carries.

use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::{
    Anomaly, DiagnosedRead, Loss, Producer, Remedy, Source, compare_names,
};
use crate::definition::{Field, Filter, State};
use crate::execution::OriginKind;
use crate::explain::AnnotationKind;
use crate::ids::StepId;
use crate::lint::AbsenceCause;
use crate::text::format_list;
use crate::value::{Accessor, Content, Language, ReferencePath};

impl ExecutionExplainer<'_> {
    /// Returns the reason and any help for `cause`, in the words that `run` uses for `step`.
    pub fn describe_absence(
        &self,
        step: StepId,
        AbsenceCause { state, read, is_shared }: &AbsenceCause,
    ) -> (String, Option<String>) {
        let state = &self.machine[*state];
        let annotations = self.explain_read(step, read).annotations;
        let find_text = |kind| {
            let annotation = annotations.iter().find(|annotation| annotation.kind == kind)?;
            Some(annotation.text.trim_end_matches('.').to_owned())
        };
        if let Some(Remedy::ReadOwnResult { .. }) = read.diagnosis.remedy
            && let Some(reason) = find_text(AnnotationKind::Fact)
        {
            return (reason, find_text(AnnotationKind::Help));
        }
        let name = &state.name;
        let is_in_result = matches!(read.origin.kind, OriginKind::Result)
            && !matches!(read.diagnosis.source, Source::DiscardedResult { .. });
        let language = self.get_language(step);
        if is_in_result && let Some(description) = describe_json_text(state, read, language) {
            return description;
        }
        // The witness has a minimal result, so the integration's documented members are listed instead.
        let reason = match state.task().map(|task| task.integration) {
            Some(integration)
                if is_in_result && integration.list_member_names().next().is_some() =>
            {
                let members = format_list(integration.list_member_names());
                format!("{name} calls {}, whose result has {members}", integration.name)
            }
            // The message of the finding already says that the path is absent.
            _ if let Some(Anomaly::SimilarResultPath { site, written, .. }) =
                &read.diagnosis.anomaly
                && let Some(description) = self.describe_result_path(site, written) =>
            {
                format!("The {description}")
            }
            _ => find_text(AnnotationKind::Fact)
                .unwrap_or_else(|| format!("The output of {name} cannot contain it")),
        };
        let help = find_text(AnnotationKind::Help);
        let payload_help = |alternative: &str| {
            let path = find_payload_path(state, read)?.written(language);
            let is_function = state.task()?.integration.member("Payload").is_some();
            let callee = if is_function { "function" } else { "call" };
            let remedy = match is_shared {
                true => format!(
                    "make {name} move it from {path}, since another route may need the read as it is"
                ),
                false => format!("read {path}"),
            };
            Some(format!("if the {callee} returns it, {remedy}; else {alternative}"))
        };
        let flow = &state.flow;
        let is_raw_result = flow.result_selector.is_none()
            && flow.output.is_none()
            && matches!(flow.output_path, Filter::Whole);
        let help = match (&read.origin.kind, &read.diagnosis.source) {
            (
                _,
                Source::Lost {
                    loss: Loss::Overwritten { site, result_path: None, is_error: false, .. },
                    ..
                },
            ) if site.state == *name && is_raw_result => {
                help.map(|help| payload_help(&help).unwrap_or(help))
            }
            (_, Source::Absent(Producer::Literal))
                if read.origin.field == Some(Field::ResultSelector)
                    && matches!(flow.result_path, Filter::Whole) =>
            {
                let reason =
                    format!("{name} has no ResultPath, so its result replaces its input. {reason}");
                let help = format!(
                    "if the input of {name} has it, give {name} a ResultPath; else check the path's spelling and the ResultSelector"
                );
                return (reason, Some(help));
            }
            _ if help.is_some() => help,
            (OriginKind::Error, _) => {
                Some("test Error or Cause as text, or parse a Cause that holds JSON".to_owned())
            }
            (OriginKind::Result, _) => {
                let member = find_misspelled_member(state, read);
                let alternative = member.map_or_else(
                    || format!("keep the input of {name}"),
                    |member| format!("you may mean the result's own member `{member}`"),
                );
                payload_help(&alternative)
                    .or_else(|| Some(format!("did you mean the member `{}`?", member?)))
            }
            _ => None,
        };
        (reason, help)
    }
}

/// Returns the reason and the help, if `read` leads into a member of the result of `state` that is JSON text.
fn describe_json_text(
    state: &State,
    read: &DiagnosedRead,
    language: Language,
) -> Option<(String, Option<String>)> {
    let integration = state.task()?.integration;
    let [first, _, ..] = &read.diagnosis.source_path[..] else { return None };
    let member =
        integration.member(first.key()?).filter(|member| member.content == Content::JsonText)?;
    let help = match language {
        _ if integration.name == "states:startExecution.sync" && member.name != "Cause" => {
            "call states:startExecution.sync:2, which parses it"
        }
        Language::JsonPath => "parse it first, with States.StringToJson",
        Language::Jsonata => "parse it first, with $parse",
    };
    let reason =
        format!("{} calls {}, whose {} is a string", state.name, integration.name, member.name);
    Some((reason, Some(help.to_owned())))
}

/// Returns the member of the result of `state` that `read` misspells.
fn find_misspelled_member(state: &State, read: &DiagnosedRead) -> Option<&'static str> {
    let key = read.diagnosis.source_path.first()?.key()?;
    let mut names = state.task()?.integration.list_member_names();
    names.find(|name| *name != key && compare_names(key, name).is_some())
}

/// Returns the path of `read` with the member that wraps the payload of `state` inserted.
fn find_payload_path(state: &State, read: &DiagnosedRead) -> Option<ReferencePath> {
    let integration = state.task()?.integration;
    let payload = integration.payload().filter(|payload| payload.content == Content::Payload)?;
    let source_path = &read.diagnosis.source_path;
    let prefix = read.read.steps.strip_suffix(&source_path[..])?;
    let steps = [prefix, &[Accessor::Key(payload.name.into())], source_path].concat();
    let key = source_path.first()?.key()?;
    integration
        .list_member_names()
        .all(|name| name != key)
        .then(|| ReferencePath::new(read.read.root, &steps))
}
