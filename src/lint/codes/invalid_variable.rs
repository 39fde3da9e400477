use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-variable"),
    summary: "A variable's name is not valid",
    example: "An `Assign` to `states`",
    remedy: "Rename the variable",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::InvalidVariable { name } = &error.kind {
        let help = "use up to 80 letters, digits and underscores, starting with a letter; \
                    `states` is reserved";
        report.add(error, format!("`{name}` cannot be a variable's name"), help);
    }
}
