//! Keeps a file from making sfnwhy read, and so print, what lies outside its project.

use std::path::{Component, Path, PathBuf};

use super::diagnostic::Diagnostic;
use super::settings::Settings;

/// Refuses `target` unless, after symlinks, it is under `--root` or in the repository around
/// `start`. With no repository, the boundary is the working directory if that holds `start`, else
/// `start` itself. What lies under `.git` holds credentials, and is never read.
pub fn check_boundary(start: &Path, target: &Path, settings: &Settings) -> Result<(), Diagnostic> {
    // A path that does not exist is reported by whoever reads it.
    let Ok(real) = target.canonicalize() else { return Ok(()) };
    let name = target.display();
    if real.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(Diagnostic::new(format!("{name} is under .git, which sfnwhy never reads")));
    }
    let (boundary, description) = match find_repository(start) {
        Some(repository) => (Some(repository), "this git repository"),
        None => (find_base_directory(start), "the directory being read"),
    };
    let root = settings.root.as_ref().and_then(|root| root.canonicalize().ok());
    if boundary.iter().chain(&root).any(|allowed| real.starts_with(allowed)) {
        return Ok(());
    }
    if settings.provider.is_some() {
        return Err(Diagnostic::new(format!("{name} is not in the revision"))
            .help("include it by a relative path"));
    }
    let refusal = Diagnostic::new(format!("{name} lies outside {description}"));
    Err(refusal
        .help("if you trust the file that names it, add --root with a directory that holds it"))
}

fn find_base_directory(start: &Path) -> Option<PathBuf> {
    let start = start.join(".").canonicalize().ok()?;
    let working_directory = Path::new(".").canonicalize().ok();
    // The templates of a CDK Stage use assets in the directory above theirs.
    let named = find_cdk_output(&start).unwrap_or(&start);
    Some(working_directory.filter(|path| named.starts_with(path)).unwrap_or(named.into()))
}

/// The `cdk.out` directory that is, or holds, `path`.
pub(super) fn find_cdk_output(path: &Path) -> Option<&Path> {
    path.ancestors().find(|ancestor| ancestor.ends_with("cdk.out"))
}

/// The directories on the way count as they are written, since a link could lead out of the repository.
pub fn find_repository(start: &Path) -> Option<PathBuf> {
    let directory = normalize_path(&std::path::absolute(start.join(".")).ok()?);
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists())?.canonicalize().ok()
}

/// `path` without its inner `.` and `NAME/..` components, whatever the file system holds.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match (normalized.components().next_back(), component) {
            (Some(Component::Normal(_)), Component::ParentDir) => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// `path` normalized, unless a symlink makes that lead to another directory.
pub(super) fn simplify_path(path: &Path) -> PathBuf {
    let normalized = normalize_path(path);
    let resolve_directory = |path: &Path| path.with_file_name(".").canonicalize().ok();
    if resolve_directory(&normalized) == resolve_directory(path) { normalized } else { path.into() }
}
