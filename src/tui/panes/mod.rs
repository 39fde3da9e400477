//! The panes. Each owns its selection and scroll offset, handles the actions that are routed to it,
//! and lays itself out as a [`Panel`]. Drawing then only renders the panels.
//!
//! ```text
//!  header: the verdict
//! ╭ Steps ─────────╮╭ Rules, or a data flow ─╮
//! ╰────────────────╯╰────────────────────────╯
//! ╭ Input · … ─────╮╭ Why ───────────────────╮
//! ╰────────────────╯╰────────────────────────╯
//!  footer: hints, a message or a prompt
//! ```

mod cells;
mod cursor;
mod data;
mod definition_size;
mod error_rules;
mod events;
mod flow;
mod footer;
mod header;
mod help;
mod input_mode;
mod layout;
mod overview;
mod overview_rows;
mod picker;
mod rules;
mod step_rows;
mod steps;
mod style;
mod text;
mod tree;
mod viewport;
mod why;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Color;

use self::data::DataPane;
use self::definition_size::DefinitionSize;
use self::error_rules::ErrorRulesPane;
use self::flow::FlowPane;
use self::layout::{ExtraRows, LayoutOptions};
use self::overview::OverviewPane;
use self::rules::{RuleTable, RulesPane};
use self::steps::StepsPane;
use self::style::Panel;
use self::why::WhyPane;
use crate::definition::{BranchId, TransitionKind};
use crate::source::Span;
use crate::tui::keys::{Action, HelpSection};
use crate::tui::session::{Overview, Row, Session};
use crate::value::{PartialValue, ReferencePath, Root};
use crate::workspace::BufferId;

pub(super) use input_mode::{Destination, InputMode, Pane, Risk};
pub(super) use picker::List;

/// The state of the screen.
#[derive(Default)]
pub(super) struct Panes {
    pub rules: RulesPane,
    /// Replaces `rules` for a state that is not a Choice.
    pub flow: FlowPane,
    /// Replaces `flow` for a step that raised an error.
    pub error_rules: ErrorRulesPane,
    pub why: WhyPane,
    pub data: DataPane,
    steps: StepsPane,
    /// Replaces all other panes while no execution of many is open.
    pub overview: OverviewPane,
    pub input_mode: InputMode,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub has_colour: bool,
    definition_size: DefinitionSize,
    /// The rows that Why takes from other panes to show the fix, and the screen that they are for.
    extra_why_rows: (ExtraRows, Rect),
    /// The result of the last layout, back to front.
    panels: Vec<Panel>,
}

impl Panes {
    pub(super) fn new(has_colour: bool) -> Self {
        Self { has_colour, ..Self::default() }
    }

