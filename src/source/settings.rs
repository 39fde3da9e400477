//! What the command line says about reading definitions.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tree::Placeholder;

/// Writes the files of a virtual tree, such as a git revision, to disk before the loader reads them.
pub trait FileProvider: Debug + Send + Sync {
    /// Writes `path`, if the tree has it. For a directory, also writes each descendant whose
    /// relative path `is_needed` accepts.
    fn provide_files(&self, path: &Path, is_needed: &dyn Fn(&Path) -> bool);
}

/// The options that every form's reader obeys.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The values given with `--set`, by name.
    pub values: Vec<(String, String)>,
    /// `--root`: a directory that includes may reach into, besides their own repository.
    pub root: Option<PathBuf>,
    /// `--exclude`: files that a search of a directory leaves out.
    pub excluded: globset::GlobSet,
    /// The file is one of a list, so a syntax error counts only if it shows a sign of a machine.
    pub is_listed: bool,
    /// Treats sensitive Terraform values and git-ignored files as unknown.
    pub withholds_secrets: bool,
    /// The paths on the command line, which are not withheld even if git ignores them.
    pub named_paths: Arc<BTreeSet<PathBuf>>,
    pub provider: Option<Arc<dyn FileProvider>>,
}

impl Settings {
    /// See [`FileProvider::provide_files`].
    pub(super) fn request_files(&self, path: &Path, is_needed: &dyn Fn(&Path) -> bool) {
        self.provider.iter().for_each(|provider| provider.provide_files(path, is_needed));
    }

    /// Requests `path` from the provider, and returns whether it is a regular file.
    pub(super) fn request_file(&self, path: &Path) -> bool {
        self.request_files(path, &|_| false);
        path.is_file()
    }

    /// `var.limit` and `self:custom.limit` also answer to plain `limit`.
    pub(super) fn get(&self, name: &str) -> Option<Placeholder> {
        let named = |expected: &str| self.values.iter().rfind(|(key, _)| key == expected);
        let (_, value) = named(name).or_else(|| named(name.rsplit(['.', ':']).next()?))?;
        Some(Placeholder::filled(name, value, "--set"))
    }

    /// Naming a symlink does not ask for its target, so only the directory of a file is resolved.
    pub fn set_named_paths<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) {
        let resolve_path = |path: &Path| match path.file_name() {
            Some(name) if !path.is_dir() => {
                Some(path.with_file_name(".").canonicalize().ok()?.join(name))
            }
            _ => path.canonicalize().ok(),
        };
        self.named_paths = Arc::new(paths.filter_map(resolve_path).collect());
    }

    pub(super) fn get_or_unresolved(&self, name: &str) -> Placeholder {
        self.get(name).unwrap_or_else(|| Placeholder::unresolved(name))
    }

    /// A pattern may match the whole path, its end, or a directory on it.
    pub fn excludes(&self, path: &Path) -> bool {
        let parts: Vec<_> = path.iter().collect();
        for start in 0..parts.len() {
            let tail: PathBuf = parts[start..].iter().collect();
            if tail.ancestors().any(|part| self.excluded.is_match(part)) {
                return true;
            }
        }
        false
    }
}
