//! Routes keys, mouse events and session updates to the panes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::Panes;
use super::cursor::Cursor;
use super::error_rules::ErrorRulesPane;
use super::help::HelpPane;
use super::input_mode::{InputMode, Pane};
use super::picker::{List, Picker};
use crate::explain::{fact, note};
use crate::tui::keys;
use crate::tui::keys::{Action, Context};
use crate::tui::session::{Row, Session, Update};
use crate::value::Root;

impl Panes {
    /// Applies the updates that `session` has queued.
    pub(crate) fn apply_updates(&mut self, session: &mut Session) {
        for update in std::mem::take(&mut session.updates) {
            let cursor = &mut self.rules.cursor;
            match update {
                Update::Navigated(row) => {
                    (cursor.chosen, cursor.step) = (row, None);
                    self.flow.point = None;
                    self.error_rules = ErrorRulesPane::default();
                    self.why.scroll_to_top();
                }
                Update::Invalidated if matches!(self.input_mode, InputMode::Suggest(..)) => {
                    self.input_mode = InputMode::Browse
                }
                Update::Invalidated => {}
                Update::StateChanged => {
                    *cursor = Cursor { chosen: cursor.chosen, ..Cursor::default() };
                    self.rules.viewport.offset = 0;
                }
                Update::ViewModelChanged => self.show_marked_value(session),
                Update::ListsChanged => self.refresh_picker(session),
                Update::ChildRequired => self.open_picker(session, List::Children),
                Update::GroupsChanged => self.overview.refresh(session),
                Update::RerunsStarted if session.get_displayed_overview().is_some() => {
                    self.overview.show_changes()
                }
                Update::RerunsStarted => {}
                Update::ExecutionsOpened { lists_visits } => {
                    (self.input_mode, self.focus) = (InputMode::Browse, Pane::Rules);
                    if lists_visits {
                        self.open_picker(session, List::Records);
                    }
                }
                Update::StateRequired => self.open_picker(session, List::States),
            }
        }
    }

    /// Handles an action that changes only what the panes display.
    pub(crate) fn on_action(&mut self, session: &mut Session, action: Action) {
        match action {
            Action::Move(_) if matches!(self.input_mode, InputMode::Suggest(..)) => {
                self.route_action(session, Pane::Why, action)
            }
            Action::Move(_) => self.route_action(session, self.focus, action),
            Action::Fold => {
                self.refresh_tree(session);
                let has_toggled = match session.trace() {
                    Some(trace) if self.focus != Pane::Data => self.rules.cursor.toggle_fold(trace),
                    _ => self.data.tree.toggle_fold(),
                };
                if !has_toggled {
                    session.show_status(fact("There is no group here to fold."));
                }
            }
            Action::FoldAll(is_folded) => {
                self.refresh_tree(session);
                self.data.tree.set_all_folded(is_folded);
                if let Some(trace) = session.trace().filter(|_| self.focus != Pane::Data) {
                    self.rules.cursor.set_all_folded(&trace.choice, is_folded);
                }
            }
            Action::NextStepRow(direction) => super::steps::open_adjacent_row(session, direction),
            Action::NextPane(direction) => self.cycle_focus(session, direction),
            Action::Zoom => self.is_zoomed ^= true,
            Action::Help => self.input_mode = InputMode::Help(HelpPane::default()),
            Action::PickState => self.open_picker(session, List::States),
            Action::Search if self.focus == Pane::Data => self.open_picker(session, List::Data),
            Action::Search => self.open_picker(session, List::Tests),
            Action::ListRecords if session.get_current_records().is_some() => {
                self.open_picker(session, List::Records)
            }
            Action::ListRecords if session.execution().is_some() => {
                self.open_picker(session, List::Steps)
            }
            Action::ListRecords => session.report_no_records(),
            Action::ToggleLoops => {
                if let (Some(records), InputMode::Pick(Picker { list: List::Records, .. })) =
                    (session.mode.records_mut(), &self.input_mode)
                {
                    records.folds_loops ^= true;
                    self.refresh_picker(session);
                }
            }
            _ => self.route_action(session, Pane::Rules, action),
        }
    }

    /// Handles `action` if it applies to the displayed overview, and returns whether it does.
    pub(crate) fn on_overview_action(&mut self, session: &mut Session, action: Action) -> bool {
        let is_filtering = matches!(self.input_mode, InputMode::Filter);
        if !is_filtering && self.input_mode.get_key_context(session) != Context::Overview {
            return false;
        }
        match action {
            Action::Move(distance) => _ = self.overview.move_by(session, distance),
            Action::Search => self.input_mode = InputMode::Filter,
            Action::NextPane(_) => self.overview.switch_tab(session),
            Action::ListRecords => self.overview.list_visits(session),
            Action::Accept => self.overview.open_selection(session),
            Action::Back if is_filtering => self.overview.edit_query(session, String::clear),
            Action::Back => self.overview.go_back(session),
            _ => return false,
        }
        if matches!(action, Action::Accept | Action::Back) {
            self.input_mode = InputMode::Browse;
        }
        true
    }

