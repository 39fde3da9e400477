//! The functions that AWS adds to JSONata, and those that it runs otherwise than jsonata-core does.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use jsonata_core::ast::AstNode;
use jsonata_core::evaluator::Evaluator;
use jsonata_core::functions::{numeric, string};
use jsonata_core::value::JValue::{self, Number, String as Text, Undefined};
use jsonc_parser::ParseOptions;
use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::convert::from_json;
use super::divergences::{Returned, checked, has_long_fraction, throw, throw_unsupported};
use crate::definition::expression::signatures::{DIVERGENT, has_property};
use crate::definition::expression::{ADAPTED, CHECKED, ORDER, from_number};
use crate::eval::compare::compare_utf16;
use crate::eval::environment::{EXTREME_SEEDS, Environment};
use crate::eval::intrinsic;
use crate::limits;
use crate::source::{SYNTAX, data};
use crate::value::{PartialValue, UnsupportedArgument};

/// Offers the function `name`, if it is one of ours.
pub(super) fn register(
    evaluator: &mut Evaluator,
    random: &Rc<RefCell<fastrand::Rng>>,
    name: &str,
    environment: &Environment,
) {
    let random = Rc::clone(random);
    let now = i64::from(environment.clock) as f64;
    if name == CHECKED || has_property(name, DIVERGENT) {
        let _ = evaluator.register_fn_override(CHECKED, checked);
    }
    // Registering is refused only for the three that are offered under an adapted name.
    let _ = match name {
        ORDER => evaluator.register_fn_override(name, order),
        "string" | "number" | "contains" if environment.variables.member(name).is_some() => {
            evaluator.register_fn_override(format!("{ADAPTED}{name}"), not_a_function)
        }
        "string" => evaluator.register_fn_override(format!("{ADAPTED}{name}"), to_string),
        "number" => evaluator.register_fn_override(format!("{ADAPTED}{name}"), to_number),
        "contains" => evaluator.register_fn_override(format!("{ADAPTED}{name}"), contains),
        "eval" => evaluator.register_fn_override(name, not_a_function),
        "partition" => evaluator.register_fn_override(name, partition),
        "range" => evaluator.register_fn_override(name, range),
        "hash" => evaluator.register_fn_override(name, hash),
        "parse" => evaluator.register_fn_override(name, on_text("parse", parse)),
        "base64decode" => {
            evaluator.register_fn_override(name, on_text("base64decode", base64_decode))
        }
        "encodeUrlComponent" => evaluator
            .register_fn_override(name, on_text("encodeUrlComponent", encode_url_component)),
        "decodeUrlComponent" => evaluator
            .register_fn_override(name, on_text("decodeUrlComponent", decode_url_component)),
        "encodeUrl" => evaluator.register_fn_override(name, on_text("encodeUrl", encode_url)),
        "shuffle" => {
            evaluator.register_fn_override(name, move |arguments: &[JValue]| match arguments {
                [JValue::Array(items)] => {
                    let mut items = items.to_vec();
                    random.borrow_mut().shuffle(&mut items);
                    Ok(JValue::array(items))
                }
                [Undefined] => Ok(Undefined),
                [only] => Ok(JValue::array(vec![only.clone()])),
                _ => reject_argument("shuffle", 1),
            })
        }
        "fromMillis" => evaluator.register_fn_override(name, from_millis),
        "now" => evaluator.register_fn_override(name, move |arguments: &[JValue]| {
            from_millis(&[&[Number(now)], arguments].concat())
        }),
        "millis" => evaluator.register_fn_override(name, move |_: &[JValue]| Ok(Number(now))),
        "uuid" => {
            evaluator.register_fn_override(name, move |arguments: &[JValue]| match arguments {
                [] => Ok(JValue::string(intrinsic::generate_uuid(&mut random.borrow_mut()))),
                _ => reject_argument("uuid", 1),
            })
        }
        "random" => {
            let extreme = EXTREME_SEEDS.iter().position(|seed| *seed == environment.seed);
            let extreme = extreme.map(|index| [0.0, 1f64.next_down()][index]);
            evaluator.register_fn_override(name, move |arguments: &[JValue]| match arguments {
                [] | [Undefined] => {
                    Ok(Number(extreme.unwrap_or_else(|| random.borrow_mut().f64())))
                }
                [Number(_)] => throw_unsupported("random", UnsupportedArgument::Seed),
                _ => reject_argument("random", 1),
            })
        }
        _ => Ok(()),
    };
}

fn reject_argument(function: &str, argument: usize) -> Returned {
    throw(format!(
        "T0410: Argument {argument} of function \"{function}\" does not match function signature"
    ))
}

fn not_a_function(_: &[JValue]) -> Returned {
    throw("T1006: Attempted to invoke a non-function".to_owned())
}

