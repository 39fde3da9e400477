//! `serverless.yml` with the serverless-step-functions plugin.

use std::cell::LazyCell;

use super::cloudformation;
use super::diagnostic::Diagnostic;
use super::expansion_budget::one_reference_deeper;
use super::formula::Formula;
use super::json::too_deep;
use super::loader::{Found, Loader};
use super::location::Span;
use super::splice::{Spliced, reference_name, references};
use super::tree::{Member, Node, NodeKind, Placeholder};
use crate::limits;

/// Whether `tree` is a service, or the part of one that lists its machines.
pub(super) fn is_service(tree: &Node) -> bool {
    machines_address(tree).is_some()
        || (tree.get("service").is_some() && tree.get("provider").is_some())
}

fn machines_address(tree: &Node) -> Option<&'static str> {
    let is_machine = |node: &Node| node.get("definition").is_some_and(super::asl::is_machine);
    if tree.get("stepFunctions").is_some() {
        Some("stepFunctions.stateMachines")
    } else if tree.get("stateMachines").is_some_and(|machines| machines.as_list().is_none()) {
        Some("stateMachines")
    } else {
        tree.members().iter().any(|member| is_machine(&member.value)).then_some("")
    }
}

pub(super) fn read(loader: &mut Loader<'_>, root: &Node) -> Result<Vec<Found>, Diagnostic> {
    loader.variability.add_source(Formula::from_source(&*loader.files.text(root.span.file)));
    let own_file = loader.variability;
    let mut service = Service { loader, root, nesting: 0 };
    let machines = match machines_address(root) {
        Some(address) => service.descend(root, address, 0)?,
        None => None,
    };
    let of_machines = std::mem::replace(&mut service.loader.variability, own_file);
    let resources = service.descend(root, "resources", 0)?.map(merged_resources);
    let of_resources = service.loader.variability;
    let resources_formula =
        LazyCell::new(|| resources.as_ref().map_or_default(Node::compute_formula));
    let mut found = Vec::new();
    for part in machines.iter().flat_map(as_parts) {
        if let Some(name) = part.unresolved_name() {
            let fault = Diagnostic::out_of_reach(
                format!("the machines come from {name}, which is not known here"),
                part.span,
            );
            found.push(Found::from_fault(None, fault.help("save what `serverless print` prints")));
        }
        for machine in part.members() {
            service.loader.variability = of_machines;
            let tree = service.definition(machine, resources.as_ref().unwrap_or(root));
            let machine_type = service.descend(&machine.value, "type", 0)?;
            let mut variability = service.loader.variability;
            // A definition may use the conditions and mappings in `resources`.
            if variability.selection.is_some() {
                variability.add_source(*resources_formula);
            }
            let machine = Found::new(Some(machine.key.to_string()), tree, machine_type.as_ref());
            found.push(Found { variability, ..machine });
        }
    }
    if let Some(resources) = &resources {
        loader.variability = of_resources;
        found.extend(cloudformation::read(loader, resources));
    }
    let nested = resources.iter().filter_map(|resources| resources.get("Resources"));
    for declared in machines.iter().chain(nested).flat_map(Node::members) {
        if declared.key_span.file != root.span.file {
            loader.deployed.insert(declared.key_span.file);
        }
    }
    Ok(found)
}

fn as_parts(node: &Node) -> &[Node] {
    node.as_list().unwrap_or(std::slice::from_ref(node))
}

/// The framework merges a list of templates, section by section.
fn merged_resources(resources: Node) -> Node {
    let mut sections: Vec<Member> = Vec::new();
    for section in as_parts(&resources).iter().flat_map(Node::members) {
        let earlier = sections.iter_mut().find(|earlier| earlier.key == section.key);
        match earlier.map(|earlier| &mut earlier.value.kind) {
            Some(NodeKind::Map(members)) => members.extend_from_slice(section.value.members()),
            _ => sections.push(section.clone()),
        }
    }
    Node::new(NodeKind::Map(sections), resources.span)
}

/// A variable that only the framework can work out.
fn unknown(name: &str, span: Span) -> Node {
    Spliced::placeholder(Placeholder::unresolved(name), span).into_node(span).into_plain()
}

