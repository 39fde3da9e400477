//! Whether a file shows a sign of a state machine, decided without parsing it.

use std::io::Read;
use std::path::Path;

use memchr::memmem;

use super::files::TextSource;
use crate::limits;

const EXTENSIONS: &str =
    "json jsonc yaml yml asl template tf tofu tftpl tpl tmpl j2 jinja jinja2 jsonnet libsonnet";

/// A file that has every substring of one entry, white space aside, defines a machine.
const MACHINE_SIGNS: [&[&str]; 15] = [
    &["StartAt\""],
    &["StartAt\\"],
    &["StartAt'"],
    &["StartAt:"],
    &["StartAt="],
    &["\"Choices\":", "Next"],
    &["Choices:", "Next"],
    &["\"States\":", "\"Type\":"],
    &["\"states\":", "\"Type\":", "\"startAt\":"],
    &["States:", "Type:", "End:"],
    &["::StateMachine"],
    &["stepFunctions", "stateMachines"],
    &["resource", "_state_machine\"", "definition"],
    &["module\"", "definition", "step"],
    &["module\"", "definition", "sfn"],
];

/// A file that has one of these is parsed, since it may lead to a machine.
const WEAK_SIGNS: [&str; 12] = [
    "StartAt",
    "startAt",
    "\"States\"",
    "States:",
    "\"Choices\"",
    "Choices:",
    "::StateMachine",
    "::CloudFormation::Stack",
    "::Serverless::Application",
    "stepFunctions",
    "_state_machine",
    "module \"",
];

/// Whether a failure to parse the file `name`, which holds `content`, is worth a finding.
pub(super) fn shows_machine(name: &str, content: &[u8]) -> bool {
    let mut bytes = content.to_vec();
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    is_asl_name(name)
        || MACHINE_SIGNS.iter().any(|parts| parts.iter().all(|part| contains(&bytes, part)))
}

/// Whether `name` declares a definition, as `orders.asl.json` does.
pub(super) fn is_asl_name(name: &str) -> bool {
    let name = normalize_name(name);
    [".asl", ".asl.json", ".asl.yaml", ".asl.yml"].iter().any(|suffix| name.ends_with(suffix))
}

pub(super) fn has_known_extension(path: &Path) -> bool {
    let name = normalize_name(&path.to_string_lossy());
    Path::new(&name)
        .extension()
        .is_some_and(|actual| EXTENSIONS.split(' ').any(|known| actual == known))
}

/// `name` in lower case, without a `.gz` suffix.
fn normalize_name(name: &str) -> String {
    name.to_ascii_lowercase().trim_end_matches(".gz").to_owned()
}

/// The start of the file at `path`, or `None` if it cannot be read. Without its zero bytes, a sign
/// in UTF-16 is the same sign in ASCII.
fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let reader = TextSource::File(path.into()).open().ok()?;
    reader.take(2 * limits::FILE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    if bytes.contains(&0) {
        bytes.retain(|byte| *byte != 0);
    }
    Some(bytes)
}

/// Looks at bytes, so that a machine in a wrong encoding is found too, and then reported.
pub fn may_hold_machine(path: &Path) -> bool {
    if !path.is_file() {
        // A dangling symlink is reported when it is read.
        return path.is_symlink() && !path.exists() && is_asl_name(&path.to_string_lossy());
    }
    let Some(bytes) = read_bytes(path) else { return has_known_extension(path) };
    if !has_known_extension(path) {
        // Prose and source code quote definitions, so the file must itself start like one.
        let starts =
            ["{", "---", "Comment:", "StartAt:", "AWSTemplateFormatVersion:", "Resources:"];
        let is_other_format = path.extension().is_some_and(|own| own == "md" || own == "jsonl");
        return !is_other_format
            && starts.iter().any(|start| bytes.trim_ascii_start().starts_with(start.as_bytes()))
            && shows_machine("", &bytes);
    }
    let name = path.to_string_lossy();
    let has_weak_sign = WEAK_SIGNS.iter().any(|sign| contains(&bytes, sign));
    let is_parsable = bytes.len() <= limits::FILE_BYTES && str::from_utf8(&bytes).is_ok();
    is_asl_name(&name) || (has_weak_sign && (is_parsable || shows_machine(&name, &bytes)))
}

fn contains(bytes: &[u8], sign: &str) -> bool {
    memmem::find(bytes, sign.as_bytes()).is_some()
}
