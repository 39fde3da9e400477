//! The signature of every JSONata function: those of JSONata 2.0.6 except `$eval`, and those that
//! AWS adds.

use SignatureType::{Any, Array, Boolean, Number, Numbers, Numeral, Object, Text, Timestamp};

/// The type of a function's first parameter or of its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SignatureType {
    Any,
    Boolean,
    Number,
    /// A number, or a string that spells one.
    Numeral,
    Text,
    /// A string that is by default an ISO 8601 timestamp.
    Timestamp,
    /// JSONata may replace an array result by its only item. If that can be a boolean, the result
    /// is `Any`.
    Array,
    /// An array of numbers.
    Numbers,
    Object,
}

/// The types and the properties of one function.
#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub parameter: SignatureType,
    pub result: SignatureType,
    properties: u8,
}

/// Time and result size are proportional to the arguments. The library's `$keys`, `$distinct` and
/// `$sort` are quadratic, and `$join`, `$pad` and `$replace` multiply.
pub const LINEAR: u8 = 1;
/// The result is random.
pub const RANDOM: u8 = 1 << 1;
/// The result is defined even if the first argument is undefined.
pub const TOTAL: u8 = 1 << 2;
/// The second argument is a function.
pub const HIGHER_ORDER: u8 = 1 << 3;
/// When passed to a higher-order function, it must get only the value: our overrides declare no
/// arity, so `$map` would also pass the index and the array.
pub const UNARY: u8 = 1 << 4;
/// The library diverges from AWS on some arguments, so they are checked at run time.
pub const DIVERGENT: u8 = 1 << 5;
/// The result may exceed AWS's memory limit, so it is checked at run time.
pub const GROWING: u8 = 1 << 6;

impl Signature {
    pub fn find(name: &str) -> Option<&'static Self> {
        SIGNATURES.iter().find(|signature| signature.name == name)
    }

    pub fn is_never_boolean(&self) -> bool {
        !matches!(self.result, Any | Boolean)
    }
}

/// Whether there is a function `name` that has `property`, such as [`LINEAR`].
pub fn has_property(name: &str, property: u8) -> bool {
    Signature::find(name).is_some_and(|signature| signature.properties & property != 0)
}

const fn declare(
    name: &'static str,
    parameter: SignatureType,
    result: SignatureType,
    properties: u8,
) -> Signature {
    Signature { name, parameter, result, properties }
}

pub static SIGNATURES: &[Signature] = &[
    declare("abs", Number, Number, LINEAR),
    declare("append", Any, Any, TOTAL),
    declare("assert", Boolean, Any, 0),
    declare("average", Numbers, Number, LINEAR),
    declare("base64decode", Text, Text, UNARY),
    declare("base64encode", Text, Text, UNARY | DIVERGENT | GROWING),
    declare("boolean", Boolean, Boolean, LINEAR),
    declare("ceil", Number, Number, LINEAR),
    declare("contains", Text, Boolean, LINEAR),
    declare("count", Array, Number, LINEAR | TOTAL),
    declare("decodeUrl", Text, Text, UNARY | DIVERGENT),
    declare("decodeUrlComponent", Text, Text, UNARY),
    declare("distinct", Array, Any, 0),
    declare("each", Object, Any, HIGHER_ORDER),
    declare("encodeUrl", Text, Text, UNARY),
    declare("encodeUrlComponent", Text, Text, UNARY),
    declare("error", Text, Any, 0),
    declare("exists", Any, Boolean, LINEAR | TOTAL),
    declare("filter", Array, Any, HIGHER_ORDER | DIVERGENT),
    declare("floor", Number, Number, LINEAR),
    declare("formatBase", Number, Text, DIVERGENT),
    declare("formatInteger", Number, Text, DIVERGENT),
    declare("formatNumber", Number, Text, DIVERGENT),
    declare("fromMillis", Number, Timestamp, UNARY),
    declare("hash", Text, Text, 0),
    declare("join", Array, Text, DIVERGENT | GROWING),
    declare("keys", Object, Array, 0),
    declare("length", Text, Number, LINEAR),
    declare("lookup", Object, Any, LINEAR),
    declare("lowercase", Text, Text, LINEAR),
    declare("map", Array, Any, HIGHER_ORDER),
    declare("match", Text, Array, DIVERGENT),
    declare("max", Numbers, Number, LINEAR),
    declare("merge", Object, Object, TOTAL),
    declare("millis", Any, Number, LINEAR | TOTAL),
    declare("min", Numbers, Number, LINEAR),
    declare("not", Boolean, Boolean, LINEAR),
    declare("now", Any, Timestamp, LINEAR | TOTAL),
    declare("number", Numeral, Number, LINEAR | UNARY),
    declare("pad", Text, Text, DIVERGENT | GROWING),
    declare("parse", Text, Any, LINEAR | UNARY),
    declare("parseInteger", Text, Number, DIVERGENT),
    declare("partition", Array, Any, 0),
    declare("power", Number, Number, LINEAR),
    declare("random", Any, Number, LINEAR | RANDOM | TOTAL),
    declare("range", Number, Numbers, 0),
    declare("reduce", Array, Any, HIGHER_ORDER | DIVERGENT),
    declare("replace", Text, Text, DIVERGENT | GROWING),
    declare("reverse", Array, Any, 0),
    declare("round", Number, Number, LINEAR | DIVERGENT),
    declare("shuffle", Array, Any, RANDOM | UNARY),
    declare("sift", Object, Object, HIGHER_ORDER),
    declare("single", Array, Any, HIGHER_ORDER | DIVERGENT),
    declare("sort", Array, Any, HIGHER_ORDER),
    declare("split", Text, Array, DIVERGENT),
    declare("spread", Any, Any, DIVERGENT),
    declare("sqrt", Number, Number, LINEAR),
    declare("string", Any, Text, LINEAR | UNARY),
    declare("substring", Text, Text, LINEAR | DIVERGENT),
    declare("substringAfter", Text, Text, LINEAR),
    declare("substringBefore", Text, Text, LINEAR),
    declare("sum", Numbers, Number, LINEAR),
    declare("toMillis", Timestamp, Number, DIVERGENT),
    declare("trim", Text, Text, LINEAR | UNARY | DIVERGENT),
    declare("type", Any, Text, LINEAR),
    declare("uppercase", Text, Text, LINEAR),
    declare("uuid", Any, Text, LINEAR | RANDOM | TOTAL),
    declare("zip", Array, Any, TOTAL),
];
