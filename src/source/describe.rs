//! The output of `describe-state-machine` and `describe-state-machine-for-execution`.

use super::diagnostic::Diagnostic;
use super::loader::{Found, Loader};
use super::tree::Node;
use super::{asl, cloudformation, json};

/// A deployed definition has no placeholders left, so `${...}` in its string is plain text.
pub(super) fn read(loader: &mut Loader<'_>, output: &Node) -> Option<Found> {
    // A Kubernetes manifest of ACK or Crossplane has the same fields under `spec`.
    let spec = output.get("spec").filter(|_| output.text_of("kind") == Some("StateMachine"));
    let output = spec.map_or(output, |spec| spec.get("forProvider").unwrap_or(spec));
    // `--query definition` leaves only the string.
    let definition = output.get("definition").unwrap_or(output);
    let tree = match definition.text() {
        Some(text) if text == "{}" || text.contains("\"States\"") => {
            let content = loader.text_of(definition);
            json::parse(&loader.files.embed(content, "definition"))
        }
        // A machine of serverless.yml in a file of its own.
        None if output.get("definition").is_some_and(asl::is_machine) => {
            cloudformation::standalone(loader, definition.clone())
        }
        _ => return None,
    };
    let tree = tree.and_then(|tree| match tree.as_map() {
        Some([]) => Err(Diagnostic::out_of_reach(
            "the definition was left out of this output (METADATA_ONLY)",
            definition.span,
        )),
        _ => Ok(tree),
    });
    let name = output.text_of("name").map(str::to_owned);
    Some(match output.get("type").or(output.get("type_")) {
        // In a manifest or in serverless.yml, an absent type means Standard.
        None if spec.is_none() && definition.text().is_some() => Found::without_type(name, tree),
        machine_type => Found::new(name, tree, machine_type),
    })
}
