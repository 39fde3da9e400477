//! Reads templates, and the JSONata expressions in them and in conditions.

use std::sync::Arc;

use super::interpolation::join_interpolation;
use super::reader::Reader;
use crate::definition::expression::Expression;
use crate::definition::path::is_variable_name;
use crate::definition::placeholder::{TextRole, is_token};
use crate::definition::read_error::{ReadError, ReadErrorKind as Kind, Violation};
use crate::definition::template::{Argument, Computation, Computed, Template};
use crate::limits;
use crate::source::{Member, Node, NodeKind, Span};
use crate::value::{Language, PartialValue, Root};

fn computed(field: String, source: Computation, span: Span) -> Template {
    Template::Computed(Arc::new(Computed { field, source, span }))
}

/// A fixed string that reads like what a key with `.$` takes.
fn looks_computed(text: &str) -> bool {
    let is_path =
        ["$.", "$$.", "$["].iter().any(|start| text.starts_with(start)) && !text.contains(' ');
    (is_path || text.starts_with("States.")) && Argument::parse(text).is_ok()
}

/// Returns whether a service evaluates the parameter at `field` as a JSONPath of its own.
fn is_service_path<'f>(field: &'f str) -> bool {
    // Each entry lists substrings of `field`, in order.
    const PARAMETERS: [&[&str]; 10] = [
        &["Path"],
        &["/DataProcessing/", "Filter"],              // SageMaker
        &["/MetricTransformations[", "/MetricValue"], // CloudWatch Logs
        &["/MetricTransformations[", "/Dimensions/"],
        &["/PropertySelector"], // Systems Manager
        &["/Outputs[", "/Selector"],
        &["/Nodes[", "/Expression"],   // Bedrock flows
        &["/Targets[", "Parameters/"], // EventBridge
        &["/TargetParameters/"],       // EventBridge Pipes
        &["/EnrichmentParameters/"],
    ];
    let find_rest = |rest: &'f str, part: &&str| Some(&rest[rest.find(part)? + 1..]);
    PARAMETERS.iter().any(|parts| parts.iter().try_fold(field, find_rest).is_some())
}

impl Reader {
    /// `written` includes its delimiters.
    pub(super) fn read_expression(&mut self, written: &str, span: Span) -> Option<Expression> {
        let build_interpolation =
            || Kind::InvalidInterpolation { joined: join_interpolation(written) };
        let Some(text) = written.strip_prefix("{%").and_then(|rest| rest.strip_suffix("%}")) else {
            let is_padded = written.trim().starts_with("{%") && written.trim().ends_with("%}");
            let has_both = written.split_once("{%").is_some_and(|(_, rest)| rest.contains("%}"));
            let kind = match has_both && !is_padded {
                true => build_interpolation(),
                false => Kind::MissingDelimiter { is_padded },
            };
            self.report(kind, span);
            return None;
        };
        match Expression::parse(text) {
            Ok(expression) => {
                let is_missing =
                    |root: &Root| !Root::ALL.contains(root) && Some(*root) != self.offered;
                if let Some(root) = expression.reads.iter().map(|read| read.root).find(is_missing) {
                    self.report(Kind::UnavailableRoot(root), span);
                }
                self.needs.include(&expression.needs);
                Some(expression)
            }
            Err(_) if text.split_once("%}").is_some_and(|(_, rest)| rest.contains("{%")) => {
                self.report(build_interpolation(), span);
                None
            }
            Err(rejections) => {
                for rejection in rejections {
                    self.report(Kind::RejectedExpression(rejection), span);
                }
                None
            }
        }
    }

    pub(super) fn read_assignment(&mut self, node: &Node, field: &str) -> Template {
        if let Some(name) = node.unresolved_name() {
            return computed(field.to_owned(), Computation::Unresolved(name.to_owned()), node.span);
        }
        if node.as_map().is_none() {
            self.report(Kind::AssignNotObject, node.span);
        }
        if node.members().len() > limits::AWS_ASSIGNMENTS {
            self.report(Kind::TooManyAssignments, node.span);
        }
        for Member { key, key_span, .. } in node.members() {
            let name = key
                .strip_suffix(".$")
                .filter(|_| self.language == Language::JsonPath)
                .unwrap_or(key);
            if !is_variable_name(name)
                || name == "states"
                || name.chars().count() > limits::AWS_NAME_CHARS
            {
                self.report(Kind::InvalidVariable { name: name.into() }, *key_span);
            }
        }
        self.read_template(node, field)
    }

