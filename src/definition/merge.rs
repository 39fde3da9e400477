//! Which operands of `States.JsonMerge` a member of its result can come from.

use super::path::Path;
use super::template::Argument;
use crate::value::PartialValue;

/// One operand, with merges inside merges taken apart.
pub(super) enum Operand<'m> {
    Path(&'m Path),
    Constant(PartialValue),
    /// Anything that only a run can tell.
    Other,
}

/// The operands that may give `key`, the one that wins first. `None` if `call` is no merge.
pub(super) fn list_supplying_operands<'m>(
    call: &'m Argument,
    key: &str,
) -> Option<Vec<Operand<'m>>> {
    let Argument::Call("JsonMerge", arguments) = call else { return None };
    let [base, over, Argument::Literal(PartialValue::Bool(false))] = &arguments[..] else {
        return None;
    };
    let mut operands = Vec::new();
    for argument in [over, base] {
        operands.extend(
            list_supplying_operands(argument, key)
                .unwrap_or_else(|| find_supplying_operand(argument, key).into_iter().collect()),
        );
        if operands.last().is_some_and(|last| !matches!(last, Operand::Path(_))) {
            break;
        }
    }
    Some(operands)
}

/// `None` if it surely lacks `key`.
fn find_supplying_operand<'m>(argument: &'m Argument, key: &str) -> Option<Operand<'m>> {
    /// Stands for a formatted value, inside quotes or outside.
    const HOLE: &str = "90909";
    let pieces = match argument {
        Argument::Path(path) if path.query.is_empty() => return Some(Operand::Path(path)),
        Argument::Call("StringToJson", arguments) => match &arguments[..] {
            [Argument::Text(pieces)] => Some(pieces.join("{}")),
            [Argument::Call("Format", parts)] if let [Argument::Text(pieces), ..] = &parts[..] => {
                Some(pieces.join(HOLE))
            }
            _ => None,
        },
        _ => None,
    };
    let Some(members) = pieces.and_then(|text| text.parse().ok()).filter(PartialValue::is_object)
    else {
        return Some(Operand::Other);
    };
    if members.keys().any(|name| name.contains(HOLE)) {
        return Some(Operand::Other);
    }
    let is_formatted = members.member(key)?.to_string().contains(HOLE);
    Some(if is_formatted { Operand::Other } else { Operand::Constant(members) })
}
