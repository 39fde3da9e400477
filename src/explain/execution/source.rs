//! Renders where a value came from or why it is absent, and the remedy.

use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::{
    DiagnosedRead, IneffectiveAssign, Loss, Producer, Remedy, Site, Source,
};
use crate::definition::{BranchId, Field, TransitionKind};
use crate::execution::{Origin, OriginKind, UntracedReason};
use crate::explain::solved;
use crate::explain::text::annotation::{Annotation, fact, help, note};
use crate::explain::text::value::format_brief;
use crate::text::{collapse_whitespace, format_list, shorten};
use crate::value::{Language, PartialValue, ReferencePath, Root, SDK_METADATA, json_path};

impl ExecutionExplainer<'_> {
    pub(super) fn describe_source(
        &self,
        DiagnosedRead { read, origin, diagnosis, evidence }: &DiagnosedRead,
        language: Language,
    ) -> Vec<Annotation> {
        /// A longer path that the previous sentence has named is not repeated.
        const MAX_REPEATED_BYTES: usize = 40;
        // That an earlier source lacks the path is no cause.
        if diagnosis.has_similar_result_path() {
            return Vec::new();
        }
        let path = read.written(language);
        let state = diagnosis.site.as_ref().map_or("", |site| &site.state);
        let site = diagnosis.site.as_ref().map(|site| self.format_site(site)).unwrap_or_default();
        let is_variable = origin.from.as_ref().is_some_and(|from| from.root == Root::Variables);
        let root = if is_variable { Root::Variables } else { Root::Input };
        let from = ReferencePath::new(root, &diagnosis.source_path);
        let source_path = from.written(Language::JsonPath);
        let is_same_path = diagnosis.source_path == read.steps;
        let is_unmoved = origin.from.is_none() || is_same_path && read.root == Root::Input;
        let at = if is_unmoved { String::new() } else { format!(", at {source_path}") };
        let contents = evidence.source_value.as_ref();
        let contents = contents.map(|value| describe_contents(value, &from));
        let contents = contents.unwrap_or_default();
        let lost = match &origin.kind {
            OriginKind::Lost { held, .. } => format_brief(held),
            _ => String::new(),
        };
        let is_container =
            matches!(origin.value, Some(PartialValue::Array(_) | PartialValue::Object(_)));
        let sentence = match &diagnosis.source {
            Source::Present(producer) => match producer {
                Producer::Input => format!("{path} comes from the execution's input{at}."),
                Producer::Result => format!("{path} comes from the result of {state}{at}."),
                Producer::Error => format!("{path} comes from the error that {state} caught."),
                Producer::Literal if is_container => format!("{path} was put together by {site}."),
                Producer::Literal => format!("{path} is a fixed value of {site}."),
                Producer::Context => format!("{path} comes from the context object."),
                Producer::Computed { expression } => {
                    let operands = format_list(evidence.operands.iter().map(|(path, value)| {
                        format!("{} ({})", path.written(language), format_brief(value))
                    }));
                    let from = if evidence.operands.is_empty() { "" } else { " from " };
                    let expression = format_expression(expression);
                    format!("{path} was computed by {site}: {expression}{from}{operands}.")
                }
            },
            Source::Absent(producer) => match producer {
                Producer::Input if is_same_path && source_path.len() > MAX_REPEATED_BYTES => {
                    "The execution's input never had that path.".to_owned()
                }
                Producer::Input if is_same_path => {
                    format!("The execution's input never had {source_path}.")
                }
                Producer::Input => {
                    format!("The execution's input never had {source_path}{contents}.")
                }
                Producer::Result => {
                    format!("The result of {state} has no {source_path}{contents}.")
                }
                Producer::Error => {
                    format!("The error that {state} caught has only Error and Cause.")
                }
                Producer::Literal => {
                    format!("{site} builds the data without {source_path}{contents}.")
                }
                Producer::Context => return Vec::new(),
                Producer::Computed { expression } => {
                    format!(
                        "{state} computed what should hold it: {}.",
                        format_expression(expression)
                    )
                }
            },
            Source::Lost { writer, loss, .. } => {
                let since = writer.as_ref().map_or_else(
                    || "in the execution's input".to_owned(),
                    |writer| format!("after {writer}"),
                );
                format!("It was {lost} {since}, until {}.", self.describe_loss(loss))
            }
            Source::FilteredFromResult { .. } => format!(
                "It was {lost} in the result of {state}, at {source_path}, but {site} left it out."
            ),
            Source::DiscardedResult { .. } => {
                format!("{site} is null, so the result of {state} is discarded.")
            }
            Source::ReplacedByError(loss) => format!(
                "It is not there since {}, which has only Error and Cause.",
                self.describe_loss(loss)
            ),
            Source::InsideErrorString => {
                format!("The error that {state} caught has its Error and Cause as text.")
            }
            Source::Unassigned(Some((site, IneffectiveAssign::SameState))) => format!(
                "{} sets {}, but this state's Assign takes effect only in the next state.",
                self.format_site(site),
                read.prefix(1).written(language)
            ),
            Source::Unassigned(_) => {
                format!("No state on the way assigned {}.", read.prefix(1).written(language))
            }
            Source::Untraced(reason) => return vec![describe_untraced(*reason, state, &path)],
        };
        let details = match &diagnosis.source {
            Source::Lost { branch, .. } | Source::FilteredFromResult { branch } => {
                Vec::from_iter(branch.map(describe_consequence))
            }
            Source::DiscardedResult { result_path } => vec![help(match &result_path[..] {
                [] => {
                    format!("give {state} a ResultPath that is not null, and read the result there")
                }
                steps => format!(
                    "to read that result, set the ResultPath of {state} to {}",
                    json_path(steps)
                ),
            })],
            Source::Unassigned(Some((site, reason))) => self.describe_assign(site, reason),
            Source::ReplacedByError(loss) if diagnosis.remedy.is_none() => {
                let change = match loss {
                    Loss::Overwritten { site, .. } if self.is_jsonata(site) => {
                        "an Output or an Assign"
                    }
                    _ => "a ResultPath",
                };
                vec![help(format!(
                    "give the catcher {change} and read a path that both routes have, or send it \
                     to another state"
                ))]
            }
            _ => Vec::new(),
        };
        let mut annotations = [vec![fact(sentence)], details].concat();
        let describe_value = |path: &ReferencePath| {
            let value = format_brief(evidence.remedy_value.as_ref()?);
            Some(fact(format!("{} is {value}.", path.written(language))))
        };
        if let Some(Remedy::ReadOwnResult { path, .. }) = &diagnosis.remedy {
            let product = if path.root == Root::Error { "error" } else { "result" };
            let mistake = fact(format!("$states.input is this state's input, not its {product}."));
            let older = matches!(origin.kind, OriginKind::Lost { .. })
                .then(|| fact(format!("{site} dropped an older value, {lost}.")));
            annotations = [mistake].into_iter().chain(describe_value(path)).chain(older).collect();
        }
        if let Some(Remedy::ReadErrorMember(path)) = &diagnosis.remedy {
            annotations.extend(describe_value(path));
        }
        let remedy = diagnosis.remedy.as_ref();
        annotations.extend(remedy.map(|remedy| self.describe_remedy(remedy, origin, language)));
        annotations
    }

    fn is_jsonata(&self, site: &Site) -> bool {
        let state = self.machine.state(&site.state);
        state.is_some_and(|state| state.flow.language == Language::Jsonata)
    }

    /// Returns a clause that completes "until ...".
    fn describe_loss(&self, loss: &Loss) -> String {
        match loss {
            Loss::Iteration(site) => {
                format!("{} gave each iteration only its item", self.format_site(site))
            }
            Loss::Filtered(site) => format!("{} left it out", self.format_site(site)),
            Loss::Overwritten { site, result_path, is_error, is_default } => {
                let state = &site.state;
                let field = match site.field.unwrap_or(Field::ResultPath) {
                    Field::ResultPath if self.is_jsonata(site) => Field::Output,
                    field => field,
                };
                let line = self.get_line(site.span.unwrap_or_default());
                let (catcher, value) = if *is_error {
                    (" failed and its catcher", "the error")
                } else {
                    ("", "its result")
                };
                let action = match result_path {
                    Some(path) => format!("put {value} at {path}"),
                    None => format!("replaced the data with {value}"),
                };
                let negation = if *is_default { "no " } else { "" };
                format!("{state}{catcher} {action} ({negation}{field}, line {line})")
            }
        }
    }

    fn describe_assign(&self, site: &Site, reason: &IneffectiveAssign) -> Vec<Annotation> {
        let name = &site.state;
        let location = self.format_location(site.span.unwrap_or_default());
        match reason {
            IneffectiveAssign::SameState => vec![help(
                "read it in a later state; in Output or Assign, you can repeat its expression instead",
            )],
            IneffectiveAssign::InnerScope { parent } => vec![
                fact(format!(
                    "{name} did, but inside {parent}, and a variable ends with its branch or \
                     iteration."
                )),
                help(format!("pass the value out in the result instead ({location})")),
            ],
            IneffectiveAssign::OtherTransition { transition, reader_fails } => {
                let when = match self.machine.state(name) {
                    Some(state) if *transition != TransitionKind::Next => {
                        format!("on {}", solved::format_edge(state, *transition))
                    }
                    _ => "when it succeeds".to_owned(),
                };
                let advice = reader_fails.then(|| {
                    help("assign it on the way that was taken too, or give it a first value")
                });
                let condition = fact(format!("{name} does so only {when} ({location})."));
                [condition].into_iter().chain(advice).collect()
            }
        }
    }

    fn describe_remedy(&self, remedy: &Remedy, origin: &Origin, language: Language) -> Annotation {
        let alternative = match origin.kind {
            OriginKind::Lost { .. } => {
                " If you mean the older value, assign it to a variable before it is dropped"
            }
            _ => "",
        };
        help(match remedy {
            Remedy::ReadMovedPath(path) => {
                format!("it has only moved; read {}", path.written(language))
            }
            Remedy::ReadResultMember { task, path } => format!(
                "did you mean {}, from the result of {task}?{alternative}",
                path.written(language)
            ),
            Remedy::ReadOwnResult { path, .. } | Remedy::ReadErrorMember(path) => {
                format!("did you mean {}?{alternative}", path.written(language))
            }
            Remedy::PreserveInField(field, span) => {
                let change = if field.gives_items() {
                    "pass it in with an ItemSelector".to_owned()
                } else {
                    format!("let {field} keep it")
                };
                let location = self.format_location(*span);
                format!("{change} ({location}), or assign it to a variable before it is dropped")
            }
        })
    }
}

