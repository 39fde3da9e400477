//! The scalars of YAML 1.1, which is what CloudFormation and SAM read.

use serde_json::Number;

use super::tree::{Node, NodeKind};

/// The boolean that an unquoted word stands for.
pub fn yaml_boolean(word: &str) -> Option<bool> {
    match word {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// Gives every unquoted scalar in `node` its type.
pub(super) fn settle_types(node: &mut Node) {
    if let NodeKind::Plain(text) = &node.kind {
        node.kind = if let Some(flag) = yaml_boolean(text) {
            NodeKind::Bool(flag)
        } else if let Some(number) = number(text) {
            NodeKind::Number(number)
        } else if node.to_value().is_null() {
            NodeKind::Null
        } else {
            NodeKind::String(text.clone())
        };
    }
    for child in node.children_mut() {
        settle_types(child);
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let starts_with_digit = unsigned.starts_with(|c: char| c.is_ascii_digit());
    if !starts_with_digit && !text.starts_with('.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let is_negative = text.starts_with('-');
    if digits.contains('.') {
        let size = fraction(&digits)?;
        return Number::from_f64(if is_negative { -size } else { size });
    }
    let size = i64::try_from(whole(&digits)?).ok()?;
    Some(if is_negative { -size } else { size }.into())
}

fn whole(digits: &str) -> Option<u64> {
    if digits.contains('+') {
        None
    } else if let Some(hexadecimal) = digits.strip_prefix("0x") {
        u64::from_str_radix(hexadecimal, 16).ok()
    } else if let Some(binary) = digits.strip_prefix("0b") {
        u64::from_str_radix(binary, 2).ok()
    } else if digits.starts_with('0') {
        u64::from_str_radix(digits, 8).ok()
    } else {
        base_sixty(digits)
    }
}

fn fraction(digits: &str) -> Option<f64> {
    if digits.contains(':') {
        let (whole, decimals) = digits.split_once('.')?;
        return format!("{}.{decimals}", base_sixty(whole)?).parse().ok();
    }
    // An exponent needs its sign.
    match digits.split_once(['e', 'E']) {
        Some((_, exponent)) if !exponent.starts_with(['-', '+']) => None,
        _ => digits.parse().ok(),
    }
}

/// `17:30` is 1050.
fn base_sixty(digits: &str) -> Option<u64> {
    let mut parts = digits.split(':');
    let mut total: u64 = parts.next()?.parse().ok()?;
    for part in parts {
        let sixtieths = part.parse::<u64>().ok().filter(|count| *count < 60 && part.len() <= 2)?;
        total = total.checked_mul(60)?.checked_add(sixtieths)?;
    }
    Some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_those_of_yaml_1_1() {
        let numbers = ["010", "1_000", "17:30", "-0x1F", "0b11", "1.", ".5", "1.0e+3", "1:30.5"];
        let read = numbers.map(|text| number(text).and_then(|number| number.as_f64()));
        assert_eq!(read, [8.0, 1000.0, 1050.0, -31.0, 3.0, 1.0, 0.5, 1000.0, 90.5].map(Some));
        for text in ["09", "1e3", "1.0e3", "0o10", "09:30", "17:60", "1.2.3", "_1", "-.5", "."] {
            assert_eq!(number(text), None, "{text}");
        }
    }
}
