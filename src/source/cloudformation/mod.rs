//! CloudFormation and SAM templates, including those that `cdk synth` writes.

mod for_each;
mod functions;

use std::path::{Path, PathBuf};

use self::for_each::is_loop;
use self::functions::{bound, call, is_no_value};
use super::code::Code;
use super::diagnostic::Diagnostic;
use super::expansion_budget::one_reference_deeper;
use super::formula::Formula;
use super::json;
use super::loader::{Found, Loader, is_json, with_unique_names};
use super::settings::Settings;
use super::splice::Replacement;
use super::tree::{Member, Node, NodeKind, Placeholder};
use super::yaml_1_1::settle_types;
use crate::text::quote_shell_word;

const MACHINE_TYPES: [&str; 2] =
    ["AWS::StepFunctions::StateMachine", "AWS::Serverless::StateMachine"];

/// Whether `tree` is a template, or a part that a build step pastes under `Resources`.
pub(super) fn is_template(tree: &Node) -> bool {
    resources(tree).iter().any(|resource| {
        is_loop(&resource.key)
            || resource.value.text_of("Type").is_some_and(|kind| kind.contains("::"))
    })
}

fn resources(root: &Node) -> &[Member] {
    root.get("Resources").unwrap_or(root).members()
}

/// The machines of a template and of the local stacks nested in it.
pub(super) fn read(loader: &mut Loader<'_>, root: &Node) -> Vec<Found> {
    Template::new(loader, root).machines()
}

/// Part of a template that is opened by itself, so that only `--set` can fill its placeholders.
pub(super) fn standalone(loader: &mut Loader<'_>, tree: Node) -> Result<Node, Diagnostic> {
    let mut tree = resolve(loader, &tree, &tree)?;
    let settings = loader.settings;
    loader.expand_tree(&mut tree, &|name| {
        Replacement::Placeholder(settings.get_or_unresolved(name))
    })?;
    Ok(tree)
}

/// `node` with its intrinsic functions worked out against the template `root`.
pub(super) fn resolve(
    loader: &mut Loader<'_>,
    root: &Node,
    node: &Node,
) -> Result<Node, Diagnostic> {
    Template::new(loader, root).resolve(node)
}

/// One template, as one stack deploys it.
struct Template<'t, 'l> {
    loader: &'t mut Loader<'l>,
    root: &'t Node,
    /// The parameters that the parent stack passes, then the variables of the enclosing loops.
    arguments: Vec<Placeholder>,
    /// How many `Fn::ForEach` loops enclose the current node.
    loop_depth: usize,
    /// How many stacks it is nested in.
    depth: usize,
    /// SAM turns each intrinsic function in a definition into a substitution, and so into a
    /// string.
    is_in_sam_definition: bool,
    /// The cached formula of the sections other than `Resources`.
    sections_formula: Option<Formula>,
}

impl<'t, 'l> Template<'t, 'l> {
    fn new(loader: &'t mut Loader<'l>, root: &'t Node) -> Self {
        Self {
            loader,
            root,
            arguments: Vec::new(),
            loop_depth: 0,
            depth: 0,
            is_in_sam_definition: false,
            sections_formula: None,
        }
    }

    fn machines(&mut self) -> Vec<Found> {
        let mut found = Vec::new();
        let visited = self.visit_members(resources(self.root), &mut |template, key, resource| {
            let (name, outer) = (Some(key.to_string()), template.loader.variability);
            match resource.value.text_of("Type") {
                Some(kind) if MACHINE_TYPES.contains(&kind) => {
                    let machine_type = template.resolve_machine_type(&resource.value);
                    let tree = template.machine(resource);
                    if template.loader.variability.selection.is_some() {
                        template.add_source(&resource.value);
                    }
                    let machine = Found::new(name, tree, machine_type.as_ref());
                    found.push((
                        None,
                        Found { variability: template.loader.variability, ..machine },
                    ));
                }
                Some("AWS::CloudFormation::Stack" | "AWS::Serverless::Application") => {
                    let inner = template
                        .nested_stack(&resource.value)
                        .unwrap_or_else(|fault| vec![Found::from_fault(name, fault)]);
                    found.extend(inner.into_iter().map(|machine| (Some(key.clone()), machine)));
                }
                _ => {}
            }
            template.loader.variability = outer;
            Ok(())
        });
        found.extend(visited.err().map(|fault| (None, Found::from_fault(None, fault))));
        with_unique_names(found)
    }

