use super::prelude::*;
use crate::analysis::GuardFlaw;
use crate::source::Severity;

pub const LINT: Lint = Lint {
    code: Code::warning("weak-guard"),
    summary: "A guard is on a parent, too late, or under the wrong connective",
    example: "`IsPresent` on `$.a` before a test of `$.a.b`",
    remedy: "Guard the path itself, first, under And",
    checks: &[Check::Machine(check_guards)],
};

fn check_guards(context: &Context<'_>, report: &mut Report<'_>) {
    for (choice, defect) in context.defects() {
        let Defect::WeakGuard { test, address, flaw } = defect else { continue };
        let path = address.written(choice.language);
        let (reason, help) = match flaw {
            GuardFlaw::OnParent(parent) => (
                format!("tests only {}", parent.written(choice.language)),
                format!("test {path} itself"),
            ),
            GuardFlaw::TooLate => ("comes after the comparison".into(), "put it first".into()),
            GuardFlaw::WrongConnective => (
                "does not stop AWS from going on".into(),
                "put \"present\" first in an And, or \"absent\" first in an Or".into(),
            ),
        };
        let guard = get_guard_name(choice.language);
        let message = format!("the state fails when {path} is absent: its {guard} guard {reason}");
        let finding = report.add_mut(Site::at_test(choice, *test), message, help);
        // A present parent usually has the member. Where it provably does not, `absent-path` warns.
        if matches!(flaw, GuardFlaw::OnParent(_)) {
            finding.diagnostic.severity = Severity::Note;
        }
    }
}

pub(super) fn get_guard_name(language: Language) -> &'static str {
    if language == Language::Jsonata { "$exists" } else { "IsPresent" }
}
