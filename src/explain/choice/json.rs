//! The JSON form of a decision. It has types of its own, so that no refactoring can alter it.

use serde::Serialize;

use super::report::{Mark, Report};
use crate::definition::{BranchId, RuleNodeKind};
use crate::eval::{Decision, Outcome};
use crate::explain::text::annotation::Annotation;
use crate::ids::RuleId;
use crate::value::PartialValue;

/// What `explain --json` prints.
#[derive(Serialize)]
pub struct Explanation<'t> {
    pub state: &'t str,
    pub outcome: &'static str,
    pub rule: Option<usize>,
    pub next: Option<&'t str>,
    pub error: Option<&'static str>,
    pub cause: Option<String>,
    pub output: Option<&'t PartialValue>,
    pub assigned: Option<PartialValue>,
    pub rules: Vec<TestResult>,
    pub notes: Vec<Annotation>,
}

/// One test in that JSON.
#[derive(Serialize)]
pub struct TestResult {
    text: String,
    result: &'static str,
    evaluated: bool,
    why: String,
    children: Vec<TestResult>,
}

pub fn get_outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Taken(BranchId::Rule(_)) => "rule",
        Outcome::Taken(BranchId::Default) => "default",
        Outcome::Failed(_) => "failure",
        Outcome::Undecided => "undecided",
    }
}

fn join_annotations(annotations: &[Annotation]) -> String {
    let sentence = |annotation: &Annotation| {
        if annotation.text.ends_with('.') {
            annotation.to_string()
        } else {
            format!("{annotation}.")
        }
    };
    annotations.iter().map(sentence).collect::<Vec<_>>().join(" ")
}

impl<'t> Explanation<'t> {
    /// Creates the explanation of a state that could not be evaluated.
    pub fn undecided(state: &'t str) -> Self {
        let (rule, next, error, cause, output, assigned, rules, notes) = Default::default();
        Self {
            state,
            outcome: get_outcome_name(Outcome::Undecided),
            rule,
            next,
            error,
            cause,
            output,
            assigned,
            rules,
            notes,
        }
    }
}

impl<'t> Report<'t> {
    /// The decision without the sentences.
    pub fn to_verdict_json(&self, event_id: Option<u64>) -> Explanation<'t> {
        let decision = &self.trace.decision;
        let (error, cause) = self.get_aws_error(event_id).unzip();
        Explanation {
            outcome: get_outcome_name(decision.outcome()),
            rule: decision.rule(self.choice).map(RuleId::to_number),
            next: decision.next(self.choice),
            error,
            cause,
            output: self.trace.output(),
            assigned: if let Decision::Taken(_, effects) = decision {
                Some(effects.assigned.clone().unwrap_or_default())
            } else {
                None
            },
            ..Explanation::undecided(&self.choice.name)
        }
    }

    pub fn to_json(&self, event_id: Option<u64>) -> Explanation<'t> {
        Explanation {
            rules: self.choice.rules.iter().map(|rule| self.test_json(rule.test)).collect(),
            notes: self.explain_outcome(),
            ..self.to_verdict_json(event_id)
        }
    }

    fn test_json(&self, test: usize) -> TestResult {
        let result = match self.get_mark(test) {
            Mark::Match => Mark::True,
            Mark::Undefined => Mark::False,
            mark => mark,
        };
        let node = &self.choice.tests[test];
        let text = if let RuleNodeKind::Jsonata(part) = &node.kind {
            part.expression.one_line()
        } else {
            node.to_string()
        };
        let children = self.choice.members(test).map(|member| self.test_json(member)).collect();
        TestResult {
            text,
            result: result.get_label(),
            evaluated: self.is_evaluated(test),
            why: join_annotations(&self.explain_test(test)),
            children,
        }
    }
}
