//! The outermost form of an expression, in terms of our own, so that no other stage needs the
//! library's tree.

use std::sync::Arc;

use jsonata_core::ast::{AstNode, BinaryOp, Stage, UnaryOp};
use serde_json::Number;

use super::{Expression, is_function, walk};
use crate::source::data;
use crate::value::{Accessor, PartialValue, ReferencePath, Root};

/// What an expression is, one level deep. Its parts are expressions again.
#[derive(Clone, Debug)]
pub enum Syntax {
    Literal(PartialValue),
    /// A plain path.
    Read(ReferencePath),
    List(Vec<Expression>),
    /// A constructor whose keys are fixed and distinct.
    Object(Vec<(Arc<str>, Expression)>),
    Call(String, Vec<Expression>),
    Comparison(Comparator, Box<[Expression; 2]>),
    /// `and` or `or`.
    Logic(Box<[Expression; 2]>),
    Arithmetic(Box<[Expression; 2]>),
    Concatenation(Box<[Expression; 2]>),
    Conditional {
        condition: Box<Expression>,
        then: Box<Expression>,
        otherwise: Option<Box<Expression>>,
    },
    /// A path that filters or maps the items at `list`, and reads these `fields` of them.
    Items {
        list: ReferencePath,
        fields: Vec<String>,
    },
    Other,
}

/// A JSONata operator that compares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

impl Comparator {
    pub(super) fn from_operator(operator: BinaryOp) -> Option<Self> {
        Some(match operator {
            BinaryOp::Equal => Self::Equal,
            BinaryOp::NotEqual => Self::NotEqual,
            BinaryOp::LessThan => Self::Less,
            BinaryOp::LessThanOrEqual => Self::LessOrEqual,
            BinaryOp::GreaterThan => Self::Greater,
            BinaryOp::GreaterThanOrEqual => Self::GreaterOrEqual,
            BinaryOp::In => Self::In,
            _ => return None,
        })
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "in",
        }
    }

    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual | Self::In)
    }
}

/// A part has no text of its own, so it keeps that of the whole.
pub(super) fn lower(whole: &Expression) -> Syntax {
    let node = strip_parentheses(&whole.ast);
    let part = |node: &AstNode| Expression::new(&whole.text, node.clone());
    if let Some(value) = literal(node) {
        return Syntax::Literal(value);
    }
    if let Some((address, true)) = walk::address(node) {
        return Syntax::Read(address);
    }
    // One part could bind a name that another reads.
    if whole.has_binding {
        return Syntax::Other;
    }
    match node {
        AstNode::Array(items) => Syntax::List(items.iter().map(part).collect()),
        AstNode::Object(pairs) => {
            let member = |(key, value): &(AstNode, AstNode)| {
                Some((Arc::from(literal(key)?.as_str()?), part(value)))
            };
            let members: Option<Vec<(Arc<str>, _)>> = pairs.iter().map(member).collect();
            let is_distinct = |members: &Vec<(Arc<str>, _)>| {
                data::repeats(members.iter().map(|(key, _)| &**key)).next().is_none()
            };
            members.filter(is_distinct).map_or(Syntax::Other, Syntax::Object)
        }
        AstNode::Function { name, args, .. } if !args.contains(&AstNode::Placeholder) => {
            Syntax::Call(name.clone(), args.iter().map(part).collect())
        }
        AstNode::Binary { op, lhs, rhs } => {
            let sides = || Box::new([part(lhs), part(rhs)]);
            match op {
                _ if let Some(comparator) = Comparator::from_operator(*op) => {
                    Syntax::Comparison(comparator, sides())
                }
                BinaryOp::And | BinaryOp::Or => Syntax::Logic(sides()),
                BinaryOp::Concatenate => Syntax::Concatenation(sides()),
                BinaryOp::Add
                | BinaryOp::Subtract
                | BinaryOp::Multiply
                | BinaryOp::Divide
                | BinaryOp::Modulo => Syntax::Arithmetic(sides()),
                BinaryOp::ChainPipe => {
                    let call = desugar_pipe(lhs, rhs).or_else(|| desugar_bare_pipe(lhs, rhs));
                    call.map_or(Syntax::Other, |call| lower(&part(&call)))
                }
                _ => Syntax::Other,
            }
        }
        AstNode::Conditional { condition, then_branch, else_branch } => Syntax::Conditional {
            condition: Box::new(part(condition)),
            then: Box::new(part(then_branch)),
            otherwise: else_branch.as_deref().map(|otherwise| Box::new(part(otherwise))),
        },
        AstNode::Path { .. } => {
            walk::address(node).map_or(Syntax::Other, |(list, _)| items(list, node))
        }
        _ => Syntax::Other,
    }
}