/// A function of one string. One that takes its argument from the context is beyond the library's
/// hook.
fn on_text(name: &'static str, function: fn(&str) -> Returned) -> impl Fn(&[JValue]) -> Returned {
    move |arguments| match arguments {
        [Text(text)] => function(text),
        [Undefined] => Ok(Undefined),
        [] => throw_unsupported(name, UnsupportedArgument::FromContext),
        _ => reject_argument(name, arguments.len()),
    }
}

/// As in Java, NaN is above every number.
fn order(arguments: &[JValue]) -> Returned {
    let [left, right, Text(operator)] = arguments else { return reject_argument(ORDER, 1) };
    let order = match (left, right) {
        (Number(left), Number(right)) => {
            left.partial_cmp(right).unwrap_or(left.is_nan().cmp(&right.is_nan()))
        }
        (Text(left), Text(right)) => compare_utf16(left, right),
        (Undefined, Undefined | Number(_) | Text(_)) | (Number(_) | Text(_), Undefined) => {
            return Ok(Undefined);
        }
        (Number(_) | Text(_), Number(_) | Text(_)) => {
            let [left, right] = [left, right].map(|side| {
                side.as_f64().map_or_else(
                    || side.as_str().map_or(PartialValue::Null, PartialValue::from),
                    from_number,
                )
            });
            return throw(format!(
                "T2009: The values {left} and {right} either side of operator \"{operator}\" must \
                 be of the same data type"
            ));
        }
        _ => {
            return throw(format!(
                "T2010: The expressions either side of operator \"{operator}\" must evaluate to \
                 numeric or string values"
            ));
        }
    };
    Ok(JValue::Bool(operator.contains(match order {
        Ordering::Less => '<',
        Ordering::Equal => '=',
        Ordering::Greater => '>',
    })))
}

/// AWS rounds a fraction down at 15 digits, where jsonata-js rounds to the nearest.
fn to_string(arguments: &[JValue]) -> Returned {
    const DIGITS: usize = 15;
    match arguments {
        [Undefined] => Ok(Undefined),
        [Number(number)] if number.is_finite() && number.fract() != 0.0 => {
            let shortest = format!("{:e}", number.abs());
            let (mantissa, exponent) = shortest.split_once('e').unwrap_or_default();
            let digits = mantissa.replace('.', "");
            let kept = &digits[..digits.len().min(DIGITS)];
            let rounded = kept.parse::<u64>().unwrap_or_default()
                + u64::from(*number < 0.0 && digits.len() > DIGITS);
            let scale = exponent.parse::<i32>().unwrap_or_default() + 1 - kept.len() as i32;
            Ok(string::string(
                &Number(
                    format!("{rounded}e{scale}")
                        .parse::<f64>()
                        .unwrap_or_default()
                        .copysign(*number),
                ),
                None,
            )?)
        }
        [Number(number)] if !number.is_finite() => {
            throw("D3001: Attempting to invoke string function on Infinity or NaN".to_owned())
        }
        [value] if has_long_fraction(value) => {
            throw_unsupported("string", UnsupportedArgument::LongFraction)
        }
        [value] => Ok(string::string(value, None)?),
        _ => reject_argument("string", 2),
    }
}

fn to_number(arguments: &[JValue]) -> Returned {
    match arguments {
        [Undefined] => Ok(Undefined),
        [value @ Text(text)] => match numeric::number(value) {
            Ok(number) if is_numeral(text) => Ok(number),
            _ => throw(format!(
                "D3030: Unable to cast value to a number: {}",
                serde_json::Value::from(&**text)
            )),
        },
        [value @ (Number(_) | JValue::Bool(_))] => Ok(numeric::number(value)?),
        _ => reject_argument("number", 1),
    }
}

/// JSONata wants a digit on each side of a point, and no plus sign or space.
fn is_numeral(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let starts_with_digit = text.strip_prefix('-').unwrap_or(text).starts_with(is_digit);
    starts_with_digit
        && text.trim_end() == text
        && text.split_once('.').is_none_or(|(_, fraction)| fraction.starts_with(is_digit))
}

fn contains(arguments: &[JValue]) -> Returned {
    match arguments {
        [Undefined, Undefined | Text(_) | JValue::Regex { .. }] => Ok(Undefined),
        [Text(text), pattern @ (Text(_) | JValue::Regex { .. })] => {
            Ok(string::contains(text, pattern)?)
        }
        [Text(_) | Undefined, _] => reject_argument("contains", 2),
        _ => reject_argument("contains", 1),
    }
}

fn partition(arguments: &[JValue]) -> Returned {
    let (items, size) = match arguments {
        [] | [Undefined, ..] => return Ok(Undefined),
        [items] | [items, Undefined] => (items, f64::MAX),
        [items, Number(size)] => (items, size.trunc()),
        _ => return reject_argument("partition", 2),
    };
    let items = items.as_array().map_or(std::slice::from_ref(items), Vec::as_slice);
    if size < 0.0 {
        return throw("D3137: The size of a partition cannot be negative".to_owned());
    }
    if items.is_empty() || size as usize == 0 {
        return Ok(Undefined);
    }
    Ok(JValue::array(
        items.chunks(size as usize).map(|chunk| JValue::array(chunk.to_vec())).collect(),
    ))
}

