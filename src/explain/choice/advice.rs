//! Renders the advice for a test that fails on an absent path.

use serde_json::Value;

use super::report::Report;
use crate::analysis::diagnosis::{GuardAdvice, MissingPath, advise_guard};
use crate::explain::text::annotation::{Annotation, help};
use crate::lint::wording::format_branch;
use crate::value::Language;

impl Report<'_> {
    /// Describes how to guard `test` against the `missing` path, which the rule has as `written`.
    pub(super) fn describe_guard(
        &self,
        test: usize,
        missing: &MissingPath,
        written: &str,
    ) -> Option<Annotation> {
        let advice = advise_guard(self.trace, test, missing)?;
        let format_guard = |is_present: bool| match (self.choice.language, is_present) {
            (Language::Jsonata, true) => format!("$exists({written})"),
            (Language::Jsonata, false) => format!("$not($exists({written}))"),
            (Language::JsonPath, _) => {
                format!(r#"{{"Variable": {}, "IsPresent": {is_present}}}"#, Value::from(written))
            }
        };
        let (present, absent) = (format_guard(true), format_guard(false));
        let first_rule =
            format!("if it may be absent, add a first rule {absent} that says where to go then");
        let get_rule_number = |test: usize| self.choice.tests[test].rule.to_number();
        Some(help(match advice {
            GuardAdvice::FirstRuleForLaterTest(later) => format!(
                "{first_rule}; a guard here would only move the failure to rule {}",
                get_rule_number(later)
            ),
            GuardAdvice::FirstRuleForNegation => {
                format!("{first_rule}; a guard under a negation would make its absence a match")
            }
            GuardAdvice::Inline { treats_absent_as_null, outcome } => {
                let outcome = match outcome {
                    Ok(exit) if self.choice.branch(exit).is_some() => {
                        format!("this input then takes {}", format_branch(self.choice, exit))
                    }
                    Ok(_) => "no rule then matches, so the state needs a Default too".to_owned(),
                    Err(later) => {
                        format!("the state then stops at rule {}", get_rule_number(later))
                    }
                };
                if treats_absent_as_null {
                    format!("to count absent as null, put {absent} before it in an Or; {outcome}")
                } else if self.choice.language == Language::Jsonata {
                    format!("if it may be absent, write {present} and ...; {outcome}")
                } else {
                    format!("if it may be absent, put {present} before it in an And; {outcome}")
                }
            }
        }))
    }
}
