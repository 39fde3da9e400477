use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::warning("duplicate-key"),
    summary: "An object repeats a key",
    example: "Two `Next` in one rule",
    remedy: "Remove one",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::DuplicateKey { key } = &error.kind {
        let message = format!(
            "`{key}` is given twice; sfnwhy uses the last, and what AWS does is not recorded"
        );
        report.add(error, message, "remove one of them");
    }
}
