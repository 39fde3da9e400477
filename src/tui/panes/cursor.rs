//! The position in the rules pane: the selection, the folds and the current step.

use std::collections::BTreeSet;

use crate::analysis::find_guarded_test;
use crate::definition::{BranchId, Choice};
use crate::eval::Trace;
use crate::tui::session::Row;

/// The selection, folds and stepping position of the rules pane.
#[derive(Default)]
pub(crate) struct Cursor {
    /// `None` follows the step, or else the deciding test.
    pub chosen: Option<Row>,
    /// How many tests are revealed; `None` is the verdict.
    pub step: Option<usize>,
    /// The groups whose fold differs from the default, in which only a usual guard is folded.
    pub toggled: BTreeSet<usize>,
}

impl Cursor {
    /// The test that the current step has just evaluated.
    pub(crate) fn find_last_revealed(&self, trace: &Trace) -> Option<usize> {
        trace.steps[..self.step.unwrap_or(usize::MAX).min(trace.steps.len())].last().copied()
    }

    pub(crate) fn is_folded(&self, choice: &Choice, test: usize) -> bool {
        let is_toggled = self.toggled.contains(&test);
        match find_guarded_test(choice, test) {
            // Stepping shows each of a guard's two tests.
            Some(_) => !is_toggled && self.step.is_none(),
            None => is_toggled,
        }
    }

    /// The selected row, or the folded group that hides it.
    pub(crate) fn get_selected_row(&self, trace: &Trace) -> Option<Row> {
        let choice = &trace.choice;
        let is_at_default =
            self.step.is_none() && trace.decision.chosen() == Some(BranchId::Default);
        let deciding = if is_at_default {
            Some(Row::Default)
        } else {
            self.find_last_revealed(trace).map(Row::Test)
        };
        match self.chosen.or(deciding)? {
            Row::Test(test) if test < choice.tests.len() => Some(Row::Test(
                choice
                    .ancestors(test)
                    .filter(|group| self.is_folded(choice, *group))
                    .last()
                    .unwrap_or(test),
            )),
            _ => Some(Row::Default),
        }
    }

    /// A test is revealed once all that AWS evaluates of it has been stepped through.
    pub(crate) fn is_revealed(&self, trace: &Trace, test: usize) -> bool {
        let Some(step) = self.step else { return true };
        let needed = trace.steps.partition_point(|&leaf| leaf < trace.choice.tests[test].end);
        trace.facts.get(test).is_some_and(|fact| fact.evaluated) && needed <= step
    }

    /// The rows that no fold hides, in order.
    pub(crate) fn list_rows(&self, choice: &Choice) -> Vec<Row> {
        let mut rows = Vec::with_capacity(choice.tests.len() + 1);
        let mut test = 0;
        while let Some(node) = choice.tests.get(test) {
            rows.push(Row::Test(test));
            let has_members = node.end > test + 1;
            test = if has_members && self.is_folded(choice, test) { node.end } else { test + 1 };
        }
        rows.push(Row::Default);
        rows
    }

    pub(crate) fn move_by(&mut self, trace: &Trace, distance: isize) {
        let rows = self.list_rows(&trace.choice);
        let index =
            self.get_selected_row(trace).map(|row| rows.partition_point(|other| *other < row));
        let target = index.map_or(0, |index| index.saturating_add_signed(distance));
        self.chosen = Some(rows[target.min(rows.len() - 1)]);
    }

    pub(crate) fn go_to_step(&mut self, trace: &Trace, step: Option<usize>) {
        self.step = step.filter(|step| *step <= trace.steps.len());
        self.chosen = None;
        if let Some(test) = self.find_last_revealed(trace).filter(|_| self.step.is_some()) {
            self.unfold_around(&trace.choice, test);
        }
    }

    pub(crate) fn unfold_around(&mut self, choice: &Choice, test: usize) {
        for group in choice.ancestors(test) {
            if self.is_folded(choice, group) {
                self.toggle(group);
            }
        }
    }

    /// Folds or unfolds every group of `choice`.
    pub(crate) fn set_all_folded(&mut self, choice: &Choice, is_folded: bool) {
        for (test, node) in choice.tests.iter().enumerate() {
            if node.connective().is_some() && self.is_folded(choice, test) != is_folded {
                self.toggle(test);
            }
        }
    }

    fn toggle(&mut self, group: usize) {
        if !self.toggled.remove(&group) {
            self.toggled.insert(group);
        }
    }

    /// Folds the selected group or, on a plain test, the group around it. False if there is none.
    pub(crate) fn toggle_fold(&mut self, trace: &Trace) -> bool {
        let Some(Row::Test(test)) = self.get_selected_row(trace) else { return false };
        let node = &trace.choice.tests[test];
        let Some(group) = node.connective().map(|_| test).or(node.parent) else { return false };
        self.toggle(group);
        true
    }
}
