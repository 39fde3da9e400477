//! The overview of many executions: its tabs, its two levels, and the filter and cursor of each.

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::overview_rows::{
    ExecutionColumns, Tab, format_group, format_header, format_selected_execution, format_tag,
    wrap_indented,
};
use super::style::{Panel, line, span, truncate_lines, wrap_annotation};
use super::viewport::Viewport;
use crate::explain::line::Emphasis;
use crate::explain::summary::format_choices;
use crate::explain::{fact, note, warning};
use crate::text::format_count;
use crate::tui::session::{OpenTarget, Overview, Session};
use crate::tui::view_model::{ExecutionGroup, ExecutionRow, GroupList};

#[derive(Default)]
pub(crate) struct OverviewPane {
    tab: Tab,
    /// Indexed by [`Tab`].
    tab_states: [TabState; 2],
}

#[derive(Default)]
struct TabState {
    cursor: ListCursor,
    /// The groups that match the filter, each with the indexes of its matching rows.
    matches: Vec<GroupMatch>,
    opened: Option<(GroupMatch, ListCursor)>,
}

type GroupMatch = (Arc<ExecutionGroup>, Vec<usize>);

/// The filter, the selection and the scroll offset of one level.
#[derive(Default)]
struct ListCursor {
    query: String,
    selected: usize,
    viewport: Viewport<usize>,
}

impl TabState {
    fn get_cursor(&mut self) -> &mut ListCursor {
        self.opened.as_mut().map_or(&mut self.cursor, |(_, cursor)| cursor)
    }

    /// Filters `list`, and finds the selected and the opened group in it by their headlines.
    fn refresh(&mut self, list: &GroupList) {
        let find = |old: &ExecutionGroup| {
            let mut groups = list.groups.iter().chain(&list.choices);
            let identical = groups.clone().find(|new| std::ptr::eq(&***new, old));
            identical.or_else(|| groups.find(|new| new.block.headline == old.block.headline))
        };
        let selected = self.matches.get(self.cursor.selected).and_then(|(group, _)| find(group));
        let filter = |group: &Arc<ExecutionGroup>, query| (group.clone(), group.find_rows(query));
        // Without a filter, the shares of each Choice are displayed instead of its group.
        let choices = list.choices.iter().filter(|_| !self.cursor.query.is_empty());
        let groups = list.groups.iter().chain(choices);
        self.matches = groups.map(|group| filter(group, &self.cursor.query)).collect();
        self.matches.retain(|(_, rows)| !rows.is_empty());
        let index = self
            .matches
            .iter()
            .position(|(group, _)| selected.is_some_and(|selected| Arc::ptr_eq(selected, group)));
        self.cursor.selected = index.unwrap_or(0);
        self.opened = self.opened.take().and_then(|((old_group, old_rows), mut cursor)| {
            let group = find(&old_group)?;
            let rows = group.find_rows(&cursor.query);
            let name = old_rows.get(cursor.selected).map(|&row| &old_group.rows[row].name);
            let index = rows.iter().position(|&row| Some(&group.rows[row].name) == name);
            cursor.selected = index.unwrap_or(0);
            Some(((Arc::clone(group), rows), cursor))
        });
    }

    fn get_selected_row(&self) -> Option<&ExecutionRow> {
        let ((group, rows), cursor) = self.opened.as_ref()?;
        Some(&group.rows[*rows.get(cursor.selected)?])
    }
}

impl OverviewPane {
    fn get_state(&mut self) -> &mut TabState {
        &mut self.tab_states[self.tab as usize]
    }

    /// Must follow any change to the groups or to a filter.
    pub(super) fn refresh(&mut self, session: &Session) {
        for (tab, state) in [Tab::Causes, Tab::Changes].into_iter().zip(&mut self.tab_states) {
            if let Some(list) =
                session.overview.as_ref().and_then(|overview| tab.get_groups(overview))
            {
                state.refresh(list);
            }
        }
    }

    pub(super) fn show_changes(&mut self) {
        self.tab = Tab::Changes;
    }

    /// The first visit to the Changes tab starts the reruns.
    pub(crate) fn switch_tab(&mut self, session: &mut Session) {
        self.tab = if self.tab == Tab::Causes { Tab::Changes } else { Tab::Causes };
        if session.overview.as_ref().is_some_and(|overview| !overview.reruns.has_started()) {
            session.rerun_all();
        }
    }

    pub(crate) fn edit_query(&mut self, session: &Session, edit: impl FnOnce(&mut String)) {
        edit(&mut self.get_state().get_cursor().query);
        self.refresh(session);
    }

    /// The state at which the cause or the change of the selected group arises.
    pub(super) fn get_selected_state(&self) -> Option<&str> {
        let state = &self.tab_states[self.tab as usize];
        state.matches.get(state.cursor.selected)?.0.state.as_deref()
    }

