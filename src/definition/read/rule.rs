//! Reads the rules of a Choice into its flat list of tests.

use std::sync::Arc;

use super::reader::Reader;
use crate::definition::choice::{Branch, BranchId, Connective, Rule, RuleNode, RuleNodeKind};
use crate::definition::flow::DataFlow;
use crate::definition::operator::Operator;
use crate::definition::read_error::ReadErrorKind as Kind;
use crate::source::{Extent, Member, Node, Placeholder, Span};
use crate::value::Language;

/// The fields that select what a rule tests.
pub const SELECTORS: [&str; 5] = ["Variable", "And", "Or", "Not", "Condition"];
/// The fields that only an outermost rule can have.
pub const BRANCH_FIELDS: [&str; 3] = ["Next", "Assign", "Output"];

/// The fields of one rule that say what it tests.
#[derive(Default)]
struct Fields<'n> {
    selector: Option<&'n Member>,
    operator: Option<(&'n Member, Operator)>,
    has_unknown: bool,
}

impl Reader {
    pub(super) fn read_rules(&mut self, state: &Member, flow: &Arc<DataFlow>) -> Vec<Rule> {
        let Some(choices) = state.value.get("Choices") else {
            self.report(Kind::MissingChoices, state.key_span);
            return Vec::new();
        };
        let nodes = self.list_of_rules(choices, "Choices");
        self.tests.reserve(nodes.iter().map(count_tests).sum());
        let read = |(index, node): (usize, &Node)| {
            self.rule = Some(index.into());
            let test = self.tests.len();
            self.test(node, None);
            Rule {
                test,
                branch: self.read_rule_branch(node, index, flow),
                comment: node.text_of("Comment").map(str::to_owned),
            }
        };
        nodes.iter().enumerate().map(read).collect()
    }

    fn read_rule_branch(&mut self, rule: &Node, index: usize, flow: &Arc<DataFlow>) -> Branch {
        if rule.get("Next").is_none() && rule.as_map().is_some() && self.extent == Extent::Machine {
            self.report(Kind::MissingNext(index.into()), rule.span);
        }
        self.read_branch(rule, BranchId::Rule(index.into()), flow)
    }

    /// A placeholder that stands for the whole list counts as one unknown rule.
    fn list_of_rules<'n>(&mut self, node: &'n Node, field: &str) -> &'n [Node] {
        match node.as_list() {
            None if node.is_unresolved() => return std::slice::from_ref(node),
            None => self.report(Kind::RulesNotList { field: field.into() }, node.span),
            Some([]) => self.report(Kind::EmptyList { field: field.into() }, node.span),
            Some(_) => {}
        }
        node.items()
    }

    pub(super) fn push(
        &mut self,
        kind: RuleNodeKind,
        span: Span,
        parent: Option<usize>,
        placeholders: Box<[Placeholder]>,
    ) -> usize {
        let position = self.tests.len();
        self.tests.push(RuleNode {
            kind,
            span,
            rule: self.rule.unwrap_or_default(),
            parent,
            end: position + 1,
            placeholders,
        });
        position
    }

    /// Always adds a test, so that positions hold; after a fault it is only a stand-in.
    fn test(&mut self, node: &Node, parent: Option<usize>) {
        let position = self.push(RuleNodeKind::Constant(false), node.span, parent, Box::default());
        if node.is_unresolved() {
            return self.fill(
                position,
                Some(RuleNodeKind::Unresolved(node.interpolated())),
                [node],
            );
        }
        if node.as_map().is_none() {
            let is_list = node.as_list().is_some();
            return self.report(Kind::RuleNotObject { is_list }, node.span);
        }
        let fields = self.read_rule_fields(node, parent.is_none());
        let Some(selector) = fields.selector else { return };
        match (selector.key.as_str(), fields.operator) {
            ("Variable", Some((operand, operator))) => {
                let kind = self.read_data_test(&selector.value, operand, operator);
                self.fill(position, kind, [&selector.value, &operand.value]);
            }
            ("Variable", None) if fields.has_unknown => {}
            ("Variable", None) => self.report(Kind::MissingOperator, selector.key_span),
            (key, Some((operand, _))) => {
                let (operator, selector) = (operand.key.to_string(), key.into());
                self.report(Kind::OperatorBesideSelector { operator, selector }, operand.key_span);
            }
            ("Condition", None) => self.read_condition(&selector.value, position),
            ("Not", None) => {
                self.group(Connective::Not, std::slice::from_ref(&selector.value), position)
            }
            (key, None) => {
                let members = self.list_of_rules(&selector.value, key);
                self.group(
                    if key == "And" { Connective::And } else { Connective::Or },
                    members,
                    position,
                );
            }
        }
        self.tests[position].end = self.tests.len();
    }

    pub(super) fn fill<const N: usize>(
        &mut self,
        position: usize,
        kind: Option<RuleNodeKind>,
        sources: [&Node; N],
    ) {
        let test = &mut self.tests[position];
        test.placeholders =
            sources.iter().flat_map(|source| &source.placeholders).cloned().collect();
        test.kind = kind.unwrap_or(RuleNodeKind::Constant(false));
    }

    fn group(&mut self, connective: Connective, members: &[Node], position: usize) {
        self.tests[position].kind = RuleNodeKind::Group(connective);
        for member in members.iter() {
            self.test(member, Some(position));
        }
    }

    fn read_rule_fields<'n>(&mut self, rule: &'n Node, is_outermost: bool) -> Fields<'n> {
        self.check_repeats(rule);
        let mut fields = Fields::default();
        for field in rule.members() {
            let key = field.key.as_str();
            if SELECTORS.contains(&key) {
                self.require(
                    if key == "Condition" { Language::Jsonata } else { Language::JsonPath },
                    field,
                );
                let earlier = fields.selector.replace(field);
                self.check_alone(earlier, field);
            } else if let Some(operator) = Operator::parse(key) {
                let earlier = fields.operator.replace((field, operator));
                self.check_alone(earlier.map(|(earlier, _)| earlier), field);
            } else if key != "Comment" && !(is_outermost && BRANCH_FIELDS.contains(&key)) {
                fields.has_unknown = true;
                self.report(Kind::UnknownRuleField { key: key.into() }, field.key_span);
            }
        }
        if fields.selector.is_none() && !fields.has_unknown {
            self.report(Kind::MissingTest(self.language), rule.span);
        }
        fields
    }

    fn check_alone(&mut self, earlier: Option<&Member>, field: &Member) {
        if let Some(earlier) = earlier.filter(|earlier| earlier.key != field.key) {
            let kind = Kind::ConflictingRuleFields(earlier.key.to_string(), field.key.to_string());
            self.report(kind, field.key_span);
        }
    }
}

fn count_tests(rule: &Node) -> usize {
    1 + rule.children().flat_map(Node::items).map(count_tests).sum::<usize>()
}
