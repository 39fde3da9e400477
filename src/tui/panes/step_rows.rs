//! The text of the rows of the Steps pane.

use chrono::TimeDelta;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::style::{line, span, wrap_text};
use crate::definition::StateType;
use crate::execution::Timeline;
use crate::explain::ending::format_duration;
use crate::explain::line::Emphasis;
use crate::explain::run::format_step_outcome;
use crate::ids::StepId;
use crate::text::{format_count, printable};
use crate::tui::view_model::{Execution, IterationGroup, IterationOutcome, OutlineRow};

const GAP: &str = "  ";

/// Narrower panes show only the selected step's time, in their border.
const MIN_WIDTH_WITH_TIMES: usize = 52;

/// Enough lines for the longest error name that AWS accepts.
const MAX_WRAPPED_LINES: usize = 40;

/// Fits the rows of an execution to the width of the pane.
pub(super) struct RowFormatter<'e> {
    execution: &'e Execution,
    width: usize,
    /// The columns of the longest event id or step number.
    id_width: usize,
}

/// A row before it is fitted to the pane.
#[derive(Default)]
struct RowText {
    id: String,
    label: Option<(Emphasis, String)>,
    detail: Option<(Emphasis, String)>,
    /// Whether `detail` wraps instead of being truncated, as one with an error or a target does.
    is_detail_wrapped: bool,
    /// The time and the duration, aligned to the right.
    timing: String,
}

impl<'e> RowFormatter<'e> {
    pub(super) fn new(execution: &'e Execution, width: usize) -> Self {
        let timeline = execution.timeline();
        let last_step = timeline.steps.indices().max_by_key(|&step| get_id(timeline, step));
        let id_width = last_step.map_or(0, |step| format_id(timeline, step).len());
        Self { execution, width, id_width }
    }

    /// `marker` is the one column before the id.
    pub(super) fn format_row(
        &self,
        marker: &str,
        depth: usize,
        row: OutlineRow<'_>,
    ) -> Vec<Line<'static>> {
        let RowText { id, label, detail, is_detail_wrapped, timing } = self.build_text(row);
        let margin =
            format!("{id:>0$} {1}", self.id_width + 1, " ".repeat(depth.min(self.width / 4)));
        let margin_width = marker.width() + margin.len();
        let mut pieces = vec![(Emphasis::Accent, marker.to_owned()), (Emphasis::Faint, margin)];
        let label_width = label.as_ref().map_or(0, |(_, text)| printable(text).width() + GAP.len());
        pieces.extend(label);
        // The state's name takes precedence over the timing.
        let timing_width =
            Some(timing.width()).filter(|width| margin_width + label_width + width <= self.width);
        let text_width = self.width - timing_width.map_or(0, |width| width + 1).min(self.width);
        let mut continuation = Vec::new();
        if let Some((emphasis, text)) = detail {
            let text = printable(&text);
            if is_detail_wrapped && margin_width + label_width + text.width() > text_width {
                let indent = margin_width + usize::from(label_width > 0);
                continuation = self.wrap_detail(emphasis, &text, indent);
            } else if margin_width + label_width + 4.min(text.width()) <= text_width {
                let gap = if label_width == 0 { "" } else { GAP };
                pieces.push((emphasis, format!("{gap}{text}")));
            }
        }
        let mut first = line(&pieces, if timing.is_empty() { self.width } else { text_width });
        if timing_width.is_some() {
            let width = self.width.saturating_sub(first.width());
            first.push_span(span(Emphasis::Faint, &format!("{timing:>width$}")));
        }
        let is_blank = label_width == 0 && !continuation.is_empty();
        (!is_blank).then_some(first).into_iter().chain(continuation).collect()
    }

    /// The indent shrinks if that keeps the longest word of `text` on one line. An arrow and its
    /// target count as one word.
    fn wrap_detail(&self, emphasis: Emphasis, text: &str, indent: usize) -> Vec<Line<'static>> {
        const NO_BREAK_SPACE: &str = "\u{a0}";
        let (outcome, target) = text.split_at(text.find('→').unwrap_or(text.len()));
        let text = outcome.to_owned() + &target.replace(' ', NO_BREAK_SPACE);
        let word_width = text.split(' ').map(str::width).max().unwrap_or(0);
        let indent = indent.min(self.width.saturating_sub(word_width));
        let parts = wrap_text(&text, self.width - indent, MAX_WRAPPED_LINES);
        let parts = parts.iter().map(|part| part.replace(NO_BREAK_SPACE, " "));
        parts.map(|part| span(emphasis, &format!("{:indent$}{part}", "")).into()).collect()
    }

    fn build_text(&self, row: OutlineRow<'_>) -> RowText {
        const MAX_LISTED_INDICES: usize = 20;
        let from_label =
            |emphasis, text| RowText { label: Some((emphasis, text)), ..RowText::default() };
        let from_detail = |detail| RowText {
            detail: Some(detail),
            is_detail_wrapped: true,
            ..RowText::default()
        };
        match row {
            OutlineRow::Input => from_label(Emphasis::Faint, "the execution's input".to_owned()),
            OutlineRow::Step(step) => self.build_step_text(step),
            OutlineRow::Repeats { period, times, .. } => {
                let (steps, times) =
                    (format_count(period, "step"), format_count(times, "more time"));
                from_label(Emphasis::Faint, format!("↻ {steps}, {times}"))
            }
            OutlineRow::Summary(step, groups) => from_detail(format_summary(
                self.execution.timeline().steps[step].item_count,
                groups,
            )),
            OutlineRow::Group(group) => match group.outcome {
                IterationOutcome::Failed(_)
                | IterationOutcome::Completed { caught_error: Some(_), .. } => {
                    from_detail(format_group(group))
                }
                _ => {
                    let lanes = group.lanes.iter().take(MAX_LISTED_INDICES);
                    let indices: Vec<_> = lanes.map(|lane| format!("[{}]", lane.index)).collect();
                    RowText {
                        label: Some(format_group(group)),
                        detail: Some((Emphasis::Faint, indices.join(" "))),
                        ..RowText::default()
                    }
                }
            },
            OutlineRow::Iteration(lane) => {
                from_label(Emphasis::Strong, format!("iteration [{}]", lane.index))
            }
            OutlineRow::Branch(lane) => {
                from_label(Emphasis::Faint, format!("branch [{}]", lane.index))
            }
        }
    }

    fn build_step_text(&self, step_id: StepId) -> RowText {
        let timeline = self.execution.timeline();
        let step = &timeline.steps[step_id];
        let outcome = if self.execution.is_example(step) {
            (Emphasis::Doubtful, "example".to_owned())
        } else {
            format_step_outcome(step)
        };
        let duration = get_duration(timeline, step_id).map(format_duration).unwrap_or_default();
        let timing = match step.time.filter(|_| timeline.record.is_some()) {
            Some(time) if self.width >= MIN_WIDTH_WITH_TIMES => {
                format!("{duration} {}", time.format("%H:%M:%S"))
            }
            _ => duration,
        };
        RowText {
            id: format_id(timeline, step_id),
            label: Some((Emphasis::Plain, step.state.to_string())),
            detail: Some(outcome),
            is_detail_wrapped: step.error.is_some() || step.is_choice(),
            timing,
        }
    }
}

