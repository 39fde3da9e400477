use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-expression"),
    summary: "An expression has a syntax error",
    example: "`{% a == 1 %}`",
    remedy: "Correct the expression",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::ConditionNotExpression { text } => {
            let message = "a Condition must be true, false or an expression in {% %}";
            report.add(error, message, format!("write \"{{% {} %}}\"", shorten(text, 60)));
        }
        Kind::MissingDelimiter { is_padded } => {
            let help = match is_padded {
                true => "remove the white space outside them; in YAML, write >- or |- for a block",
                false => "add the one that is missing",
            };
            report.add(error, "an expression must start with {% and end with %}", help);
        }
        Kind::InvalidInterpolation { joined } => {
            let example = joined.as_deref().unwrap_or("{% 'text ' & $value %}");
            let help =
                format!("write one expression with `&`, as in \"{}\"", shorten(example, 120));
            report.add(error, "{% %} must enclose the whole string, and only once", help);
        }
        Kind::UnavailableRoot(root) => {
            let message = format!("there is no `$states.{}` here", root.name());
            report.add(error, message, "the result of the state before arrives as `$states.input`");
        }
        Kind::RejectedExpression(rejection) => {
            report.add(error, &rejection.message, &rejection.help)
        }
        _ => {}
    }
}
