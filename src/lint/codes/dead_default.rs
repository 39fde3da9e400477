use super::dead_rule::report_dead_branches;
use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::note("dead-default"),
    summary: "No input takes the Default",
    example: "Rules for both `IsPresent` values (with `--notes`)",
    remedy: "Check that the rules are meant to cover every input",
    checks: &[Check::Machine(check_defaults)],
};

fn check_defaults(context: &Context<'_>, report: &mut Report<'_>) {
    report_dead_branches(context, true, report);
    for (choice, defect) in context.defects() {
        let Defect::Dead(BranchId::Default, reason) = defect else { continue };
        let message = wording::describe_dead_branch(context.machine, BranchId::Default, reason);
        report.add(choice, message, "it does no harm");
    }
}
