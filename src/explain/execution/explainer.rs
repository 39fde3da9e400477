//! The context for rendering the diagnoses of one execution.

use crate::analysis::diagnosis::Site;
use crate::definition::{Machine, State};
use crate::execution::Timeline;
use crate::ids::StepId;
use crate::source::{Files, Span};
use crate::value::Language;

/// Renders the diagnoses of `timeline`, with locations in `files`. It evaluates no expression.
#[derive(Clone, Copy)]
pub struct ExecutionExplainer<'e> {
    pub machine: &'e Machine,
    pub timeline: &'e Timeline,
    files: &'e Files,
}

impl<'e> ExecutionExplainer<'e> {
    pub fn new(machine: &'e Machine, files: &'e Files, timeline: &'e Timeline) -> Self {
        Self { machine, timeline, files }
    }

    pub(super) fn get_state(&self, step: StepId) -> Option<&'e State> {
        self.machine.state(&self.timeline.steps.get(step)?.state)
    }

    pub(super) fn get_language(&self, step: StepId) -> Language {
        self.get_state(step).map_or(Language::JsonPath, |state| state.flow.language)
    }

    pub(super) fn get_line(&self, span: Span) -> usize {
        self.files.locate(span).line
    }

    /// Formats `span` as in `orders.asl.json:21`.
    pub(super) fn format_location(&self, span: Span) -> String {
        let location = self.files.locate(span);
        format!("{}:{}", location.file_name(), location.line)
    }

    /// Formats `site` as in `Enrich (ResultPath, line 21)`.
    pub fn format_site(&self, Site { state, field, span }: &Site) -> String {
        match (field, span) {
            (Some(field), Some(span)) => {
                format!("{state} ({field}, line {})", self.get_line(*span))
            }
            (Some(field), None) => format!("{state} ({field})"),
            (None, _) => state.to_string(),
        }
    }
}
