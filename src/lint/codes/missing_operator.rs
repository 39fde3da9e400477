use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::error("missing-operator"),
    summary: "A rule has no comparison operator",
    example: "A rule with only `Variable`",
    remedy: "Add a comparison",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::MissingOperator = error.kind {
        report.add(
            error,
            "this test has no operator",
            "add one, such as StringEquals or IsPresent",
        );
    }
}
