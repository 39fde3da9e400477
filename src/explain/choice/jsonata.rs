//! Why a part of a JSONata condition has its result.

use super::comparison::{Comparison, describe_type_mismatch};
use super::near_miss::{describe_conversion, describe_difference};
use super::report::Report;
use crate::analysis::diagnosis::{
    Coercion, ComparedOperands, NearMiss, diagnose_missing_in_expression, diagnose_missing_in_test,
    find_compared_operands, find_conversion, find_path_argument, find_similar_item,
    find_undefined_operand, is_empty_value, is_literal, list_variable_operands,
    unwrap_typed_attribute,
};
use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{Expression, Part, Relation};
use crate::eval::{
    ConditionResult, ConditionTrace, EvalError, ExpressionResult, Failure, belongs_to,
};
use crate::explain::text::annotation::{Annotation, fact, help, note};
use crate::explain::text::value::{format_brief, format_result, format_with_type};
use crate::text::{format_list, shorten};
use crate::value::{Language, PartialValue};

fn is_call_of(expression: &Expression, function: &str) -> bool {
    expression.call_of(function).is_some()
}

fn format_operand(expression: &Expression) -> String {
    shorten(&expression.one_line(), 70).into_owned()
}

impl Report<'_> {
    pub(super) fn explain_expression(
        &self,
        test: usize,
        part: &Part,
        known: &ConditionTrace,
    ) -> Vec<Annotation> {
        let mut annotations = self.explain_result(test, part, known);
        for operand in part.operands.iter().chain([&part.expression]) {
            annotations.extend(self.describe_argument(operand));
        }
        annotations
    }

    /// Describes the path that `operand` passes to a function or uses as a condition.
    fn describe_argument(&self, operand: &Expression) -> Vec<Annotation> {
        let Some((path, value, coercion)) = find_path_argument(operand, self.environment) else {
            return Vec::new();
        };
        let path = path.written(Language::Jsonata);
        match coercion {
            None => vec![fact(format!("{path} is {}.", format_with_type(value)))],
            Some(Coercion::EmptyToFalse) => vec![
                fact(format!(
                    "{path} is there, but JSONata counts {} as false.",
                    format_brief(value)
                )),
                advise_presence_test(&path),
            ],
            Some(Coercion::CountOfNonArray) => {
                let count = format!(
                    "{path} is {}, and $count of anything but a list is 1.",
                    format_with_type(value)
                );
                let advice = unwrap_typed_attribute(value).map(|(kind, inner)| {
                    let inner = format_brief(inner);
                    help(format!(
                        "DynamoDB wraps a value in its type; count {path}.{kind}, which is {inner}"
                    ))
                });
                [fact(count)].into_iter().chain(advice).collect()
            }
        }
    }

    fn explain_result(&self, test: usize, part: &Part, known: &ConditionTrace) -> Vec<Annotation> {
        let operator = if let Syntax::Comparison(comparator, _) = part.expression.syntax() {
            Some(*comparator)
        } else {
            None
        };
        match (&known.answer, find_undefined_operand(part, known)) {
            (ConditionResult::Stop(EvalError::Fails(failure)), ..)
                if *failure != Failure::Undefined =>
            {
                let mut annotations = self.explain_expression_failure(&part.expression, failure);
                if let [ExpressionResult::Value(left, _), ExpressionResult::Value(right, _)] =
                    &*known.operands
                {
                    for (text, other) in [(left, right), (right, left)] {
                        if text.is_string()
                            && other.is_number()
                            && let Some(conversion) = find_conversion(text, PartialValue::is_number)
                        {
                            let advice = describe_conversion(text, &conversion);
                            annotations
                                .push(help(format!("{advice}, or convert it with $number(...)")));
                        }
                    }
                }
                annotations
            }
            (answer, Some(operand)) => {
                let mut annotations = [
                    self.explain_undefined(operand, Some(part)),
                    describe_consequence(operator, part, operand, answer),
                ]
                .concat();
                if let ConditionResult::Stop(_) = answer
                    && let Some(missing) = diagnose_missing_in_expression(self.trace, operand)
                {
                    let written = missing.path.written(Language::Jsonata);
                    annotations.extend(self.describe_guard(test, &missing, &written));
                }
                annotations
            }
            (answer, None) => match find_compared_operands(part, known) {
                Some(operands) => describe_comparison(
                    &operands,
                    *answer == ConditionResult::True,
                    self.is_negated(test),
                ),
                None => self.describe_plain_result(part, known, answer),
            },
        }
    }

    /// For any failure of an expression, in a condition or a template.
    pub(super) fn explain_expression_failure(
        &self,
        expression: &Expression,
        failure: &Failure,
    ) -> Vec<Annotation> {
        let (sentence, advice) = match failure {
            Failure::NotBoolean(value) => (
                format!(
                    "The condition gives {}, and AWS takes only true or false.",
                    format_with_type(value)
                ),
                // Casting would make the text "false" true, and a loud failure a wrong branch.
                Some(match value.as_str().map(str::to_lowercase).as_deref() {
                    Some("true" | "false") => {
                        "send a boolean without quotes, or compare the text, as in \
                         `$lowercase(...) = 'true'`"
                    }
                    _ => "compare it with the value that you mean",
                }),
            ),
            Failure::Threw(message) => (
                format!("JSONata stops with {message}."),
                failure
                    .is_call_of_non_function()
                    .then_some("check the function's name; a variable of that name hides it"),
            ),
            Failure::Function => (
                "The expression gives a function, not a value.".to_owned(),
                Some("call it, with parentheses"),
            ),
            _ => return self.explain_undefined(expression, None),
        };
        let readings =
            self.describe_read_values(expression).filter(|_| expression.as_address().is_none());
        [fact(sentence)].into_iter().chain(readings).chain(advice.map(help)).collect()
    }

    /// The values of the paths that an expression reads.
    fn describe_read_values(&self, expression: &Expression) -> Option<Annotation> {
        let reading = |read| {
            let value = self
                .environment
                .lookup(read)
                .value()
                .map_or_else(|| "absent".to_owned(), format_with_type);
            format!("{} is {value}", read.written(Language::Jsonata))
        };
        let supplied: Vec<String> = expression
            .reads
            .iter()
            .filter(|read| self.environment.is_supplied(read))
            .take(4)
            .map(reading)
            .collect();
        (!supplied.is_empty()).then(|| fact(format!("{}.", format_list(supplied))))
    }

    /// `test` is the test that has `expression` as an operand, if any.
    fn explain_undefined(&self, expression: &Expression, test: Option<&Part>) -> Vec<Annotation> {
        let missing = match test {
            Some(part) => diagnose_missing_in_test(self.trace, part, expression),
            None => diagnose_missing_in_expression(self.trace, expression),
        };
        let cause = missing.map(|missing| {
            self.describe_missing(Some(&missing), &missing.path.written(Language::Jsonata))
        });
        match cause {
            Some(cause) if expression.as_address().is_some() => cause,
            Some(cause) => {
                [vec![fact(format!("{} is undefined.", format_operand(expression)))], cause]
                    .concat()
            }
            None => {
                [fact(format!("{} finds nothing, so it is undefined.", format_operand(expression)))]
                    .into_iter()
                    .chain(self.describe_read_values(expression))
                    .collect()
            }
        }
    }

    fn describe_plain_result(
        &self,
        part: &Part,
        known: &ConditionTrace,
        answer: &ConditionResult,
    ) -> Vec<Annotation> {
        let values: Vec<String> = list_variable_operands(part, known)
            .map(|(operand, value)| {
                format!("{} is {}", format_operand(operand), format_result(value))
            })
            .collect();
        let result = match answer {
            ConditionResult::True => "true",
            ConditionResult::False => "false",
            _ => "undefined",
        };
        let sentence = match &*known.operands {
            [ExpressionResult::Value(..)]
                if let [operand] = part.operands.as_slice()
                    && is_call_of(&part.expression, "exists") =>
            {
                format!(
                    "{} exists: it is {}.",
                    format_operand(operand),
                    format_result(&known.operands[0])
                )
            }
            _ if values.is_empty() => format!("{} is {result}.", format_operand(&part.expression)),
            [ExpressionResult::Value(PartialValue::Bool(_), _)] if part.operands.is_empty() => {
                format!("{}.", format_list(values))
            }
            _ if part.operands.is_empty() => {
                format!("{}, which counts as {result}.", format_list(values))
            }
            _ => format!("{}, so this is {result}.", format_list(values)),
        };
        let is_opaque = part.operands.is_empty() && part.expression.as_address().is_none();
        let hint = match &*known.operands {
            [ExpressionResult::Value(PartialValue::String(text), true)]
                if &**text == "false" && part.operands.is_empty() =>
            {
                Some(note("any string but the empty one counts as true"))
            }
            [ExpressionResult::Value(value, false)]
                if part.operands.is_empty()
                    && is_empty_value(value)
                    && part.expression.as_address().is_some() =>
            {
                Some(advise_presence_test(&format_operand(&part.expression)))
            }
            [ExpressionResult::Value(PartialValue::Null, _)]
                if is_call_of(&part.expression, "exists") =>
            {
                Some(note("null is a value, so it exists"))
            }
            [
                ExpressionResult::Value(PartialValue::String(text), _),
                ExpressionResult::Value(PartialValue::String(part), _),
            ] if *answer == ConditionResult::False => text
                .to_lowercase()
                .contains(&part.to_lowercase())
                .then(|| note("it is there in another letter case")),
            _ => self.describe_read_values(&part.expression).filter(|_| is_opaque),
        };
        [fact(sentence)].into_iter().chain(hint).collect()
    }
}

