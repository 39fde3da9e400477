//! The lead of a report on one execution: how it ended, and why.

use super::ending::format_ending;
use super::explainer::ExecutionExplainer;
use super::run::{build_run_headline, find_interleaved_step};
use super::visit::{Detail, INDENT, indent_lines};
use crate::analysis::diagnosis::{
    CauseLink, DiagnosedExecution, DiagnosedLink, DiagnosedVisit, ErrorRuleTrace, LinkKind,
    MAX_EXPLAINED_LINKS,
};
use crate::collections::HashSet;
use crate::execution::End;
use crate::explain::choice::verdict::Headline;
use crate::explain::text::annotation::{format_annotations, warning};
use crate::explain::text::line::{Emphasis, Line};
use crate::ids::StepId;

/// The sections of the lead. Only `ending` is never empty.
pub struct Lead {
    /// The status, and the chain back to the root cause.
    pub ending: Vec<Line>,
    /// One paragraph for each link that has more to say, root cause first.
    pub causes: Vec<Vec<Line>>,
    /// One paragraph for each link with `Retry` or `Catch` rules.
    pub error_rules: Vec<Vec<Line>>,
    /// The steps that have a paragraph in `causes`.
    pub explained_steps: Vec<StepId>,
}

impl Lead {
    /// The paragraphs that follow `ending`.
    pub fn list_paragraphs(&self) -> impl Iterator<Item = &Vec<Line>> {
        self.causes.iter().chain(&self.error_rules)
    }
}

impl ExecutionExplainer<'_> {
    pub fn describe_lead(
        &self,
        DiagnosedExecution { links, visits, near_miss_visit, .. }: &DiagnosedExecution<'_>,
    ) -> Lead {
        let (mut causes, mut error_rules, mut explained_steps) = (vec![], vec![], vec![]);
        let mut printed_texts = HashSet::default();
        for diagnosed in links.iter().rev() {
            if causes.len() == MAX_EXPLAINED_LINKS {
                break;
            }
            let step = diagnosed.link.step;
            let annotations = self.explain_link(diagnosed);
            printed_texts.extend(annotations.iter().map(|annotation| annotation.text.clone()));
            let visit = visits.iter().find(|visit| visit.step == step);
            let lines = [
                format_annotations(&annotations, INDENT),
                self.format_decision(diagnosed.link, visit),
            ]
            .concat();
            if !lines.is_empty() {
                causes.push([vec![self.format_step_heading(step)], lines].concat());
                explained_steps.push(step);
            }
            error_rules
                .extend(diagnosed.rules.as_ref().and_then(|trace| self.format_rule_table(trace)));
        }
        if let Some(visit) =
            near_miss_visit.as_ref().filter(|visit| !explained_steps.contains(&visit.step))
        {
            causes.push(self.format_visit_paragraph(visit.step, Some(visit)));
            explained_steps.push(visit.step);
        }
        if !matches!(self.timeline.end, End::Succeeded(_)) {
            let mut annotations = self.explain_ending(links);
            annotations.retain(|annotation| !printed_texts.contains(&annotation.text));
            causes.extend((!annotations.is_empty()).then(|| format_annotations(&annotations, 0)));
        }
        Lead { ending: self.format_outcome(links), causes, error_rules, explained_steps }
    }

    /// Formats `visit`, which is the diagnosis of `step` if it has one, under its heading.
    pub fn format_visit_paragraph(
        &self,
        step: StepId,
        visit: Option<&DiagnosedVisit>,
    ) -> Vec<Line> {
        let has_output = self.timeline.steps[step].output.is_some();
        let detail = if has_output { Detail::Summary } else { Detail::Page };
        [vec![self.format_step_heading(step)], self.format_visit(visit, detail, &[])].concat()
    }

    /// A recording gets its status, name, date and duration. A run gets a sentence that also names
    /// the step at which it ends, so its chain starts after that step.
    fn format_outcome(&self, links: &[DiagnosedLink]) -> Vec<Line> {
        let timeline = self.timeline;
        let final_step = match timeline.end {
            End::Failed(_, step) | End::Undecided(_, step) if timeline.record.is_none() => step,
            _ => None,
        };
        let is_final = |DiagnosedLink { link, .. }: &DiagnosedLink| {
            Some(link.step) == final_step && !matches!(link.kind, LinkKind::Loop { .. })
        };
        let skipped_count = links.iter().position(is_final).map_or(0, |index| index + 1);
        let status_line = if timeline.record.is_some() {
            format_ending(timeline)
        } else {
            let headline = build_run_headline(timeline);
            let lane = find_interleaved_step(timeline)
                .or(final_step)
                .map(|step| &timeline.steps[step].lane);
            let iteration = lane.filter(|lane| !lane.items.is_empty());
            let location = iteration.map_or_default(|lane| format!("in {}; ", lane.label));
            Headline { reason: location + &headline.reason, ..headline }.into_line()
        };
        let (skipped, links) = links.split_at(skipped_count);
        let catchers = skipped.iter().filter_map(|link| self.format_failed_catcher(link));
        let texts = Vec::from_iter(catchers.chain(links.iter().map(|link| self.format_link(link))));
        let chain_line = (!texts.is_empty()).then(|| {
            let prefix = if timeline.record.is_none() { "← " } else { "" };
            let text = texts.join(" ← ");
            vec![(Emphasis::Strong, format!("{prefix}{text}"))]
        });
        [status_line].into_iter().chain(chain_line).collect()
    }

    /// `Event #4, Charge card:` in a recording, and `Step 2, Charge card:` in a run.
    pub fn format_step_heading(&self, step_id: StepId) -> Line {
        let timeline = self.timeline;
        let step = &timeline.steps[step_id];
        let position = match timeline.record {
            Some(_) => format!("Event #{}", step.event_id),
            None => format!("Step {}", step_id.to_number()),
        };
        vec![(Emphasis::Strong, format!("{position}, {}:", step.state))]
    }

    /// Why the Choice of `link` took its branch or failed. Empty for any other state.
    fn format_decision(
        &self,
        CauseLink { step, kind }: CauseLink,
        visit: Option<&DiagnosedVisit>,
    ) -> Vec<Line> {
        let record = &self.timeline.steps[step];
        match kind {
            LinkKind::Chose(None) | LinkKind::Loop { branch: None, .. } => {
                let next = record.next.as_deref().unwrap_or_default();
                let text = format!(
                    "it went to {next}, and evaluating this definition on the record does not confirm that"
                );
                vec![warning(text).to_line(INDENT)]
            }
            LinkKind::Chose(_) | LinkKind::Loop { .. } => {
                self.format_visit(visit, Detail::Summary, &[])
            }
            LinkKind::Raised | LinkKind::InProgress if record.is_choice() => {
                self.format_visit(visit, Detail::Page, &[])
            }
            _ => Vec::new(),
        }
    }

    /// The rules of `trace` against its last error, then its attempts if there are several.
    fn format_rule_table(&self, trace: &ErrorRuleTrace) -> Option<Vec<Line>> {
        let step = trace.step;
        let mut rows = self.format_error_rules(step, trace.attempts.last()?);
        if rows.is_empty() {
            return None;
        }
        if trace.attempts.len() > 1 {
            rows.extend(self.format_attempts(trace));
        }
        let heading = format!("Retry and Catch of {}:", self.timeline.steps[step].state);
        Some([vec![(Emphasis::Strong, heading)]].into_iter().chain(indent_lines(rows)).collect())
    }
}
