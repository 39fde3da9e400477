//! The positioned tree that every file form becomes.

use compact_str::CompactString;
use serde_json::{Number, Value};

use super::formula::Formula;
use super::location::Span;
use crate::collections::HashSet;

/// A value of a definition, with its position.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub span: Span,
    /// The placeholders that this scalar was made from.
    pub placeholders: Box<[Placeholder]>,
}

/// What a node holds.
#[derive(Clone, Debug)]
pub enum NodeKind {
    Null,
    Bool(bool),
    Number(Number),
    String(CompactString),
    /// An unquoted YAML scalar. The field that holds it decides whether `No` is a name or a
    /// boolean.
    Plain(CompactString),
    List(Vec<Node>),
    Map(Vec<Member>),
}

/// A key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Member {
    pub key: CompactString,
    pub key_span: Span,
    pub value: Node,
}

/// The position and the text of a scalar that a script may substitute, such as `TOOL_LIST`.
pub type Token = (Span, String);

/// A value that a deployment fills in, such as `${MaxKg}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    /// What `--set` calls it.
    pub name: String,
    pub filling: Option<Filling>,
    pub formula: Formula,
}

/// The value of a placeholder, and where that came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Filling {
    pub text: String,
    /// Completes "it comes from ...".
    pub origin: String,
    /// It is a default or a fallback, which a deployment may replace. No proof can rest on it.
    pub is_adjustable: bool,
}

impl Placeholder {
    pub fn unresolved(name: &str) -> Self {
        Self { name: name.to_owned(), filling: None, formula: Formula::Direct }
    }

    /// Returns whether `name` comes from [`Node::mark_tokens`], so that `--set` cannot fill it.
    pub fn is_token_name(name: &str) -> bool {
        name.starts_with('"')
    }

    /// Returns the placeholder name of the token `text`, which [`Self::is_token_name`] recognizes.
    pub fn format_token_name(text: &str) -> String {
        format!("\"{text}\"")
    }

    pub fn filled(name: &str, text: impl Into<String>, origin: impl Into<String>) -> Self {
        let filling = Filling { text: text.into(), origin: origin.into(), is_adjustable: false };
        Self { filling: Some(filling), ..Self::unresolved(name) }
    }

    pub fn adjustable_if(mut self, is_adjustable: bool) -> Self {
        if let Some(filling) = &mut self.filling {
            filling.is_adjustable |= is_adjustable;
        }
        self
    }

    pub fn is_adjustable(&self) -> bool {
        self.filling.as_ref().is_some_and(|filling| filling.is_adjustable)
    }

    /// Returns whether a deployment decides its value.
    pub fn is_open(&self) -> bool {
        self.filling.is_none() || self.is_adjustable()
    }

    /// Records that its value also depends on `formula`, if a deployment decides it.
    fn add_formula(&mut self, formula: Formula) {
        if self.is_open() {
            self.formula = self.formula.combine(formula);
        }
    }

    pub(super) fn with_formula(mut self, formula: Formula) -> Self {
        self.add_formula(formula);
        self
    }

    /// Adds a copy to `list`, or only its formula if `list` has this placeholder.
    pub(super) fn insert_into(&self, list: &mut Vec<Self>) {
        match list.iter_mut().find(|own| own.name == self.name && own.filling == self.filling) {
            Some(own) => own.add_formula(self.formula),
            None => list.push(self.clone()),
        }
    }
}

impl Node {
    pub fn new(kind: NodeKind, span: Span) -> Self {
        Self { kind, span, placeholders: Box::default() }
    }

    pub fn string(text: &str, span: Span) -> Self {
        Self::new(NodeKind::String(text.into()), span)
    }

    /// A map that stands for something which the user's file only implies.
    pub fn implied_map<const N: usize>(members: [(&str, Node); N], span: Span) -> Self {
        let members = members.map(|(key, value)| Member { key: key.into(), key_span: span, value });
        Self::new(NodeKind::Map(members.into()), span)
    }

    pub fn as_map(&self) -> Option<&[Member]> {
        match &self.kind {
            NodeKind::Map(members) => Some(members),
            _ => None,
        }
    }

    pub fn members(&self) -> &[Member] {
        self.as_map().unwrap_or_default()
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.kind {
            NodeKind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    /// Of repeated keys the last one counts, as it does in an input.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.value)
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    /// The text of a string, or of any unquoted YAML scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::String(text) | NodeKind::Plain(text) => Some(text),
            _ => None,
        }
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// What this is when put into a string: a scalar's own text, else its JSON.
    pub fn interpolated(&self) -> String {
        self.text().map_or_else(|| self.to_value().to_string(), str::to_owned)
    }

    /// The node as JSON, with unquoted scalars typed by YAML 1.2's core schema.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Null => Value::Null,
            NodeKind::Bool(flag) => Value::Bool(*flag),
            NodeKind::Number(number) => Value::Number(number.clone()),
            NodeKind::String(text) => Value::String(text.to_string()),
            NodeKind::Plain(text) => match text.as_str() {
                "" | "~" | "null" | "Null" | "NULL" => Value::Null,
                "true" | "True" | "TRUE" => Value::Bool(true),
                "false" | "False" | "FALSE" => Value::Bool(false),
                text => yaml_number(text).map_or_else(|| text.into(), Value::Number),
            },
            NodeKind::List(items) => items.iter().map(Self::to_value).collect(),
            NodeKind::Map(members) => members
                .iter()
                .map(|member| (member.key.as_str(), member.value.to_value()))
                .collect(),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.items().iter().chain(self.members().iter().map(|member| &member.value))
    }

