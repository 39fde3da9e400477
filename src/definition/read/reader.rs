//! What is gathered while one state is read.

use std::ops::Range;

use compact_str::CompactString;

use crate::definition::choice::{RuleNode, StateId};
use crate::definition::expression::ExpressionDependencies;
use crate::definition::read_error::{ReadError, ReadErrorKind as Kind};
use crate::definition::state::{Edge, TransitionKind};
use crate::ids::RuleId;
use crate::source::{Extent, Member, Node, NodeKind, Span, Token, data};
use crate::value::{Language, Root};

/// Reads one state. Each group of fields has a file of its own.
pub(super) struct Reader {
    pub language: Language,
    pub extent: Extent,
    /// The rule being read.
    pub rule: Option<RuleId>,
    /// What `$states` has here, besides the input and the context.
    pub offered: Option<Root>,
    /// Inside a Pass state's `Result`.
    pub is_literal: bool,
    pub is_adjustable: bool,
    pub tests: Vec<RuleNode>,
    pub edges: Vec<Edge>,
    pub needs: ExpressionDependencies,
    pub errors: Vec<ReadError>,
    /// The values that are valid only if a script substitutes them.
    pub tokens: Vec<Token>,
}

/// Where a state stands in its machine.
pub(super) struct Position {
    pub id: StateId,
    pub graph: usize,
    pub inner_graphs: Range<usize>,
    pub is_first: bool,
    pub is_distributed: bool,
}

impl Reader {
    pub(super) fn with_language(language: Language, extent: Extent) -> Self {
        Self {
            language,
            extent,
            rule: None,
            offered: None,
            is_literal: false,
            is_adjustable: false,
            tests: Vec::new(),
            edges: Vec::new(),
            needs: ExpressionDependencies::default(),
            errors: Vec::new(),
            tokens: Vec::new(),
        }
    }

    pub(super) fn new(member: &Member, machine_language: Option<Language>, extent: Extent) -> Self {
        let state = &member.value;
        // A piece has lost the machine that named its language.
        let has_conditions = || {
            state
                .get("Choices")
                .into_iter()
                .flat_map(Node::items)
                .any(|rule| rule.get("Condition").is_some())
        };
        let has_jsonata_fields = || {
            has_conditions()
                || (state.get("Choices").is_none()
                    && state.get("Arguments").or(state.get("Output")).is_some())
        };
        let inferred = if extent != Extent::Machine && has_jsonata_fields() {
            Language::Jsonata
        } else {
            Language::JsonPath
        };
        let language = read_language(state).or(machine_language).unwrap_or(inferred);
        let mut reader = Self::with_language(language, extent);
        if let Some(declared) = state.get("QueryLanguage") {
            if let Some(error) = check_language(declared) {
                reader.errors.push(error);
            } else if machine_language == Some(Language::Jsonata)
                && reader.language == Language::JsonPath
            {
                reader.report(Kind::JsonPathInJsonataMachine, declared.span);
            }
        }
        reader.check_repeats(state);
        reader
    }

    pub(super) fn report(&mut self, kind: Kind, span: Span) {
        self.errors.push(ReadError { kind, span, rule: self.rule });
    }

    pub(super) fn check_repeats(&mut self, object: &Node) {
        for repeat in data::repeats(object.members().iter().map(|member| member.key.as_str())) {
            let Member { key, key_span, .. } = &object.members()[repeat];
            self.report(Kind::DuplicateKey { key: key.to_string() }, *key_span);
        }
    }

    pub(super) fn require(&mut self, language: Language, field: &Member) {
        if self.language != language {
            let kind =
                Kind::FieldOfOtherLanguage { key: field.key.to_string(), required: language };
            self.report(kind, field.key_span);
        }
    }

    /// `field` is `Next` or `Default`.
    pub(super) fn add_edge(&mut self, transition: TransitionKind, target: &Node, field: &str) {
        if target.text().is_some_and(|name| !name.is_empty()) {
            return self.edges.push(edge(transition, target));
        }
        let is_scalar = matches!(target.kind, NodeKind::Number(_) | NodeKind::Bool(_));
        self.report(Kind::TargetNotName { field: field.into(), is_scalar }, target.span);
    }
}

pub(super) fn edge(transition: TransitionKind, target: &Node) -> Edge {
    Edge {
        transition,
        name: read_name(target),
        target: None,
        span: target.span,
        placeholder: target.unresolved_name().map(Into::into),
    }
}

pub(super) fn read_name(node: &Node) -> CompactString {
    node.text().map_or_else(|| node.interpolated().into(), CompactString::new)
}

pub(super) fn read_language(holder: &Node) -> Option<Language> {
    match holder.text_of("QueryLanguage")?.to_ascii_lowercase().as_str() {
        "jsonata" => Some(Language::Jsonata),
        "jsonpath" => Some(Language::JsonPath),
        _ => None,
    }
}

pub(super) fn check_language(declared: &Node) -> Option<ReadError> {
    if matches!(declared.text(), Some("JSONata" | "JSONPath")) || declared.is_unresolved() {
        return None;
    }
    let kind = Kind::InvalidLanguage { written: declared.interpolated() };
    Some(ReadError { kind, span: declared.span, rule: None })
}
