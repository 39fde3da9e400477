//! The data pane: a document as a foldable tree with the value being read marked, or as text.

use ratatui::layout::{Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::input_mode::InputMode;
use super::style::{Panel, span, wrap_text};
use super::text;
use super::tree::Tree;
use super::viewport::Viewport;
use crate::explain::line::Emphasis;
use crate::text::{printable, shorten};
use crate::tui::session::{Editor, Session, TextPosition};
use crate::tui::view_model::Stage;
use crate::value::{Accessor, ReferencePath, Root};
use crate::workspace::BufferId;

#[derive(Default)]
pub(crate) struct DataPane {
    pub tab: Root,
    pub tree: Tree,
    pub(super) viewport: Viewport<usize>,
    /// The first visible row and column of a buffer's text.
    text_offset: TextPosition,
    tab_areas: [Rect; 3],
}

/// The buffer that is shown as text instead of the tree: the one being edited, or an invalid one.
pub(super) fn get_displayed_buffer<'s>(
    session: &'s Session,
    input_mode: &'s InputMode,
) -> Option<&'s BufferId> {
    match input_mode {
        InputMode::Edit(buffer_id) => Some(buffer_id),
        _ => session.invalid.as_ref().map(|(buffer_id, _)| buffer_id),
    }
}

impl DataPane {
    pub(super) fn find_tab(&self, point: Position) -> Option<Root> {
        Root::ALL.into_iter().find(|root| self.tab_areas[*root as usize].contains(point))
    }

    pub(super) fn on_click(&mut self, point: Position) {
        if let Some(row) = self.viewport.find_entry(point) {
            self.tree.reveal(row);
        }
    }

    /// The position in `editor` of the character that is drawn at `point`.
    pub(super) fn locate_in_text(&self, editor: &Editor, point: Position) -> TextPosition {
        let (area, (first_row, first_column)) = (self.viewport.area, self.text_offset);
        let row = first_row + usize::from(point.y.saturating_sub(area.y));
        let mut width = usize::from(point.x.saturating_sub(area.x))
            .saturating_sub(text::measure_gutter(editor));
        let characters = editor.lines().get(row).into_iter().flat_map(|line| line.chars());
        let preceding = characters
            .skip(first_column)
            .map_while(|c| width.checked_sub(text::measure_char(c)).map(|rest| width = rest));
        (row, first_column + preceding.count())
    }

    pub(super) fn lay_out(
        &mut self,
        session: &Session,
        input_mode: &InputMode,
        stage: Option<&Stage>,
        marked: Option<ReferencePath>,
        area: Rect,
        has_focus: bool,
    ) -> Panel {
        let buffer_id = get_displayed_buffer(session, input_mode);
        self.tab_areas = Default::default();
        let title = match buffer_id {
            Some(buffer_id @ BufferId::Call { .. }) => {
                span(Emphasis::Strong, &format!(" The {} ", buffer_id.name())).into()
            }
            Some(BufferId::Given(Root::Input)) if session.execution().is_some() => {
                span(Emphasis::Strong, " The execution's input ").into()
            }
            _ => self.lay_out_tabs(session, stage, area),
        };
        let panel = Panel::new(area, title, has_focus);
        let Some(editor) = buffer_id.and_then(|buffer_id| session.editors.editor(buffer_id)) else {
            return self.lay_out_tree(
                marked.filter(|path| path.root == self.tab),
                panel,
                has_focus,
            );
        };
        self.viewport.area = panel.inner();
        self.viewport.entries.clear();
        let invalid = session.invalid.as_ref().filter(|(invalid, _)| Some(invalid) == buffer_id);
        let location = invalid.and_then(|(_, error)| error.location.as_ref());
        let error = location.map(|location| (location.line - 1, location.column - 1));
        let is_editing = matches!(input_mode, InputMode::Edit(_));
        text::lay_out(editor, &mut self.text_offset, is_editing, error, panel)
    }