fn describe_consequence(
    operator: Option<Comparator>,
    part: &Part,
    operand: &Expression,
    answer: &ConditionResult,
) -> Vec<Annotation> {
    let guard = format!("$exists({})", format_operand(operand));
    match (operator, answer) {
        (Some(Comparator::NotEqual), ConditionResult::False) => {
            // `!= null` and `!= ''` test for a value, so false is the intended result.
            let is_presence_test = part.operands.iter().any(|operand| {
                matches!(operand.syntax(), Syntax::Literal(value) if value.is_null() || value.as_str() == Some(""))
            });
            let advice = (!is_presence_test).then(|| {
                help(format!(
                    "to count absent as different, write $not(... = ...), or test {guard}"
                ))
            });
            let consequence = fact("With an undefined side, `!=` is false just as `=` is.");
            [consequence].into_iter().chain(advice).collect()
        }
        (Some(_), ConditionResult::False) => {
            vec![fact("A comparison with an undefined side is false.")]
        }
        (_, ConditionResult::Nothing) => {
            vec![fact("That makes this undefined, which `and` and `or` take as false.")]
        }
        (Some(_), ConditionResult::Stop(_)) => {
            vec![fact("That makes the condition undefined, and AWS fails on that.")]
        }
        (None, ConditionResult::Stop(_)) => {
            vec![fact("AWS fails on a condition that is undefined.")]
        }
        _ => Vec::new(),
    }
}

