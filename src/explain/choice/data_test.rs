//! Why a JSONPath test has its result.

use super::comparison::{Comparison, describe_domain, describe_type_mismatch};
use super::near_miss::{describe_conversion, describe_mismatch, describe_pattern_hint};
use super::report::Report;
use crate::analysis::diagnosis::{
    LiteralMisuse, diagnose_missing_operand, diagnose_missing_read, find_conversion,
    find_literal_misuse, find_pattern_hint, find_type_test_conversion,
};
use crate::analysis::{GuardFlaw, find_guard_flaw};
use crate::definition::{Check, DataTest, Domain, Path, Pattern, Relation, TypeTest};
use crate::eval::{ConditionResult, EvalError, Failure, Side, belongs_to};
use crate::explain::text::annotation::{Annotation, AnnotationKind, fact, help, note};
use crate::explain::text::value::{format_brief, format_with_type, quote_string};
use crate::value::{Language, PartialValue};

impl Report<'_> {
    pub(super) fn explain_data_test(
        &self,
        position: usize,
        test: &DataTest,
        answer: &ConditionResult,
    ) -> Vec<Annotation> {
        let read = |path: &Path| self.environment.lookup(&path.address).value();
        let subject = test.variable.text.as_str();
        let operator = test.operator().to_string();
        let left = read(&test.variable);
        let right = test.other_path().and_then(read);
        let object = test.other_path().map(|path| path.text.as_str());
        let failure = if let ConditionResult::Stop(EvalError::Fails(failure)) = answer {
            Some(failure)
        } else {
            None
        };
        let (left, right) = match (failure, left, right) {
            (Some(Failure::Missing(side)), ..) => {
                return self.explain_missing_operand(position, test, *side);
            }
            (_, None, _) => {
                let missing = diagnose_missing_read(self.trace, &test.variable.address);
                return self.describe_missing(missing.as_ref(), subject);
            }
            (Some(Failure::NullInput), ..) => {
                let advice =
                    help("test `$` with IsNull in an earlier rule, or wrap the value in an object");
                return vec![
                    fact(format!(
                        "The whole input is null. AWS cannot apply a path to that, even `$`, so \
                         {operator} fails."
                    )),
                    advice,
                ];
            }
            (Some(Failure::OpenEscape), ..) => {
                return vec![
                    fact("The pattern ends in a lone backslash."),
                    help(r"write \\ for a backslash"),
                ];
            }
            (Some(_), _, right) => {
                let sentence = format!(
                    "{} is {}. On the right of {operator} that fails the state.",
                    object.unwrap_or_default(),
                    format_with_type(right.unwrap_or(&PartialValue::Null))
                );
                return vec![
                    fact(sentence),
                    help("guard it with IsNull or a type test such as IsString"),
                ];
            }
            (None, Some(left), right) => (left, right.unwrap_or(&PartialValue::Null)),
        };
        let compared = |domain: &Domain, relation: &Relation, right| {
            Comparison {
                subject,
                left,
                object,
                right,
                domain: *domain,
                relation: *relation,
                operator: &operator,
                is_negated: self.is_negated(position),
            }
            .explain()
        };
        match &test.check {
            Check::Is(type_test, expected) => {
                explain_type_test(subject, left, *type_test, *expected)
            }
            Check::Matches(pattern) => explain_pattern_test(subject, left, pattern),
            Check::Literal(domain, relation, literal) => {
                let mut annotations = compared(domain, relation, literal);
                if let Some(misuse) = find_literal_misuse(test, left, answer) {
                    // The literal is wrong, so advice on the value would mislead.
                    annotations.retain(|annotation| annotation.kind != AnnotationKind::Help);
                    annotations.push(self.describe_misuse(&misuse, literal, &operator));
                }
                annotations
            }
            Check::Path(Domain::Numeric, relation, _) if left.is_number() && !right.is_number() => {
                let sentence = format!(
                    "{}, and AWS reads that as 0 here.",
                    describe_type_mismatch(object.unwrap_or_default(), right, Domain::Numeric)
                );
                let advice = find_conversion(right, PartialValue::is_number)
                    .map(|conversion| help(describe_conversion(right, &conversion)));
                let zero = Comparison {
                    subject,
                    left,
                    object: None,
                    right: &0.into(),
                    domain: Domain::Numeric,
                    relation: *relation,
                    operator: &operator,
                    is_negated: self.is_negated(position),
                };
                [fact(sentence)].into_iter().chain(zero.explain()).chain(advice).collect()
            }
            Check::Path(domain, relation, _) => compared(domain, relation, right),
        }
    }

    fn explain_missing_operand(
        &self,
        position: usize,
        test: &DataTest,
        side: Side,
    ) -> Vec<Annotation> {
        let path = test.other_path().filter(|_| side == Side::Right).unwrap_or(&test.variable);
        let missing = diagnose_missing_operand(self.trace, test, side);
        let mut annotations = self.describe_missing(missing.as_ref(), &path.text);
        annotations.extend(find_guard_flaw(self.choice, position, &path.address).map(|flaw| {
            note(match flaw {
                GuardFlaw::OnParent(parent) => {
                    format!(
                        "the guard tests {}, not the path that is compared",
                        parent.written(Language::JsonPath)
                    )
                }
                GuardFlaw::TooLate => {
                    "the guard comes after the comparison, which is too late".to_owned()
                }
                GuardFlaw::WrongConnective => {
                    "the guard does not keep AWS from going on to this test".to_owned()
                }
            })
        }));
        if matches!(test.check, Check::Is(TypeTest::Null, _)) {
            annotations.push(note("absent is not null: IsNull fails on a path that is not there"));
        }
        annotations.extend(
            missing.and_then(|missing| self.describe_guard(position, &missing, &path.text)),
        );
        annotations
    }

    fn describe_misuse(
        &self,
        misuse: &LiteralMisuse,
        literal: &PartialValue,
        operator: &str,
    ) -> Annotation {
        help(match misuse {
            LiteralMisuse::Path(path) => {
                let value = self.environment.lookup(path).value();
                format!(
                    "{} is taken as plain text; use {operator}Path to compare with the value there{}",
                    format_brief(literal),
                    value.map_or_default(|value| format!(", which is {}", format_brief(value)))
                )
            }
            LiteralMisuse::Number { number, holds } => format!(
                "compare numbers with \"{}\": {number}, which is {holds} here",
                operator.replace("String", "Numeric")
            ),
            LiteralMisuse::Null => {
                "the value is JSON null, not the string \"null\"; use IsNull".to_owned()
            }
            LiteralMisuse::Pattern => {
                "* is plain text to StringEquals; StringMatches would match".to_owned()
            }
        })
    }
}

