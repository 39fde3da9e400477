use super::prelude::*;
use super::wrong_type::format_domain;

pub const LINT: Lint = Lint {
    code: Code::warning("placeholder-type"),
    summary: "A placeholder deploys as a string, which AWS rejects here",
    example: "`NumericLessThan: !Ref Limit`",
    remedy: "Leave the placeholder unquoted",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::QuotedPlaceholder { key, expected, placeholder } = &error.kind {
        let message = format!(
            "{key} needs {}, but substituting {placeholder} here gives a string, which AWS rejects",
            format_domain(*expected)
        );
        let help = "leave the placeholder unquoted in a definition's text: in a DefinitionUri \
                    file, or a DefinitionString with !Sub";
        report.add(error, message, help);
    }
}
