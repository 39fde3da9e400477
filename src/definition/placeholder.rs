//! Recognizes the placeholders and tokens of a definition, and types the values that they hide.

use crate::source::{Node, NodeKind, Placeholder};

/// Returns whether `text` has a placeholder of a template engine that the `source` stage leaves as
/// text: `${env}`, `#{Env}`, `{{env}}`, `<ENV>` or `Fn::Sub`. A closing tag indicates markup.
pub fn is_placeholder_text(text: &str) -> bool {
    let starts_placeholder = |(index, byte): (usize, u8)| match byte {
        b'$' | b'#' | b'{' => text[index + 1..].starts_with('{'),
        b'F' => text[index..].starts_with("Fn::"),
        _ => false,
    };
    let is_name = |rest: &str| rest.starts_with(char::is_alphabetic) && rest.contains('>');
    // Every form has one of these bytes, and most text has none.
    text.bytes().any(|byte| matches!(byte, b'{' | b':' | b'<'))
        && (text.bytes().enumerate().any(starts_placeholder)
            || (text.split('<').skip(1).any(is_name) && !text.contains("</")))
}

/// Returns whether a scalar in `node` has a placeholder that the `source` stage has left as text.
pub(super) fn contains_placeholder_text(node: &Node) -> bool {
    match &node.kind {
        NodeKind::List(items) => items.iter().any(contains_placeholder_text),
        NodeKind::Map(members) => members.iter().any(|own| contains_placeholder_text(&own.value)),
        _ => node.placeholders.is_empty() && node.text().is_some_and(is_placeholder_text),
    }
}

/// Returns whether a deployment may replace `node` with another value.
pub(super) fn may_be_replaced(node: &Node) -> bool {
    node.is_unresolved()
        || node.is_adjustable()
        || node.text().is_some_and(is_placeholder_text)
        || matches!(node.members(), [only] if only.key == "Ref" || only.key.starts_with("Fn::"))
}

/// The role of a text, which determines the tokens that are distinguishable from its literals.
#[derive(Clone, Copy)]
pub(super) enum TextRole {
    /// Any value that is not a name: `TOOL_LIST` is a token too.
    Value,
    /// The name of an error, a state or an enum value. The errors of a Ruby function have angle
    /// brackets: `Function<Throttled>`.
    Name,
    /// A malformed template of `States.Format`, whose braces may be those of JSON text.
    FormatTemplate,
}

/// Returns whether `text` has a token: text that a script may substitute.
pub(super) fn is_token(text: &str, role: TextRole) -> bool {
    match role {
        TextRole::Value => {
            let is_upper_case = |byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
            is_placeholder_text(text) || text.contains('_') && text.bytes().all(is_upper_case)
        }
        TextRole::Name => {
            let is_ruby_error = |(kind, class): (&str, &str)| {
                !kind.is_empty() && class.contains(char::is_lowercase) && !text.contains('{')
            };
            is_placeholder_text(text) && !text.split_once('<').is_some_and(is_ruby_error)
        }
        TextRole::FormatTemplate => {
            let mut contents = text.split("{{").skip(1).chain(text.split("#{").skip(1));
            contents
                .any(|rest| rest.trim_start_matches([' ', '.']).starts_with(char::is_alphabetic))
        }
    }
}

/// The value of a field, unless a placeholder hides it.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldValue<T> {
    Known(T),
    /// The name of the placeholder.
    Placeholder(String),
}

impl<T: Copy> FieldValue<T> {
    /// Returns the value, or else the name of the placeholder.
    pub fn get(&self) -> Result<T, &str> {
        match self {
            Self::Known(value) => Ok(*value),
            Self::Placeholder(name) => Err(name),
        }
    }

    /// Text that `parse` rejects counts as a token.
    pub(super) fn read(node: &Node, parse: impl FnOnce(&Node) -> Option<T>) -> Self {
        match (node.unresolved_name(), parse(node)) {
            (Some(name), _) => Self::Placeholder(name.to_owned()),
            (None, Some(value)) => Self::Known(value),
            (None, None) => Self::Placeholder(Placeholder::format_token_name(&node.interpolated())),
        }
    }
}

