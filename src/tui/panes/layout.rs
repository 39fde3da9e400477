//! Divides the screen among the panes. The result depends on the screen size and the definition,
//! never on the displayed step, so that no pane moves during navigation.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::definition_size::DefinitionSize;
use super::input_mode::Pane;

const SIDE_BY_SIDE_COLUMNS: u16 = 100;

/// The rows or columns that a pane's border takes.
const BORDER: u16 = 2;

/// The rows that Steps and the data keep when Why is extended.
const MIN_BOTTOM_ROWS: u16 = 3;

/// Everything besides the screen size that the layout depends on.
pub(super) struct LayoutOptions<'d> {
    pub definition_size: &'d DefinitionSize,
    pub zoomed: Option<Pane>,
    pub is_editing: bool,
    /// Whether there are steps or inputs to list.
    pub has_steps: bool,
}

/// A pane that is not shown has an empty area.
#[derive(Debug, Default, PartialEq)]
pub(super) struct PaneAreas {
    pub rules: Rect,
    pub why: Rect,
    pub data: Rect,
    pub steps: Rect,
}

impl PaneAreas {
    /// Moves rows to Why from the panes above and below it, where together they are equally wide.
    pub(super) fn extend_why(&mut self, ExtraRows { above, below }: ExtraRows) {
        let is_stacked = self.rules.width == self.why.width && self.rules.bottom() == self.why.y;
        if is_stacked && self.rules.height > above + BORDER {
            self.rules.height -= above;
            self.why.y -= above;
            self.why.height += above;
        }
        if is_stacked && self.why.bottom() == self.data.y && self.data.right() == self.why.right() {
            let row_count = below.min(self.data.height.saturating_sub(MIN_BOTTOM_ROWS + BORDER));
            self.why.height += row_count;
            for area in [&mut self.steps, &mut self.data] {
                area.y += row_count;
                area.height -= row_count;
            }
        }
    }
}

/// The rows that Why takes from its neighbours to show a fix.
#[derive(Clone, Copy, Default)]
pub(super) struct ExtraRows {
    pub above: u16,
    pub below: u16,
}

pub(super) fn arrange(options: &LayoutOptions<'_>, body: Rect) -> PaneAreas {
    match options.zoomed {
        Some(Pane::Rules) => PaneAreas { rules: body, ..PaneAreas::default() },
        Some(Pane::Why) => PaneAreas { why: body, ..PaneAreas::default() },
        Some(Pane::Data) => PaneAreas { data: body, ..PaneAreas::default() },
        None if body.width < SIDE_BY_SIDE_COLUMNS => arrange_stacked(options, body),
        None => arrange_side_by_side(options, body),
    }
}

/// Rules above Why, above Steps and the data. The editor takes the full width.
fn arrange_stacked(options: &LayoutOptions<'_>, body: Rect) -> PaneAreas {
    let (rules, rest) = split_off_rules(options, body);
    let bottom_height = if options.is_editing { rest.height * 3 / 5 } else { rest.height * 6 / 13 };
    let [why, bottom] = Layout::vertical([Fill(1), Length(bottom_height)]).areas(rest);
    let steps_width = if options.has_steps && !options.is_editing { body.width / 2 } else { 0 };
    let [steps, data] = Layout::horizontal([Length(steps_width), Fill(1)]).areas(bottom);
    PaneAreas { rules, why, data, steps }
}

/// Steps above the data, to the left of Rules above Why. Long rules take the full width.
fn arrange_side_by_side(options: &LayoutOptions<'_>, body: Rect) -> PaneAreas {
    let split_columns = |area, width| Layout::horizontal([Length(width), Fill(1)]).areas(area);
    let min_side_width = body.width / 3;
    let max_side_width = if options.has_steps { body.width / 7 * 3 } else { min_side_width };
    let spare_width = body.width.saturating_sub(options.definition_size.rules_width() + BORDER);
    let (rules, side, why) = if spare_width >= min_side_width {
        let [side, main] = split_columns(body, spare_width.min(max_side_width));
        let (rules, why) = split_off_rules(options, main);
        (rules, side, why)
    } else {
        let (rules, rest) = split_off_rules(options, body);
        let [side, why] = split_columns(rest, max_side_width);
        (rules, side, why)
    };
    let steps_height = if options.has_steps { side.height / 2 } else { 0 };
    let [steps, data] = Layout::vertical([Length(steps_height), Fill(1)]).areas(side);
    PaneAreas { rules, why, data, steps }
}

/// Returns the area of the rules pane at the top of `area`, and the remainder.
fn split_off_rules(options: &LayoutOptions<'_>, area: Rect) -> (Rect, Rect) {
    let row_count = options.definition_size.count_rule_rows(area.width.saturating_sub(BORDER));
    // The other states of an execution need rows for their data flow, retriers and catchers.
    let (min_row_count, max_height) = if options.has_steps {
        (area.height / 4, area.height / 7 * 3)
    } else {
        (1, area.height / 2)
    };
    let height = (row_count.max(min_row_count) + BORDER).min(max_height.max(BORDER + 1));
    let [rules, rest] = Layout::vertical([Length(height), Fill(1)]).areas(area);
    (rules, rest)
}
