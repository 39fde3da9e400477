//! Rewrites that close gaps between jsonata-core and AWS where the library has no hook.

use jsonata_core::ast::{AstNode, BinaryOp};

use super::signatures::{DIVERGENT, GROWING, Signature, UNARY, has_property};
use super::syntax::{Comparator, desugar_pipe};
use super::walk::{self, Surroundings};

/// The prefix under which the interpreter offers its own version of a function that refuses an
/// override.
pub const ADAPTED: &str = "aws ";
/// The function that stands in for `<`, `<=`, `>` and `>=`. It takes both sides and the operator.
pub const ORDER: &str = "aws order";

/// The function that passes a value through, unless the library would treat it otherwise than AWS.
/// It takes the value, the name of what uses it, and its position among the arguments.
pub const CHECKED: &str = "aws checked";

pub fn is_function(name: &str) -> bool {
    name.starts_with(ADAPTED) || Signature::find(name).is_some()
}

/// The function that `node` calls or passes on, unless the expression defines it.
pub(super) fn find_called_function<'n>(node: &'n AstNode, site: &Surroundings) -> Option<&'n str> {
    match node {
        AstNode::Function { name, .. } if !site.binds(name) => Some(name),
        AstNode::Variable(name) if site.is_function && !site.binds(name) => Some(name),
        AstNode::Binary { op, .. } if ordering(*op).is_some() => Some(ORDER),
        AstNode::Binary { op: BinaryOp::Concatenate | BinaryOp::Range, .. } => Some(CHECKED),
        _ => None,
    }
}

pub(super) fn adapt_ast(mut ast: AstNode) -> AstNode {
    walk::visit(&mut ast, &mut |node, site| {
        if let AstNode::Binary { op: BinaryOp::ChainPipe, lhs, rhs } = node
            && let Some(AstNode::Function { name, args, .. }) = desugar_pipe(lhs, rhs)
            && !site.binds(&name)
            && is_function(&name)
        {
            *node = adapt_call(&name, args, false);
            return;
        }
        match node {
            AstNode::Regex { pattern, .. } => *pattern = translate_regex(pattern),
            AstNode::Function { name, args, .. }
                if !site.binds(name) && !site.is_function && is_function(name) =>
            {
                *node = adapt_call(name, std::mem::take(args), site.has_context);
            }
            AstNode::Variable(name)
                if site.is_function && !site.binds(name) && has_property(name, UNARY) =>
            {
                let body =
                    Box::new(adapt_call(name, vec![AstNode::Variable("value".into())], false));
                *node = AstNode::Lambda {
                    params: vec!["value".into()],
                    body,
                    signature: None,
                    thunk: false,
                };
            }
            // AWS's numbers for a seed are unknown, but one seed always gives one number.
            AstNode::Binary { op: op @ (BinaryOp::Equal | BinaryOp::NotEqual), lhs, rhs }
                if lhs == rhs && is_seeded_draw(lhs) && !site.binds("random") =>
            {
                *node = AstNode::Boolean(*op == BinaryOp::Equal);
            }
            AstNode::Binary { op, lhs, rhs } if let Some(comparator) = ordering(*op) => {
                let symbol = AstNode::String(comparator.symbol().to_owned());
                *node = call(ORDER.to_owned(), vec![take(lhs), take(rhs), symbol]);
            }
            AstNode::Binary { op: op @ (BinaryOp::Concatenate | BinaryOp::Range), lhs, rhs } => {
                let user = if *op == BinaryOp::Range { ".." } else { "&" };
                **lhs = insert_check(take(lhs), user, 0);
                **rhs = insert_check(take(rhs), user, 1);
            }
            _ => {}
        }
    });
    ast
}

fn is_seeded_draw(node: &AstNode) -> bool {
    let AstNode::Function { name, args, .. } = node else { return false };
    name == "random" && matches!(args[..], [AstNode::Number(_)])
}

fn take(node: &mut AstNode) -> AstNode {
    std::mem::replace(node, AstNode::Null)
}

