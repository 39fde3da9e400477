//! Opens an expression into its parts. jsonata-core's tree has no positions, so the text of a part
//! is found by trying each occurrence of the operator and keeping the cut that parses to that part.

use jsonata_core::ast::{AstNode, BinaryOp};

use super::Expression;
use super::syntax::Comparator;
use crate::definition::Connective;

/// A condition, taken apart at its outermost connective.
pub(crate) enum Opened {
    Group(Connective, Vec<Expression>),
    /// A comparison with its two sides, a call with its arguments, or anything else with none.
    Leaf(Vec<Expression>),
}

type Piece<'e> = (&'e str, &'e AstNode);

pub(crate) fn open(whole: &Expression) -> Opened {
    // Parts are evaluated apart from the whole, so they could not share its bindings or its random sequence.
    let parts = (whole.chance_calls <= 1 && !whole.has_binding)
        .then(|| split_pieces((&whole.text, &whole.ast)));
    let expressions = |pieces: Vec<Piece<'_>>| {
        pieces.into_iter().map(|(text, ast)| Expression::new(text, ast.clone())).collect()
    };
    match parts.flatten() {
        Some((Some(connective), members)) => Opened::Group(connective, expressions(members)),
        Some((None, operands)) => Opened::Leaf(expressions(operands)),
        None => Opened::Leaf(Vec::new()),
    }
}

fn split_pieces((text, ast): Piece<'_>) -> Option<(Option<Connective>, Vec<Piece<'_>>)> {
    let text = text.trim();
    match ast {
        AstNode::Block(inner) if inner.len() == 1 => {
            split_pieces((text.strip_prefix('(')?.strip_suffix(')')?, &inner[0]))
        }
        AstNode::Binary { op: op @ BinaryOp::And, .. } => {
            Some((Some(Connective::And), split_chain((text, ast), *op, "and")?))
        }
        AstNode::Binary { op: op @ BinaryOp::Or, .. } => {
            Some((Some(Connective::Or), split_chain((text, ast), *op, "or")?))
        }
        AstNode::Binary { op, lhs, rhs } => {
            let (left, right) = cut_off(text, Comparator::from_operator(*op)?.symbol(), rhs)?;
            Some((None, vec![(left, lhs), (right, rhs)]))
        }
        AstNode::Function { name, args, .. } => {
            let mut inside = text.strip_prefix('$')?.split_once('(')?.1.strip_suffix(')')?;
            let mut arguments = Vec::new();
            for (position, argument) in args.iter().enumerate().rev() {
                let (before, own) =
                    if position == 0 { ("", inside) } else { cut_off(inside, ",", argument)? };
                arguments.insert(0, (own, argument));
                inside = before;
            }
            Some(((name == "not" && args.len() == 1).then_some(Connective::Not), arguments))
        }
        _ => None,
    }
}

/// The members of `a and b and c`, which parses as `(a and b) and c`.
fn split_chain<'e>(
    (mut text, mut ast): Piece<'e>,
    operator: BinaryOp,
    word: &str,
) -> Option<Vec<Piece<'e>>> {
    let mut members = Vec::new();
    while let AstNode::Binary { op, lhs, rhs } = ast
        && *op == operator
    {
        let (left, right) = cut_off(text, word, rhs)?;
        members.push((right, &**rhs));
        text = left;
        ast = lhs;
    }
    members.push((text, ast));
    members.reverse();
    Some(members)
}

/// The text before and after the `symbol` that `last` follows.
fn cut_off<'t>(text: &'t str, symbol: &str, last: &AstNode) -> Option<(&'t str, &'t str)> {
    const ATTEMPTS: usize = 1000;
    let cuts = text.rmatch_indices(symbol).map(|(at, _)| (&text[..at], &text[at + symbol.len()..]));
    cuts.take(ATTEMPTS)
        .find(|(_, after)| jsonata_core::parser::parse(after).is_ok_and(|parsed| parsed == *last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> Vec<String> {
        let (Opened::Group(_, parts) | Opened::Leaf(parts)) =
            open(&Expression::parse(text).unwrap());
        parts.into_iter().map(|part| part.text).collect()
    }

    #[test]
    fn operators_inside_names_and_strings_are_no_cut() {
        assert_eq!(
            parts("$brand = 'a and b' and ($x or $order) and $band"),
            ["$brand = 'a and b'", "($x or $order)", "$band"]
        );
        assert_eq!(parts("($a >= $b[c >= 1])"), ["$a", "$b[c >= 1]"]);
        assert_eq!(parts("$contains($join([$a, $b], ','), ',')"), ["$join([$a, $b], ',')", "','"]);
    }

    #[test]
    fn a_block_with_bindings_stays_whole() {
        assert!(parts("($a := 1; $a = 1 and true)").is_empty());
    }
}
