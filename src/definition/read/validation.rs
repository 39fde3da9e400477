//! Validates objects against `definition::schema`, and the constraints that it cannot express.

use std::cell::LazyCell;

use super::reader::Reader;
use crate::collections::HashSet;
use crate::definition::path::Path;
use crate::definition::placeholder::{TextRole, is_placeholder_text, is_token, may_be_replaced};
use crate::definition::read_error::{ReadErrorKind as Kind, Violation};
use crate::definition::schema::{FieldOwner, FieldSchema, Presence, ValueKind};
use crate::definition::state_type::StateType;
use crate::definition::template::{Argument, Intrinsic};
use crate::definition::timestamp;
use crate::limits;
use crate::source::{Member, Node, NodeKind, Span, data, yaml_boolean};
use crate::value::Language;
use crate::value::api_model::Resource;

impl Reader {
    fn report_violation(&mut self, violation: Violation, span: Span) {
        self.report(Kind::Violation(violation), span);
    }

    /// Validates the fields of a state, but not the states nested in it.
    pub(super) fn validate_state(&mut self, state: &Node, state_type: StateType) {
        if state_type == StateType::Unknown {
            return;
        }
        self.validate_object(state, FieldOwner::State(state_type));
        if state_type.does_work() {
            self.validate_error_lists(state, "Retry");
            self.validate_error_lists(state, "Catch");
        }
        if state_type == StateType::Map {
            self.validate_map_mode(state);
        }
    }

    pub(super) fn validate_object(&mut self, object: &Node, owner: FieldOwner) {
        // An unknown key may be the misspelling of a required one, or a placeholder for it.
        let mut has_unknown_key = false;
        let present_fields: LazyCell<Vec<_>, _> = LazyCell::new(|| {
            owner
                .fields()
                .map(|field| field.name)
                .filter(|name| object.get(name).is_some())
                .collect()
        });
        for member @ Member { key, key_span, .. } in object.members() {
            let find_fields = || owner.fields().filter(|field| field.name == key);
            let in_language = find_fields()
                .find(|field| field.language.is_none_or(|language| language == self.language));
            if let Some(field) = in_language.or_else(|| find_fields().next()) {
                self.validate_field(object, member, field);
                continue;
            }
            has_unknown_key = true;
            if owner == FieldOwner::State(StateType::Choice) || !is_placeholder_text(key) {
                let present_fields = present_fields.clone();
                let violation =
                    Violation::UnknownField { key: key.to_string(), owner, present_fields };
                self.report_violation(violation, *key_span);
            }
        }
        if has_unknown_key || matches!(owner, FieldOwner::State(_)) {
            return;
        }
        for field in owner.fields() {
            let is_required = match field.presence {
                Presence::Optional => false,
                Presence::Required => true,
                Presence::RequiredIf(sibling, value) => object.text_of(sibling) == Some(value),
                Presence::RequiredUnless(sibling) => object.get(sibling).is_none(),
            };
            if is_required && object.get(field.name).is_none() {
                self.report_violation(Violation::MissingField { field, owner }, object.span);
            }
        }
    }

    fn validate_field(&mut self, object: &Node, member: &Member, field: &'static FieldSchema) {
        let key = field.name;
        if let Some(required) = field.language.filter(|language| *language != self.language) {
            let violation = Violation::OtherLanguage { key, required };
            return self.report_violation(violation, member.key_span);
        }
        if let Some(other) = field.excluded.iter().find(|name| object.get(name).is_some()) {
            let violation = Violation::ConflictingFields((*other).into(), key.into());
            self.report_violation(violation, member.key_span);
        }
        // The reader reports an expression with only one delimiter.
        let is_expression = field.accepts_expression
            && self.language == Language::Jsonata
            && member.value.text().is_some_and(|text| text.contains("{%") || text.ends_with("%}"));
        if !is_expression {
            self.validate_value(&member.value, field, field.kind);
        }
    }

