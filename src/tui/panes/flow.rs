//! The data flow of a state that is not a Choice, shown instead of the rules.

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::style::{Panel, line};
use super::viewport::keep_in_view;
use crate::explain::line::{Emphasis, Line};
use crate::explain::value::format_brief;
use crate::text::{pad_to_width, printable};
use crate::tui::keys::Action;
use crate::tui::session::Session;
use crate::tui::view_model::{FlowPoint, Stage};

#[derive(Default)]
pub(crate) struct FlowPane {
    /// The selected point; `None` selects the last.
    pub point: Option<FlowPoint>,
}

impl FlowPane {
    fn get_selected_index(&self, stages: &[Stage]) -> usize {
        let index = stages.iter().position(|stage| Some(stage.point) == self.point);
        index.unwrap_or(stages.len().saturating_sub(1))
    }

    pub(crate) fn get_stage<'s>(&self, session: &'s Session) -> Option<&'s Stage> {
        session.view_model.stages.get(self.get_selected_index(&session.view_model.stages))
    }

    pub(super) fn on_action(&mut self, session: &Session, action: Action) {
        let distance = match action {
            Action::Move(distance) => distance,
            Action::ToStart => isize::MIN,
            Action::StepBack => -1,
            Action::StepForward => 1,
            _ => isize::MAX,
        };
        let stages = &session.view_model.stages;
        let index = self.get_selected_index(stages).saturating_add_signed(distance);
        self.point = stages.get(index).or(stages.last()).map(|stage| stage.point);
    }

    pub(super) fn lay_out(&self, session: &Session, area: Rect, has_focus: bool) -> Panel {
        const TITLE_COLUMNS: usize = 21;
        let stages = &session.view_model.stages;
        let title = match session.step() {
            _ if stages.is_empty() => " Rules ".to_owned(),
            Some(step) => format!(" Data flow of {} ", printable(&step.state)),
            None => " Start ".to_owned(),
        };
        let mut panel =
            Panel::new(area, title, has_focus).with_caption(&session.state_info.location);
        let inner = panel.inner();
        let selected = self.get_selected_index(stages);
        let mut offset = 0;
        keep_in_view(&mut offset, selected, inner.height.into(), stages.len());
        for (index, stage) in stages.iter().enumerate().skip(offset) {
            let (pointer, emphasis) = if index == selected {
                ("▸ ", Emphasis::Strong)
            } else {
                ("  ", Emphasis::Plain)
            };
            let mut pieces = vec![
                (Emphasis::Accent, pointer.to_owned()),
                (emphasis, pad_to_width(&stage.format_title(), TITLE_COLUMNS)),
            ];
            let width = usize::from(inner.width).saturating_sub(TITLE_COLUMNS + pointer.width());
            pieces.extend(format_changes(stage, width));
            panel.lines.push(line(&pieces, inner.width.into()));
        }
        panel.with_overflow(offset, inner.height.into(), stages.len())
    }
}

/// The changes of `stage`, with their values if those fit in `width`; or else its data.
fn format_changes(stage: &Stage, width: usize) -> Line {
    const GAP: &str = "  ";
    match stage.changes.as_deref() {
        None => vec![(Emphasis::Accent, format_brief(&stage.documents[0]))],
        Some([]) => vec![(Emphasis::Faint, "no change".to_owned())],
        Some(changes) => {
            let full_width: usize =
                changes.iter().map(|change| change.to_text().width() + GAP.len()).sum();
            let has_values = changes.len() == 1 || full_width <= width + GAP.len();
            let mut pieces = Line::new();
            for change in changes {
                let gap = if pieces.is_empty() { "" } else { GAP };
                pieces.push((change.emphasis, format!("{gap}{}", change.label)));
                if has_values && !change.values.is_empty() {
                    pieces.push((Emphasis::Plain, format!(": {}", change.values)));
                }
            }
            pieces
        }
    }
}