fn explain_type_test(
    subject: &str,
    value: &PartialValue,
    type_test: TypeTest,
    expected: bool,
) -> Vec<Annotation> {
    let sentence = match type_test {
        TypeTest::Present if value.is_null() => {
            format!("{subject} is present: null counts as a value.")
        }
        TypeTest::Present => format!("{subject} is present: it is {}.", format_brief(value)),
        TypeTest::Null if value.is_null() => format!("{subject} is null."),
        TypeTest::Null => format!("{subject} is {}, not null.", format_with_type(value)),
        TypeTest::Of(domain) if belongs_to(domain, value) => {
            format!("{subject} is {}, which is {}.", format_brief(value), describe_domain(domain))
        }
        TypeTest::Of(domain) => format!("{}.", describe_type_mismatch(subject, value, domain)),
    };
    let conversion = find_type_test_conversion(value, type_test, expected);
    let advice = conversion.map(|conversion| help(describe_conversion(value, &conversion)));
    [fact(sentence)].into_iter().chain(advice).collect()
}

fn explain_pattern_test(subject: &str, value: &PartialValue, pattern: &Pattern) -> Vec<Annotation> {
    let Some(text) = value.as_str() else {
        return vec![fact(format!(
            "{}, so StringMatches is false.",
            describe_type_mismatch(subject, value, Domain::String)
        ))];
    };
    let shown = format_brief(value);
    let quoted_pattern = quote_string(&pattern.text);
    match pattern.check(text) {
        Ok(()) => vec![fact(format!("{subject} is {shown}, which matches {quoted_pattern}."))],
        Err(mismatch) => {
            let sentence = format!(
                "{subject} is {shown}, which does not match {quoted_pattern}: {}.",
                describe_mismatch(text, &mismatch)
            );
            let hint = find_pattern_hint(text, pattern).map(describe_pattern_hint);
            [fact(sentence)].into_iter().chain(hint).collect()
        }
    }
}
