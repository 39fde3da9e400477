//! Compares the lexer with serde_json on seeded random documents.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{LexError, Lexer, RawValue};

const SEED_COUNT: u64 = 300;

/// Runs of backslashes, and lengths that cross the lexer's 16-byte and 64-byte blocks.
fn generate_string(random: &mut Rng) -> String {
    const PIECES: [&str; 12] =
        ["\\", "\\\\\\", "\"", "\\\"", "a", "0123456789abcde", "é", "😀", "\n", "\u{1}", "}", ","];
    String::from_iter((0..random.usize(..24)).map(|_| random.choice(PIECES).unwrap()))
}

fn generate_value(random: &mut Rng, depth: usize) -> Value {
    let indexes = 0..random.usize(..4);
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => json!([null, true, false, 0, -0.5, 1e21])[random.usize(..6)].take(),
        1 => json!(random.i64(..) >> random.u8(..64)),
        2 | 3 => generate_string(random).into(),
        4 => generate_value(random, depth - 1).to_string().into(),
        5 => indexes.map(|_| generate_value(random, depth - 1)).collect(),
        _ => {
            indexes.map(|_| (generate_string(random), generate_value(random, depth - 1))).collect()
        }
    }
}

/// The length of the first value of `bytes`.
fn measure_value<const IS_ESCAPED: bool>(bytes: &[u8]) -> Result<usize, LexError> {
    Lexer::<IS_ESCAPED> { bytes, offset: 0 }.read_value().map(|range| range.end)
}

#[track_caller]
fn assert_lexes<const IS_ESCAPED: bool>(text: &str, expected: &Value, random: &mut Rng) {
    let bytes = text.as_bytes();
    let followed = [bytes, br#",\"next\""#].concat();
    assert_eq!(measure_value::<IS_ESCAPED>(&followed), Ok(bytes.len()), "{text}");
    let value = RawValue { bytes, is_escaped: IS_ESCAPED };
    assert_eq!(json!(value.parse_value()), *expected, "{text}");
    assert_eq!(value.decode_string().as_deref(), expected.as_str(), "{text}");
    if expected.is_number() {
        assert_eq!(value.parse_number(), expected.as_f64(), "{text}");
    }
    for _ in 0..20 {
        let prefix = &bytes[..random.usize(..bytes.len())];
        let result = measure_value::<IS_ESCAPED>(prefix);
        assert_eq!(result, Err(LexError::EndOfInput), "{} bytes of {text}", prefix.len());
    }
}

#[test]
fn valid_values_have_the_extent_and_the_content_that_serde_json_gives() {
    for seed in 0..SEED_COUNT {
        let random = &mut Rng::with_seed(seed);
        let value = generate_value(random, 3);
        assert_lexes::<false>(&value.to_string(), &value, random);
        assert_lexes::<false>(&format!("{value:#}").replace('é', "\\u00e9"), &value, random);
        let message = json!(value.to_string()).to_string();
        assert_lexes::<true>(&message[1..message.len() - 1], &value, random);
    }
}

/// The lexer leaves escapes to the decoder.
#[test]
fn mutated_values_are_accepted_only_if_serde_json_accepts_their_structure() {
    for seed in 0..SEED_COUNT * 10 {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = format!("[{}] ", generate_value(random, 2)).into_bytes();
        let index = random.usize(1..bytes.len() - 1);
        let replacement = random.choice(*b"{}[],:\"\\ \n1e-").filter(|_| random.bool());
        bytes.splice(index..index + random.usize(..2), replacement);
        let mut documents =
            serde_json::Deserializer::from_slice(&bytes).into_iter::<serde::de::IgnoredAny>();
        let text = String::from_utf8_lossy(&bytes);
        match documents.next().unwrap() {
            Ok(_) => {
                assert_eq!(measure_value::<false>(&bytes), Ok(documents.byte_offset()), "{text}")
            }
            Err(error) if error.to_string().starts_with("invalid escape") => {}
            Err(error) => assert!(measure_value::<false>(&bytes).is_err(), "{error} in {text}"),
        }
    }
}