    /// Whether [`Self::go_back`] has any effect.
    pub(super) fn can_go_back(&self) -> bool {
        let state = &self.tab_states[self.tab as usize];
        state.opened.is_some() || !state.cursor.query.is_empty()
    }

    /// Returns to the groups, or else clears their filter.
    pub(crate) fn go_back(&mut self, session: &Session) {
        if self.get_state().opened.take().is_none() {
            self.edit_query(session, String::clear);
        }
    }

    /// The entries of the displayed level. Each Choice and each note is one, so that it scrolls.
    fn count_entries(&self, overview: &Overview) -> usize {
        let state = &self.tab_states[self.tab as usize];
        match (&state.opened, self.tab.get_groups(overview)) {
            (Some(((_, rows), _)), _) => rows.len(),
            (None, Some(list)) if state.cursor.query.is_empty() => {
                let choices = &overview.batch.report.aggregate.choices;
                let choice_count = if self.tab == Tab::Causes { choices.len() } else { 0 };
                state.matches.len() + choice_count + list.notes.len()
            }
            _ => state.matches.len(),
        }
    }

    /// Returns whether the selection has changed.
    pub(crate) fn move_by(&mut self, session: &Session, distance: isize) -> bool {
        let count = session.overview.as_ref().map_or(0, |overview| self.count_entries(overview));
        let selected = &mut self.get_state().get_cursor().selected;
        let index = selected.saturating_add_signed(distance).min(count.saturating_sub(1));
        std::mem::replace(selected, index) != index
    }

    /// Selects the entry at `point`, and returns whether there is one.
    pub(super) fn select_at(&mut self, point: Position) -> bool {
        let cursor = self.get_state().get_cursor();
        cursor.viewport.find_entry(point).map(|index| cursor.selected = index).is_some()
    }

    /// Opens the selected group, or starts to load the selected execution.
    pub(crate) fn open_selection(&mut self, session: &mut Session) {
        let tab = self.tab;
        let state = self.get_state();
        let choice = session.overview.as_ref().and_then(|overview| {
            let index = state.cursor.selected.checked_sub(state.matches.len())?;
            let group = tab.get_groups(overview)?.choices.get(index)?;
            state.cursor.query.is_empty().then(|| (Arc::clone(group), group.find_rows("")))
        });
        let group = state.matches.get(state.cursor.selected).or(choice.as_ref());
        match (state.get_selected_row(), group) {
            (Some(row @ ExecutionRow { entry: Some(entry), .. }), _) => {
                let target = match tab {
                    Tab::Causes => OpenTarget::Recording(row.deciding_step, row.deciding_test),
                    Tab::Changes => OpenTarget::Rerun(row.deciding_step),
                };
                session.open_executions(vec![entry.clone()], target)
            }
            (Some(unreadable), _) => session.show_status(warning(&*unreadable.detail)),
            (None, Some(group)) if state.opened.is_none() => {
                let query = state.cursor.query.clone();
                state.opened = Some((group.clone(), ListCursor { query, ..ListCursor::default() }));
            }
            _ => session.show_status(note("select a group, a Choice or an execution to open")),
        }
    }

    /// Opens the previous or next execution of the opened group.
    pub(crate) fn open_adjacent(&mut self, session: &mut Session, direction: isize) {
        if session.is_nested() || self.get_state().opened.is_none() {
            session.show_status(note("this needs an execution that was opened from a group"));
        } else if self.move_by(session, direction) {
            self.open_selection(session);
        } else {
            let end = if direction < 0 { "first" } else { "last" };
            session.show_status(fact(format!("This is the {end} execution of the list.")));
        }
    }

    /// Starts to load the matching executions of the opened or selected group, to list their visits.
    pub(crate) fn list_visits(&mut self, session: &mut Session) {
        let state = self.get_state();
        let opened = state.opened.as_ref().map(|(group, _)| group);
        let groups = opened.or(state.matches.get(state.cursor.selected)).into_iter();
        let rows = groups.flat_map(|(group, rows)| rows.iter().map(|&row| &group.rows[row]));
        match Vec::from_iter(rows.filter_map(|row| row.entry.clone())) {
            entries if entries.is_empty() => {
                session.show_status(note("select a group that has a readable execution"))
            }
            entries => session.open_executions(entries, OpenTarget::Visits),
        }
    }