    pub(super) fn children_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let (items, members): (&mut [Node], &mut [Member]) = match &mut self.kind {
            NodeKind::List(items) => (items, &mut []),
            NodeKind::Map(members) => (&mut [], members),
            _ => (&mut [], &mut []),
        };
        items.iter_mut().chain(members.iter_mut().map(|member| &mut member.value))
    }

    /// Makes each of `tokens` in this tree an unresolved placeholder, named by its quoted text.
    pub fn mark_tokens(&mut self, tokens: &HashSet<Token>) {
        if self.text().is_some_and(|text| tokens.contains(&(self.span, text.to_owned()))) {
            let name = Placeholder::format_token_name(&self.interpolated());
            self.placeholders = [Placeholder::unresolved(&name)].into();
        }
        self.children_mut().for_each(|child| child.mark_tokens(tokens));
    }

    /// A string as an unquoted scalar, for where what fills it decides its type.
    pub(super) fn into_plain(self) -> Self {
        match self.kind {
            NodeKind::String(text) => Self { kind: NodeKind::Plain(text), ..self },
            _ => self,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, NodeKind::Null | NodeKind::Plain(_)) && self.to_value().is_null()
    }

    pub fn is_adjustable(&self) -> bool {
        self.placeholders.iter().any(Placeholder::is_adjustable)
    }

    /// Returns whether a deployment decides any part of this node.
    pub fn has_open_placeholder(&self) -> bool {
        self.placeholders.iter().any(Placeholder::is_open)
            || self.children().any(Self::has_open_placeholder)
    }

    /// The name of the first placeholder in this scalar that has no value.
    pub fn unresolved_name(&self) -> Option<&str> {
        let unresolved =
            self.placeholders.iter().find(|placeholder| placeholder.filling.is_none())?;
        Some(&unresolved.name)
    }

    pub fn is_unresolved(&self) -> bool {
        self.placeholders.iter().any(|placeholder| placeholder.filling.is_none())
    }

    /// Adds the placeholders of this node and of all below it to `found`.
    pub fn collect_placeholders(&self, found: &mut Vec<Placeholder>) {
        self.placeholders.iter().for_each(|placeholder| placeholder.insert_into(found));
        for child in self.children() {
            child.collect_placeholders(found);
        }
    }

    /// Records that every scalar in this node came by way of `placeholders`.
    pub(super) fn through(mut self, placeholders: &[Placeholder]) -> Self {
        if !placeholders.is_empty() {
            self.mark(placeholders);
        }
        self
    }

    fn mark(&mut self, placeholders: &[Placeholder]) {
        if !matches!(self.kind, NodeKind::List(_) | NodeKind::Map(_)) {
            let mut own = std::mem::take(&mut self.placeholders).into_vec();
            placeholders.iter().for_each(|placeholder| placeholder.insert_into(&mut own));
            self.placeholders = own.into();
        }
        for child in self.children_mut() {
            child.mark(placeholders);
        }
    }

    /// Returns the formula of this value, with that of each open placeholder in it.
    pub(super) fn compute_formula(&self) -> Formula {
        let mut open = Vec::new();
        self.collect_placeholders(&mut open);
        open.retain(Placeholder::is_open);
        let names = Vec::from_iter(open.iter().map(|placeholder| &placeholder.name));
        let formula = Formula::from_source((self.to_value().to_string(), names));
        open.iter().fold(formula, |formula, placeholder| formula.combine(placeholder.formula))
    }

    /// About how many bytes of memory a copy takes.
    pub(super) fn weight(&self) -> usize {
        let keys: usize =
            self.members().iter().map(|member| size_of::<Span>() + 24 + member.key.len()).sum();
        size_of::<Self>()
            + keys
            + self.text().map_or(0, str::len)
            + self.children().map(Self::weight).sum::<usize>()
    }

    pub(super) fn depth(&self) -> usize {
        1 + self.children().map(Self::depth).max().unwrap_or(0)
    }

    /// About how many bytes this is as compact JSON.
    pub fn json_bytes(&self) -> usize {
        let count_member_bytes = |member: &Member| member.key.len() + 4 + member.value.json_bytes();
        2 + match &self.kind {
            NodeKind::String(text) | NodeKind::Plain(text) => text.len(),
            NodeKind::List(items) => items.iter().map(|item| item.json_bytes() + 1).sum(),
            NodeKind::Map(members) => members.iter().map(count_member_bytes).sum(),
            NodeKind::Null | NodeKind::Bool(_) | NodeKind::Number(_) => 0,
        }
    }
}

fn yaml_number(text: &str) -> Option<Number> {
    let integer = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    integer.ok().map(Number::from).or_else(|| Number::from_f64(text.parse().ok()?))
}