/// States the branch that the Choice would take with the value just described.
pub(super) fn describe_consequence(branch: BranchId) -> Annotation {
    match branch {
        BranchId::Default => fact("With it, Default would be taken."),
        rule => fact(format!("With it, {rule} would match.")),
    }
}

pub(super) fn format_expression(expression: &str) -> String {
    format!("`{}`", shorten(&collapse_whitespace(expression), 80))
}

fn describe_untraced(reason: UntracedReason, state: &str, path: &str) -> Annotation {
    let obstacle = match reason {
        UntracedReason::Truncated => "the record is incomplete at",
        UntracedReason::Disagrees => "the definition disagrees with the record about",
        UntracedReason::Opaque => {
            return note(format!("{path} cannot be followed back beyond {state}"));
        }
    };
    note(format!("{obstacle} {state}, so the origin of {path} is unknown from there"))
}

/// Describes the deepest value that `path` reaches in `source`, as in ": it has only `a` and `b`".
pub(super) fn describe_contents(source: &PartialValue, path: &ReferencePath) -> String {
    let (depth, deepest) = source.resolve_prefix(&path.steps);
    let parent =
        if depth == 0 { "it".to_owned() } else { path.prefix(depth).written(Language::JsonPath) };
    let keys = deepest.keys().filter(|key| !SDK_METADATA.contains(key));
    let keys = format_list(keys.map(|key| format!("`{}`", shorten(key, 30))));
    match deepest {
        PartialValue::Object(_) if keys.is_empty() => format!(": {parent} holds nothing else"),
        PartialValue::Object(_) => format!(": {parent} has only {keys}"),
        _ => format!(": {parent} is {}", format_brief(deepest)),
    }
}