/// The texts that a scalar with unresolved placeholders can deploy as.
#[derive(Clone, Debug)]
pub struct TextPattern {
    /// Each placeholder as it is written, after the literal text that precedes it.
    parts: Vec<(String, String)>,
    suffix: String,
}

impl TextPattern {
    /// Returns `None` unless the text of `node` shows the position of an unresolved placeholder.
    pub fn read(node: &Node) -> Option<Self> {
        let text = node.text()?;
        if Placeholder::is_token_name(node.unresolved_name()?) {
            let braces = [("${", "}"), ("#{", "}"), ("{{", "}}")];
            return (Self::split(text, &braces).or_else(|| Self::split(text, &[("<", ">")])))
                .or_else(|| Self::split(text, &[(text, "")]));
        }
        let unresolved = node.placeholders.iter().filter(|own| own.filling.is_none());
        let references = Vec::from_iter(unresolved.map(|own| format!("${{{}}}", own.name)));
        Self::split(text, &Vec::from_iter(references.iter().map(|own| (own.as_str(), ""))))
    }

    /// Splits `text` at each part that has one of the pairs of opening and closing `delimiters`.
    fn split(mut text: &str, delimiters: &[(&str, &str)]) -> Option<Self> {
        let find_range = |text: &str, (opening, closing): (&str, &str)| {
            let start = text.find(opening).filter(|_| !opening.is_empty())?;
            let inner = start + opening.len();
            Some((start, inner + text[inner..].find(closing)? + closing.len()))
        };
        let mut parts = Vec::new();
        while let Some((start, end)) =
            delimiters.iter().filter_map(|&pair| find_range(text, pair)).min()
        {
            parts.push((text[..start].to_owned(), text[start..end].to_owned()));
            text = &text[end..];
        }
        (!parts.is_empty()).then(|| Self { parts, suffix: text.to_owned() })
    }

    /// Returns whether a literal part has a token, which the pattern does not account for.
    pub(super) fn has_token(&self) -> bool {
        let prefixes = self.parts.iter().map(|(literal, _)| literal);
        prefixes.chain([&self.suffix]).any(|literal| is_placeholder_text(literal))
    }

    /// Lists the placeholders as they are written.
    pub fn list_placeholders(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(_, placeholder)| placeholder.as_str())
    }

    /// Returns the only placeholder as it is written, and the value with which it gives `text`.
    pub fn capture_value<'t>(&self, text: &'t str) -> Option<(&str, &'t str)> {
        let [(prefix, placeholder)] = &self.parts[..] else { return None };
        Some((placeholder, text.strip_circumfix(&**prefix, &*self.suffix)?))
    }

    /// Returns this pattern with the placeholders that `find_value` knows replaced by their values.
    pub fn substitute<'v>(&self, find_value: impl Fn(&str) -> Option<&'v str>) -> Self {
        let (mut parts, mut literal) = (Vec::new(), String::new());
        for (prefix, placeholder) in &self.parts {
            literal += prefix;
            match find_value(placeholder) {
                Some(value) => literal += value,
                None => parts.push((std::mem::take(&mut literal), placeholder.clone())),
            }
        }
        Self { parts, suffix: literal + &self.suffix }
    }

    /// Returns whether some values of the placeholders give `text`.
    pub fn may_equal(&self, text: &str) -> bool {
        if self.parts.is_empty() {
            return self.suffix == text;
        }
        let mut literals = self.parts.iter().map(|(literal, _)| literal.as_str());
        let inner = text.strip_circumfix(literals.next().unwrap_or_default(), &*self.suffix);
        let skip =
            |inner| literals.try_fold(inner, |rest: &str, own| Some(rest.split_once(own)?.1));
        inner.and_then(skip).is_some()
    }
}