    /// Divides `screen` among the panes, and scrolls each to its selection.
    pub(super) fn lay_out(&mut self, session: &Session, screen: Rect) {
        if let Some(overview) = session.get_displayed_overview() {
            return self.lay_out_overview(session, overview, screen);
        }
        self.definition_size.update(session);
        let Self { input_mode, rules: RulesPane { cursor, .. }, focus, is_zoomed, .. } = &*self;
        let (width, stage) = (screen.width.into(), self.flow.get_stage(session));
        let header = header::build_lines(session, cursor, input_mode, width);
        let is_relevant =
            |action| footer::is_relevant(action, session, input_mode, *focus, *is_zoomed, cursor);
        let footer = footer::build_lines(session, input_mode, is_relevant, width);
        let has_two_header_lines = session.execution().is_some()
            || self.definition_size.verdict_width() > screen.width / 2;
        let header_height = (header.len() as u16).max(1 + u16::from(has_two_header_lines));
        let [header_area, body, _] =
            Layout::vertical([Length(header_height), Fill(1), Length(1)]).areas(screen);
        // A message of several lines overlaps the panes instead of resizing them.
        let [_, footer_area] =
            Layout::vertical([Fill(1), Length(footer.len() as u16)]).areas(screen);

        let table = RuleTable::new(session, cursor, body.height.into());
        let error_row = self.error_rules.get_selection(session);
        let why_content = why::build_content(session, input_mode, cursor, stage, error_row);
        if data::get_displayed_buffer(session, input_mode).is_none() {
            self.refresh_tree(session);
        }
        let is_suggesting = matches!(self.input_mode, InputMode::Suggest(..));
        let focus = if is_suggesting { Pane::Why } else { self.focus };
        let is_editing = matches!(self.input_mode, InputMode::Edit(_));
        let options = LayoutOptions {
            definition_size: &self.definition_size,
            zoomed: self.is_zoomed.then_some(focus),
            is_editing,
            has_steps: steps::has_entries(session),
        };
        let mut areas = layout::arrange(&options, body);
        if session.get_fix().is_none() || self.extra_why_rows.1 != screen {
            self.extra_why_rows = (ExtraRows::default(), screen);
        }
        // The extra rows last as long as the fix, so that no pane moves between steps.
        if let hidden_count @ 1.. = why_content.count_hidden_fix_rows(areas.why) {
            let panel = self.lay_out_rules(session, table.as_ref(), areas.rules);
            let used_count = panel.lines.len().max(self.definition_size.count_folded_rows());
            let blank_count = usize::from(panel.inner().height).saturating_sub(used_count);
            let (ExtraRows { above, below }, _) = &mut self.extra_why_rows;
            *above = (*above).max(hidden_count.min(blank_count) as u16);
            *below = (*below).max((hidden_count as u16).saturating_sub(*above));
        }
        let (extra_rows, _) = self.extra_why_rows;
        areas.extend_why(if is_editing {
            ExtraRows { below: 0, ..extra_rows }
        } else {
            extra_rows
        });

        let in_data = self.focus == Pane::Data;
        let marked = self.get_marked_path(session);
        self.panels = vec![
            Panel::borderless(header_area, header),
            self.lay_out_rules(session, table.as_ref(), areas.rules),
            self.steps.lay_out(session, self.rules.get_read_path(session), areas.steps),
            self.why.lay_out(why_content, areas.why, focus == Pane::Why),
            self.data.lay_out(session, &self.input_mode, stage, marked, areas.data, in_data),
            footer::lay_out(&self.input_mode, footer, footer_area),
        ];
        match &mut self.input_mode {
            InputMode::Pick(picker) => {
                self.panels.extend(picker.lay_out(session, &self.data.tree, body))
            }
            InputMode::Help(help) => {
                self.panels.push(help.lay_out(session, self.focus.into(), header_area.union(body)))
            }
            _ => {}
        }
    }

    /// The rules of a Choice, or else the step's retriers and catchers, or else its data flow.
    fn lay_out_rules(&mut self, session: &Session, table: Option<&RuleTable>, area: Rect) -> Panel {
        let has_focus = self.focus == Pane::Rules;
        self.rules.viewport.entries.clear();
        self.error_rules.viewport.entries.clear();
        match table {
            Some(table) => self.rules.lay_out(session, table, area, has_focus),
            None => (self.error_rules.lay_out(session, area, has_focus))
                .unwrap_or_else(|| self.flow.lay_out(session, area, has_focus)),
        }
    }

    fn lay_out_overview(&mut self, session: &Session, overview: &Overview, screen: Rect) {
        let is_filtering = matches!(self.input_mode, InputMode::Filter);
        let is_relevant = |action| match action {
            Action::Back if matches!(self.input_mode, InputMode::Browse) => {
                self.overview.can_go_back()
            }
            Action::OpenDefinition => overview.batch.has_given_definition,
            _ => true,
        };
        let footer =
            footer::build_lines(session, &self.input_mode, is_relevant, screen.width.into());
        let [body, footer_area] =
            Layout::vertical([Fill(1), Length(footer.len() as u16)]).areas(screen);
        self.panels = self.overview.lay_out(session, overview, is_filtering, body);
        self.panels.push(footer::lay_out(&self.input_mode, footer, footer_area));
        if let InputMode::Help(help) = &mut self.input_mode {
            self.panels.push(help.lay_out(session, HelpSection::Groups, body));
        }
    }