fn advise_presence_test(path: &str) -> Annotation {
    help(format!("to ask whether it has a value, write $exists({path}) and {path} != null"))
}

fn describe_comparison(
    operands: &ComparedOperands<'_>,
    holds: bool,
    is_negated: bool,
) -> Vec<Annotation> {
    let &ComparedOperands {
        comparator: operator,
        left: (subject, left),
        right: (object, right),
        relation,
        domain,
    } = operands;
    if operator == Comparator::In {
        return explain_membership(subject, left, object, right, holds);
    }
    let subject = format_operand(subject);
    let object = (!is_literal(object)).then(|| format_operand(object));
    let Some(domain) = domain else {
        let verb = if holds == (operator == Comparator::Equal) { "equals" } else { "differs from" };
        return vec![fact(format!(
            "{subject} is {}, which {verb} {}.",
            format_with_type(left),
            format_with_type(right)
        ))];
    };
    let symbol =
        format!("`{}`", if relation == Relation::Equals { "=" } else { operator.symbol() });
    let mut annotations = Comparison {
        subject: &subject,
        left,
        object: object.as_deref(),
        right,
        domain,
        relation,
        operator: &symbol,
        is_negated: is_negated != (operator == Comparator::NotEqual),
    }
    .explain();
    if operator == Comparator::NotEqual {
        annotations[0].text = match belongs_to(domain, left) {
            true => format!("{}, so `!=` is {holds}.", annotations[0].text.trim_end_matches('.')),
            false => {
                format!("{}, so `!=` is {holds}.", describe_type_mismatch(&subject, left, domain))
            }
        };
    }
    annotations
}

fn explain_membership(
    item: &Expression,
    value: &PartialValue,
    list: &Expression,
    items: &PartialValue,
    holds: bool,
) -> Vec<Annotation> {
    let verb = if holds { "is" } else { "is not" };
    let sentence = match (is_literal(item), is_literal(list)) {
        (true, _) => {
            format!(
                "{} {verb} in {}, which is {}.",
                format_brief(value),
                format_operand(list),
                format_brief(items)
            )
        }
        (_, true) => {
            format!(
                "{} is {}, which {verb} in {}.",
                format_operand(item),
                format_brief(value),
                format_brief(items)
            )
        }
        _ => format!(
            "{} is {}, which {verb} in {} ({}).",
            format_operand(item),
            format_brief(value),
            format_operand(list),
            format_brief(items)
        ),
    };
    let similar = if holds { None } else { find_similar_item(value, items) };
    let hint = similar.map(|(item, near_miss)| {
        let difference = match near_miss {
            NearMiss::String(difference) => describe_difference(difference),
            _ => "only in its type".to_owned(),
        };
        note(format!("it differs from {} {difference}", format_brief(item)))
    });
    [fact(sentence)].into_iter().chain(hint).collect()
}
