//! Template mining for the `Cause` of errors, so that identifiers and times do not split a group.

use std::sync::Arc;

use super::cause::{Cause, CauseKind};
use crate::collections::{HashMap, HashSet};
use crate::text::{collapse_whitespace, shorten};
use crate::value::PartialValue;

const WILDCARD: &str = "*";
const MAX_COLUMNS: usize = 300;
const MAX_TOKENS: usize = 32;

/// The message in `cause`, which may be the JSON of a Lambda function's or a child's error.
pub(super) fn extract_message(cause: &str) -> String {
    const MESSAGE_KEYS: [&str; 6] =
        ["errorMessage", "message", "Message", "Cause", "StoppedReason", "StatusReason"];
    const ERROR_KEYS: [&str; 2] = ["Error", "Status"];
    let Some(document) = cause.parse::<PartialValue>().ok().filter(PartialValue::is_object) else {
        return collapse_whitespace(&shorten(
            strip_state_prefix(cause).unwrap_or(cause),
            MAX_COLUMNS,
        ));
    };
    let find_text = |keys: &[&str]| keys.iter().find_map(|key| document.member(key)?.as_str());
    let message = match (find_text(&ERROR_KEYS), find_text(&MESSAGE_KEYS).map(extract_message)) {
        (Some(error), Some(message)) => format!("{error}: {message}"),
        (None, Some(message)) => message,
        (error, None) => error.unwrap_or(cause).to_owned(),
    };
    collapse_whitespace(&shorten(&message, MAX_COLUMNS))
}

/// The members of an error payload, as in `statusCode 500, body "db down"`.
pub(super) fn format_payload(payload: &PartialValue) -> String {
    let members = payload.members().map(|member| format!("{} {}", member.key, member.value));
    shorten(&Vec::from_iter(members).join(", "), MAX_COLUMNS).into_owned()
}

/// The text after the sentence in which AWS names the state and its event.
fn strip_state_prefix(cause: &str) -> Option<&str> {
    let rest = cause.strip_prefix("An error occurred while executing the state '")?;
    Some(rest.split_once("(entered at the event id")?.1.split_once("). ")?.1)
}

/// Splits `message` into tokens, and masks those with a digit or an `@`, except a status code
/// or the name of an action or an error.
pub(super) fn create_template(message: &str) -> Vec<Arc<str>> {
    let mut previous = "";
    let tokens = message.split([' ', ',', ';', '"', '=']).filter(|token| !token.is_empty());
    let tokens = tokens.map(|token| {
        let word = trim_punctuation(token);
        let label = std::mem::replace(&mut previous, word).to_lowercase();
        let is_status_code = is_http_error_status(word)
            || word.len() <= 3
                && ["code", "status", "statuscode", "http"].contains(&label.as_str());
        let is_variable =
            token.contains(|character: char| character.is_numeric() || "@…".contains(character));
        Arc::from(if is_variable && !is_status_code && !is_qualified_name(word) {
            WILDCARD
        } else {
            token
        })
    });
    let mut template: Vec<Arc<str>> = tokens.take(MAX_TOKENS).collect();
    template.dedup();
    template
}

fn trim_punctuation(token: &str) -> &str {
    token.trim_matches(|character: char| !character.is_alphanumeric())
}

/// Whether `word` is an IAM action such as `s3:GetObject`, or an error such as `Ec2.Ec2Exception`.
fn is_qualified_name(word: &str) -> bool {
    let Some((service, name)) = word.split_once([':', '.']) else { return false };
    let is_identifier = |text: &str| {
        text.starts_with(char::is_alphabetic)
            && text.chars().all(|character| character.is_alphanumeric() || character == '-')
            && text.matches(char::is_numeric).count() <= 2
    };
    is_identifier(service)
        && is_identifier(name)
        && name.starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
}

fn is_http_error_status(word: &str) -> bool {
    word.len() == 3
        && matches!(word.parse(), Ok(300..=308 | 400..=431 | 451 | 499..=511 | 520..=530))
}

/// Whether `word` is like `503`, `ECONNRESET`, `NOT_FOUND` or `ThrottlingException`.
fn is_error_code(word: &str) -> bool {
    const MIN_CONSTANT_LENGTH: usize = 4;
    let is_constant = word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    (is_constant && word.len() >= MIN_CONSTANT_LENGTH)
        || word.parse::<u16>().is_ok()
        || is_qualified_name(word)
        || ["Error", "Exception"].iter().any(|suffix| word.ends_with(suffix))
}

/// Masks each token in which at least `MIN_VARIANTS` of the distinct, otherwise equal `causes`
/// differ, such as a customer's name. An error code is never masked, but a number is no code if an
/// otherwise equal cause has an identifier in its position.
pub(super) fn generalize_templates(causes: &mut [Cause]) {
    const MIN_VARIANTS: usize = 4;
    const MIN_TOKENS: usize = 3;
    for index in 0..MAX_TOKENS {
        let mut variants: HashMap<Cause, Vec<(usize, Arc<str>)>> = HashMap::default();
        for (cause_index, cause) in causes.iter().enumerate() {
            if let CauseKind::Error { error, template } = &cause.kind
                && index < template.len()
            {
                let mut template = template.clone();
                let token = std::mem::replace(&mut template[index], WILDCARD.into());
                let kind = CauseKind::Error { error: error.clone(), template };
                variants
                    .entry(Cause { kind, ..cause.clone() })
                    .or_default()
                    .push((cause_index, token));
            }
        }
        for (masked, tokens) in variants {
            let words = tokens.iter().map(|(_, token)| trim_punctuation(token));
            let names: HashSet<_> = words.filter(|word| !is_error_code(word)).collect();
            let masks_names = names.len() >= MIN_VARIANTS
                && matches!(&masked.kind, CauseKind::Error { template, .. } if template.len() >= MIN_TOKENS);
            let masks_numbers = tokens.iter().any(|(_, token)| &**token == WILDCARD);
            for (cause_index, token) in &tokens {
                let word = trim_punctuation(token);
                if (masks_names && names.contains(word))
                    || (masks_numbers && is_http_error_status(word))
                {
                    causes[*cause_index] = masked.clone();
                }
            }
        }
    }
}
