//! Terraform: the state machines of one file, and of the local modules that it calls.
//! A value is Terraform's own or else unknown; this is no second Terraform.

mod digest;
mod expression;
mod formula;
mod functions;
mod module;
mod operators;
mod shown;
mod syntax;
mod template;
mod term;
mod types;
mod variables;

pub(super) use module::Modules;
pub(super) use shown::read_json;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::expression::{Evaluator, Instance};
use self::module::{Block, Module, is_hcl_name, needs_terraform, span_of};
use self::shown::{MACHINE_TYPES, TYPE_ATTRIBUTES};
use self::term::Term;
use super::asl::is_machine;
use super::boundary::check_boundary;
use super::code::Severity;
use super::diagnostic::Diagnostic;
use super::expansion_budget::one_reference_deeper;
use super::formula::Variability;
use super::loader::{Found, Loader, with_unique_names};
use super::location::{FileId, Span};
use super::tree::Node;
use crate::collections::{HashMap, HashSet};
use crate::limits;

/// Bounds the recursion of [`may_deploy_machine`].
const MAX_INSPECTED_MODULES: usize = 200;

pub(super) fn is_terraform_name(name: &str) -> bool {
    is_hcl_name(name) || name.ends_with(".tfvars")
}

pub(super) fn is_configuration(name: &str, text: &str) -> bool {
    const OPENINGS: [&str; 7] = [
        "resource \"",
        "module \"",
        "variable \"",
        "data \"",
        "provider \"",
        "locals {",
        "terraform {",
    ];
    let opens_block = |line: &str| OPENINGS.iter().any(|opening| line.starts_with(opening));
    !text.trim_start().starts_with('{')
        && (is_terraform_name(name) || text.lines().any(opens_block))
}

pub(super) fn read(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    file: FileId,
) -> Result<Vec<Found>, Diagnostic> {
    let directory = loader.files.directory(file);
    let has_neighbours = loader.files.origin(file).path().is_some();
    let mut module =
        if has_neighbours { modules.in_directory(loader, &directory) } else { Rc::default() };
    // A file that Terraform would not read under its name, or that has a fault to report.
    if !module.deployments.contains_key(&file) {
        let mut own =
            if has_neighbours { Module::read(loader, &directory) } else { Module::default() };
        own.add_file(loader, file)?;
        module = Rc::new(own);
    }
    let instance =
        Instance { module, root: directory, path: ".".into(), arguments: None, depth: 0 };
    Ok(machines(loader, modules, &instance, &[file]))
}

/// The machines that the blocks in `files` deploy.
fn machines(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    instance: &Instance,
    files: &[FileId],
) -> Vec<Found> {
    let mut found = Vec::new();
    for file in files {
        for key in &instance.module.deployments[file] {
            let block = &instance.module.blocks[key];
            // An override file only amends the block.
            if block.file != *file {
                continue;
            }
            match key.split('.').collect::<Vec<_>>()[..] {
                ["resource", kind, name] if MACHINE_TYPES.contains(&kind) => {
                    loader.variability = Variability::default();
                    let tree = resource(loader, instance, block);
                    found
                        .push((None, create_found(loader, instance, block, name.to_owned(), tree)));
                }
                ["module", name] => {
                    let inner = module_call(loader, modules, instance, name, block);
                    found.extend(inner.into_iter().map(|machine| (Some(name), machine)));
                }
                _ => {}
            }
        }
    }
    with_unique_names(found)
}

fn resource(
    loader: &mut Loader<'_>,
    instance: &Instance,
    block: &Block,
) -> Result<Node, Diagnostic> {
    let attributes = &block.attributes;
    let start = Span::new(block.file, 0..0);
    let Some(definition) = attributes.get("definition").or(attributes.get("definition_string"))
    else {
        return Err(needs_terraform("a machine in this file has no definition of its own", start));
    };
    let mut evaluator = Evaluator::new(loader, instance);
    if let Some(substitutions) = attributes.get("definition_substitutions") {
        evaluator.substitute(substitutions)?;
    }
    evaluator.definition(definition)
}

/// Completes the machine `tree` with the type that `block` declares or passes.
fn create_found(
    loader: &mut Loader<'_>,
    instance: &Instance,
    block: &Block,
    name: String,
    tree: Result<Node, Diagnostic>,
) -> Found {
    let attribute = TYPE_ATTRIBUTES.iter().find_map(|key| block.attributes.get(*key));
    let mut variability = loader.variability;
    let machine_type = attribute.map(|attribute| {
        let (value, own) = Evaluator::new(loader, instance).argument(attribute);
        variability.merge(own);
        value.into_node()
    });
    Found { variability, ..Found::new(Some(name), tree, machine_type.as_ref()) }
}

