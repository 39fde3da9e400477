//! One walk over a JSONata syntax tree that knows which names are bound where.

use jsonata_core::ast::{AstNode, BinaryOp, PathStep, Stage};

use super::signatures::{HIGHER_ORDER, has_property};
use crate::value::{Accessor, ReferencePath, Root};

/// The surroundings of a node.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    bound: Vec<String>,
    /// Inside a filter or a later step, where `$` and bare names mean something.
    pub has_context: bool,
    /// Where a function is expected, so that `$count` is no variable.
    pub is_function: bool,
}

impl Surroundings {
    pub(super) fn binds(&self, name: &str) -> bool {
        self.bound.iter().any(|bound| bound == name)
    }
}

type Visitor<'v> = &'v mut dyn FnMut(&mut AstNode, &Surroundings);

/// Calls `visitor` on every node after its children. A variable that heads a path is visited as
/// that path.
pub(super) fn visit(node: &mut AstNode, visitor: Visitor<'_>) {
    Walk { site: Surroundings::default(), visitor }.visit_node(node, false);
}

/// The state of visiting a syntax tree.
struct Walk<'v> {
    site: Surroundings,
    visitor: Visitor<'v>,
}

impl Walk<'_> {
    fn visit_node(&mut self, node: &mut AstNode, is_function: bool) {
        jsonata_core::value::with_stack(|| self.visit_children(node));
        self.site.is_function = is_function;
        (self.visitor)(node, &self.site);
    }

    fn visit_nodes<'n>(&mut self, nodes: impl IntoIterator<Item = &'n mut AstNode>) {
        for node in nodes {
            self.visit_node(node, false);
        }
    }

    fn visit_in_context<'n>(&mut self, nodes: impl IntoIterator<Item = &'n mut AstNode>) {
        let outer = std::mem::replace(&mut self.site.has_context, true);
        self.visit_nodes(nodes);
        self.site.has_context = outer;
    }

    fn visit_scope(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = self.site.bound.len();
        inside(self);
        self.site.bound.truncate(outer);
    }

    fn visit_children(&mut self, node: &mut AstNode) {
        match node {
            AstNode::Path { steps } => self.visit_scope(|walk| walk.visit_steps(steps)),
            AstNode::Block(statements) => self.visit_scope(|walk| walk.visit_nodes(statements)),
            AstNode::Lambda { params, body, .. } => self.visit_scope(|walk| {
                walk.site.bound.extend(params.iter().cloned());
                walk.visit_node(body, false);
            }),
            AstNode::Binary { op: BinaryOp::ColonEqual, lhs, rhs } => {
                let name = get_head_variable(lhs).map(str::to_owned);
                // A function may call itself; any other value sees the outer variable of that name.
                self.site
                    .bound
                    .extend(name.clone().filter(|_| matches!(**rhs, AstNode::Lambda { .. })));
                self.visit_node(rhs, false);
                self.site.bound.extend(name);
            }
            AstNode::Binary { op, lhs, rhs } => {
                self.visit_node(lhs, false);
                self.visit_node(rhs, *op == BinaryOp::ChainPipe);
            }
            AstNode::Function { name, args, .. } => {
                let function_at = has_property(name, HIGHER_ORDER).then_some(1);
                for (at, argument) in args.iter_mut().enumerate() {
                    self.visit_node(argument, Some(at) == function_at);
                }
            }
            AstNode::Call { procedure, args } => {
                self.visit_node(procedure, true);
                self.visit_nodes(args);
            }
            AstNode::Unary { operand, .. } | AstNode::FunctionApplication(operand) => {
                self.visit_node(operand, false)
            }
            AstNode::Array(items) | AstNode::ArrayGroup(items) => self.visit_nodes(items),
            AstNode::Object(pairs) => {
                self.visit_nodes(pairs.iter_mut().flat_map(|(key, value)| [key, value]))
            }
            AstNode::Conditional { condition, then_branch, else_branch } => {
                self.visit_nodes(
                    [&mut **condition, then_branch].into_iter().chain(else_branch.as_deref_mut()),
                );
            }
            AstNode::ObjectTransform { input, pattern } => {
                self.visit_grouping(input, pattern.iter_mut().flat_map(|(key, value)| [key, value]))
            }
            AstNode::Sort { input, terms } => {
                self.visit_grouping(input, terms.iter_mut().map(|(term, _)| term))
            }
            AstNode::Transform { location, update, delete } => {
                self.visit_in_context(
                    [&mut **location, update].into_iter().chain(delete.as_deref_mut()),
                );
            }
            _ => {}
        }
    }

    /// Grouping and sorting see the names that their input's steps bind.
    fn visit_grouping<'n>(
        &mut self,
        input: &mut AstNode,
        terms: impl Iterator<Item = &'n mut AstNode>,
    ) {
        self.visit_node(input, false);
        self.visit_scope(|walk| {
            if let AstNode::Path { steps } = input {
                for step in steps.iter() {
                    walk.bind_step(step);
                }
            }
            walk.visit_in_context(terms);
        });
    }

    fn bind_step(&mut self, step: &PathStep) {
        let positions = step
            .stages
            .iter()
            .filter_map(|stage| if let Stage::Index(name) = stage { Some(name) } else { None });
        self.site.bound.extend(step.focus.iter().chain(&step.index_var).chain(positions).cloned());
    }

    fn visit_steps(&mut self, steps: &mut [PathStep]) {
        for (position, step) in steps.iter_mut().enumerate() {
            match &mut step.node {
                AstNode::Variable(_) if position == 0 => {}
                first if position == 0 => self.visit_node(first, false),
                later => self.visit_in_context([later]),
            }
            self.bind_step(step);
            self.visit_in_context(step.stages.iter_mut().filter_map(|stage| {
                if let Stage::Filter(filter) = stage { Some(&mut **filter) } else { None }
            }));
        }
    }
}