/// One `serverless.yml`, against which its variables are resolved.
struct Service<'s, 'l> {
    loader: &'s mut Loader<'l>,
    root: &'s Node,
    /// Levels of the tree that is being built, across includes.
    nesting: usize,
}

/// Variables of the framework have a source, unlike the `${Name}` of a `Fn::Sub`.
fn is_variable(name: &str) -> bool {
    name.starts_with("file(") || (name.contains(':') && !name.starts_with("AWS::"))
}

/// Returns whether the first variable inside the variable `written` may select a file.
fn may_select_file(root: &Node, written: &str) -> bool {
    let prefix = written.split("${").next().unwrap_or_default();
    let mut keys = prefix.strip_prefix("self:").into_iter().flat_map(|address| address.split('.'));
    let sections = std::iter::successors(Some(root), |section| section.get(keys.next()?));
    let entries = sections.skip(1).last().into_iter().flat_map(Node::children);
    prefix.starts_with("file(") && !prefix.contains(')')
        || entries.map(Node::interpolated).any(|entry| entry.contains("${file("))
}

impl Service<'_, '_> {
    fn definition(&mut self, machine: &Member, template: &Node) -> Result<Node, Diagnostic> {
        let Some(definition) = self.descend(&machine.value, "definition", 0)? else {
            let message = format!("cannot find the definition of {}", machine.key);
            return Err(Diagnostic::out_of_reach(message, machine.key_span));
        };
        let mut tree = cloudformation::resolve(self.loader, template, &definition)?;
        self.loader.expand_marked(&mut tree, "#{", "}");
        Ok(tree)
    }
    /// The resolved value at a dotted `address` below `node`.
    fn descend(
        &mut self,
        node: &Node,
        address: &str,
        depth: usize,
    ) -> Result<Option<Node>, Diagnostic> {
        if address.is_empty() {
            return self.resolve(node, depth).map(Some);
        }
        if node.text().is_some() {
            let resolved = self.resolve(node, depth)?;
            if resolved.text().is_none() {
                return self.descend(&resolved, address, depth);
            }
            // What lies below an unknown value is unknown too, not absent.
            return Ok(Some(resolved).filter(Node::is_unresolved));
        }
        let (key, rest) = address.split_once('.').unwrap_or((address, ""));
        let child = node.get(key).or_else(|| node.items().get(key.parse::<usize>().ok()?));
        child.map_or(Ok(None), |child| self.descend(child, rest, depth))
    }

    fn resolve(&mut self, node: &Node, depth: usize) -> Result<Node, Diagnostic> {
        self.loader
            .allowance
            .spend(size_of::<Member>() + node.text().map_or(0, str::len), node.span)?;
        if self.nesting > limits::NESTING {
            return Err(too_deep(node.span));
        }
        self.nesting += 1;
        let resolved = match &node.kind {
            NodeKind::List(items) => {
                let items = items.iter().map(|item| self.resolve(item, depth));
                items
                    .collect::<Result<_, _>>()
                    .map(|items| Node::new(NodeKind::List(items), node.span))
            }
            NodeKind::Map(members) => {
                let members = members.iter().map(|Member { key, key_span, value }| {
                    Ok(Member {
                        key: key.clone(),
                        key_span: *key_span,
                        value: self.resolve(value, depth)?,
                    })
                });
                members
                    .collect::<Result<_, _>>()
                    .map(|members| Node::new(NodeKind::Map(members), node.span))
            }
            NodeKind::String(text) | NodeKind::Plain(text) if !node.is_unresolved() => {
                self.interpolate(text, node, depth)
            }
            _ => Ok(node.clone()),
        };
        self.nesting -= 1;
        resolved
    }

    /// A string that is one variable and nothing else takes that variable's type.
    fn interpolate(&mut self, text: &str, node: &Node, depth: usize) -> Result<Node, Diagnostic> {
        let variables: Vec<_> = references(text)
            .filter(|range| is_variable(reference_name(&text[range.clone()])))
            .collect();
        match variables.as_slice() {
            [] => Ok(node.clone()),
            [whole] if whole.len() == text.len() => {
                self.variable(reference_name(text), node.span, depth)
            }
            _ => {
                let replaced = self.loader.text_of(node).replaced(variables.into_iter(), |range| {
                    let value = self.variable(reference_name(&text[range]), node.span, depth)?;
                    Ok(Spliced::at(value.interpolated(), node.span).through(&value.placeholders))
                });
                replaced.map(|text| text.into_node(node.span))
            }
        }
    }