    fn validate_value(&mut self, node: &Node, field: &'static FieldSchema, expected: ValueKind) {
        let role = if let ValueKind::Enum(_) = expected { TextRole::Name } else { TextRole::Value };
        match (expected, &node.kind) {
            (ValueKind::Any, _) => {}
            (ValueKind::Nested(schema), NodeKind::Map(_)) if !may_be_replaced(node) => {
                self.validate_object(node, FieldOwner::Object(schema))
            }
            (ValueKind::List(item_kind), NodeKind::List(items)) => {
                items.iter().for_each(|item| self.validate_value(item, field, *item_kind))
            }
            _ if is_valid_value(node, expected) => {}
            _ if !(matches!(expected, ValueKind::Resource) && names_fixed_integration(node))
                && (self.record_token(node, role) || may_be_replaced(node)) => {}
            _ => {
                let actual = node.to_value().into();
                let violation = Violation::InvalidValue { field, expected, actual };
                self.report_violation(violation, node.span);
            }
        }
    }

    /// Adds `node` to `self.tokens` if it is a token, and returns whether it is.
    fn record_token(&mut self, node: &Node, role: TextRole) -> bool {
        let token = node.text().filter(|text| !node.is_unresolved() && is_token(text, role));
        self.tokens.extend(token.map(|text| (node.span, text.to_owned())));
        token.is_some()
    }

    /// Validates the `ErrorEquals` of each item of `field`, which is `Retry` or `Catch`.
    fn validate_error_lists(&mut self, state: &Node, field: &'static str) {
        let handlers = state.get(field).map(Node::items).unwrap_or_default();
        for (index, handler) in handlers.iter().enumerate() {
            let Some(list) = handler.get("ErrorEquals") else { continue };
            let Some(names) = list.as_list() else { continue };
            for name in names {
                self.record_token(name, TextRole::Name);
            }
            let has_wildcard = names.iter().any(|name| name.text() == Some("States.ALL"));
            let violation = if names.is_empty() {
                Violation::EmptyErrorList
            } else if has_wildcard && names.iter().filter(|name| !may_be_replaced(name)).count() > 1
            {
                Violation::WildcardNotAlone
            } else if has_wildcard && !handlers[index + 1..].iter().all(may_be_replaced) {
                Violation::WildcardNotLast { field }
            } else {
                continue;
            };
            self.report_violation(violation, list.span);
        }
    }

    fn validate_map_mode(&mut self, state: &Node) {
        let Some(processor) = state.get("ItemProcessor").or(state.get("Iterator")) else { return };
        let is_inline = match processor.get("ProcessorConfig") {
            Some(config) => config.text_of("Mode") == Some("INLINE"),
            None => processor.get("States").is_some(),
        };
        for key in ["ItemReader", "ItemBatcher", "ResultWriter"] {
            if is_inline
                && let Some(member) =
                    state.member(key).filter(|member| !may_be_replaced(&member.value))
            {
                self.report(Kind::RequiresDistributedMode { key }, member.key_span);
            }
        }
    }

    /// Reports each key `name.$` of a payload template that also has the key `name`.
    pub(super) fn validate_payload_keys(&mut self, members: &[Member]) {
        let names = members.iter().map(|Member { key, .. }| key.strip_suffix(".$").unwrap_or(key));
        if data::repeats(names).next().is_none() {
            return;
        }
        let keys: HashSet<&str> = members.iter().map(|member| member.key.as_str()).collect();
        for Member { key, key_span, .. } in members {
            if let Some(name) = key.strip_suffix(".$").filter(|name| keys.contains(name)) {
                let violation = Violation::ConflictingFields(name.into(), key.to_string());
                self.report_violation(violation, *key_span);
            }
        }
    }

    /// Validates the argument count of every intrinsic function call in `argument`.
    pub(super) fn validate_calls(&mut self, argument: &Argument, span: Span) {
        let Argument::Call(function, arguments) = argument else { return };
        let Some(expected) = Intrinsic::find(function).map(|own| own.arity.clone()) else { return };
        let actual = arguments.len();
        if !expected.contains(&actual) {
            self.report_violation(Violation::ArgumentCount { function, expected, actual }, span);
        }
        if let ("Format", [Argument::Text(pieces), values @ ..]) = (*function, &arguments[..])
            && pieces.len() != arguments.len()
            && !matches!(&pieces[..], [text] if is_token(text, TextRole::Value))
        {
            let expected = pieces.len().saturating_sub(1);
            self.report(Kind::FormatArgumentCount { expected, actual: values.len() }, span);
        }
        if matches!(arguments.first(), Some(Argument::MalformedTemplate)) {
            self.report(Kind::MalformedFormatTemplate, span);
        }
        arguments.iter().for_each(|argument| self.validate_calls(argument, span));
    }
}