    fn lay_out_tabs(
        &mut self,
        session: &Session,
        stage: Option<&Stage>,
        area: Rect,
    ) -> Line<'static> {
        let first = stage.map_or("Input".to_owned(), |stage| stage.format_title());
        let mut title = Line::from(" ");
        for (root, name) in Root::ALL.into_iter().zip([&first, "Variables", "Context"]) {
            let is_edited = session.execution().is_none()
                && session
                    .editors
                    .iter_edited()
                    .any(|(buffer_id, _)| *buffer_id == BufferId::Given(root));
            let label = format!("{name}{}", if is_edited { "*" } else { "" });
            let tab = Rect::new(area.x + 1 + title.width() as u16, area.y, label.len() as u16, 1);
            self.tab_areas[root as usize] = tab.intersection(area);
            title.push_span(if root == self.tab {
                Span::styled(label, Style::new().bold().underlined())
            } else {
                span(Emphasis::Faint, &label)
            });
            title.push_span(span(Emphasis::Faint, if root == Root::Context { " " } else { " · " }));
        }
        title
    }

    /// The selection follows `marked` until the user moves it.
    fn lay_out_tree(
        &mut self,
        marked: Option<ReferencePath>,
        panel: Panel,
        has_focus: bool,
    ) -> Panel {
        let tree = &mut self.tree;
        let (nearest, is_present) = marked.map_or((None, false), |path| tree.find(&path.steps));
        tree.has_moved &= has_focus;
        if !tree.has_moved {
            tree.selected = nearest.unwrap_or(0);
        }
        let (selected, area) = (tree.get_visible_index(tree.selected), panel.inner());
        self.viewport.fill_around(panel, selected, tree.visible.len(), |index| {
            let row = tree.visible[index];
            let is_marked = is_present && nearest == Some(row);
            (row, format_row(tree, row, has_focus && index == selected, is_marked, area))
        })
    }
}

/// A long string gets a few lines, and all that there are while it is selected.
fn format_row(
    tree: &Tree,
    row: usize,
    is_selected: bool,
    is_marked: bool,
    area: Rect,
) -> Vec<Line<'static>> {
    const USUAL_LINES: usize = 3;
    let entry = &tree.rows[row];
    let columns = usize::from(area.width);
    let indent = " ".repeat((2 * entry.depth).min(columns / 2));
    let is_open = tree.has_members(row) && !entry.is_folded;
    let arrow = if is_open {
        "▾ "
    } else if tree.has_members(row) {
        "▸ "
    } else {
        "  "
    };
    let name = match &entry.name {
        Some(Accessor::Key(key)) => printable(key).into_owned(),
        Some(Accessor::Index(index)) => format!("[{index}]"),
        None => String::new(),
    };
    let name_style =
        if is_selected { Style::new().cyan().bold().reversed() } else { Style::new().cyan() };
    let mut first = Line::from(vec![
        span(Emphasis::Faint, &format!("{indent}{arrow}")),
        Span::styled(name, name_style),
    ]);
    if is_open && !entry.is_json_text {
        return vec![if is_marked { first.bold() } else { first }];
    }
    let value = if is_open { "(JSON in a string)" } else { &entry.text };
    let mut value_style = match value.chars().next() {
        Some('"') => Style::new().green(),
        Some('{' | '[' | '<' | '(') => Style::new().dim(),
        _ => Style::new().magenta(),
    };
    if is_marked {
        value_style = value_style.reversed();
    }
    first.push_span(if entry.name.is_some() { ": " } else { "" });
    let max_lines = if is_selected { usize::from(area.height).max(2) - 1 } else { USUAL_LINES };
    let value = shorten(value, columns * (max_lines + 1));
    let value = printable(&value);
    if first.width() + value.width() <= columns {
        first.push_span(Span::styled(value.into_owned(), value_style));
        return vec![first];
    }
    let mut lines = vec![first];
    for part in wrap_text(&value, columns.saturating_sub(indent.len() + 4), max_lines) {
        lines.push(Line::from(vec![
            Span::raw(format!("{indent}    ")),
            Span::styled(part, value_style),
        ]));
    }
    lines
}
