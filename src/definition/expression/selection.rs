//! Decomposes paths, filters, maps and bindings, so that an analysis can construct a value from
//! which they select something.

use jsonata_core::ast::{AstNode, BinaryOp, PathStep, Stage};

use super::{Expression, walk};
use crate::value::Accessor;

/// The variable that stands for the context item. No expression can spell it.
const CONTEXT_ITEM: &str = "context item";

/// One value that an expression may select from `source`. It may select others too.
#[derive(Debug)]
pub struct Selection {
    pub source: Expression,
    /// The path of the value in `source`. A filter or a computed index becomes index 0.
    pub steps: Vec<Accessor>,
    /// Each predicate, with the number of `steps` that lead to the item that it tests. The
    /// predicate of `$map` is `true`.
    pub filters: Vec<(usize, Lambda)>,
    /// Computes the result from the selected value.
    pub projection: Option<Lambda>,
}

/// An expression in which the variable `parameter` is bound.
#[derive(Debug)]
pub struct Lambda {
    pub parameter: String,
    pub body: Expression,
}

impl Expression {
    /// Returns `None` unless this is a path, `$filter`, `$single`, `$map`, or a block that starts
    /// with a binding.
    pub fn to_selection(&self) -> Option<Selection> {
        self.decompose(&self.ast)
    }

    fn decompose(&self, node: &AstNode) -> Option<Selection> {
        match node {
            AstNode::Path { steps } => self.decompose_path(node, steps),
            AstNode::Block(statements) => match &statements[..] {
                [only] => self.decompose(only),
                [AstNode::Binary { op: BinaryOp::ColonEqual, lhs, rhs }, others @ ..] => {
                    let body =
                        self.bind(walk::get_head_variable(lhs)?, AstNode::Block(others.to_vec()));
                    Some(Selection { projection: Some(body), ..self.select_whole(rhs) })
                }
                _ => None,
            },
            AstNode::Function { name, args, .. } => {
                let [list, AstNode::Lambda { params, body, .. }] = &args[..] else { return None };
                let function = self.bind(params.first()?, (**body).clone());
                let item = Selection { steps: vec![Accessor::Index(0)], ..self.select_whole(list) };
                match name.as_str() {
                    "filter" | "single" => Some(Selection { filters: vec![(1, function)], ..item }),
                    "map" => {
                        let filters = vec![(1, self.bind(CONTEXT_ITEM, AstNode::Boolean(true)))];
                        Some(Selection { filters, projection: Some(function), ..item })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn decompose_path(&self, path: &AstNode, steps: &[PathStep]) -> Option<Selection> {
        let source_length = if walk::get_head_variable(path) == Some("states") { 2 } else { 1 };
        let mut selection = match steps.get(..source_length)? {
            [only] => self.select_whole(&only.node),
            head => self.select_whole(&AstNode::Path {
                steps: head.iter().map(|step| PathStep::new(step.node.clone())).collect(),
            }),
        };
        for (index, step) in steps.iter().enumerate().skip(source_length - 1) {
            match &step.node {
                _ if index < source_length => {}
                AstNode::Name(name) | AstNode::String(name) => {
                    selection.steps.push(Accessor::Key(name.into()))
                }
                AstNode::Wildcard => selection.steps.push(Accessor::Key("example".into())),
                AstNode::Descendant => {}
                _ => {
                    let remainder = AstNode::Path { steps: steps[index..].to_vec() };
                    selection.projection = Some(self.bind_context_item(&remainder));
                    break;
                }
            }
            for stage in &step.stages {
                let Stage::Filter(filter) = stage else { continue };
                let predicate = self.bind_context_item(filter);
                let index = predicate.body.literals().first().and_then(|index| index.as_i64());
                let index = index.filter(|_| predicate.body.is_constant());
                selection.steps.push(Accessor::Index(match **filter {
                    AstNode::Number(_) => index.unwrap_or_default().max(0),
                    _ => 0,
                }));
                if index.is_none() {
                    selection.filters.push((selection.steps.len(), predicate));
                }
            }
        }
        Some(selection)
    }

    fn select_whole(&self, source: &AstNode) -> Selection {
        let source = Self::new(&self.text, source.clone());
        Selection { source, steps: Vec::new(), filters: Vec::new(), projection: None }
    }

    fn bind(&self, parameter: &str, body: AstNode) -> Lambda {
        Lambda { parameter: parameter.to_owned(), body: Self::new(&self.text, body) }
    }

    /// Rewrites `$` and the relative paths of `body` to read a variable.
    fn bind_context_item(&self, body: &AstNode) -> Lambda {
        let item = || AstNode::Variable(CONTEXT_ITEM.to_owned());
        let mut body = body.clone();
        walk::visit(&mut body, &mut |node, site| match node {
            _ if site.has_context => {}
            AstNode::Variable(name) if name.is_empty() => *node = item(),
            AstNode::Path { steps } => match steps.first_mut().map(|step| &mut step.node) {
                Some(AstNode::Variable(name)) if name.is_empty() => name.push_str(CONTEXT_ITEM),
                Some(AstNode::Name(_) | AstNode::Wildcard | AstNode::Descendant) => {
                    steps.insert(0, PathStep::new(item()))
                }
                _ => {}
            },
            _ => {}
        });
        self.bind(CONTEXT_ITEM, body)
    }
}
