use super::prelude::*;
use crate::definition::Violation;

pub const LINT: Lint = Lint {
    code: Code::error("mixed-languages"),
    summary: "A field belongs to the other query language",
    example: "`InputPath` in a JSONata state",
    remedy: "Use the field of the state's language",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::JsonPathInJsonataMachine => {
            let help = "set QueryLanguage on each JSONata state instead of on the machine";
            report.add(error, "a JSONata machine cannot hold a JSONPath state", help);
        }
        Kind::FieldOfOtherLanguage { key, required } => report_field(error, key, *required, report),
        Kind::Violation(Violation::OtherLanguage { key, required }) => {
            report_field(error, key, *required, report)
        }
        _ => {}
    }
}

fn report_field(error: &ReadError, key: &str, required: Language, report: &mut Report<'_>) {
    match required {
        Language::Jsonata => {
            let message = format!("`{key}` belongs to JSONata, and this state uses JSONPath");
            report.add(error, message, "add \"QueryLanguage\": \"JSONata\" to the state");
        }
        Language::JsonPath => {
            let message = format!("`{key}` belongs to JSONPath, and this state uses JSONata");
            report.add(error, message, "JSONata has Condition for tests, and Output to shape data");
        }
    }
}
