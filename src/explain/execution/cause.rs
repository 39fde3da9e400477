//! Renders the diagnosis of one path that a step reads.

use super::anomaly::advise_on_anomaly;
use super::explainer::ExecutionExplainer;
use super::source::describe_consequence;
use crate::analysis::diagnosis::{
    Alternative, Anomaly, DiagnosedRead, Diagnosis, PayloadPath, ResultHint, Stringifier, ValueMove,
};
use crate::execution::{Origin, OriginKind};
use crate::explain::text::annotation::{Annotation, AnnotationKind, fact, help, note};
use crate::explain::text::value::{format_brief, format_optional};
use crate::ids::StepId;
use crate::lint::describe_read_error;
use crate::value::{Language, ReferencePath, json_path};

/// A diagnosis with its text.
#[derive(Clone, Debug)]
pub struct Cause {
    /// The path as the step writes it.
    pub read: ReferencePath,
    pub origin: Origin,
    pub diagnosis: Diagnosis,
    /// See [`Diagnosis::is_upstream_fault`].
    pub is_fault: bool,
    pub annotations: Vec<Annotation>,
}

impl Cause {
    /// Returns whether the value, or the path that reads it, is probably not the intended one.
    pub fn is_suspect(&self) -> bool {
        self.diagnosis.anomaly.is_some()
            || matches!(
                self.diagnosis.alternative,
                Some(Alternative::Sibling { .. } | Alternative::OtherItem { .. })
            )
    }
}

impl ExecutionExplainer<'_> {
    /// Explains `reads`, which are paths that `step` reads.
    pub fn explain_reads(&self, step: StepId, reads: &[DiagnosedRead]) -> Vec<Cause> {
        reads.iter().map(|read| self.explain_read(step, read)).collect()
    }

    /// Explains a path that `step` reads.
    pub fn explain_read(&self, step: StepId, diagnosed: &DiagnosedRead) -> Cause {
        let language = self.get_language(step);
        let mut annotations = self.describe_source(diagnosed, language);
        annotations.extend(self.describe_alternative(diagnosed, language));
        let description = self.describe_anomaly(diagnosed, language);
        if diagnosed.diagnosis.has_reported_error()
            && matches!(diagnosed.origin.kind, OriginKind::Lost { .. })
        {
            // The advice to keep the older value would hide the error.
            annotations = description.into_iter().chain(annotations.into_iter().take(1)).collect();
        } else {
            annotations.extend(description);
        }
        annotations.extend(describe_result_hint(diagnosed, language));
        annotations.extend(self.describe_literal_path(&diagnosed.diagnosis).into_iter().flatten());
        let anomaly = diagnosed.diagnosis.anomaly.as_ref();
        if let Some(advice) = anomaly.and_then(|anomaly| advise_on_anomaly(anomaly, language)) {
            // The shape of the result is the cause of a shared read, and irrelevant to the others.
            let keeps_notes = matches!(anomaly, Some(Anomaly::SharedRead(_)));
            annotations.retain(|annotation| {
                annotation.kind == AnnotationKind::Fact
                    || keeps_notes && annotation.kind != AnnotationKind::Help
            });
            annotations.push(advice);
        }
        Cause {
            read: diagnosed.read.clone(),
            origin: diagnosed.origin.clone(),
            diagnosis: diagnosed.diagnosis.clone(),
            is_fault: diagnosed.diagnosis.is_upstream_fault(),
            annotations,
        }
    }

    /// Returns one line for each of `moves`, with paths in the query language of `step`.
    pub fn describe_moves(&self, step: StepId, moves: &[ValueMove]) -> Vec<Annotation> {
        let language = self.get_language(step);
        let describe = |ValueMove { site, path }: &ValueMove| {
            fact(format!("  then {} put it at {}", self.format_site(site), path.written(language)))
        };
        moves.iter().map(describe).collect()
    }

    fn describe_alternative(&self, read: &DiagnosedRead, language: Language) -> Vec<Annotation> {
        let value = format_optional(read.evidence.alternative_value.as_ref());
        match &read.diagnosis.alternative {
            None => Vec::new(),
            Some(Alternative::Stringified(stringifier)) => vec![help(match *stringifier {
                Stringifier::QuotedLiteral(span) => {
                    format!("write {value} without quotes ({})", self.format_location(span))
                }
                Stringifier::StatesFormat(span) => format!(
                    "States.Format always gives text; pass the value itself ({})",
                    self.format_location(span)
                ),
                Stringifier::DynamoDbNumber => {
                    let function = match language {
                        Language::JsonPath => "States.StringToJson in an earlier state",
                        Language::Jsonata => "$number",
                    };
                    format!("DynamoDB gives each number as text; convert it with {function}")
                }
            })],
            Some(Alternative::Overwritten { task, branch }) => {
                let source = task.as_ref().map_or_else(
                    || "the execution's input".to_owned(),
                    |task| format!("the result of {task}"),
                );
                vec![
                    fact(format!("That overwrote {value}, from {source}.")),
                    describe_consequence(*branch),
                ]
            }
            Some(Alternative::Sibling { path, branch }) => vec![
                fact(format!("Its sibling {} is {value}.", path.written(language))),
                describe_consequence(*branch),
            ],
            Some(Alternative::OtherItem { path, branch }) => vec![
                fact(format!(
                    "{} tests one item of the array, but {} is {value}.",
                    read.read.written(language),
                    path.written(language)
                )),
                describe_consequence(*branch),
            ],
            Some(Alternative::UnreadResult { site, path, result_path, branch }) => {
                let (task, path) = (&site.state, json_path(path));
                let result = format!("The later result of {task} has {value} at {path}");
                let Some(target) = result_path else {
                    let location = self.format_location(site.span.unwrap_or_default());
                    return vec![
                        fact(format!("{result}, but its ResultPath is null, which discards it.")),
                        describe_consequence(*branch),
                        help(format!(
                            "to use the result, give it a ResultPath and read it there ({location})"
                        )),
                    ];
                };
                let unread =
                    fact(format!("{result}, but went to {target}, which no rule reads here."));
                // For an absent path, the hint that names the likely path states the consequence.
                let consequence =
                    read.origin.value.is_some().then(|| describe_consequence(*branch));
                [unread].into_iter().chain(consequence).collect()
            }
        }
    }

    fn describe_literal_path(&self, diagnosis: &Diagnosis) -> Option<Vec<Annotation>> {
        let index = diagnosis.literal_path?;
        let state = self.machine.state(&diagnosis.site.as_ref()?.state)?;
        let finding = describe_read_error(&state.errors[index]);
        let location = self.format_location(finding.span.unwrap_or(state.span));
        let advice = finding.help.iter().map(|fix| help(format!("{fix} at {location}")));
        let mistake = fact(format!("In {}, {}.", state.name, finding.message));
        Some([mistake].into_iter().chain(advice).collect())
    }
}

