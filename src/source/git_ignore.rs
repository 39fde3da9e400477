//! Which files git ignores. Patterns are matched here; `git` supplies its configuration and index.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use ignore::{IncrementalIgnore, WalkBuilder};

/// The ignore rules of one repository. Every path is absolute, with its directories resolved.
pub(super) struct GitIgnore {
    matcher: IncrementalIgnore,
    /// The files that match a pattern but are tracked, and so are not ignored.
    pub tracked_matches: BTreeSet<PathBuf>,
}

impl GitIgnore {
    pub(super) fn load(repository: &Path) -> Option<Self> {
        let mut builder = WalkBuilder::new(repository);
        builder.current_dir(repository).hidden(false).ignore(false);
        for path in query_paths(repository, &["config", "-z", "--path", "core.excludesFile"]) {
            builder.git_global(false).add_ignore(path);
        }
        let arguments = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let tracked_matches = query_paths(repository, &arguments);
        Some(Self { matcher: builder.build_matchers().pop()?, tracked_matches })
    }

    pub(super) fn is_ignored(&mut self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(self.matcher.root()) else { return false };
        !relative.as_os_str().is_empty()
            && !self.tracked_matches.contains(path)
            && self.matcher.matched(relative, path.is_dir()).is_ignore()
    }
}

/// The NUL-terminated paths that `git ARGUMENTS` prints; none if it fails or is not installed.
fn query_paths(repository: &Path, arguments: &[&str]) -> BTreeSet<PathBuf> {
    let mut command = Command::new("git");
    // Reading the index could otherwise run the `core.fsmonitor` program, or fetch a blob.
    command.env("GIT_NO_LAZY_FETCH", "1");
    command.args(["-c", "core.fsmonitor=", "-C"]).arg(repository).args(arguments);
    let stdout = command.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&stdout)
        .split_terminator('\0')
        .map(|path| repository.join(path))
        .collect()
}
