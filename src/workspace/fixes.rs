//! Finds the verified fix of an execution, and locates it in the user's files.

use super::patch::create_patch;
use super::project::Project;
use crate::analysis::fix::{Fix, search_fix};
use crate::definition::Machine;
use crate::eval::ExpressionExecutor;
use crate::execution::{RunConfig, Timeline};
use crate::source::{FieldEdit, Hunk, Patch, PatchedFile, SourceChange, find_cdk_construct};

/// Returns the fix for `timeline`, an execution of `machine`. `run_config` is `None` for a
/// recording. It reruns the execution once for each candidate, up to a fixed count.
pub fn find_fix(
    project: &Project,
    machine: &Machine,
    timeline: &Timeline,
    run_config: Option<&RunConfig>,
    executor: &mut dyn ExpressionExecutor,
) -> Option<Fix> {
    search_fix(machine, timeline, run_config, executor, |edits| {
        locate_edits(project, machine, edits)
    })
}

fn locate_edits(project: &Project, machine: &Machine, edits: &[FieldEdit]) -> SourceChange {
    let patch = create_patch(project, machine, edits);
    let hunks = list_hunks(project, machine, edits, patch.as_ref());
    let file = project.files.resolve_embedding(machine.tree().span).file;
    let template = project.files.origin(file).path().zip(machine.name.as_deref());
    let construct = template.and_then(|(path, name)| find_cdk_construct(path, name));
    SourceChange { hunks, patch, construct }
}

/// Lists the lines that `patch` changes or, if those are long or unknown, the fields of `edits`.
pub(super) fn list_hunks(
    project: &Project,
    machine: &Machine,
    edits: &[FieldEdit],
    patch: Option<&Patch>,
) -> Vec<Hunk> {
    // A longer line holds many fields, among which the edit would be hard to see.
    const MAX_LINE_BYTES: usize = 160;
    let is_readable =
        |hunk: &Hunk| hunk.removed.iter().all(|line| line.trim().len() <= MAX_LINE_BYTES);
    patch
        .map(|patch| patch.files.iter().flat_map(PatchedFile::list_hunks).collect::<Vec<_>>())
        .filter(|hunks| hunks.iter().all(is_readable))
        .unwrap_or_else(|| {
            edits.iter().filter_map(|edit| edit.to_hunk(machine.tree(), &project.files)).collect()
        })
}
