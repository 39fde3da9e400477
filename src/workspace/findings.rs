//! The entry point of `check`, which the debugger also uses for its marks.

use super::fixes::list_hunks;
use super::patch::{create_project_patch, edit_files};
use super::project::Project;
use super::sandbox::Sandbox;
use crate::analysis::AnalysisDepth;
use crate::definition::Machine;
use crate::eval::ExpressionExecutor;
use crate::explain::ExecutionExplainer;
use crate::lint::fix::{FindingEdits, FixBudget, select_verified, verify_fixes};
use crate::lint::{Finding, FindingFix, LintOptions, Witness, lint_machine};
use crate::source::{Diagnostic, Files, Patch};

/// Returns every finding of `machine` with its location, in source order.
pub fn collect_findings(
    files: &Files,
    machine: &Machine,
    options: &LintOptions<'_>,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<Finding> {
    let mut findings = lint_machine(machine, options, executor, Sandbox::default);
    for Finding { diagnostic, witness, cause, .. } in &mut findings {
        if let (Some(cause), Some(Witness { run, .. })) = (cause, witness) {
            let explainer = ExecutionExplainer::new(machine, files, &run.timeline);
            let (reason, help) = explainer.describe_absence(run.step, cause);
            diagnostic.message += &format!(". {reason}");
            diagnostic.help = help.map(Into::into).or(diagnostic.help.take());
        }
        *diagnostic = files.locate_diagnostic(diagnostic.clone());
    }
    findings
}

/// Sets the verified fix of each finding that `is_selected` accepts, and returns the patch with all
/// of those fixes that have a text edit. `findings` has the findings of each machine of `project`.
pub fn attach_fixes(
    project: &Project,
    findings: &mut [Vec<Finding>],
    options: &LintOptions<'_>,
    is_selected: impl Fn(&Diagnostic) -> bool,
    budget: FixBudget,
    executor: &mut dyn ExpressionExecutor,
) -> Option<Patch> {
    let whole_machine = LintOptions { depth: AnalysisDepth::Warnings, only: None, ..*options };
    let lint = |machine: &Machine, executor: &mut dyn ExpressionExecutor| {
        lint_machine(machine, &whole_machine, executor, Sandbox::default)
    };
    // `editable` indexes into `fixed`, which has the machine and the finding of each fix.
    let (mut fixed, mut editable) = (Vec::new(), Vec::new());
    for (machine_index, machine) in project.machines.iter().enumerate() {
        let findings = &mut findings[machine_index];
        // The findings of the other states must not count as new.
        let reported_count = findings.len();
        if let Some(only) = options.only {
            let is_other = |finding: &Finding| finding.diagnostic.state.as_deref() != Some(only);
            findings.extend(lint(machine, executor).into_iter().filter(is_other));
        }
        let is_reported = |diagnostic: &Diagnostic| {
            is_selected(diagnostic)
                && options.only.is_none_or(|only| diagnostic.state.as_deref() == Some(only))
        };
        let fixes = verify_fixes(machine, findings, is_reported, budget, executor, lint);
        findings.truncate(reported_count);
        for FindingEdits { index, edits } in fixes {
            let hunks = list_hunks(project, machine, &edits, None);
            findings[index].fix = Some(FindingFix { hunks, replacements: Vec::new() });
            if edit_files(project, &[(machine, &edits)]).is_some() {
                editable.push(FindingEdits { index: fixed.len(), edits });
            }
            fixed.push((machine_index, index));
        }
    }
    let get_machine = |fix: &FindingEdits| &*project.machines[fixed[fix.index].0];
    let mut patch = None;
    let reloaded = select_verified(vec![editable], budget.max_attempts, |fixes| {
        let edits: Vec<_> = fixes.iter().map(|fix| (get_machine(fix), &fix.edits[..])).collect();
        create_project_patch(project, &edits).map(|verified| patch = Some(verified)).is_some()
    });
    for fix in &reloaded {
        let machine = get_machine(fix);
        let Some(edited) = edit_files(project, &[(machine, &fix.edits)]) else { continue };
        let (machine_index, index) = fixed[fix.index];
        findings[machine_index][index].fix = Some(FindingFix {
            hunks: list_hunks(project, machine, &fix.edits, Some(&edited.patch)),
            replacements: edited.edits.iter().map(|edit| edit.locate(&project.files)).collect(),
        });
    }
    patch
}