/// `a ~> $f(b)` as `$f(a, b)`.
pub(super) fn desugar_pipe(left: &AstNode, right: &AstNode) -> Option<AstNode> {
    let AstNode::Function { name, args, is_builtin } = right else { return None };
    let args: Vec<AstNode> = [left].into_iter().chain(args).cloned().collect();
    (!args.contains(&AstNode::Placeholder)).then(|| AstNode::Function {
        name: name.clone(),
        args,
        is_builtin: *is_builtin,
    })
}

/// `a ~> $f` as `$f(a)`, unless `a` may be a function, which the pipe would compose with `$f`.
fn desugar_bare_pipe(left: &AstNode, right: &AstNode) -> Option<AstNode> {
    let AstNode::Variable(name) = right else { return None };
    let is_data = matches!(left, AstNode::Array(_) | AstNode::Object(_) | AstNode::Path { .. });
    (is_data && is_function(name)).then(|| AstNode::Function {
        name: name.to_owned(),
        args: vec![left.clone()],
        is_builtin: true,
    })
}

fn items(list: ReferencePath, path: &AstNode) -> Syntax {
    let mut fields = Vec::new();
    walk::visit(&mut path.clone(), &mut |node, _| {
        if let AstNode::Name(name) = node {
            fields.push(name.clone());
        }
    });
    // The names that lead to the list come first.
    let leading = list.steps.iter().filter_map(Accessor::key).count();
    fields.drain(
        ..fields.len().min(if list.root == Root::Variables { leading - 1 } else { leading + 1 }),
    );
    Syntax::Items { list, fields }
}

fn literal(node: &AstNode) -> Option<PartialValue> {
    match strip_parentheses(node) {
        AstNode::Null => Some(PartialValue::Null),
        AstNode::Boolean(flag) => Some((*flag).into()),
        AstNode::Number(number) => Some(from_number(*number)),
        AstNode::String(text) => Some(text.as_str().into()),
        AstNode::Unary { op: UnaryOp::Negate, operand } => {
            Some(from_number(-literal(operand)?.as_f64()?))
        }
        _ => None,
    }
}

/// The strings, numbers and booleans written anywhere in `ast`.
pub(super) fn literals(ast: &AstNode) -> Vec<PartialValue> {
    let mut found = Vec::new();
    walk::visit(&mut ast.clone(), &mut |node, _| {
        if matches!(node, AstNode::String(_) | AstNode::Number(_) | AstNode::Boolean(_)) {
            found.extend(literal(node));
        }
    });
    found
}

pub(super) fn find_string_filter(ast: &AstNode) -> Option<String> {
    let mut found = None;
    walk::visit(&mut ast.clone(), &mut |node, _| {
        let AstNode::Path { steps } = node else { return };
        for stage in steps.iter().flat_map(|step| &step.stages) {
            if let Stage::Filter(filter) = stage
                && let AstNode::String(text) = &**filter
                && !text.is_empty()
            {
                found.get_or_insert_with(|| text.clone());
            }
        }
    });
    found
}

fn strip_parentheses(node: &AstNode) -> &AstNode {
    match node {
        AstNode::Block(inner) if inner.len() == 1 => strip_parentheses(&inner[0]),
        _ => node,
    }
}

/// AWS writes the numbers that JSON lacks as strings.
pub fn from_number(number: f64) -> PartialValue {
    match Number::from_f64(number) {
        Some(_) if number.fract() == 0.0 && number.abs() < 1e18 => {
            PartialValue::Number((number as i64).into())
        }
        Some(finite) => PartialValue::Number(finite),
        None if number.is_nan() => "NaN".into(),
        None if number > 0.0 => "Infinity".into(),
        None => "-Infinity".into(),
    }
}
