//! Renders a verified fix.

use super::text::annotation::{help, note};
use super::text::line::{Emphasis, Line};
use crate::analysis::fix::{Correction, CorrectionKind, Fix};
use crate::execution::End;
use crate::source::{CdkConstruct, Hunk};
use crate::text::{format_count, format_list};

/// Describes the corrections of `fix` in one sentence.
fn describe_fix(fix: &Fix) -> String {
    fix.corrections.iter().map(describe_correction).collect::<Vec<_>>().join("; ")
}

/// Formats `fix` as a help line, its `-` and `+` lines, and the result of its rerun.
pub fn format_fix(fix: &Fix) -> Vec<Line> {
    let mut lines = vec![help(describe_fix(fix)).to_line(0)];
    lines.extend(format_hunks(&fix.change.hunks));
    lines.push(note(describe_rerun(fix)).to_line(0));
    lines.extend(
        fix.change
            .construct
            .as_ref()
            .map(|construct| note(describe_construct(construct)).to_line(0)),
    );
    lines
}

/// Formats the `-` and `+` lines of the first `hunks`, and counts the others.
pub fn format_hunks(hunks: &[Hunk]) -> Vec<Line> {
    const MAX_HUNKS: usize = 8;
    let mut lines: Vec<Line> = hunks.iter().take(MAX_HUNKS).flat_map(format_hunk).collect();
    if hunks.len() > MAX_HUNKS {
        let remainder = format_count(hunks.len() - MAX_HUNKS, "more edit");
        lines.push(vec![(Emphasis::Faint, format!("  and {remainder}"))]);
    }
    lines
}

fn describe_correction(Correction { state, kind }: &Correction) -> String {
    match kind {
        CorrectionKind::ErrorName { error } => format!("in {state}, list the error as {error}"),
        CorrectionKind::Path { path } => format!("in {state}, read {path}"),
        CorrectionKind::Comparison => {
            format!("in {state}, use the comparison that suits the value")
        }
        CorrectionKind::LiteralPath => {
            format!("in {state}, evaluate the path instead of passing its text")
        }
        CorrectionKind::LostValue { field, path } => {
            format!("in {state}, make {field} keep {path}")
        }
    }
}

/// Formats the location, then the lines without their common indentation.
fn format_hunk(hunk: &Hunk) -> Vec<Line> {
    let count_indentation = |line: &String| line.len() - line.trim_start_matches([' ', '\t']).len();
    let indentation =
        hunk.removed.iter().chain(&hunk.added).map(count_indentation).min().unwrap_or(0);
    let format_line = |emphasis, sign, line: &String| {
        vec![(emphasis, format!("  {sign} {}", &line[indentation..]))]
    };
    let mut lines = vec![vec![(Emphasis::Faint, format!("  {}:{}", hunk.file_name, hunk.line))]];
    lines.extend(hunk.removed.iter().map(|line| format_line(Emphasis::Bad, '-', line)));
    lines.extend(hunk.added.iter().map(|line| format_line(Emphasis::Good, '+', line)));
    lines
}

fn describe_rerun(fix: &Fix) -> String {
    const MAX_TASKS: usize = 3;
    let rerun = &fix.rerun;
    let (verb, last_step) = match rerun.end {
        End::Failed(_, step) => ("reaches the Fail state", step),
        _ => ("succeeds at", rerun.last_outer_step()),
    };
    let state = last_step.map_or("its end", |step| &rerun.steps[step].state);
    let assumption = match fix.assumed_tasks.as_slice() {
        [] => String::new(),
        [task] => format!(", assuming that {task} succeeds"),
        tasks if tasks.len() <= MAX_TASKS => {
            format!(", assuming that {} succeed", format_list(tasks))
        }
        tasks => format!(", assuming that {} Tasks with no known result succeed", tasks.len()),
    };
    format!("with this fix, a rerun {verb} {state}{assumption}")
}

fn describe_construct(CdkConstruct { path, source_line }: &CdkConstruct) -> String {
    let location = source_line.as_ref().map(|line| format!(", created at {line}"));
    format!(
        "CDK generates this template; make the change in the construct {path}{}",
        location.unwrap_or_default()
    )
}
