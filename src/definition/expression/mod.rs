//! JSONata expressions: parsed by jsonata-core, checked as AWS checks them, and opened up into
//! parts.

mod adapt;
mod cost_analysis;
mod indexes;
mod selection;
pub mod signatures;
mod split;
mod syntax;
mod walk;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use jsonata_core::ast::{AstNode, BinaryOp};
use serde::{Deserialize, Serialize};
use signatures::{RANDOM, TOTAL, has_property};
use walk::Surroundings;

use crate::source::paste_hint;
use crate::value::{PartialValue, ReferencePath, Root};

pub use adapt::is_function;
pub use adapt::{ADAPTED, CHECKED, ORDER};
pub use selection::{Lambda, Selection};
pub(super) use split::{Opened, open};
pub use syntax::{Comparator, Syntax, from_number};
pub use walk::replace_reads;

const CLOCK_FUNCTIONS: [&str; 2] = ["now", "millis"];

/// A JSONata expression that AWS would accept.
#[derive(Clone, Debug)]
pub struct Expression {
    /// Without its `{% %}`.
    pub text: String,
    ast: AstNode,
    /// Everything that it can read lies at or below one of these.
    pub reads: Vec<ReferencePath>,
    pub needs: ExpressionDependencies,
    /// How many calls of `$random`, `$uuid` and `$shuffle` it holds.
    pub chance_calls: usize,
    /// See [`Self::is_bounded_if`].
    filter_reads: Option<Vec<ReferencePath>>,
    /// Whether it can do far more work than its data calls for, by recursion or by making lists.
    pub is_open_ended: bool,
    /// Whether it binds a variable with `:=`.
    has_binding: bool,
    /// A name after `$states.` that means nothing.
    pub unknown_states_member: Option<String>,
    runnable: OnceLock<AstNode>,
    syntax: OnceLock<Box<Syntax>>,
}

/// The sandbox process is sent the syntax tree, since a part of an expression has no text.
impl Serialize for Expression {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.text, &self.ast).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, ast) = <(String, AstNode)>::deserialize(deserializer)?;
        Ok(Self::new(&text, ast))
    }
}

/// The names that an interpreter must bind. Binding only these keeps each decision cheap.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct ExpressionDependencies {
    pub context: bool,
    pub result: bool,
    pub error: bool,
    pub variables: BTreeSet<String>,
    pub functions: BTreeSet<String>,
}

impl ExpressionDependencies {
    pub(super) fn read(&mut self, address: &ReferencePath) {
        self.context |= address.root == Root::Context;
        self.result |= matches!(address.root, Root::Result | Root::Error);
        self.error |= address.root == Root::Error;
        self.variables.extend(address.variable().map(str::to_owned));
    }

    pub fn uses_time(&self) -> bool {
        CLOCK_FUNCTIONS.iter().any(|function| self.functions.contains(*function))
    }

    pub fn uses_chance(&self) -> bool {
        self.functions.iter().any(|function| has_property(function, RANDOM))
    }

    pub fn include(&mut self, other: &Self) {
        self.context |= other.context;
        self.result |= other.result;
        self.error |= other.error;
        self.variables.extend(other.variables.iter().cloned());
        self.functions.extend(other.functions.iter().cloned());
    }
}

/// Why AWS would reject an expression, and the fix.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    pub message: String,
    pub help: String,
}

fn create_rejection(message: impl Into<String>, help: impl Into<String>) -> Rejection {
    Rejection { message: message.into(), help: help.into() }
}

