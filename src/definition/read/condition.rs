//! Reads a JSONata Condition, and opens it up into tests.

use super::data_test::convert_scalar;
use super::reader::Reader;
use crate::definition::choice::{Part, RuleNodeKind};
use crate::definition::expression::{Expression, Opened, open};
use crate::definition::operator::Domain;
use crate::definition::read_error::ReadErrorKind as Kind;
use crate::source::Node;
use crate::text::collapse_whitespace;
use crate::value::PartialValue;

/// Deeper parts of a condition stay one test; AWS stops long before that depth.
const OPENED_LEVELS: usize = 32;

impl Reader {
    pub(super) fn read_condition(&mut self, node: &Node, position: usize) {
        if node.is_unresolved() {
            let written = node.interpolated();
            let label =
                collapse_whitespace(written.trim_start_matches("{%").trim_end_matches("%}"));
            return self.fill(position, Some(RuleNodeKind::Unresolved(label)), [node]);
        }
        if let PartialValue::Bool(constant) = convert_scalar(node, Domain::Boolean) {
            return self.fill(position, Some(RuleNodeKind::Constant(constant)), [node]);
        }
        let text = node.interpolated();
        if !text.contains("{%") && !text.ends_with("%}") {
            return self.report(Kind::ConditionNotExpression { text }, node.span);
        }
        if let Some(expression) = self.read_expression(&text, node.span) {
            self.read_condition_part(expression, node, position, 0);
        }
    }

    fn read_condition_part(
        &mut self,
        expression: Expression,
        node: &Node,
        position: usize,
        level: usize,
    ) {
        let opened =
            if level < OPENED_LEVELS { open(&expression) } else { Opened::Leaf(Vec::new()) };
        let (connective, members, operands) = match opened {
            Opened::Group(connective, members) => (Some(connective), members, Vec::new()),
            Opened::Leaf(operands) => (None, Vec::new(), operands),
        };
        for member in members {
            let inner =
                self.push(RuleNodeKind::Constant(false), node.span, Some(position), Box::default());
            self.read_condition_part(member, node, inner, level + 1);
        }
        self.fill(
            position,
            Some(RuleNodeKind::Jsonata(Box::new(Part { expression, connective, operands }))),
            [node],
        );
        self.tests[position].end = self.tests.len();
    }
}
