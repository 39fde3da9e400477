//! Renders a decision as a whole: its headline, its effects and its assumptions.

use super::report::{Mark, Report};
use crate::analysis::diagnosis::{diagnose_missing_read, list_near_misses, parse_embedded_json};
use crate::definition::{BranchId, Computation, Field, Filter, RuleNodeKind, timestamp};
use crate::eval::{ChoiceError, Clock, Decision, ErrorSite, EvalError, Failure};
use crate::explain::text::annotation::{Annotation, fact, help, note};
use crate::explain::text::assumption;
use crate::explain::text::line::{Emphasis, Line};
use crate::explain::text::unknown_reason::{describe_placeholder, explain_unknown};
use crate::explain::text::value::{format_brief, format_lookup};
use crate::ids::RuleId;
use crate::lint::wording::{format_rules, format_set_option};
use crate::source::Extent;
use crate::text::format_list;
use crate::value::{Language, PartialValue};

/// A self-contained summary of a decision on one line.
#[derive(Clone)]
pub struct Headline {
    /// `Route → Express`
    pub verdict: String,
    /// `rule 2 of 3 is the first match`
    pub reason: String,
    pub emphasis: Emphasis,
}

impl Headline {
    /// As in `Route → Express (rule 2 of 3 is the first match)`.
    pub fn into_line(self) -> Line {
        vec![(self.emphasis, self.verdict), (Emphasis::Plain, format!(" ({})", self.reason))]
    }
}