/// Where there is a context, a call may leave its first argument to that.
fn adapt_call(name: &str, mut arguments: Vec<AstNode>, has_context: bool) -> AstNode {
    if !has_property(name, DIVERGENT) || arguments.contains(&AstNode::Placeholder) {
        return call(adapt_name(name, &arguments), arguments);
    }
    // With a start value, the library folds an empty list rightly.
    let is_harmless = name == "reduce" && arguments.len() > 2;
    for (position, argument) in arguments.iter_mut().enumerate() {
        if !is_harmless
            && !matches!(argument, AstNode::Lambda { .. } | AstNode::Regex { .. })
            && (position == 0 || name == "toMillis")
        {
            *argument = insert_check(take(argument), name, position);
        }
    }
    let mut adapted = call(name.to_owned(), arguments);
    if has_property(name, GROWING) {
        adapted = insert_check(adapted, "&", 0);
    }
    if has_context {
        adapted =
            AstNode::Block(vec![insert_check(AstNode::Variable(String::new()), name, 0), adapted]);
    }
    adapted
}

fn insert_check(value: AstNode, user: &str, position: usize) -> AstNode {
    call(
        CHECKED.to_owned(),
        vec![value, AstNode::String(user.to_owned()), AstNode::Number(position as f64)],
    )
}

fn call(name: String, args: Vec<AstNode>) -> AstNode {
    AstNode::Function { name, args, is_builtin: true }
}

fn adapt_name(name: &str, arguments: &[AstNode]) -> String {
    match (name, arguments) {
        (_, [.., AstNode::Placeholder])
        | ("contains", [_, AstNode::String(_) | AstNode::Regex { .. }]) => name.to_owned(),
        ("string" | "number", [_]) | ("contains", [_, _]) => format!("{ADAPTED}{name}"),
        _ => name.to_owned(),
    }
}

fn ordering(operator: BinaryOp) -> Option<Comparator> {
    Comparator::from_operator(operator).filter(|comparator| comparator.is_ordering())
}

/// A JavaScript pattern in Rust's syntax: ASCII classes, and brackets and braces that are plain
/// text.
fn translate_regex(pattern: &str) -> String {
    let mut rust = String::new();
    let mut in_class = false;
    let mut after_set = false;
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        let rest = characters.as_str();
        let was_after_set = std::mem::take(&mut after_set);
        match c {
            '\\' => {
                let escaped = characters.next().unwrap_or('\\');
                after_set = get_ascii_class(escaped).is_some();
                match (get_ascii_class(escaped), escaped) {
                    (Some(set), _) => rust.push_str(set),
                    (_, 'b') if in_class => rust.push_str(r"\x08"),
                    (_, 'b' | 'B') => rust.push_str(&format!(r"(?-u:\{escaped})")),
                    (_, '<' | '>') => rust.push(escaped),
                    _ => rust.extend(['\\', escaped]),
                }
            }
            '-' if in_class
                && (was_after_set
                    || rest
                        .strip_prefix('\\')
                        .and_then(|next| get_ascii_class(next.chars().next()?))
                        .is_some()) =>
            {
                rust.push_str(r"\-");
            }
            '[' | '&' | '~' if in_class => rust.extend(['\\', c]),
            '[' if rest.starts_with("^]") => {
                rust.push_str("(?s:.)");
                characters.nth(1);
            }
            '[' | ']' => {
                in_class = c == '[';
                rust.push(c);
            }
            '.' if !in_class => rust.push_str(r"[^\n\r\u2028\u2029]"),
            '{' if !in_class
                && !rest.starts_with(|next: char| next.is_ascii_digit())
                && !rust.ends_with(r"\p") =>
            {
                rust.push_str(r"\{")
            }
            _ => rust.push(c),
        }
    }
    rust
}

fn get_ascii_class(letter: char) -> Option<&'static str> {
    Some(match letter {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[\t-\r ]",
        'S' => r"[^\t-\r ]",
        _ => return None,
    })
}
