//! Tells the forms of a file apart, by its content.

use std::path::Path;

use super::asl::{Definition, Extent};
use super::code::{Code, Severity};
use super::diagnostic::Diagnostic;
use super::expansion_budget::ExpansionBudget;
use super::formula::Variability;
use super::loader::{Found, Loader, is_json};
use super::location::FileId;
use super::splice::{Replacement, references};
use super::tree::Node;
use super::yaml_1_1::settle_types;
use super::{asl, cloudformation, describe, foreign, serverless, signs, terraform};

/// One machine of a file or a directory.
#[derive(Debug)]
pub struct Entry {
    pub name: Option<String>,
    pub definition: Result<Definition, Diagnostic>,
    /// Whether the file declares the machine's type as `EXPRESS`. `None` if its form has no type, as ASL.
    pub is_express: Option<bool>,
    pub variability: Variability,
}

impl Entry {
    pub(super) fn from_fault(fault: Diagnostic) -> Self {
        Self {
            name: None,
            definition: Err(fault),
            is_express: None,
            variability: Variability::default(),
        }
    }
}

/// Whether a lone state or rule counts. In a directory it is more likely part of something else.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AcceptedForms {
    WholeMachines,
    PiecesToo,
}

/// Reads files of any form. Terraform's files are parsed once for all those of their directory.
pub(super) struct FormReader<'a> {
    pub loader: Loader<'a>,
    modules: terraform::Modules,
}

impl<'a> FormReader<'a> {
    pub(super) fn new(loader: Loader<'a>) -> Self {
        Self { loader, modules: terraform::Modules::default() }
    }

    pub(super) fn read(&mut self, file: FileId, accepted: AcceptedForms) -> Vec<Entry> {
        self.loader.allowance = ExpansionBudget::default();
        self.loader.variability = Variability::default();
        let name = self.loader.files.origin(file).name();
        let text = self.loader.files.text(file);
        let may_pass_over =
            accepted == AcceptedForms::WholeMachines || self.loader.settings.is_listed;
        let shows_machine = || signs::shows_machine(&name, text.as_bytes());
        let found = match self.recognise(file) {
            Ok(found) => found,
            Err(_) if may_pass_over && !shows_machine() => return Vec::new(),
            Err(fault) => vec![Found::from_fault(None, fault)],
        };
        let files = &*self.loader.files;
        let is_asl_file = signs::is_asl_name(&name);
        let mut entries = Vec::new();
        for Found { name, tree, is_express, variability } in found {
            let definition = match tree
                .and_then(|tree| foreign::reject_placeholder_map(tree, files))
            {
                Ok(tree) if name.is_none() && is_asl_file && asl::lacks_states(&tree) => {
                    let message = "the file is named like a definition, but has no states";
                    Err(Diagnostic::unreadable(message, tree.span)
                        .help("a definition has StartAt and States"))
                }
                Ok(tree) => {
                    let nested = (may_pass_over && !asl::is_machine(&tree))
                        .then(|| Some(asl::find_nested_machine(&tree)?.span))
                        .flatten();
                    match (as_definition(tree, name.is_some(), accepted), nested) {
                        (Ok(None), Some(span)) => {
                            let message =
                                "this definition is in a kind of file that sfnwhy does not read";
                            Err(Diagnostic::finding(Code::UNKNOWN_DEFINITION, message, span)
                                .help("to check it, put it in a file of its own"))
                        }
                        (definition, _) => definition,
                    }
                }
                Err(fault) => Err(foreign::excuse_build_placeholder(fault, files)),
            };
            if let Some(definition) =
                definition.map_err(|fault| files.locate_diagnostic(fault)).transpose()
            {
                entries.push(Entry { name, definition, is_express, variability });
            }
        }
        if entries.iter().all(|entry| entry.name.is_none() && entry.definition.is_err())
            && !terraform::is_terraform_name(&name)
            && (!may_pass_over || shows_machine())
            && let Some(form) = foreign::source_code(&name, &text)
        {
            let form = form.with_severity(if accepted == AcceptedForms::PiecesToo {
                Severity::Error
            } else {
                Severity::Note
            });
            return vec![Entry::from_fault(form)];
        }
        entries
    }

    /// A new form gets its branch here.
    fn recognise(&mut self, file: FileId) -> Result<Vec<Found>, Diagnostic> {
        let loader = &mut self.loader;
        let text = loader.files.text(file);
        if terraform::is_configuration(&loader.files.origin(file).name(), &text) {
            return terraform::read(loader, &mut self.modules, file);
        }
        let mut as_written = loader.parse(file);
        if let Ok(tree) = &mut as_written {
            if loader
                .files
                .origin(file)
                .path()
                .and_then(Path::file_name)
                .is_some_and(|name| foreign::is_jinja_name(&name.to_string_lossy()))
            {
                loader.expand_marked(tree, "{{", "}}");
            }
            if cloudformation::is_template(tree) {
                settle_types(tree);
                return Ok(cloudformation::read(loader, tree));
            } else if serverless::is_service(tree) {
                return serverless::read(loader, tree);
            } else if let Some(shown) = terraform::read_json(loader, tree) {
                return Ok(shown);
            } else if let Some(described) = describe::read(loader, tree) {
                return Ok(vec![described]);
            }
        }
        let settings = loader.settings;
        let tree = match as_written {
            // In JSON a placeholder may stand unquoted, so the text is filled in before it is
            // parsed.
            _ if is_json(&text) && references(&text).next().is_some() => loader
                .parse_expanded(file, &|name| {
                    Replacement::Placeholder(settings.get_or_unresolved(name))
                })?,
            Ok(tree) if !is_json(&text) => cloudformation::standalone(loader, tree)?,
            other => other?,
        };
        let items = tree.items();
        if !items.is_empty()
            && items.iter().all(|item| asl::is_machine(item) && asl::has_states(item))
        {
            let get_name = |index: usize| (items.len() > 1).then(|| index.to_string());
            let machines = items.iter().enumerate();
            return Ok(machines
                .map(|(index, item)| Found::without_type(get_name(index), Ok(item.clone())))
                .collect());
        }
        Ok(vec![Found::without_type(None, Ok(tree))])
    }
}

/// `is_declared` where a template says that `tree` is a machine. `None` if it is something else.
fn as_definition(
    tree: Node,
    is_declared: bool,
    accepted: AcceptedForms,
) -> Result<Option<Definition>, Diagnostic> {
    let states = tree.get("States");
    if is_declared
        && let Some(unknown) =
            [Some(&tree), states].into_iter().flatten().find(|node| node.is_unresolved())
    {
        return Err(Diagnostic::out_of_reach(
            "only a deployment can work out this definition",
            unknown.span,
        ));
    }
    let has_start = asl::has_start(&tree);
    let has_states = asl::has_states(&tree);
    // Half a machine is a broken one.
    let is_machine = has_states
        || match accepted {
            AcceptedForms::PiecesToo => has_start,
            AcceptedForms::WholeMachines => {
                asl::is_machine(&tree)
                    || (has_start && tree.children().flat_map(Node::children).any(asl::is_state))
            }
        };
    if is_declared || is_machine {
        return Ok(Some(Definition { tree, extent: Extent::Machine }));
    }
    Ok(if accepted == AcceptedForms::PiecesToo { asl::piece(tree) } else { None })
}
