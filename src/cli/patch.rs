//! `--patch`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use super::session::Session;
use crate::analysis::fix::Fix;
use crate::explain::fix::format_fix;
use crate::explain::note;
use crate::source::{Patch, PatchedFile};

/// The reasons why a fix has no patch.
pub(super) const NOT_EDITABLE: &str =
    "the definition is generated or fetched, or its text cannot be edited safely";
pub(super) const OUTSIDE_WORKING_DIRECTORY: &str =
    "the definition is outside the working directory";

/// Prints the diff of `fix` on stdout. A fix that `git apply` could not apply goes to stderr.
pub(super) fn print_patch(session: &mut Session, fix: &Fix) -> io::Result<()> {
    let reason = match &fix.change.patch {
        None => NOT_EDITABLE,
        Some(patch) if print_diff(session, patch)? => return Ok(()),
        Some(_) => OUTSIDE_WORKING_DIRECTORY,
    };
    session.err.print_lines(&format_fix(fix), 0)?;
    session.err.print_annotations(&[note(format!("there is no patch, since {reason}"))], 0)
}

/// Prints the diff of `patch` on stdout. Returns false if a file is outside the working directory.
pub(super) fn print_diff(session: &mut Session, patch: &Patch) -> io::Result<bool> {
    let Some(diff) = patch.files.iter().map(format_diff).collect::<Option<String>>() else {
        return Ok(false);
    };
    if io::stdout().is_terminal() {
        diff.lines().try_for_each(|line| session.out.print_text(line))?;
    } else {
        session.out.raw().write_all(diff.as_bytes())?;
    }
    Ok(true)
}

/// `git apply` resolves paths from the working directory, and follows no symbolic link.
fn format_diff(file: &PatchedFile) -> Option<String> {
    let path = file.path.canonicalize().ok()?;
    let relative = path.strip_prefix(Path::new(".").canonicalize().ok()?).ok()?;
    let components: Option<Vec<&str>> = relative.iter().map(|name| name.to_str()).collect();
    Some(file.format_unified_diff(&components?.join("/")))
}
