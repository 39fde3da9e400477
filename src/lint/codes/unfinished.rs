use super::prelude::*;
use crate::analysis::Blame;
use crate::lint::context::AbsentRead;

pub const LINT: Lint = Lint {
    code: Code::note("unfinished"),
    summary: "The analysis was inconclusive",
    example: "The solver exhausts its work budget",
    remedy: "Test the state with concrete inputs",
    checks: &[Check::Machine(check_analyses)],
};

fn check_analyses(context: &Context<'_>, report: &mut Report<'_>) {
    for analysis in context.choices.iter().filter(|analysis| analysis.is_unfinished) {
        let message =
            "the search for rules that earlier states make dead stopped at its work budget";
        let help = "`sfnwhy reach --from-start` looks for an execution that takes one rule";
        report.add(analysis.choice, message, help);
    }
    for (choice, defect) in context.defects() {
        let Defect::Unfinished(rule) = defect else { continue };
        let branch = BranchId::Rule(*rule);
        let message =
            format!("the search for dead rules stopped at its work budget, before {branch}");
        let help = "`sfnwhy check` has a larger budget than the debugger, and `sfnwhy reach` \
                    judges one rule";
        report.add(choice, message, help);
    }
    for AbsentRead { absence, site, path, reader, .. } in &context.absent_reads {
        let Err(reason) = &absence.run else { continue };
        let message = format!(
            "{path} may be absent where {reader} reads it, but no run was found to show that: {}",
            wording::describe_inconclusive(reason)
        );
        let finding = report.add_mut(*site, message, "test the state with concrete inputs".into());
        finding.concerns_caller = matches!(absence.blame, Blame::Caller(_));
    }
}
