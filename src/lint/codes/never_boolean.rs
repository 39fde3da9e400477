use super::prelude::*;
use crate::definition::Expression;
use crate::definition::expression::Syntax;
use crate::definition::expression::signatures::Signature;

pub const LINT: Lint = Lint {
    code: Code::warning("never-boolean"),
    summary: "A condition is never true or false",
    example: "`$count(items)`",
    remedy: "Compare the value",
    checks: &[Check::Machine(check_conditions)],
};

fn check_conditions(context: &Context<'_>, report: &mut Report<'_>) {
    for (choice, test, kind) in context.tests() {
        if let RuleNodeKind::Jsonata(part) = kind
            && choice.tests[test].parent.is_none()
            && is_never_boolean(&part.expression)
        {
            let text = shorten(&part.expression.one_line(), 60).into_owned();
            let message =
                format!("`{text}` is never true or false, so the state always fails here");
            report.add(Site::at_test(choice, test), message, "compare it with something");
        }
    }
}

fn is_never_boolean(expression: &Expression) -> bool {
    match expression.syntax() {
        Syntax::Literal(value) => !value.is_boolean(),
        Syntax::List(_) | Syntax::Object(_) | Syntax::Arithmetic(_) | Syntax::Concatenation(_) => {
            true
        }
        Syntax::Call(name, _) => Signature::find(name).is_some_and(Signature::is_never_boolean),
        Syntax::Conditional { then, otherwise, .. } => {
            is_never_boolean(then) && otherwise.as_deref().is_none_or(is_never_boolean)
        }
        _ => false,
    }
}