    /// The header, the filter if it is in use, and the displayed level.
    pub(super) fn lay_out(
        &mut self,
        session: &Session,
        overview: &Overview,
        is_filtering: bool,
        area: Rect,
    ) -> Vec<Panel> {
        let (tab, count) = (self.tab, self.count_entries(overview));
        let state = self.get_state();
        let header = format_header(session, overview, tab, area.width.into());
        let query = state.get_cursor().query.clone();
        let filter_height = u16::from(is_filtering || !query.is_empty());
        let [header_area, body, filter_area] =
            Layout::vertical([Length(header.len() as u16), Fill(1), Length(filter_height)])
                .areas(area);
        let pieces = vec![(Emphasis::Accent, " filter: ".to_owned()), (Emphasis::Plain, query)];
        let mut filter = line(&pieces, area.width.into());
        let cursor = is_filtering.then_some((filter.width(), 0));
        filter.push_span(span(Emphasis::Faint, if count == 0 { "   nothing matches" } else { "" }));
        let mut filter_panel = Panel::borderless(filter_area, vec![filter]);
        filter_panel.cursor = cursor;
        let mut panels = match &mut state.opened {
            Some((group, cursor)) => {
                lay_out_executions(group, cursor, format_tag(overview, tab), body)
            }
            None => vec![lay_out_groups(overview, tab, state, count, body)],
        };
        panels.extend([Panel::borderless(header_area, header), filter_panel]);
        panels
    }
}

/// The groups, then each Choice's shares, then the notes: `count` entries in all.
fn lay_out_groups(
    overview: &Overview,
    tab: Tab,
    TabState { cursor, matches, .. }: &mut TabState,
    count: usize,
    area: Rect,
) -> Panel {
    let title = [(Tab::Causes, " Causes "), (Tab::Changes, " Changes ")].map(|(other, title)| {
        match other == tab {
            true => span(Emphasis::Strong, &format!(" [{}] ", title.trim())),
            false => span(Emphasis::Faint, title),
        }
    });
    let panel = Panel::new(area, Line::from_iter(title) + format_tag(overview, tab), true);
    let columns = usize::from(panel.inner().width).saturating_sub(2);
    let mut trailing_blocks: Vec<Vec<_>> = Vec::new();
    if tab == Tab::Causes {
        let choices = format_choices(&overview.batch.report.aggregate, columns).into_iter();
        let wrap = |pieces| wrap_indented(&pieces, 0, columns);
        trailing_blocks.extend(choices.map(|block| block.into_iter().flat_map(wrap).collect()));
    }
    let notes = tab.get_groups(overview).into_iter().flat_map(|list| &list.notes);
    trailing_blocks.extend(notes.map(|annotation| wrap_annotation(annotation, columns)));
    let digit_count = matches.iter().map(|(_, rows)| rows.len().to_string().len()).max();
    cursor.viewport.fill_around(panel, cursor.selected, count, |index| {
        let mut lines = match matches.get(index) {
            Some((group, rows)) => {
                format_group(&group.block, rows.len(), digit_count.unwrap_or(0), columns)
            }
            None => trailing_blocks[index - matches.len()].clone(),
        };
        add_pointer(&mut lines, index == cursor.selected);
        if index + 1 == matches.len() {
            lines.push(Line::default());
        }
        (index, lines)
    })
}

/// The group, its executions, and the selected one in full.
fn lay_out_executions(
    (group, rows): &GroupMatch,
    cursor: &mut ListCursor,
    tag: Span<'static>,
    area: Rect,
) -> Vec<Panel> {
    const SELECTION_HEIGHT: u16 = 2;
    let columns = usize::from(area.width).saturating_sub(2);
    let description = format_group(&group.block, rows.len(), 0, columns);
    let description = truncate_lines(description, usize::from(area.height / 3), columns);
    let description_height = description.len() as u16;
    let [description_area, list_area, selection_area] =
        Layout::vertical([Length(description_height), Fill(1), Length(SELECTION_HEIGHT)])
            .areas(area);
    let title = Span::raw(format!(" {} ", format_count(rows.len(), "execution"))) + tag;
    let panel = Panel::new(list_area, title, true);
    let table = ExecutionColumns::new(group, columns.saturating_sub(2));
    let list = cursor.viewport.fill_around(panel, cursor.selected, rows.len(), |index| {
        let mut lines = vec![table.format_row(&group.rows[rows[index]])];
        add_pointer(&mut lines, index == cursor.selected);
        (index, lines)
    });
    let selection = rows
        .get(cursor.selected)
        .map_or_default(|&row| format_selected_execution(&group.rows[row], columns));
    let selection = truncate_lines(selection, SELECTION_HEIGHT.into(), columns);
    let indent = |area: Rect| area.inner(Margin::new(1, 0));
    vec![
        Panel::borderless(indent(description_area), description),
        list,
        Panel::borderless(indent(selection_area), selection),
    ]
}

fn add_pointer(lines: &mut [Line<'static>], is_selected: bool) {
    for (index, line) in lines.iter_mut().enumerate() {
        let pointer = if is_selected && index == 0 { "▸ " } else { "  " };
        line.spans.insert(0, span(Emphasis::Accent, pointer));
    }
}
