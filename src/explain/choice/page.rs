//! A whole explanation as lines of text, for printing and copying.

use std::collections::BTreeSet;

use super::report::{Mark, Report};
use crate::analysis::diagnosis::list_near_misses;
use crate::definition::BranchId;
use crate::explain::execution::cause::Cause;
use crate::explain::text::annotation::{Annotation, format_annotations, sort_help_last};
use crate::explain::text::line::{Emphasis, Line};
use crate::text::format_count;

impl Mark {
    pub fn emphasis(self) -> Emphasis {
        match self {
            Self::Match | Self::True => Emphasis::Good,
            Self::False => Emphasis::Plain,
            Self::Error => Emphasis::Bad,
            Self::Undefined | Self::Unknown => Emphasis::Doubtful,
        }
    }
}

/// The content of a page besides the trace.
#[derive(Clone, Copy, Default)]
pub struct PageOptions<'p> {
    pub all_rules: bool,
    pub event_id: Option<u64>,
    /// Annotations on the definition, the documents and the record.
    pub context_notes: &'p [Annotation],
}

/// For a state with more rules, only the relevant ones are shown, unless `all_rules` is set.
const MAX_UNABRIDGED_RULES: usize = 40;
const RESULT_COLUMNS: usize = 13;

impl Report<'_> {
    /// Formats the verdict, each rule with its explanation, and the closing annotations.
    pub fn format_page(
        &self,
        PageOptions { all_rules, event_id, context_notes }: PageOptions<'_>,
    ) -> Vec<Line> {
        let mut lines = vec![self.build_headline().into_line(), Line::new()];
        let (urgent, context_notes): (Vec<_>, Vec<_>) =
            context_notes.iter().cloned().partition(Annotation::is_urgent);
        lines.splice(1..1, format_annotations(&urgent, 0));
        let count = self.choice.rules.len();
        let margin = self.choice.rules.len().to_string().len() + 4;
        let shown: BTreeSet<usize> = if all_rules || count <= MAX_UNABRIDGED_RULES {
            (0..count).collect()
        } else {
            self.list_relevant_rules()
        };
        let mut next = 0;
        for rule in shown.into_iter().chain([count]) {
            if rule > next {
                let result = if self.is_evaluated(self.choice.rules.raw[next].test) {
                    "false"
                } else {
                    "not reached"
                };
                lines.push(vec![(
                    Emphasis::Faint,
                    format!(
                        "{:margin$}… {}, {result} (--all shows them)",
                        "",
                        format_count(rule - next, "more rule")
                    ),
                )]);
            }
            if rule < count {
                for test in self.choice.get_test_range(rule.into()) {
                    self.add_test(test, margin, &mut lines);
                }
            }
            next = rule + 1;
        }
        if let Some(next) = self.choice.next(BranchId::Default) {
            let (emphasis, word) = if self.trace.decision.chosen() == Some(BranchId::Default) {
                (Emphasis::Good, "TAKEN")
            } else {
                (Emphasis::Faint, "not reached")
            };
            lines.push(vec![
                (emphasis, format!("{:margin$}{word:RESULT_COLUMNS$}", "")),
                (Emphasis::Plain, format!("Default → {next}")),
            ]);
        }
        let failure = self.describe_aws_error(event_id);
        let closing: Vec<Annotation> =
            self.explain_outcome().into_iter().chain(failure).chain(context_notes).collect();
        lines.extend(closing.first().map(|_| Vec::new()));
        lines.extend(format_annotations(&closing, 0));
        lines
    }

    fn list_relevant_rules(&self) -> BTreeSet<usize> {
        let last = self.trace.steps.last().map_or(0, |&test| self.choice.tests[test].rule.index());
        let near =
            list_near_misses(self.trace).take(5).map(|test| self.choice.tests[test].rule.index());
        (0..3).chain(near).chain(last.saturating_sub(1)..=last).collect()
    }

    fn add_test(&self, test: usize, margin: usize, lines: &mut Vec<Line>) {
        let node = &self.choice.tests[test];
        let mark = self.get_mark(test);
        let depth = 2 * self.choice.ancestors(test).count();
        let (emphasis, word) = if self.is_evaluated(test) {
            (mark.emphasis(), mark.get_label())
        } else {
            (Emphasis::Faint, "not reached")
        };
        let number =
            if depth == 0 { format!("{}  ", node.rule.to_number()) } else { String::new() };
        let mut line = vec![
            (Emphasis::Strong, format!("{number:>margin$}")),
            (emphasis, format!("{word:RESULT_COLUMNS$}")),
            (Emphasis::Plain, format!("{:depth$}{node}", "")),
        ];
        line.extend(
            self.choice
                .next(BranchId::Rule(node.rule))
                .filter(|_| depth == 0)
                .map(|next| (Emphasis::Strong, format!(" → {next}"))),
        );
        if self.is_skipped_by_guard(test) {
            line.push((Emphasis::Faint, "  (guarded)".to_owned()));
        } else if !self.is_evaluated(test) && !self.trace.facts.is_empty() {
            line.push((Emphasis::Faint, format!("  (would {})", mark.describe_prospect())));
        }
        lines.push(line);
        let needs_explanation = node.connective().is_none()
            || (mark == Mark::Error
                && self.get_mark(self.trace.find_deciding_test(test)) != Mark::Error);
        if self.is_evaluated(test) && needs_explanation {
            let mut annotations = self.describe_test_once(test);
            // The origin of a value is stated once, under the last test that reads it.
            let is_last_reader = |cause: &&Cause| {
                self.trace
                    .steps
                    .iter()
                    .rfind(|&&step| self.choice.tests[step].reads().contains(&&cause.read))
                    == Some(&test)
            };
            annotations.extend(
                self.causes
                    .iter()
                    .filter(is_last_reader)
                    .flat_map(|cause| cause.annotations.clone()),
            );
            let indent = margin + RESULT_COLUMNS + depth + 2;
            lines.extend(format_annotations(&sort_help_last(annotations), indent));
        }
    }
}

impl Mark {
    /// Completes "would ...".
    fn describe_prospect(self) -> &'static str {
        match self {
            Self::Match | Self::True => "be true",
            Self::False => "be false",
            Self::Undefined => "be undefined",
            Self::Error => "fail",
            Self::Unknown => "be unknown",
        }
    }
}
