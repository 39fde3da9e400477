//! Reads a JSONPath test: its Variable, its operator and the operand.

use super::reader::Reader;
use crate::definition::choice::RuleNodeKind;
use crate::definition::operator::{Check, DataTest, Domain, Operator};
use crate::definition::path::Path;
use crate::definition::pattern::Pattern;
use crate::definition::read_error::ReadErrorKind as Kind;
use crate::definition::timestamp;
use crate::source::{Member, Node, NodeKind, yaml_boolean};
use crate::value::PartialValue;

impl Reader {
    pub(super) fn read_data_test(
        &mut self,
        variable: &Node,
        operand: &Member,
        operator: Operator,
    ) -> Option<RuleNodeKind> {
        let value = &operand.value;
        self.check_placeholder_type(operand, operator);
        if variable.is_unresolved() || value.is_unresolved() {
            return Some(RuleNodeKind::Unresolved(format!(
                "{} {operator} {}",
                variable.interpolated(),
                value.interpolated()
            )));
        }
        let variable = self.read_reference_path(variable, "Variable");
        let check = match operator {
            Operator::Literal(domain, relation) => {
                Check::Literal(domain, relation, self.read_literal(operand, domain)?)
            }
            Operator::Path(domain, relation) => {
                Check::Path(domain, relation, self.read_reference_path(value, &operand.key)?)
            }
            Operator::Matches => {
                Check::Matches(Pattern::new(self.read_literal(operand, Domain::String)?.as_str()?))
            }
            Operator::Is(asked) => {
                Check::Is(asked, self.read_literal(operand, Domain::Boolean)?.as_bool()?)
            }
        };
        Some(RuleNodeKind::Data(DataTest { variable: variable?, check }))
    }

    /// Substitution works on text, so a quoted placeholder deploys as a string whatever fills it.
    fn check_placeholder_type(&mut self, operand: &Member, operator: Operator) {
        let expected = match operator {
            Operator::Literal(Domain::Numeric, _) => Domain::Numeric,
            Operator::Literal(Domain::Boolean, _) | Operator::Is(_) => Domain::Boolean,
            _ => return,
        };
        let Member { key, value: node, .. } = operand;
        let Some(placeholder) = node.placeholders.first() else { return };
        // A variable of the Serverless Framework takes the type of its value, even in quotes.
        let is_framework_variable = node.is_unresolved()
            && placeholder.name.contains([':', '('])
            && !placeholder.name.contains("::");
        if matches!(node.kind, NodeKind::String(_)) && !is_framework_variable {
            let (key, placeholder) = (key.to_string(), placeholder.name.to_string());
            self.report(Kind::QuotedPlaceholder { key, expected, placeholder }, node.span);
        }
    }

    fn read_reference_path(&mut self, node: &Node, field: &str) -> Option<Path> {
        let text = node.text().unwrap_or_default();
        let report = |reason: &String| {
            let [field, text, reason] = [field, text, reason].map(str::to_owned);
            self.report(Kind::InvalidReferencePath { field, text, reason }, node.span);
        };
        Path::parse_reference(text)
            .inspect_err(report)
            .inspect(|path| self.needs.read(&path.address))
            .ok()
    }

    fn read_literal(&mut self, operand: &Member, domain: Domain) -> Option<PartialValue> {
        let Member { key, value: node, .. } = operand;
        let value = convert_scalar(node, domain);
        let has_expected_type = match domain {
            Domain::String => value.is_string(),
            Domain::Numeric => value.is_number(),
            Domain::Boolean => value.is_boolean(),
            Domain::Timestamp => value.as_str().and_then(timestamp::parse).is_some(),
        };
        if has_expected_type {
            return Some(value);
        }
        let kind = Kind::WrongOperandType { key: key.to_string(), expected: domain, actual: value };
        self.report(kind, node.span);
        None
    }
}

/// The value of a scalar. A placeholder's filling takes the type that its field needs, quoted or
/// not.
pub(super) fn convert_scalar(node: &Node, domain: Domain) -> PartialValue {
    match (&node.kind, domain) {
        (NodeKind::Plain(word), Domain::Boolean) if let Some(flag) = yaml_boolean(word) => {
            flag.into()
        }
        _ if node.placeholders.is_empty() => node.to_value().into(),
        (_, Domain::String | Domain::Timestamp) => node.interpolated().into(),
        _ => node.interpolated().parse().unwrap_or_else(|_| node.to_value().into()),
    }
}