    /// A stack whose template is no local file is not part of this project.
    fn nested_stack(&mut self, resource: &Node) -> Result<Vec<Found>, Diagnostic> {
        let property = |name| resource.get("Properties")?.get(name);
        let written = property("TemplateURL").or(property("Location")).and_then(Node::text);
        let synthesised = resource.get("Metadata").and_then(|data| data.text_of("aws:asset:path"));
        let directory = self.loader.files.directory(resource.span.file);
        let Some(path) = written
            .or(synthesised)
            .map(|path| directory.join(path))
            .filter(|path| self.loader.settings.request_file(path))
        else {
            return Ok(Vec::new());
        };
        let depth = one_reference_deeper(self.depth, resource.span)?;
        let arguments = self.bindings(property("Parameters"), "the parent stack")?;
        self.add_source(resource);
        let file = self.loader.include(&path, resource.span)?;
        let mut root = self.loader.parse(file)?;
        settle_types(&mut root);
        self.loader.allowance.spend(root.weight(), resource.span)?;
        if file != self.root.span.file {
            self.loader.deployed.insert(file);
        }
        Ok(Template { arguments, depth, ..Template::new(self.loader, &root) }.machines())
    }

    /// Records the source of `resource`, with the sections that it may refer to.
    fn add_source(&mut self, resource: &Node) {
        let root = self.root;
        let sections = *self.sections_formula.get_or_insert_with(|| {
            let sections = ["Parameters", "Conditions", "Mappings"].map(|key| root.get(key));
            Formula::from_source(sections.map(|section| section.map(Node::compute_formula)))
        });
        self.loader.variability.add_source(sections.combine(resource.compute_formula()));
    }

    /// `StateMachineType`, or SAM's `Type`. `None` if it is omitted or cannot be resolved.
    fn resolve_machine_type(&mut self, resource: &Node) -> Option<Node> {
        let properties = resource.get("Properties")?;
        self.resolve(properties.get("StateMachineType").or(properties.get("Type"))?).ok()
    }

    fn machine(&mut self, resource: &Member) -> Result<Node, Diagnostic> {
        let property =
            |name| resource.value.get("Properties").and_then(|properties| properties.get(name));
        let substitutions =
            self.bindings(property("DefinitionSubstitutions"), "DefinitionSubstitutions")?;
        let settings = self.loader.settings;
        let substitute = |name: &str| {
            Replacement::Placeholder(
                bound(&substitutions, name).unwrap_or_else(|| settings.get_or_unresolved(name)),
            )
        };
        let encoded =
            property("DefinitionString").and_then(|string| string.get("Fn::ToJsonString"));
        let inline = property("Definition").or(encoded);
        let included = inline
            .and_then(|inline| inline.get("Fn::Transform")?.get("Parameters")?.get("Location"));
        if let Some(location) =
            included.or(property("DefinitionUri")).or(property("DefinitionS3Location"))
        {
            let directory = self.loader.files.directory(location.span.file);
            let local = location
                .text()
                .filter(|path| !path.contains("://"))
                .map(|path| directory.join(path));
            let path = local
                .or_else(|| find_cdk_asset(&directory, location, self.loader.settings))
                .ok_or_else(|| in_s3(location))?;
            let is_fragment = self.root.get("Resources").is_none();
            let file = match self.loader.include(&path, location.span) {
                Err(_) if is_fragment && !path.exists() => {
                    let message =
                        "this path is relative to the template that a build makes of this fragment";
                    return Err(Diagnostic::out_of_reach(message, location.span)
                        .help("check the assembled template, or the definition's own file"));
                }
                file => file?,
            };
            if included.is_none() || is_json(&self.loader.files.text(file)) {
                return self.loader.parse_expanded(file, &substitute);
            }
            // An included file becomes part of the template before anything is substituted.
            let mut tree = self.loader.parse(file)?;
            settle_types(&mut tree);
            tree = self.resolve(&tree)?;
            self.loader.expand_tree(&mut tree, &substitute)?;
            Ok(tree)
        } else if let Some(inline) = inline {
            self.is_in_sam_definition = resource.value.text_of("Type") == Some(MACHINE_TYPES[1]);
            let resolved = self.resolve(inline);
            self.is_in_sam_definition = false;
            let mut tree = resolved?;
            self.loader.expand_tree(&mut tree, &substitute)?;
            Ok(tree)
        } else if let Some(string) = property("DefinitionString") {
            let text = self.text(string)?;
            json::parse(&self.loader.expand(&text, &substitute)?)
        } else {
            Err(Diagnostic::unreadable(
                format!("{} has no definition", resource.key),
                resource.key_span,
            ))
        }
    }