impl Report<'_> {
    pub fn build_headline(&self) -> Headline {
        let name = &self.choice.name;
        let count = self.choice.rules.len();
        let unmatched = if count == 1 {
            "the only rule is false".to_owned()
        } else {
            format!("none of the {count} rules matched")
        };
        let ChoiceError { site, stop } = match &self.trace.decision {
            Decision::Halted(halt) => halt,
            Decision::Taken(exit, _) => {
                let reason = exit.rule().map_or_else(
                    || format!("Default: {unmatched}"),
                    |_| format!("{exit} of {count} is the first match"),
                );
                let verdict = self
                    .choice
                    .next(*exit)
                    .map_or_else(|| format!("{name} matches"), |next| format!("{name} → {next}"));
                return Headline { verdict, reason, emphasis: Emphasis::Good };
            }
        };
        let (verdict, emphasis, predicate) = match stop {
            EvalError::Fails(_)
                if *site == ErrorSite::End && self.choice.extent == Extent::Rules =>
            {
                (format!("{name} does not match"), Emphasis::Bad, "")
            }
            EvalError::Fails(failure) => (
                format!("{name} fails with {}", failure.error()),
                Emphasis::Bad,
                summarize_failure(failure),
            ),
            EvalError::Unknown(_) => {
                (format!("{name} is undecided"), Emphasis::Doubtful, "is unknown")
            }
        };
        let reason = match *site {
            ErrorSite::InputPath => format!("InputPath {predicate}"),
            ErrorSite::Test(test) => {
                format!("rule {} of {count} {predicate}", self.choice.tests[test].rule.to_number())
            }
            ErrorSite::End => format!("{unmatched}, and there is no Default"),
            ErrorSite::Effect(exit, _) | ErrorSite::OutputPath(exit) => {
                let part = match site {
                    ErrorSite::Effect(_, position) => self
                        .choice
                        .branch(exit)
                        .map_or(Field::Output, |branch| branch.flow.field_of(*position)),
                    _ if self.choice.language == Language::Jsonata => Field::Output,
                    _ => Field::OutputPath,
                };
                format!("{exit} is chosen, but its {part} {predicate}")
            }
        };
        Headline { verdict, reason, emphasis }
    }

    /// Explains what the rules do not show: a failure outside them, the output, and any
    /// assumptions.
    pub fn explain_outcome(&self) -> Vec<Annotation> {
        let mut annotations = match &self.trace.decision {
            Decision::Taken(exit, _) => self.describe_branch(*exit),
            Decision::Halted(halt) => self.describe_halt(halt),
        };
        match &self.choice.flow.input_path {
            Filter::Path(path) if !self.trace.facts.is_empty() => annotations.push(note(format!(
                "InputPath moves the root: in the rules, $ means {}",
                path.text
            ))),
            Filter::Discard => {
                annotations.push(note("InputPath is null, so the rules see {} whatever the input"))
            }
            _ => {}
        }
        if let Some(inner) = self.trace.environment.input.as_str().and_then(parse_embedded_json) {
            annotations.push(note(format!(
                "the input is one JSON string that holds {}; it is evaluated as that string, as \
                 AWS would",
                format_brief(&inner)
            )));
        }
        annotations.extend(self.describe_nondeterminism());
        annotations.extend(assumption::describe_assumptions(&self.trace.assumptions));
        annotations
    }

    fn describe_branch(&self, exit: BranchId) -> Vec<Annotation> {
        let choice = self.choice;
        let mut annotations = Vec::new();
        if let Decision::Taken(_, effects) = &self.trace.decision {
            annotations.extend(
                effects
                    .output
                    .as_ref()
                    .map(|output| fact(format!("It passes on {}.", format_brief(output)))),
            );
            let assigned = effects.assigned.iter().flat_map(PartialValue::members);
            let assigned: Vec<String> = assigned
                .map(|pair| format!("${} = {}", pair.key, format_brief(&pair.value)))
                .collect();
            annotations.extend(
                (!assigned.is_empty())
                    .then(|| fact(format!("It assigns {}.", format_list(assigned)))),
            );
        }
        let filter_rules = |predicate: &dyn Fn(RuleId) -> bool| {
            choice.rules.indices().filter(|&rule| predicate(rule)).collect::<Vec<_>>()
        };
        match exit {
            BranchId::Rule(matched) => {
                let later = filter_rules(&|rule| {
                    rule > matched && self.get_mark(choice.rules[rule].test) == Mark::True
                });
                annotations.extend((!later.is_empty()).then(|| {
                    note(format!(
                        "{} would match too, but the first match wins",
                        format_rules(&later)
                    ))
                }));
                if choice.default.as_ref().is_some_and(|default| {
                    default.flow.assign.is_some() || default.flow.output.is_some()
                }) {
                    annotations.push(note(
                        "the state's own Output and Assign apply only when Default is taken",
                    ));
                }
            }
            BranchId::Default => {
                let same_target =
                    filter_rules(&|rule| choice.next(BranchId::Rule(rule)) == choice.next(exit));
                annotations.extend((!same_target.is_empty()).then(|| {
                    note(format!(
                        "it is Default that was taken, not {} with the same target",
                        format_rules(&same_target)
                    ))
                }));
            }
        }
        for placeholder in choice.branch(exit).iter().flat_map(|branch| &branch.placeholders) {
            let unresolved = || {
                note(format!(
                    "the placeholder {} in this branch has no value; {}",
                    placeholder.name,
                    format_set_option(&placeholder.name)
                ))
            };
            annotations.push(describe_placeholder(placeholder).unwrap_or_else(unresolved));
        }
        annotations
    }

    fn describe_halt(&self, ChoiceError { site, stop }: &ChoiceError) -> Vec<Annotation> {
        let computed = site.computed(self.choice);
        let mut annotations: Vec<Annotation> = computed
            .map(|computed| fact(format!("{} is {}", computed.field, computed.source.text())))
            .into_iter()
            .collect();
        annotations.extend(match (site, stop, computed.map(|computed| &computed.source)) {
            (ErrorSite::Test(_), ..) => Vec::new(),
            (_, EvalError::Unknown(unknown_reason), _) => {
                explain_unknown(unknown_reason, self.choice.language)
            }
            (_, EvalError::Fails(Failure::NoMatch), _) if self.choice.extent == Extent::Rules => {
                vec![note("a state with only these rules and no Default would fail")]
            }
            (_, EvalError::Fails(Failure::NoMatch), _) => {
                let error_name = note(
                    "AWS reports this as States.Runtime, not as the States.NoChoiceMatched of its \
                     specification",
                );
                let advice = (!self.has_suspected_cause())
                    .then(|| help("if no rule is meant to match this input, add a Default"));
                [error_name].into_iter().chain(advice).collect()
            }
            (_, EvalError::Fails(Failure::TooLarge), _) => {
                vec![fact("What it passes on is over AWS's limit of 256 KiB.")]
            }
            (_, EvalError::Fails(Failure::NoResult { path, .. }), _) => self.describe_missing(
                diagnose_missing_read(self.trace, &path.address).as_ref(),
                &path.text,
            ),
            (_, EvalError::Fails(failure), Some(Computation::Jsonata(expression))) => {
                self.explain_expression_failure(expression, failure)
            }
            (_, EvalError::Fails(_), source) => {
                let reads = source.map(Computation::reads).unwrap_or_default();
                let values = reads.iter().map(|read| {
                    format!(
                        "{} is {}",
                        read.written(self.choice.language),
                        format_lookup(self.environment.lookup(read))
                    )
                });
                vec![fact(format!(
                    "The function refuses its arguments{}{}.",
                    if reads.is_empty() { "" } else { ": " },
                    format_list(values)
                ))]
            }
        });
        annotations
    }

    /// Returns whether a rule was probably meant to match, which a Default would hide.
    fn has_suspected_cause(&self) -> bool {
        list_near_misses(self.trace).next().is_some()
            || self.causes.iter().any(|cause| cause.is_fault || cause.is_suspect())
    }

    /// Notes whether the result depends on the time or on random values.
    fn describe_nondeterminism(&self) -> impl Iterator<Item = Annotation> {
        let evaluated = self.choice.rules.iter().filter(|rule| self.is_evaluated(rule.test));
        let conditions = evaluated.filter_map(|rule| {
            if let RuleNodeKind::Jsonata(part) = &self.choice.tests[rule.test].kind {
                Some(&part.expression)
            } else {
                None
            }
        });
        let computed = self
            .trace
            .decision
            .chosen()
            .and_then(|exit| self.choice.branch(exit))
            .map(|branch| branch.computed())
            .unwrap_or_default();
        let effects = computed.iter().filter_map(|computed| {
            if let Computation::Jsonata(expression) = &computed.source {
                Some(expression.as_ref())
            } else {
                None
            }
        });
        let mut by_time = false;
        let mut by_chance = false;
        for expression in conditions.chain(effects) {
            by_time |= expression.needs.uses_time();
            by_chance |= expression.chance_calls > 0;
        }
        for effect in &computed {
            if let Computation::JsonPath(_, argument) = &effect.source {
                by_chance |= argument.uses_chance();
            }
        }
        let time = match self.trace.environment.clock {
            Clock::Given(time) => {
                format!("this depends on the time, taken as {}", timestamp::with_millis(time))
            }
            Clock::Real(time) => format!(
                "this depends on the time, which is now {}; set another with --now",
                timestamp::with_millis(time)
            ),
        };
        [
            by_time.then(|| note(time)),
            by_chance
                .then(|| note("this depends on chance, so a real run may give another result")),
        ]
        .into_iter()
        .flatten()
    }

    /// Quotes the error and the cause that AWS reports, if the state fails.
    pub fn describe_aws_error(&self, event_id: Option<u64>) -> Option<Annotation> {
        let (error, cause) = self.get_aws_error(event_id)?;
        Some(fact(format!("AWS reports {error}: {cause}")))
    }

    /// AWS's error and cause, if the state fails.
    pub fn get_aws_error(&self, event_id: Option<u64>) -> Option<(&'static str, String)> {
        let halt = self.trace.decision.halt()?;
        let EvalError::Fails(failure) = &halt.stop else { return None };
        Some((failure.error(), halt.cause(self.choice, event_id)?))
    }
}

/// Completes "rule 2 ...".
pub(crate) fn summarize_failure(failure: &Failure) -> &'static str {
    match failure {
        Failure::Missing(_) | Failure::NoResult { .. } => "reads an absent path",
        Failure::NullInput => "reads a null input",
        Failure::TooLarge => "is over 256 KiB",
        Failure::PathConflict(_) => "does not fit the input",
        Failure::BadSetting { .. } => "has a value that it cannot take",
        Failure::NullOperand => "compares with null",
        Failure::InvalidOperand => "compares with a value of the wrong type",
        Failure::OpenEscape => "has a broken pattern",
        Failure::Undefined => "is undefined",
        Failure::NotBoolean(_) => "is neither true nor false",
        Failure::NoMatch | Failure::Intrinsic(_) | Failure::Function | Failure::Threw(_) => {
            "cannot be worked out"
        }
    }
}