    pub(super) fn read_template(&mut self, node: &Node, field: &str) -> Template {
        if let Some(name) = node.unresolved_name().map(str::to_owned) {
            let written = node.interpolated();
            if self.language == Language::Jsonata && written.starts_with("{%") {
                return computed(field.to_owned(), Computation::Unresolved(name), node.span);
            }
            return Template::Unresolved { name, written };
        }
        self.is_adjustable |= node.is_adjustable();
        self.check_repeats(node);
        match &node.kind {
            NodeKind::List(items) => {
                let item = |(index, item)| self.read_template(item, &format!("{field}[{index}]"));
                Template::List(items.iter().enumerate().map(item).collect())
            }
            NodeKind::Map(members) => {
                if self.takes_paths() {
                    self.validate_payload_keys(members);
                }
                Template::Object(
                    members.iter().map(|member| self.read_template_member(member, field)).collect(),
                )
            }
            NodeKind::String(text)
                if self.language == Language::Jsonata
                    && (text.starts_with("{%") || text.ends_with("%}")) =>
            {
                match self.read_expression(text, node.span) {
                    Some(expression) => computed(
                        field.to_owned(),
                        Computation::Jsonata(expression.into()),
                        node.span,
                    ),
                    None => Template::Literal(PartialValue::Null),
                }
            }
            _ => {
                self.check_literal_text(node, field);
                Template::Literal(node.to_value().into())
            }
        }
    }

    /// Returns whether a key that ends in `.$` has a computed value here.
    fn takes_paths(&self) -> bool {
        self.language == Language::JsonPath && !self.is_literal
    }

    fn check_literal_text(&mut self, node: &Node, field: &str) {
        let Some(text) = node.text().filter(|_| self.language == Language::Jsonata) else { return };
        // The text of another state machine has expressions of its own.
        let is_definition = || field.ends_with("Definition") || text.contains("\"StartAt\"");
        if text.starts_with("$states.") {
            self.report(Kind::ExpressionAsText { text: text.into() }, node.span);
        } else if let Some(joined) = join_interpolation(text).filter(|_| !is_definition()) {
            self.report(Kind::InterpolationAsText { joined }, node.span);
        }
    }

    fn read_template_member(
        &mut self,
        Member { key, key_span, value }: &Member,
        holder: &str,
    ) -> (Arc<str>, Template) {
        let field = [holder, "/", key].concat();
        let takes_paths = self.takes_paths();
        if takes_paths && let Some(name) = key.strip_suffix(".$") {
            return (name.into(), self.read_path_or_call(value, field));
        }
        if takes_paths
            && let Some(text) =
                value.text().filter(|text| looks_computed(text) && !is_service_path(&field))
        {
            self.report(Kind::PathAsText { key: key.to_string(), text: text.into() }, *key_span);
        }
        if self.is_literal && key.ends_with(".$") && value.text().is_some_and(looks_computed) {
            self.report(Kind::PathInResult { key: key.to_string() }, *key_span);
        }
        (key.as_str().into(), self.read_template(value, &field))
    }

    /// The value of a key that ends in `.$`, or of a field such as `SecondsPath`.
    pub(super) fn read_path_or_call(&mut self, node: &Node, field: String) -> Template {
        if let Some(name) = node.unresolved_name() {
            return computed(field, Computation::Unresolved(name.to_owned()), node.span);
        }
        self.is_adjustable |= node.is_adjustable();
        let text = node.interpolated();
        match Argument::parse(&text) {
            Ok(argument) => {
                if text.starts_with(char::is_whitespace) {
                    self.report(Kind::Violation(Violation::LeadingWhitespace), node.span);
                }
                let error_count = self.errors.len();
                self.validate_calls(&argument, node.span);
                let is_malformed =
                    |error: &ReadError| matches!(error.kind, Kind::MalformedFormatTemplate);
                if self.errors[error_count..].iter().any(is_malformed)
                    && is_token(&text, TextRole::FormatTemplate)
                {
                    self.tokens.push((node.span, text.clone()));
                }
                let source = Computation::JsonPath(text, argument);
                for read in source.reads() {
                    self.needs.read(read);
                }
                computed(field, source, node.span)
            }
            Err(reason) => {
                let key = field.rsplit('/').next().unwrap_or_default();
                let (key, text) = (key.into(), text.to_string());
                self.report(Kind::InvalidComputation { key, text, reason }, node.span);
                Template::Literal(PartialValue::Null)
            }
        }
    }
}