    fn resolve(&mut self, node: &Node) -> Result<Node, Diagnostic> {
        if let Some((branch, condition)) = self.chosen_branch(node)? {
            let mut chosen = self.resolve(branch)?.through(&[condition]);
            if self.is_in_sam_definition
                && matches!(chosen.kind, NodeKind::Number(_) | NodeKind::Bool(_))
            {
                chosen.kind = NodeKind::String(chosen.interpolated().into());
            }
            return Ok(chosen);
        }
        let kind = match &node.kind {
            _ if is_no_value(node) => return Ok(node.clone()),
            _ if let Some((function, argument)) = call(node) => {
                let resolved = self.text(node)?.into_node(node.span);
                // An undecided `Fn::If` has the type of a branch.
                let is_typed =
                    |branch: &Node| matches!(branch.kind, NodeKind::Number(_) | NodeKind::Bool(_));
                let keeps_type = function == "Fn::If"
                    && !self.is_in_sam_definition
                    && argument.items().iter().any(is_typed);
                return Ok(if keeps_type { resolved.into_plain() } else { resolved });
            }
            NodeKind::List(items) => {
                let mut items =
                    items.iter().map(|item| self.resolve(item)).collect::<Result<Vec<_>, _>>()?;
                items.retain(|item| !is_no_value(item));
                NodeKind::List(items)
            }
            NodeKind::Map(members) => {
                let mut resolved = Vec::with_capacity(members.len());
                self.visit_members(members, &mut |template, key, member| {
                    let value = template.resolve(&member.value)?;
                    if !is_no_value(&value) {
                        resolved.push(Member { key, key_span: member.key_span, value });
                    }
                    Ok(())
                })?;
                NodeKind::Map(resolved)
            }
            _ => return Ok(node.clone()),
        };
        Ok(Node::new(kind, node.span))
    }
}

fn in_s3(location: &Node) -> Diagnostic {
    let message = "this definition is in S3, and sfnwhy reads local files only";
    let fault = Diagnostic::out_of_reach(message, location.span).with_code(Code::REMOTE_DEFINITION);
    let from_parts =
        || Some(format!("s3://{}/{}", location.text_of("Bucket")?, location.text_of("Key")?));
    match location.text().map(str::to_owned).or_else(from_parts) {
        Some(address) => fault.help(format!(
            "fetch it with `aws s3 cp {} definition.json`",
            quote_shell_word(&address)
        )),
        None => fault,
    }
}

/// `cdk synth` leaves a file that is to be uploaded beside the template, or above a Stage's directory.
fn find_cdk_asset(directory: &Path, location: &Node, settings: &Settings) -> Option<PathBuf> {
    const NESTED_STAGES: usize = 4;
    let name = format!("asset.{}", location.text_of("Key")?);
    let directories =
        std::iter::successors(Some(directory.to_owned()), |inner| Some(inner.join("..")));
    directories
        .take(NESTED_STAGES)
        .map(|directory| directory.join(&name))
        .find(|asset| settings.request_file(asset))
}