/// Whether `node` may call a function value that it does not name or define.
fn is_indirect_call(node: &AstNode, site: &Surroundings) -> bool {
    match node {
        AstNode::Lambda { .. } => false,
        AstNode::Variable(name) => site.is_function && site.binds(name),
        // The pattern or the replacement of these functions may be a function.
        AstNode::Function { name, .. } if ["match", "replace"].contains(&name.as_str()) => true,
        AstNode::Function { name, .. } => {
            site.is_function || site.binds(name) || !is_function(name)
        }
        _ => site.is_function,
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, Vec<Rejection>> {
        let mut ast = jsonata_core::parser::parse(text)
            .map_err(|error| vec![describe_syntax_error(text, &error.to_string())])?;
        let mut rejections = Vec::new();
        walk::visit(&mut ast, &mut |node, site| {
            rejections.extend(find_rejection(text, node, site))
        });
        rejections.dedup();
        if rejections.is_empty() { Ok(Self::new(text, ast)) } else { Err(rejections) }
    }

    fn new(text: &str, mut ast: AstNode) -> Self {
        let mut reads = Vec::new();
        let mut needs = ExpressionDependencies::default();
        let mut chance_calls = 0;
        let mut looks_upward = false;
        let mut is_open_ended = false;
        let mut has_binding = false;
        let mut unknown_states_member = None;
        let mut has_indirect_call = false;
        let mut impure_references = Vec::new();
        walk::visit(&mut ast, &mut |node, site| {
            looks_upward |= matches!(node, AstNode::Parent(_));
            has_binding |= matches!(node, AstNode::Binary { op: BinaryOp::ColonEqual, .. });
            is_open_ended |= is_range_or_named_function(node);
            if walk::get_head_variable(node) == Some("states")
                && !site.binds("states")
                && walk::address(node).is_none()
            {
                unknown_states_member = unknown_states_member
                    .take()
                    .or(walk::get_states_member(node).map(str::to_owned));
            }
            reads.extend(walk::reads(node, site));
            if let Some(function) = adapt::find_called_function(node, site) {
                chance_calls += usize::from(has_property(function, RANDOM));
                needs.functions.insert(function.to_owned());
            } else if let Some(name) = walk::get_head_variable(node)
                && !site.binds(name)
                && (has_property(name, RANDOM) || CLOCK_FUNCTIONS.contains(&name))
            {
                impure_references.push(name.to_owned());
            }
            has_indirect_call |= is_indirect_call(node, site);
        });
        // Without an indirect call, `$uuid` or `$now` can only be a workflow variable.
        for name in impure_references.into_iter().filter(|_| has_indirect_call) {
            chance_calls += usize::from(has_property(&name, RANDOM));
            needs.functions.insert(name);
        }

        for read in &mut reads {
            needs.read(read);
            if looks_upward {
                read.steps.truncate(usize::from(read.variable().is_some()));
            }
        }
        let mut seen = BTreeSet::new();
        reads.retain(|read| seen.insert(read.clone()));
        is_open_ended |=
            ["range", "pad"].iter().any(|function| needs.functions.contains(*function));
        let filter_reads = cost_analysis::filter_reads(&ast);
        Self {
            text: text.trim().to_owned(),
            ast,
            reads,
            needs,
            chance_calls,
            filter_reads,
            is_open_ended,
            has_binding,
            unknown_states_member,
            runnable: OnceLock::new(),
            syntax: OnceLock::new(),
        }
    }

    /// Whether its time and memory are bounded by the size of what it reads, whatever that is.
    pub fn is_bounded(&self) -> bool {
        self.is_bounded_if(|_| false)
    }

    /// The same for particular data. A filter reads a path again for each item, and a regular
    /// expression for each part of its pattern, so that value must be short.
    pub fn is_bounded_if(&self, is_short: impl Fn(&ReferencePath) -> bool) -> bool {
        self.filter_reads.as_ref().is_some_and(|reads| reads.iter().all(is_short))
    }

    pub fn syntax(&self) -> &Syntax {
        self.syntax.get_or_init(|| Box::new(syntax::lower(self)))
    }

    /// Whether it reads `$states` itself, and so the result too where there is one.
    pub fn reads_all_of_states(&self) -> bool {
        [Root::Input, Root::Context]
            .into_iter()
            .all(|root| self.reads.contains(&ReferencePath::root(root)))
    }

    /// Whether it always gives the same value.
    pub fn is_constant(&self) -> bool {
        self.reads.is_empty() && self.chance_calls == 0 && !self.needs.uses_time()
    }

    /// The arguments, if it is a call of `function`.
    pub fn call_of(&self, function: &str) -> Option<&[Self]> {
        match self.syntax() {
            Syntax::Call(name, arguments) if name == function => Some(arguments),
            _ => None,
        }
    }

    /// The maps of `$merge([a, b])`, if it is that.
    pub fn merged(&self) -> Option<&[Self]> {
        match self.call_of("merge")? {
            [list] if let Syntax::List(maps) = list.syntax() => Some(maps),
            _ => None,
        }
    }

    /// Returns whether its outermost operator is `+`.
    pub fn is_addition(&self) -> bool {
        matches!(self.ast, AstNode::Binary { op: BinaryOp::Add, .. })
    }

    /// Returns the paths whose absence makes the whole expression undefined.
    pub fn list_strict_operands(&self) -> Vec<&ReferencePath> {
        let strict_parts = match self.syntax() {
            Syntax::Read(address) | Syntax::Items { list: address, .. } => return vec![address],
            Syntax::Arithmetic(sides) => &sides[..],
            Syntax::Comparison(comparator, sides) if comparator.is_ordering() => &sides[..],
            Syntax::Call(name, arguments) if !has_property(name, TOTAL) => {
                arguments.get(..1).unwrap_or_default()
            }
            _ => &[],
        };
        strict_parts.iter().flat_map(Self::list_strict_operands).collect()
    }

    /// The syntax tree, adapted so that jsonata-core evaluates it as AWS would.
    pub fn runnable(&self) -> &AstNode {
        self.runnable.get_or_init(|| adapt::adapt_ast(self.ast.clone()))
    }

    pub fn one_line(&self) -> String {
        self.text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The strings, numbers and booleans written in it.
    pub fn literals(&self) -> Vec<PartialValue> {
        syntax::literals(&self.ast)
    }

    /// Returns the first non-empty string that is a whole filter, as in `order['id']`.
    pub fn find_string_filter(&self) -> Option<String> {
        self.text.contains('[').then(|| syntax::find_string_filter(&self.ast))?
    }

    /// The value that the expression names, if it does nothing else.
    pub fn as_address(&self) -> Option<ReferencePath> {
        match self.syntax() {
            Syntax::Read(address) => Some(address.clone()),
            _ => None,
        }
    }
}

/// Only a function that has a name can call itself.
fn is_range_or_named_function(node: &AstNode) -> bool {
    match node {
        AstNode::Binary { op: BinaryOp::ColonEqual, rhs, .. } => {
            matches!(**rhs, AstNode::Lambda { .. })
        }
        _ => matches!(node, AstNode::Binary { op: BinaryOp::Range, .. }),
    }
}

fn describe_syntax_error(text: &str, error: &str) -> Rejection {
    const CLOSING_TOKENS: [(&str, char); 3] =
        [("RightBrace", '}'), ("RightBracket", ']'), ("RightParen", ')')];
    for (token, symbol) in CLOSING_TOKENS {
        let follows_comma = |(index, _): (usize, &str)| text[..index].trim_end().ends_with(',');
        if error.contains(&format!("The symbol {token} ")) {
            let (problem, help) = match text.match_indices(symbol).any(follows_comma) {
                true => ("a trailing comma", "remove the comma"),
                false => ("no operand", "add the operand, or remove the operator"),
            };
            return create_rejection(
                format!("this is not valid JSONata: there is {problem} before `{symbol}`"),
                help,
            );
        }
    }
    let slips = [
        ("==", "compare with a single `=`"),
        ("&&", "write `and`"),
        ("||", "write `or`"),
        ("<>", "write `!=`"),
        ("!$", "write `$not(...)`"),
    ];
    let help = slips
        .iter()
        .find(|(slip, _)| text.contains(slip))
        .map(|(_, help)| *help)
        .or(paste_hint(text))
        .unwrap_or("check its quotes, brackets and operators");
    create_rejection(format!("this is not valid JSONata: {error}"), help)
}

fn find_rejection(text: &str, node: &AstNode, site: &Surroundings) -> Option<Rejection> {
    Some(match node {
        AstNode::ParentVariable(_) => create_rejection(
            "AWS does not support `$$`",
            "write `$states.input` or `$states.context`",
        ),
        AstNode::Binary { op: op @ (BinaryOp::Coalesce | BinaryOp::Default), .. } => {
            let symbol = if *op == BinaryOp::Coalesce { "??" } else { "?:" };
            create_rejection(
                format!("AWS runs JSONata 2.0.6, which has no `{symbol}`"),
                "write `$exists(a) ? a : b`",
            )
        }
        AstNode::Name(name)
            if !site.has_context
                && let Some(key) = find_hyphenated_key(text, name) =>
        {
            create_rejection(
                format!("`{key}` is a subtraction, whose bare name refers to nothing here"),
                format!("if it is one key, put it in backticks: .`{key}`"),
            )
        }
        AstNode::Name(name)
            if !site.has_context
                && let Some(meant) = find_intended_literal(name) =>
        {
            create_rejection(
                format!("`{name}` is no literal in JSONata"),
                format!("write `{meant}`"),
            )
        }
        AstNode::Name(name) if !site.has_context => create_rejection(
            format!("the bare name `{name}` refers to nothing here"),
            format!("write `$states.input.{name}`, or quote it if it is text"),
        ),
        AstNode::Function { name, is_builtin: false, .. } if !site.has_context => create_rejection(
            format!("the bare name `{name}` refers to nothing here"),
            format!("a function is called as `${name}(...)`"),
        ),
        _ if walk::get_head_variable(node) == Some("") && !site.has_context => {
            create_rejection("`$` refers to nothing here", "write `$states.input`")
        }
        _ => return None,
    })
}

/// Returns the step of a path in `text`, such as `detail-type`, that has `name` after a hyphen.
fn find_hyphenated_key<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let is_key_char = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let mut keys =
        text.split('.').skip(1).filter_map(|rest| rest.split(|c| !is_key_char(c)).next());
    keys.find(|key| key.split('-').skip(1).any(|part| part == name))
}

fn find_intended_literal(name: &str) -> Option<&'static str> {
    match name.to_ascii_lowercase().as_str() {
        "true" => Some("true"),
        "false" => Some("false"),
        "null" | "none" | "nil" => Some("null"),
        _ => None,
    }
}