fn range(arguments: &[JValue]) -> Returned {
    if let Some(wrong) =
        arguments.iter().position(|argument| !matches!(argument, Number(_) | Undefined))
    {
        return reject_argument("range", wrong + 1);
    }
    let [Number(first), Number(last), Number(step)] = arguments else { return Ok(Undefined) };
    let first = first.trunc();
    let step = step.trunc();
    let steps = ((last.trunc() - first) / step).floor();
    match steps {
        _ if step == 0.0 => Ok(Undefined),
        0.0 => Ok(Number(first)),
        _ if steps >= limits::EXPRESSION_ITEMS as f64 => throw("D2015: too many items".to_owned()),
        1.0.. => Ok(JValue::array(
            (0..=steps as usize).map(|index| Number(first + index as f64 * step)).collect(),
        )),
        _ => Ok(Undefined),
    }
}

fn hash(arguments: &[JValue]) -> Returned {
    match arguments {
        [Undefined, ..] | [Text(_)] | [Text(_), Undefined] => Ok(Undefined),
        [Text(text), Text(algorithm)] => match intrinsic::hash(text, algorithm) {
            Some(digest) => Ok(JValue::string(digest)),
            None => throw(format!(
                "D3137: The hash algorithm {algorithm} is not one of MD5, SHA-1, SHA-256, SHA-384 \
                 and SHA-512"
            )),
        },
        [Text(_), ..] => reject_argument("hash", 2),
        _ => reject_argument("hash", 1),
    }
}

fn parse(text: &str) -> Returned {
    let syntax = ParseOptions {
        allow_single_quoted_strings: true,
        allow_comments: false,
        allow_trailing_commas: false,
        ..SYNTAX
    };
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &syntax)
        .ok()
        .and_then(|parsed| parsed.value);
    match parsed.filter(|parsed| data::repeated_key(parsed).is_none()) {
        Some(parsed) => Ok(from_json(&serde_json::Value::from(parsed).into())),
        None => throw("D3137: The argument of $parse is not valid JSON".to_owned()),
    }
}

fn base64_decode(text: &str) -> Returned {
    intrinsic::decode_base64(text).map_or_else(
        || throw("D3137: The argument of $base64decode is not Base64".to_owned()),
        |text| Ok(JValue::string(text)),
    )
}

fn encode_url_component(text: &str) -> Returned {
    Ok(encode_percent(text, "-_.!~*'()"))
}

fn encode_url(text: &str) -> Returned {
    Ok(encode_percent(text, "-_.!~*'();/?:@&=+$,#"))
}

fn encode_percent(text: &str, kept: &str) -> JValue {
    let piece = |byte: u8| {
        if byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) {
            char::from(byte).to_string()
        } else {
            percent_encode_byte(byte).to_owned()
        }
    };
    JValue::string(text.bytes().map(piece).collect::<String>())
}

fn decode_url_component(text: &str) -> Returned {
    let is_escape = |after: &str| {
        after.get(..2).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    if !text.split('%').skip(1).all(is_escape) {
        return throw(format!("D3140: Malformed URL passed to $decodeUrlComponent(): \"{text}\""));
    }
    Ok(JValue::string(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy()))
}

/// The library refuses a fraction, which AWS cuts off.
fn from_millis(arguments: &[JValue]) -> Returned {
    let options = arguments.get(1..).unwrap_or_default();
    let is_offset =
        |zone: &str| zone.len() == 5 && zone.starts_with(['+', '-']) && zone.parse::<i16>().is_ok();
    if options.get(1).and_then(JValue::as_str).is_some_and(|zone| !is_offset(zone)) {
        return throw_unsupported("fromMillis", UnsupportedArgument::ZoneName);
    }
    match (
        arguments.first(),
        options.iter().position(|option| !matches!(option, Text(_) | Undefined)),
    ) {
        (Some(Undefined), _) => Ok(Undefined),
        (Some(Number(millis)), None) => {
            let options = options.iter().map(|option| {
                option.as_str().map_or(AstNode::Undefined, |text| AstNode::String(text.into()))
            });
            let args = [AstNode::Number(millis.trunc())].into_iter().chain(options).collect();
            Evaluator::new().evaluate(
                &AstNode::Function { name: "fromMillis".into(), args, is_builtin: true },
                &Undefined,
            )
        }
        (Some(Number(_)), Some(wrong)) => reject_argument("fromMillis", wrong + 2),
        // jsonata-js takes the text for the picture, and looks for the number in the context.
        (Some(Text(_)), None) if options.len() < 2 => {
            throw_unsupported("fromMillis", UnsupportedArgument::TextForNumber)
        }
        (Some(_), _) => reject_argument("fromMillis", 1),
        (None, _) => throw_unsupported("fromMillis", UnsupportedArgument::FromContext),
    }
}
