//! From files to positioned trees. Each form that a definition is kept in has a file here;
//! later stages see only [`Definition`]. Reading never runs code or touches the network.

mod asl;
mod boundary;
mod cdk;
mod cloudformation;
mod code;
pub mod data;
mod describe;
mod diagnostic;
mod directory;
mod expansion_budget;
mod field_edit;
mod files;
mod foreign;
mod forms;
mod formula;
mod git_ignore;
mod json;
mod loader;
mod location;
mod patch;
mod secrets;
mod serverless;
mod settings;
mod signs;
mod splice;
mod terraform;
mod tree;
mod yaml;
mod yaml_1_1;

pub use asl::{Definition, Extent, STATE_TYPES, UNNAMED_STATE};
pub use boundary::{check_boundary, find_repository};
pub use cdk::{CdkConstruct, find_cdk_construct};
pub use code::{Code, Severity};
pub use diagnostic::Diagnostic;
pub use field_edit::{FieldChange, FieldEdit, TextEdit, apply_text_edits};
pub use files::{Files, GZIP_MAGIC, TextSource};
pub use foreign::paste_hint;
pub use forms::Entry;
pub use formula::{Formula, Variability};
pub use json::SYNTAX;
pub use location::{FileId, Location, Span};
pub use patch::{Hunk, Patch, PatchedFile, Replacement, SourceChange};
pub use settings::{FileProvider, Settings};
pub use signs::may_hold_machine;
pub use tree::{Member, Node, NodeKind, Placeholder, Token};
pub use yaml_1_1::yaml_boolean;

use std::path::{Path, PathBuf};

use self::expansion_budget::ExpansionBudget;
use self::forms::{AcceptedForms, FormReader};
use self::loader::Loader;
use self::secrets::IgnoredFiles;
use crate::collections::HashSet;

/// Every machine at `origin`; at least one, though it may be unreadable.
pub fn load(
    files: &mut Files,
    origin: &TextSource,
    settings: &Settings,
) -> Result<Vec<Entry>, Diagnostic> {
    if let Some(path) = origin.path() {
        settings.request_files(path, &directory::is_searched_file);
    }
    let directory = origin.path().filter(|path| path.is_dir());
    let start =
        directory.or(origin.path().and_then(Path::parent)).map(PathBuf::from).unwrap_or_default();
    let loader = Loader {
        files,
        settings,
        ignored_files: settings
            .withholds_secrets
            .then(|| IgnoredFiles::new(&start, settings))
            .flatten(),
        start,
        allowance: ExpansionBudget::default(),
        deployed: HashSet::default(),
        rewritten: HashSet::default(),
        variability: Variability::default(),
    };
    let mut reader = FormReader::new(loader);
    let (entries, none) = match directory {
        Some(directory) => {
            let help = if directory::has_cdk_app(directory) {
                foreign::CDK_SYNTH
            } else {
                "hidden and ignored directories are skipped; name one, such as cdk.out, to read it"
            };
            let none =
                Diagnostic::new(format!("found no state machine in {}", origin.name())).help(help);
            (directory::read(&mut reader, directory), none)
        }
        None => {
            let file = reader.loader.open(origin)?;
            let none = Diagnostic::new(format!("{} holds no state machine", origin.name())).help(
                "a definition has StartAt and States; a Choice state, a rule, a template or a \
                 directory will do too",
            );
            (reader.read(file, AcceptedForms::PiecesToo), none)
        }
    };
    if entries.is_empty() { Err(none.with_code(Code::NO_MACHINE)) } else { Ok(entries) }
}