fn describe_result_hint(read: &DiagnosedRead, language: Language) -> Vec<Annotation> {
    let Some(hint) = &read.diagnosis.result_hint else { return Vec::new() };
    let key = read.diagnosis.source_path.first().and_then(|step| step.key()).unwrap_or_default();
    vec![match hint {
        ResultHint::ArrayResult { is_map: true } => {
            note("a Map gives a list, with one entry for each item")
        }
        ResultHint::ArrayResult { is_map: false } => {
            note("a Parallel gives a list, with one entry for each branch")
        }
        ResultHint::WrapperConstant { integration, constant, namesake } => {
            let wrapper = fact(format!(
                "That is the {key} of the {integration} wrapper, which is {constant} whenever the \
                 call succeeds."
            ));
            let path = match namesake {
                None => return vec![wrapper],
                Some(PayloadPath::InInput(path)) => path.written(language),
                Some(PayloadPath::InResult(steps)) => format!("{} of the result", json_path(steps)),
            };
            let value = format_brief(&read.evidence.payload_value);
            return vec![wrapper, help(format!("the function's own is {value}, at {path}"))];
        }
        ResultHint::WrappedPayload { integration, member } => {
            note(format!("{integration} wraps what is returned in `{member}`"))
        }
        ResultHint::PascalCase => note("the AWS SDK integrations start every name with a capital"),
        ResultHint::DynamoDbItemNotFound => {
            note(format!("DynamoDB leaves `{key}` out when it finds nothing"))
        }
        ResultHint::DynamoDbTypedAttribute => note(
            "DynamoDB wraps each value in its type, as in {\"S\": \"text\"}; a number is text \
             under `N`",
        ),
    }]
}
