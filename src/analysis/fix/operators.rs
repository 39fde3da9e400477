//! Candidates for a comparison whose operator or literal cannot match the type of its value.

use super::CorrectionKind;
use super::candidates::{Proposer, StepSite};
use super::expressions::replace_member;
use super::literals::replace_quoted_literal;
use super::other_routes::ReadChange;
use crate::analysis::diagnosis::{
    LiteralMisuse, NearMiss, find_compared_operands, find_near_miss, is_literal,
    parse_embedded_json,
};
use crate::analysis::types::Kinds;
use crate::definition::{Check, DataTest, Domain, Field, Operator, Relation, RuleNodeKind};
use crate::eval::{Trace, belongs_to};
use crate::source::FieldEdit;
use crate::value::{PartialValue, ReferencePath};

impl<'d> Proposer<'_, 'd> {
    /// Proposes one candidate that corrects all such comparisons of the Choice.
    pub(super) fn propose_comparisons(&mut self, site: StepSite<'d>, trace: &Trace) {
        const MAX_TESTS: usize = 50;
        let mut edits: Vec<FieldEdit> = Vec::new();
        for index in 0..trace.choice.tests.len().min(MAX_TESTS) {
            if let Some(near_miss @ (NearMiss::Type | NearMiss::Literal(_))) =
                find_near_miss(trace, index)
            {
                edits.extend(match &trace.choice.tests[index].kind {
                    RuleNodeKind::Data(test) => {
                        self.correct_operator(site, trace, index, test, near_miss)
                    }
                    _ => self.correct_jsonata_literal(site, trace, index),
                });
            }
        }
        self.add_candidate(site.step, site.state, CorrectionKind::Comparison, edits, true);
    }

    fn correct_operator(
        &mut self,
        site: StepSite<'d>,
        trace: &Trace,
        index: usize,
        test: &DataTest,
        near_miss: NearMiss,
    ) -> Option<FieldEdit> {
        let Check::Literal(domain, relation, literal) = &test.check else { return None };
        let (operator, operand) = match near_miss {
            NearMiss::Literal(LiteralMisuse::Path(_)) => {
                (Operator::Path(*domain, *relation), literal.clone())
            }
            NearMiss::Literal(LiteralMisuse::Pattern) => (Operator::Matches, literal.clone()),
            _ => {
                let path = &test.variable.address;
                let (domain, converted) =
                    self.convert_literal(site, trace, path, literal, *relation)?;
                (Operator::Literal(domain, *relation), converted)
            }
        };
        let rule = site.node.find_container(trace.choice.tests[index].span)?;
        let operand = serde_json::to_value(&operand).ok()?;
        replace_member(rule, &test.operator().to_string(), &operator.to_string(), operand)
    }

    /// Removes the quotes from a string literal that is compared with a number or a boolean.
    fn correct_jsonata_literal(
        &mut self,
        site: StepSite<'d>,
        trace: &Trace,
        index: usize,
    ) -> Option<FieldEdit> {
        let test = &trace.choice.tests[index];
        let RuleNodeKind::Jsonata(part) = &test.kind else { return None };
        let operands = find_compared_operands(part, trace.facts.get(index)?)?;
        let (expression, literal) = operands.right;
        let text = literal.as_str().filter(|_| is_literal(expression))?;
        let path = operands.left.0.as_address()?;
        let (_, converted) =
            self.convert_literal(site, trace, &path, literal, operands.relation)?;
        let rule = site.node.get("Choices")?.items().get(test.rule.index())?;
        replace_quoted_literal(rule, text, |_| converted.to_string())
    }

    /// Converts `literal` to the type of the value at `path`. `None` if another visit or route may
    /// have a value of another type there, since the data is then at fault.
    fn convert_literal(
        &mut self,
        site: StepSite<'d>,
        trace: &Trace,
        path: &ReferencePath,
        literal: &PartialValue,
        relation: Relation,
    ) -> Option<(Domain, PartialValue)> {
        let value = trace.effective_environment.lookup(path).value()?;
        let converted = match (literal.as_str(), value.as_str()) {
            (Some(text), None) => parse_embedded_json(text)?,
            // Strings are ordered differently from numbers, so only equality carries over.
            (None, Some(text))
                if relation == Relation::Equals && parse_embedded_json(text).is_some() =>
            {
                literal.to_string().into()
            }
            _ => return None,
        };
        let domain = [Domain::Boolean, Domain::Numeric, Domain::String]
            .into_iter()
            .find(|&domain| belongs_to(domain, value) && belongs_to(domain, &converted))?;
        let has_same_type =
            |value: Option<&PartialValue>| value.is_none_or(|value| belongs_to(domain, value));
        let change = ReadChange::Type(Kinds::from_domain(domain));
        (self.holds_in_all_visits(site, path, has_same_type)
            && self.preserves_other_routes(site.step, Field::CHOICES, path, change))
        .then_some((domain, converted))
    }
}
