//! Terraform's operators on known values.

use hcl_edit::expr::BinaryOperator;
use rust_decimal::Decimal;

use crate::source::tree::{Node, NodeKind};

/// A string counts as the number that it spells, as in Terraform.
pub(super) fn number(node: &Node) -> Option<Decimal> {
    let text = node.interpolated();
    Decimal::from_str_exact(&text)
        .or_else(|_| Decimal::from_scientific(&text))
        .ok()
        .filter(|_| !text.contains('_'))
}

pub(super) fn flag(node: &Node) -> Option<bool> {
    node.interpolated().parse().ok()
}

/// `None` for a number that a double cannot hold to its last digit, such as a third.
pub(super) fn number_kind(number: Decimal) -> Option<NodeKind> {
    const EXACT_DIGITS: u32 = 15;
    let number = number.normalize();
    let is_exact = number.mantissa().unsigned_abs() < 10_u128.pow(EXACT_DIGITS);
    number.to_string().parse().ok().filter(|_| is_exact).map(NodeKind::Number)
}

/// `None` where only Terraform can tell.
pub(super) fn operation(operator: BinaryOperator, left: &Node, right: &Node) -> Option<NodeKind> {
    use BinaryOperator::*;
    if left.is_unresolved() || right.is_unresolved() {
        return None;
    }
    let holds = match operator {
        Eq => equals(left, right)?,
        NotEq => !equals(left, right)?,
        And => flag(left)? & flag(right)?,
        Or => flag(left)? | flag(right)?,
        Less => number(left)? < number(right)?,
        LessEq => number(left)? <= number(right)?,
        Greater => number(left)? > number(right)?,
        GreaterEq => number(left)? >= number(right)?,
        Plus => return number_kind(number(left)?.checked_add(number(right)?)?),
        Minus => return number_kind(number(left)?.checked_sub(number(right)?)?),
        Mul => return number_kind(number(left)?.checked_mul(number(right)?)?),
        Div => return number_kind(number(left)?.checked_div(number(right)?)?),
        Mod => return number_kind(number(left)?.checked_rem(number(right)?)?),
    };
    Some(NodeKind::Bool(holds))
}

/// Nothing is converted. Two collections are equal only if their exact types are, which is not
/// known here.
fn equals(left: &Node, right: &Node) -> Option<bool> {
    use NodeKind::{List, Map, Number, Plain};
    match (&left.kind, &right.kind) {
        (List(_) | Map(_), List(_) | Map(_)) => None,
        (Number(_), Number(_)) => Some(number(left)? == number(right)?),
        // What `--set` gives has no type of its own.
        (Plain(_), _) | (_, Plain(_)) => Some(left.interpolated() == right.interpolated()),
        _ => Some(left.to_value() == right.to_value()),
    }
}