    /// Passes a movement to the open overlay, or else to `pane`.
    fn route_action(&mut self, session: &mut Session, pane: Pane, action: Action) {
        match (&mut self.input_mode, pane, action) {
            (InputMode::Pick(picker), _, Action::Move(distance)) => picker.move_by(distance),
            (InputMode::Help(help), _, Action::Move(distance)) => help.scroll_by(distance),
            (_, Pane::Why, Action::Move(distance)) => self.why.scroll_by(distance),
            (InputMode::Edit(buffer_id), Pane::Data, Action::Move(distance)) => {
                let Some(editor) = session.editors.editor_mut(buffer_id) else { return };
                let (row, column) = editor.cursor();
                editor.set_cursor((row.saturating_add_signed(distance), column));
            }
            (_, Pane::Data, Action::Move(distance)) => {
                self.focus = Pane::Data;
                self.refresh_tree(session);
                self.data.tree.move_by(distance);
            }
            _ => {
                match session.trace().cloned() {
                    Some(trace) => {
                        session.status =
                            self.rules.on_action(&trace, action).or(session.status.take())
                    }
                    None => self.move_in_step(session, action),
                }
                self.why.scroll_to_top();
                self.show_marked_value(session);
            }
        }
    }

    /// Selects an attempt or a rule of a step that raised an error, or steps through a data flow.
    fn move_in_step(&mut self, session: &Session, action: Action) {
        if let (Some((_, row)), Action::Move(distance)) =
            (self.error_rules.get_selection(session), action)
        {
            self.error_rules.selected = Some(row.saturating_add_signed(distance));
            return;
        }
        let is_table_visible = self.error_rules.get_selection(session).is_some();
        let action = if is_table_visible && action == Action::StepForward {
            Action::ToStart
        } else {
            action
        };
        self.error_rules.is_hidden = action != Action::ToVerdict;
        self.flow.on_action(session, action);
    }

    /// Moves the focus through the panes, and through each tab of the data pane.
    fn cycle_focus(&mut self, session: &Session, direction: isize) {
        let tab = self.data.tab;
        let order = [
            &[(Pane::Rules, tab), (Pane::Why, tab)],
            &Root::ALL.map(|root| (Pane::Data, root))[..],
        ]
        .concat();
        let index = order.iter().position(|entry| *entry == (self.focus, tab)).unwrap_or(0);
        (self.focus, self.data.tab) =
            order[(index + order.len()).wrapping_add_signed(direction) % order.len()];
        self.show_marked_value(session);
    }

    fn select_rule_row(&mut self, session: &Session, row: Row) {
        self.rules.cursor.chosen = Some(row);
        self.focus = Pane::Rules;
        self.why.scroll_to_top();
        self.show_marked_value(session);
    }

    fn open_picker(&mut self, session: &Session, list: List) {
        let records = session.mode.records().filter(|_| list == List::Records);
        let query = records.map(|records| records.filter.clone()).unwrap_or_default();
        self.input_mode = InputMode::Pick(Picker::new(list, query));
        self.refresh_picker(session);
    }

    fn refresh_picker(&mut self, session: &Session) {
        if matches!(self.input_mode, InputMode::Pick(_)) {
            self.refresh_tree(session);
        }
        if let InputMode::Pick(picker) = &mut self.input_mode {
            picker.filter_entries(session, &self.data.tree);
        }
    }

    /// Opens the entry that `picker` has selected. Without one, the picker stays open.
    pub(crate) fn open_entry(&mut self, session: &mut Session, picker: Picker) {
        let Some(index) = picker.get_selection(session, &self.data.tree) else {
            return self.input_mode = InputMode::Pick(picker);
        };
        match picker.list {
            List::States => {
                let state = session.project.states().nth(index);
                state.inspect(|state| session.open_state(state));
            }
            List::Records => {
                if let Some(records) = session.mode.records_mut() {
                    records.filter = picker.query;
                }
                session.open_record(index);
            }
            List::Tests => {
                if let Some(trace) = session.trace() {
                    self.rules.cursor.unfold_around(&trace.choice, index);
                }
                self.select_rule_row(session, Row::Test(index));
            }
            List::Steps => session.open_step(Some(index.into())),
            List::Children => {
                let child = session.list_openable_children().nth(index).cloned();
                child.into_iter().for_each(|child| session.open_child(child));
            }
            List::Data => self.data.tree.reveal(index),
        }
    }