    /// The value of `${first, second, ...}`: the first alternative that has one.
    fn variable(&mut self, written: &str, span: Span, depth: usize) -> Result<Node, Diagnostic> {
        let depth = one_reference_deeper(depth, span)?;
        let inner = self.interpolate(written, &Node::string(written, span), depth)?;
        if inner.has_open_placeholder() {
            self.loader.variability.add_selection(span);
            if may_select_file(self.root, written) {
                self.loader.variability.add_source(Formula::Unread);
            }
        }
        let alternatives = inner.interpolated();
        let (name, mut fallback) = alternatives.split_once(',').unwrap_or((&alternatives, ""));
        if inner.is_unresolved() {
            return Ok(inner);
        }
        let name = name.trim();
        if let Some(set) = self.loader.settings.get(name) {
            return Ok(Spliced::placeholder(set, span).into_node(span).into_plain());
        }
        fallback = fallback.trim();
        let own =
            self.source(name, span, depth)?.filter(|value| fallback.is_empty() || !value.is_null());
        // The deployment may have a value for the name that was passed over.
        let is_fallback = own.is_none();
        let value = match own {
            Some(value) => value,
            None if fallback.is_empty() => return Ok(unknown(name, span)),
            None if fallback.starts_with(['\'', '"']) => {
                Node::string(fallback.trim_matches(['\'', '"']), span)
            }
            None if is_variable(fallback) => self.variable(fallback, span, depth)?,
            None => Node::new(NodeKind::Plain(fallback.into()), span),
        };
        let origin = if is_fallback {
            "its fallback".into()
        } else {
            self.loader.files.origin(span.file).name()
        };
        if value.is_unresolved() {
            return Ok(if value.interpolated().starts_with("${file(") {
                unknown(name, span)
            } else {
                value
            });
        }
        let is_adjustable = is_fallback || name.starts_with("param:");
        let placeholder =
            Placeholder::filled(name, value.interpolated(), origin).adjustable_if(is_adjustable);
        let is_structure = value.children().next().is_some();
        let marked =
            if is_structure && !is_adjustable { value } else { value.through(&[placeholder]) };
        Ok(marked.through(&inner.placeholders))
    }

    /// The environment and remote sources are never consulted: they are the deployment's, not ours.
    fn source(&mut self, name: &str, span: Span, depth: usize) -> Result<Option<Node>, Diagnostic> {
        let root = self.root;
        if let Some((path, address)) =
            name.strip_prefix("file(").and_then(|rest| rest.split_once(')'))
        {
            let path = path.trim_matches(['\'', '"', ' ']);
            if [".js", ".cjs", ".mjs", ".ts"].iter().any(|code| path.ends_with(code)) {
                return Ok(Some(unknown(name, span)));
            }
            let path = self.loader.files.directory(root.span.file).join(path);
            if self.loader.withhold_file(&path) {
                return Ok(Some(unknown(name, span)));
            }
            let file = match self.loader.include(&path, span) {
                // A file that only a deployment has, such as its secrets, leaves the variable
                // unresolved.
                Err(_) if !path.exists() => return Ok(None),
                file => file?,
            };
            let tree = self.loader.parse(file)?;
            return self.descend(&tree, address.trim_start_matches(':'), depth);
        }
        match name.split_once(':') {
            Some(("self", address)) => self.descend(root, address, depth),
            Some(("sls", "stage")) => {
                self.variable("opt:stage, self:provider.stage, 'dev'", span, depth).map(Some)
            }
            Some(("param", key)) => {
                let stage = self.variable("sls:stage", span, depth)?;
                if stage.has_open_placeholder() {
                    self.loader.variability.add_selection(span);
                }
                let stage = stage.interpolated();
                let places = [stage.as_str(), "default"].map(|stage| {
                    [format!("params.{stage}.{key}"), format!("stages.{stage}.params.{key}")]
                });
                places
                    .as_flattened()
                    .iter()
                    .find_map(|place| self.descend(root, place, depth).transpose())
                    .transpose()
            }
            _ => Ok(None),
        }
    }
}
