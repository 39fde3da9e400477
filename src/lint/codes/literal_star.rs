use super::literal_path::is_reference_path;
use super::prelude::*;
use crate::definition::{self, Domain, Relation};

pub const LINT: Lint = Lint {
    code: Code::warning("literal-star"),
    summary: "A wildcard is treated as literal text",
    example: "`\"StringEquals\": \"log-*\"`",
    remedy: "Use StringMatches",
    checks: &[Check::Machine(check_operands)],
};

fn check_operands(context: &Context<'_>, report: &mut Report<'_>) {
    // Stars alone are an ordinary value, as in an IAM policy or a masked field.
    let is_pattern = |text: &&str| {
        text.contains('*') && text.contains(char::is_alphanumeric) && !is_reference_path(text)
    };
    for (choice, test, kind) in context.tests() {
        if let RuleNodeKind::Data(data) = kind
            && let definition::Check::Literal(Domain::String, Relation::Equals, operand) =
                &data.check
            && let Some(text) = operand.as_str().filter(is_pattern)
        {
            let message = format!("StringEquals takes the * in \"{text}\" as plain text");
            report.add(Site::at_test(choice, test), message, "for a pattern, use StringMatches");
        }
    }
}