    /// Handles a key that is bound to no action.
    pub(crate) fn on_text_key(&mut self, session: &mut Session, key: KeyEvent) {
        if let InputMode::Edit(buffer_id) = &self.input_mode
            && session.editors.press(buffer_id, key)
        {
            session.refresh_view_model();
        }
        self.edit_line(session, |line| match (keys::get_typed_character(key), key.code) {
            (Some(c), _) => line.push(c),
            (_, KeyCode::Backspace) => _ = line.pop(),
            (_, KeyCode::Char('u' | 'w')) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                line.clear()
            }
            _ => {}
        });
    }

    pub(crate) fn on_paste(&mut self, session: &mut Session, text: &str) {
        match &self.input_mode {
            InputMode::Edit(buffer_id) => {
                _ = session.edit(|editors| {
                    _ = editors.editor_mut(buffer_id).map(|editor| editor.insert(text))
                })
            }
            InputMode::Browse if session.get_displayed_overview().is_some() => {
                session.show_status(note("press / to filter, then paste"))
            }
            InputMode::Browse => session.show_status(note("press e to edit, then paste")),
            _ => self.edit_line(session, |line| line.extend(text.lines().next())),
        }
    }

    /// Applies `edit` to the text of the open prompt, picker or filter.
    fn edit_line(&mut self, session: &Session, edit: impl FnOnce(&mut String)) {
        if let InputMode::Filter = self.input_mode {
            return self.overview.edit_query(session, edit);
        }
        if let InputMode::Prompt(_, line) | InputMode::Pick(Picker { query: line, .. }) =
            &mut self.input_mode
        {
            edit(line);
            self.refresh_picker(session);
        }
    }

    /// Returns the action that a click is equivalent to, if it needs one.
    pub(crate) fn on_mouse(&mut self, session: &mut Session, mouse: MouseEvent) -> Option<Action> {
        let point = Position::new(mouse.column, mouse.row);
        if session.get_displayed_overview().is_some() {
            let is_listing = matches!(self.input_mode, InputMode::Browse | InputMode::Filter);
            return match mouse.kind {
                MouseEventKind::ScrollUp => Some(Action::Move(-1)),
                MouseEventKind::ScrollDown => Some(Action::Move(1)),
                MouseEventKind::Down(MouseButton::Left) if is_listing => {
                    self.overview.select_at(point).then_some(Action::Accept)
                }
                _ => None,
            }
            .filter(|_| is_listing || matches!(self.input_mode, InputMode::Help(_)));
        }
        let (pane, scroll_rows) = match point {
            _ if self.why.area.contains(point) => (Pane::Why, 1),
            _ if self.data.viewport.area.contains(point) => (Pane::Data, 3),
            _ => (Pane::Rules, 1),
        };
        match (mouse.kind, &mut self.input_mode) {
            (MouseEventKind::ScrollUp, _) => {
                self.route_action(session, pane, Action::Move(-scroll_rows))
            }
            (MouseEventKind::ScrollDown, _) => {
                self.route_action(session, pane, Action::Move(scroll_rows))
            }
            (MouseEventKind::Down(MouseButton::Left), InputMode::Pick(picker)) => {
                return picker.select_at(point).then_some(Action::Accept);
            }
            (MouseEventKind::Down(MouseButton::Left), _) => self.on_click(session, pane, point),
            _ => {}
        }
        None
    }

    fn on_click(&mut self, session: &mut Session, pane: Pane, point: Position) {
        match (&self.input_mode, self.data.find_tab(point)) {
            (InputMode::Browse | InputMode::Edit(_), Some(tab)) => {
                (self.input_mode, self.focus, self.data.tab) = (InputMode::Browse, Pane::Data, tab)
            }
            (InputMode::Edit(buffer_id), None) if pane == Pane::Data => {
                if let Some(editor) = session.editors.editor_mut(buffer_id) {
                    editor.set_cursor(self.data.locate_in_text(editor, point));
                }
            }
            (InputMode::Browse | InputMode::Edit(_) | InputMode::Suggest(..), _) => {
                (self.input_mode, self.focus) = (InputMode::Browse, pane);
                if let Some(row) = self.rules.viewport.find_entry(point) {
                    self.select_rule_row(session, row);
                }
                if let Some(row) = self.error_rules.viewport.find_entry(point) {
                    self.error_rules.selected = Some(row);
                }
                self.data.on_click(point);
                self.steps.on_click(session, point);
            }
            _ => {}
        }
    }
}