fn is_valid_value(node: &Node, expected: ValueKind) -> bool {
    // An unquoted YAML scalar and a substituted placeholder take the type that the field requires.
    let is_untyped = matches!(node.kind, NodeKind::Plain(_)) || !node.placeholders.is_empty();
    let get_number = |minimum: u32, maximum: Option<u32>| {
        let number = match &node.kind {
            NodeKind::Number(number) => number.as_f64(),
            NodeKind::Plain(_) => node.to_value().as_f64(),
            _ => node.text().filter(|_| is_untyped)?.parse().ok(),
        };
        let range = f64::from(minimum)..=maximum.map_or(f64::MAX, f64::from);
        number.filter(|number| range.contains(number))
    };
    match (expected, node.text()) {
        (ValueKind::Integer(minimum, maximum), _) => {
            get_number(minimum, maximum).is_some_and(|number| number.fract() == 0.0)
        }
        (ValueKind::Number(minimum, maximum), _) => get_number(minimum, maximum).is_some(),
        (ValueKind::Boolean, Some(text)) => is_untyped && yaml_boolean(text).is_some(),
        (ValueKind::Boolean, None) => matches!(node.kind, NodeKind::Bool(_)),
        (ValueKind::Object, _) => node.as_map().is_some(),
        (ValueKind::Collection, _) => node.as_map().is_some() || node.as_list().is_some(),
        (ValueKind::Text, text) => text.is_some() || is_untyped,
        (ValueKind::Timestamp, Some(text)) => timestamp::parse(text).is_some(),
        (ValueKind::Enum(values), Some(text)) => values.contains(&text),
        (ValueKind::Resource, Some(text)) => is_valid_resource(text),
        (ValueKind::Label, Some(text)) => is_valid_label(text),
        (ValueKind::Path, Some(text)) => text.starts_with('$'),
        (ValueKind::ReferencePath, Some(text)) => selects_one_value(text),
        (ValueKind::InputReferencePath, Some(text)) => {
            selects_one_value(text) && !text.starts_with("$$")
        }
        _ => false,
    }
}

/// The reader reports syntax errors, so only a path that may select several values is parsed.
fn selects_one_value(text: &str) -> bool {
    let may_select_several = text.contains(['*', '?', ':', ',']) || text.contains("..");
    text.starts_with('$') && (!may_select_several || Path::parse_reference(text).is_ok())
}

/// Accepts any other text than an ARN, a path or an expression: a script may substitute it.
fn is_valid_resource(text: &str) -> bool {
    let Some(resource) = Resource::parse(text).filter(|_| text.contains(":states:::")) else {
        return !text.is_empty()
            && !["$.", "$$.", "{%"].iter().any(|start| text.starts_with(start));
    };
    match resource.suffix {
        "" => true,
        ".sync" | ".waitForTaskToken" => resource.supports_pattern(resource.suffix) != Some(false),
        ".sync:2" => (resource.service, resource.action) == ("states", "startExecution"),
        _ => false,
    }
}

/// Returns whether `resource` names an integration in which only the partition may be a placeholder.
fn names_fixed_integration(resource: &Node) -> bool {
    let integration = resource.text().and_then(|text| text.split_once(":states:::"));
    integration.is_some_and(|(_, name)| !is_placeholder_text(name)) && !resource.is_adjustable()
}

fn is_valid_label(text: &str) -> bool {
    let is_forbidden =
        |c: char| c.is_whitespace() || c.is_control() || r#"?*<>{}[]:;,\|^~$#%&`""#.contains(c);
    (1..=limits::AWS_LABEL_CHARS).contains(&text.chars().count()) && !text.contains(is_forbidden)
}