    pub(super) fn draw(&self, frame: &mut Frame<'_>) {
        self.panels.iter().for_each(|panel| panel.draw(frame));
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }

    /// The document of the data pane's tab.
    pub(super) fn get_document<'s>(&self, session: &'s Session) -> Option<&'s PartialValue> {
        match session.trace() {
            Some(trace) => Some(trace.environment.document(self.data.tab)),
            None => self.flow.get_stage(session)?.documents.get(self.data.tab as usize),
        }
    }

    /// The value to mark in the data: what the selected test reads, or what `b` traced.
    pub(super) fn get_marked_path(&self, session: &Session) -> Option<ReferencePath> {
        match session.trace() {
            Some(trace) => trace.choice.locate(&self.rules.get_read_path(session)?),
            None => session.source.as_ref()?.marked.clone(),
        }
    }

    /// Switches to the tab of the invalid buffer or the marked value, unless the user chose a tab.
    pub(super) fn show_marked_value(&mut self, session: &Session) {
        if self.focus != Pane::Data && matches!(self.input_mode, InputMode::Browse) {
            let invalid = session.invalid.as_ref().map(|(buffer_id, _)| buffer_id.root());
            let root = invalid.or(self.get_marked_path(session).map(|path| path.root));
            self.data.tab = root.filter(|root| Root::ALL.contains(root)).unwrap_or(self.data.tab);
        }
    }

    /// The tree is rebuilt lazily, since typing in an editor does not need it.
    fn refresh_tree(&mut self, session: &Session) {
        self.data.tree.show(self.get_document(session));
    }

    pub(super) fn get_selected_path(&mut self, session: &Session) -> ReferencePath {
        self.refresh_tree(session);
        ReferencePath::new(self.data.tab, &self.data.tree.get_selected_path())
    }

    /// The value selected in the data if that has the focus, else the marked value, else the
    /// whole document. `None` if it is absent.
    pub(super) fn get_selected_value(&mut self, session: &Session) -> Option<PartialValue> {
        if self.focus == Pane::Data {
            self.refresh_tree(session);
            return Some(self.data.tree.rows.get(self.data.tree.selected)?.value.clone());
        }
        let document = self.get_document(session)?;
        match self.get_marked_path(session).filter(|path| path.root == self.data.tab) {
            Some(path) => document.at(&path.steps),
            None => Some(document.clone()),
        }
    }

    /// The source span of the selected rule or field, or of the selected group's state.
    pub(super) fn get_selected_span(&self, session: &Session) -> Option<Span> {
        if let Some(overview) = session.get_displayed_overview() {
            let machine = &overview.batch.machine;
            let state = self.overview.get_selected_state().and_then(|name| machine.state(name));
            return Some(state.or(machine.states.first())?.span);
        }
        let (_, state) = session.state()?;
        let span = match session
            .trace()
            .map(|trace| (trace, self.rules.cursor.get_selected_row(trace)))
        {
            Some((trace, Some(Row::Test(test)))) => Some(trace.choice.tests[test].span),
            Some(_) => state.edge(TransitionKind::Choice(BranchId::Default)).map(|edge| edge.span),
            None if let Some((table, row)) = self.error_rules.get_selection(session) => {
                table.get_span(row)
            }
            None => self.flow.get_stage(session).and_then(|stage| stage.span),
        };
        Some(span.unwrap_or(state.span))
    }

    pub(super) fn enter_editor(&mut self, buffer_id: BufferId) {
        self.data.tab = buffer_id.root();
        self.input_mode = InputMode::Edit(buffer_id);
        self.focus = Pane::Data;
        // Editing shows the verdict, so stepping ends.
        self.rules.cursor.step = None;
    }
}
