use super::prelude::*;
use crate::source::Span;

pub const LINT: Lint = Lint {
    code: Code::UNKNOWN_STATES,
    summary: "Some states are known only at deployment",
    example: "`merge(module.x.states, {...})`",
    remedy: "Check the deployed definition",
    checks: &[Check::ReadError(describe_error), Check::Machine(check_graphs)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::UnresolvedState { placeholder } = &error.kind {
        report_placeholder(placeholder, error.span, report);
    }
}

fn check_graphs(context: &Context<'_>, report: &mut Report<'_>) {
    for (graph, _) in context.graphs() {
        if let Some(placeholder) = &graph.unresolved {
            report_placeholder(placeholder, graph.span, report);
        }
    }
}

fn report_placeholder(placeholder: &str, span: Span, report: &mut Report<'_>) {
    let message = format!(
        "the states that {} stands for are not known here, so they are not checked",
        shorten(placeholder, 60)
    );
    let help = "check the deployed text instead, from `terraform show -json` or `aws \
                stepfunctions describe-state-machine`";
    report.add(span, message, help);
}