/// What a local module deploys with these arguments, or else each argument that is a machine.
fn module_call(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    caller: &Instance,
    name: &str,
    block: &Block,
) -> Vec<Found> {
    let source = get_source(block);
    let is_local = source.starts_with("./") || source.starts_with("../");
    // Evaluating the arguments of every module of a large repository exceeds the expansion budget.
    if is_local
        && !may_pass_machine(name, block)
        && let Ok(module) =
            open_local_module(loader, modules, &caller.root.join(&caller.path), block)
        && !may_deploy_machine(loader, modules, &module, &mut HashSet::default())
    {
        return Vec::new();
    }
    let mut evaluator = Evaluator::new(loader, caller);
    let mut arguments = HashMap::default();
    let mut passed = Vec::new();
    for (key, attribute) in &block.attributes {
        let argument = evaluator.argument(attribute);
        let is_meant = is_definition_argument(key, &argument.0)
            && sounds_like_step_functions(&format!("{source} {name} {key}"));
        let variability = argument.1;
        arguments.insert(key.clone(), argument);
        let tree = evaluator.definition(attribute);

        if tree.as_ref().map_or(is_meant, is_machine) {
            passed.push((key, tree, variability));
        }
    }
    let mut deployed = Vec::new();
    if is_local {
        let was_withheld = std::mem::take(&mut loader.files.secrets.any_withheld);
        deployed = local_module(loader, modules, caller, source, arguments, block)
            .unwrap_or_else(|fault| vec![Found::from_fault(Some(name.to_owned()), fault)]);
        // An argument must not stand in for a definition that the module keeps secret.
        if loader.files.secrets.any_withheld && !deployed.iter().any(|machine| machine.tree.is_ok())
        {
            passed.clear();
        }
        loader.files.secrets.any_withheld |= was_withheld;
    }
    let is_one = passed.len() == 1;
    match &mut deployed[..] {
        [only] if is_one && only.tree.is_ok() => only.name = Some(name.to_owned()),
        [_] if is_one => deployed.clear(),
        _ => {}
    }
    if deployed.is_empty() && !passed.is_empty() {
        for (key, tree, variability) in passed {
            loader.variability = variability;
            let name = if is_one { name.to_owned() } else { format!("{name}.{key}") };
            deployed.push(create_found(loader, caller, block, name, tree));
        }
    }
    deployed
}

fn get_source(call: &Block) -> &str {
    call.attributes.get("source").and_then(|source| source.expression.as_str()).unwrap_or_default()
}

/// Whether the names or the arguments of `call`, as written, suggest a state machine.
fn may_pass_machine(name: &str, call: &Block) -> bool {
    sounds_like_step_functions(&format!("{} {name}", get_source(call)))
        || call.attributes.iter().any(|(key, attribute)| {
            let text = format!("{key} {}", attribute.expression).to_lowercase();
            ["definition", "startat", "asl"].iter().any(|word| text.contains(word))
        })
}

/// Whether `module`, or a module below it that is not in `visited`, may deploy a state machine.
fn may_deploy_machine(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    module: &Rc<Module>,
    visited: &mut HashSet<*const Module>,
) -> bool {
    if !visited.insert(Rc::as_ptr(module)) {
        return false;
    }
    !module.faults.is_empty()
        || visited.len() > MAX_INSPECTED_MODULES
        || module.blocks.iter().any(|(key, block)| match key.split('.').collect::<Vec<_>>()[..] {
            ["resource", kind, _] => MACHINE_TYPES.contains(&kind),
            ["module", name] if may_pass_machine(name, block) => true,
            ["module", _] if get_source(block).starts_with('.') => {
                open_local_module(loader, modules, &module.directory, block)
                    .map_or(true, |inner| may_deploy_machine(loader, modules, &inner, visited))
            }
            _ => false,
        })
}

/// Reads the module that `call` names relative to `directory`, and redacts its sensitive arguments.
fn open_local_module(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    directory: &Path,
    call: &Block,
) -> Result<Rc<Module>, Diagnostic> {
    let directory: PathBuf = directory.join(get_source(call)).components().collect();
    check_boundary(&loader.start, &directory, loader.settings)
        .map_err(|fault| Diagnostic { span: Some(Span::new(call.file, 0..0)), ..fault })?;
    let module = modules.in_directory(loader, &directory);
    for (key, attribute) in &call.attributes {
        if module.may_be_sensitive(key) && loader.withhold_value() {
            loader.redact(span_of(&attribute.expression, attribute.file));
        }
    }
    Ok(module)
}

/// Returns whether the module argument `key` holds a definition, and not the location of one.
fn is_definition_argument(key: &str, argument: &Term) -> bool {
    const LOCATION_SUFFIXES: [&str; 10] =
        ["path", "file", "name", "dir", "bucket", "key", "location", "uri", "url", "arn"];
    let may_be_json = || {
        let text = argument.clone().into_text();
        argument.is_blank_or_unknown()
            || text.text().contains(['{', '"', '\n'])
            || matches!(argument, Term::Tree(tree) if tree.text().is_none())
    };
    key.contains("definition")
        && !LOCATION_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
        && may_be_json()
}

/// Other modules take a `definition` too, such as one for a container.
fn sounds_like_step_functions(names: &str) -> bool {
    ["step", "sfn", "state", "workflow"].iter().any(|word| names.to_lowercase().contains(word))
}

fn local_module(
    loader: &mut Loader<'_>,
    modules: &mut Modules,
    caller: &Instance,
    source: &str,
    arguments: HashMap<String, (Term, Variability)>,
    block: &Block,
) -> Result<Vec<Found>, Diagnostic> {
    let call = Span::new(block.file, 0..0);
    let depth = one_reference_deeper(caller.depth, call)?;
    loader.allowance.spend(limits::EXPANSION_BYTES / 10_000, call)?;
    let path: PathBuf = caller.path.join(source).components().collect();
    let module = open_local_module(loader, modules, &caller.root.join(&caller.path), block)?;
    let mut files: Vec<FileId> = module.deployments.keys().copied().collect();
    files.sort();
    loader.deployed.extend(files.iter().filter(|file| **file != block.file));
    let faults = module
        .faults
        .iter()
        .map(|fault| Found::from_fault(None, fault.clone().with_severity(Severity::Warning)))
        .collect::<Vec<_>>();
    let instance =
        Instance { module, root: caller.root.clone(), path, arguments: Some(arguments), depth };
    let mut found = machines(loader, modules, &instance, &files);
    found.extend(faults);
    Ok(found)
}
