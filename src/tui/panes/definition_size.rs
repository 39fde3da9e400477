//! Measures the Choice states that the screen can display, independently of any input.

use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use super::cells::{format_target, format_test_label};
use super::cursor::Cursor;
use crate::analysis::find_guarded_test;
use crate::definition::{BranchId, Choice, Machine};
use crate::tui::session::{Row, Session};

/// More rows or columns than any pane has.
const MAX_EXTENT: usize = 1_000;

/// The sizes of the Choice states of an execution's machine, or of the single displayed state.
#[derive(Default)]
pub(super) struct DefinitionSize {
    /// What was measured: a machine, and the state if it is displayed alone.
    source: Option<(Arc<Machine>, Option<Arc<Choice>>)>,
    choices: Vec<ChoiceSize>,
}

struct ChoiceSize {
    /// The columns that fit every row on one line.
    width: usize,
    /// With the usual guards folded.
    folded_row_count: usize,
    unfolded_row_count: usize,
    /// The columns of the longest verdict in the header.
    verdict_width: usize,
}

impl DefinitionSize {
    /// Measures again if `session` has another definition or state than at the last call.
    pub(super) fn update(&mut self, session: &Session) {
        let (machine, choice) = match (session.execution(), session.mode.selected()) {
            (Some(execution), _) => (&execution.setup.machine, None),
            (None, Some(selected)) => (&selected.machine, Some(&selected.choice)),
            (None, None) => return,
        };
        if let Some((old_machine, old_choice)) = &self.source
            && Arc::ptr_eq(old_machine, machine)
            && old_choice.as_ref().map(Arc::as_ptr) == choice.map(Arc::as_ptr)
        {
            return;
        }
        self.source = Some((Arc::clone(machine), choice.cloned()));
        self.choices = match choice {
            Some(choice) => vec![measure_choice(choice)],
            None => machine
                .choice_states()
                .filter_map(|state| Some(measure_choice(machine.choice(&state.name)?)))
                .collect(),
        };
    }

    pub(super) fn rules_width(&self) -> u16 {
        self.find_max(|choice| choice.width)
    }

    pub(super) fn verdict_width(&self) -> u16 {
        self.find_max(|choice| choice.verdict_width)
    }

    /// The rows that the tallest Choice takes in a pane of `width` columns.
    pub(super) fn count_rule_rows(&self, width: u16) -> u16 {
        self.find_max(|choice| {
            let is_wrapped = choice.width > usize::from(width);
            let wrapped_row_count = if is_wrapped { 2 * choice.folded_row_count - 1 } else { 0 };
            choice.unfolded_row_count.max(wrapped_row_count)
        })
    }

    /// The rows of the tallest Choice, with its guards folded and no row wrapped.
    pub(super) fn count_folded_rows(&self) -> usize {
        self.find_max(|choice| choice.folded_row_count).into()
    }

    fn find_max(&self, measure: impl Fn(&ChoiceSize) -> usize) -> u16 {
        self.choices.iter().map(measure).max().unwrap_or(0).min(MAX_EXTENT) as u16
    }
}

fn measure_choice(choice: &Choice) -> ChoiceSize {
    /// The number, the result, the gaps, and a fixed allowance for the value.
    const OTHER_COLUMNS: usize = 28;
    const FAILURE_VERDICT: &str = "fails with States.Runtime";
    let rows = Cursor::default().list_rows(choice);
    let (mut label_width, mut target_width) = (0, format_target(choice, BranchId::Default).width());
    for row in rows.iter().take(MAX_EXTENT) {
        let Row::Test(test) = *row else { continue };
        let guarded = find_guarded_test(choice, test);
        let node = &choice.tests[guarded.unwrap_or(test)];
        let label = format_test_label(node, true, guarded.is_some());
        label_width = label_width.max(2 * choice.ancestors(test).count() + label.width());
        target_width = target_width.max(format_target(choice, BranchId::Rule(node.rule)).width());
    }
    ChoiceSize {
        width: label_width + target_width + OTHER_COLUMNS,
        folded_row_count: rows.len(),
        unfolded_row_count: choice.tests.len() + 1,
        verdict_width: choice.name.width() + target_width.max(FAILURE_VERDICT.len()) + 2,
    }
}
