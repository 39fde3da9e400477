use super::prelude::*;
use crate::analysis::api_usage::find_literals;
use crate::analysis::types::Kinds;
use crate::analysis::{UnreachableReason, ValueFact, ValueFactKind};
use crate::definition::expression::Syntax;
use crate::definition::{Choice, Connective, Edge, Machine, TransitionKind};
use crate::ids::RuleId;
use crate::source::Severity;
use crate::value::{Content, PartialValue};

pub const LINT: Lint = Lint {
    code: Code::warning("dead-rule"),
    summary: "No input takes a rule, given the rules or the states before it",
    example: "`> 1` and then `= 5`; a wrapper's `StatusCode` tested for 500",
    remedy: "Reorder, correct or remove the rule",
    checks: &[Check::Machine(check_rules)],
};

fn check_rules(context: &Context<'_>, report: &mut Report<'_>) {
    report_dead_branches(context, false, report);
    for (choice, defect) in context.defects() {
        let Defect::Dead(branch @ BranchId::Rule(rule), reason) = defect else { continue };
        let constant = match reason {
            UnreachableReason::Contradiction if is_constant(choice, *rule, false) => {
                Some("the constant `false` disables it".to_owned())
            }
            UnreachableReason::Shadowed(earlier) => (earlier.iter())
                .find(|&&earlier| is_constant(choice, earlier, true))
                .map(|&earlier| {
                    format!("the constant `true` makes {} match", BranchId::Rule(earlier))
                }),
            _ => None,
        };
        if let Some(constant) = constant {
            let message = format!("{branch} can never be taken: {constant}");
            let help = "remove the constant, unless it is a feature flag".into();
            let finding = report.add_mut(Site::at_branch(choice, *branch), message, help);
            finding.diagnostic.severity = Severity::Note;
            continue;
        }
        let help = match reason {
            UnreachableReason::Shadowed(earlier)
            | UnreachableReason::FailsFirst(earlier)
            | UnreachableReason::Blocked(earlier) => {
                let is_removable = !is_loop_exit(context.machine, choice, *branch);
                let alternative = if is_removable { ", or remove it" } else { "" };
                format!("move it before {}{alternative}", wording::format_rules(earlier))
            }
            _ => "check its bounds, and whether Or was meant".into(),
        };
        let message = wording::describe_dead_branch(context.machine, *branch, reason);
        report.add(Site::at_branch(choice, *branch), message, help);
    }
}

/// Returns whether `choice` is in a loop that `branch` leaves.
fn is_loop_exit(machine: &Machine, choice: &Choice, branch: BranchId) -> bool {
    let state = &machine[choice.id];
    let is_in_loop = |edge: &Edge| {
        edge.target.is_some_and(|target| machine.control_flow().is_same_component(target, state.id))
    };
    state.edges.iter().any(is_in_loop)
        && !state.edge(TransitionKind::Choice(branch)).is_some_and(is_in_loop)
}

/// Returns whether a literal `expected` in the Condition of `rule` decides its result.
fn is_constant(choice: &Choice, rule: RuleId, expected: bool) -> bool {
    let deciding_connective = if expected { Connective::Or } else { Connective::And };
    choice.get_test_range(rule).any(|test| {
        let is_literal = match &choice.tests[test].kind {
            RuleNodeKind::Constant(value) => *value == expected,
            RuleNodeKind::Jsonata(part) => {
                matches!(part.expression.syntax(), Syntax::Literal(PartialValue::Bool(value)) if *value == expected)
            }
            _ => false,
        };
        is_literal
            && (choice.ancestors(test))
                .all(|group| choice.tests[group].connective() == Some(deciding_connective))
    })
}

/// Returns whether `fact` makes a string of a path that a test of `branch` compares with a number.
fn needs_number_conversion(choice: &Choice, branch: BranchId, fact: &ValueFact) -> bool {
    let is_string = match &fact.fact {
        ValueFactKind::Typed(found) => found.kinds() == Kinds::STRING,
        ValueFactKind::Member(content) => matches!(content, Content::Text | Content::JsonText),
        _ => false,
    };
    let tests = branch.rule().map_or(0..choice.tests.len(), |rule| choice.get_test_range(rule));
    let comparisons = choice.tests[tests].iter().filter_map(|test| find_literals(test, &fact.read));
    is_string && comparisons.flat_map(|(literals, _)| literals).any(PartialValue::is_number)
}

/// Reports the branches that earlier states make dead: either the harmless ones or the others.
pub(super) fn report_dead_branches(
    context: &Context<'_>,
    is_harmless: bool,
    report: &mut Report<'_>,
) {
    for analysis in &context.choices {
        for dead in analysis.dead_branches.iter().filter(|dead| dead.is_harmless() == is_harmless) {
            let help = if dead.tests_wrapper() {
                "the function's own status is inside `Payload`"
            } else if dead.facts.iter().any(|fact| fact.fact == ValueFactKind::Absent) {
                "check the path's spelling, and what that state passes on"
            } else if (dead.facts.iter())
                .any(|fact| needs_number_conversion(analysis.choice, dead.branch, fact))
            {
                match analysis.choice.language {
                    Language::JsonPath => "convert it with States.StringToJson in an earlier state",
                    Language::Jsonata => "convert it with $number()",
                }
            } else if !is_harmless && is_loop_exit(context.machine, analysis.choice, dead.branch) {
                "this branch ends a loop: check the operator's type, and that the loop updates the value"
            } else {
                "check the operator's type and the value, or remove the branch"
            };
            let reason = wording::describe_facts(context.machine, &dead.facts);
            let message = format!("{} can never be taken: {reason}", dead.branch);
            report.add(Site::at_branch(analysis.choice, dead.branch), message, help);
        }
    }
}
