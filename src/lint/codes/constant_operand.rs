use super::prelude::*;
use crate::definition::expression::Syntax;

pub const LINT: Lint = Lint {
    code: Code::warning("constant-operand"),
    summary: "An operand of `and` or `or`, or a filter, is a constant",
    example: "`x = 'A' or 'B'`; `order['id']`",
    remedy: "Write a comparison on each side; select a key with `.`",
    checks: &[Check::Machine(check_operands), Check::Machine(check_filters)],
};

fn check_operands(context: &Context<'_>, report: &mut Report<'_>) {
    for (choice, test, kind) in context.tests() {
        if let RuleNodeKind::Jsonata(part) = kind
            && let Some(group) = choice.tests[test].parent
            && let Syntax::Literal(value) = part.expression.syntax()
            && (value.is_string() || value.is_number())
        {
            let text = shorten(&part.expression.one_line(), 60).into_owned();
            let message = format!(
                "`{text}` stands alone under `{}`, so nothing is compared with it and its result \
                 never changes",
                choice.tests[group]
            );
            let help = format!("repeat the comparison, or write `x in [..., {text}]`");
            report.add(Site::at_test(choice, test), message, help);
        }
    }
}

fn check_filters(context: &Context<'_>, report: &mut Report<'_>) {
    for (expression, site) in context.expressions() {
        if let Some(key) = expression.find_string_filter() {
            let key = shorten(&key, 60);
            let message =
                format!("['{key}'] is a filter that is always true, so it selects the whole value");
            report.add(site, message, format!("to select that key, write .`{key}`"));
        }
    }
}