/// The id of the event that entered the step or, in a run, the step's number.
fn get_id(timeline: &Timeline, step: StepId) -> u64 {
    if timeline.record.is_some() { timeline.steps[step].event_id } else { step.to_number() as u64 }
}

fn format_id(timeline: &Timeline, step: StepId) -> String {
    format!("{}{}", if timeline.record.is_some() { "#" } else { "" }, get_id(timeline, step))
}

/// How long a recorded Task, Wait, Map or Parallel took; `None` if its end is not recorded.
fn get_duration(timeline: &Timeline, step_id: StepId) -> Option<TimeDelta> {
    let (step, record) = (&timeline.steps[step_id], &timeline.record.as_ref()?.steps[step_id]);
    let has_ended = step.output.is_some() || step.error.is_some();
    let takes_time = matches!(
        step.state_type,
        StateType::Task | StateType::Wait | StateType::Map | StateType::Parallel
    );
    let duration = record.last_time - record.entered.instant;
    (has_ended && takes_time && duration > TimeDelta::zero()).then_some(duration)
}

/// `40 items: 38 Reserve, 2 Backorder`
fn format_summary(item_count: Option<usize>, groups: &[IterationGroup]) -> (Emphasis, String) {
    const MAX_GROUPS: usize = 4;
    let count_lanes =
        |groups: &[IterationGroup]| groups.iter().map(|group| group.lanes.len()).sum();
    let (listed, omitted) = groups.split_at(groups.len().min(MAX_GROUPS));
    let (emphases, mut texts): (Vec<_>, Vec<_>) = listed.iter().map(format_group).unzip();
    if !omitted.is_empty() {
        texts.push(format_count(count_lanes(omitted), "other"));
    }
    let total = match item_count {
        Some(item_count) => format_count(item_count, "item"),
        None => format_count(count_lanes(groups), "iteration"),
    };
    let emphasis = emphases.into_iter().find(|emphasis| *emphasis != Emphasis::Accent);
    (emphasis.unwrap_or(Emphasis::Accent), format!("{total}: {}", texts.join(", ")))
}

/// `38 Reserve`
fn format_group(group: &IterationGroup) -> (Emphasis, String) {
    let (emphasis, outcome) = match &group.outcome {
        IterationOutcome::Failed(Some(error)) => (Emphasis::Bad, format!("failed with {error}")),
        IterationOutcome::Failed(None) => (Emphasis::Bad, "failed".to_owned()),
        IterationOutcome::Completed { state, caught_error: Some(error) } => {
            (Emphasis::Doubtful, format!("{state} after {error}"))
        }
        IterationOutcome::Completed { state, .. } => (Emphasis::Accent, state.to_string()),
        IterationOutcome::Aborted => (Emphasis::Doubtful, "aborted".to_owned()),
        IterationOutcome::Unfinished => (Emphasis::Doubtful, "unfinished".to_owned()),
        IterationOutcome::Superseded => (Emphasis::Faint, "from earlier attempts".to_owned()),
    };
    (emphasis, format!("{} {outcome}", group.lanes.len()))
}
