//! The command that opens the witness run of a finding in the debugger.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::definition::timestamp;
use crate::eval::Environment;
use crate::lint::Witness;
use crate::source::{Diagnostic, TextSource};
use crate::text::quote_shell_word;
use crate::workspace::storage;

/// Above this size, the documents of an example are not printed.
const MAX_INLINE_BYTES: usize = 200;

/// Returns the command without the options of the session. With `example_directory`, it writes the
/// documents there and names their files. Without it, it returns `None` for a long example.
pub(super) fn format_witness_command(
    origin: &TextSource,
    witness: &Witness,
    blank: &Environment,
    example_directory: Option<&Path>,
) -> Result<Option<String>, Diagnostic> {
    let example = &witness.example;
    let documents = [
        ("input", "", Some(example.input.to_value())),
        ("mocks", "--mocks ", Some(example.mocks.clone()).filter(|mocks| *mocks != json!({}))),
        ("context", "--context ", example.context.as_ref().map(|context| context.to_value())),
    ];
    let mut arguments = Vec::new();
    for (name, option, document) in documents {
        let Some(document) = document else { continue };
        let argument = match example_directory {
            Some(directory) => save_document(directory, name, &document)?.as_argument(),
            None => quote_shell_word(&document.to_string()),
        };
        arguments.push(format!("{option}{argument}"));
    }
    let byte_count: usize = arguments.iter().map(String::len).sum();
    if example_directory.is_none() && byte_count > MAX_INLINE_BYTES {
        return Ok(None);
    }
    arguments.insert(1, "--run".to_owned());
    if witness.reads_the_clock {
        arguments.push(format!("--now {}", timestamp::with_millis(blank.clock.instant())));
    }
    Ok(Some(format!("sfnwhy {} {}", origin.as_argument(), arguments.join(" "))))
}

/// Saves `document` as the first `NAME-N.json` in `directory` that is absent or has that content.
fn save_document(directory: &Path, name: &str, document: &Value) -> Result<TextSource, Diagnostic> {
    fs::create_dir_all(directory).map_err(|error| {
        Diagnostic::new(format!("cannot create {}: {error}", directory.display()))
    })?;
    let text = format!("{document:#}\n");
    for number in 1.. {
        let path = directory.join(format!("{name}-{number}.json"));
        if !path.exists() && !path.is_symlink() {
            storage::write(&path, &text)?;
        } else if !path.is_file() || fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            continue;
        }
        return Ok(TextSource::File(path));
    }
    unreachable!("a directory has finitely many files")
}