/// The variable that `node` is, or starts with.
pub(super) fn get_head_variable(node: &AstNode) -> Option<&str> {
    match node {
        AstNode::Variable(name) => Some(name),
        AstNode::Path { steps } => match &steps.first()?.node {
            AstNode::Variable(name) => Some(name),
            _ => None,
        },
        _ => None,
    }
}

fn name(step: &PathStep) -> Option<&str> {
    match &step.node {
        AstNode::Name(name) | AstNode::String(name) => Some(name),
        _ => None,
    }
}

fn steps(node: &AstNode) -> &[PathStep] {
    if let AstNode::Path { steps } = node { steps } else { &[] }
}

/// The `input` of `$states.input`.
pub(super) fn get_states_member(node: &AstNode) -> Option<&str> {
    let [states, member, ..] = steps(node) else { return None };
    name(member)
        .filter(|_| states.stages.is_empty() && states.focus.is_none() && member.focus.is_none())
}

/// The plain start of a path, and whether that is all of it.
pub(super) fn address(node: &AstNode) -> Option<(ReferencePath, bool)> {
    let (mut address, own_steps) = match (get_head_variable(node)?, get_states_member(node)) {
        ("", _) => return None,
        ("states", Some("input")) => (ReferencePath::root(Root::Input), 1),
        ("states", Some("context")) => (ReferencePath::root(Root::Context), 1),
        ("states", Some("result")) => (ReferencePath::root(Root::Result), 1),
        ("states", Some("errorOutput")) => (ReferencePath::root(Root::Error), 1),
        ("states", _) => return None,
        (variable, _) => (
            ReferencePath { root: Root::Variables, steps: vec![Accessor::Key(variable.into())] },
            0,
        ),
    };
    for (position, step) in steps(node).iter().enumerate().skip(own_steps) {
        // After `@$name` the path goes on from the step before.
        if step.focus.is_some() || step.index_var.is_some() {
            return Some((address, false));
        }
        match name(step) {
            _ if position == own_steps => {}
            Some(name) => address.steps.push(Accessor::Key(name.into())),
            None => return Some((address, false)),
        }
        for stage in &step.stages {
            match stage {
                Stage::Filter(filter) if let AstNode::Number(index @ 0.0..1e9) = **filter => {
                    address.steps.push(Accessor::Index(index as i64))
                }
                _ => return Some((address, false)),
            }
        }
    }
    Some((address, true))
}

/// What `node` itself reads from outside the expression.
pub(super) fn reads(node: &AstNode, site: &Surroundings) -> Vec<ReferencePath> {
    match get_head_variable(node) {
        Some(name)
            if site.binds(name) || (site.is_function && matches!(node, AstNode::Variable(_))) =>
        {
            Vec::new()
        }
        Some("states") if get_states_member(node).is_none() => {
            vec![ReferencePath::root(Root::Input), ReferencePath::root(Root::Context)]
        }
        _ => address(node).map(|(address, _)| address).into_iter().collect(),
    }
}

/// A copy of `ast` in which each path that `replacement` answers for gives way to that answer,
/// and `$exists` of a path that `is_there` to true.
pub fn replace_reads(
    ast: &AstNode,
    is_there: impl Fn(&ReferencePath) -> bool,
    replacement: impl Fn(&ReferencePath) -> Option<AstNode>,
) -> AstNode {
    let mut copy = ast.clone();
    visit(&mut copy, &mut |node, site| {
        if let AstNode::Function { name, args, .. } = node
            && let ("exists", [argument]) = (name.as_str(), &args[..])
            && let Some((read, true)) = address(argument)
            && !site.binds("exists")
            && !reads(argument, site).is_empty()
            && is_there(&read)
        {
            *node = AstNode::Boolean(true);
        }
    });
    visit(&mut copy, &mut |node, site| {
        if let Some(replacement) = reads(node, site).iter().find_map(&replacement) {
            *node = replacement;
        }
    });
    copy
}
