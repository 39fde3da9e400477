use super::model_wording::{format_kind, format_model};
use super::prelude::*;
use crate::analysis::api_usage::{ComparisonMismatch, MismatchKind};
use crate::text::format_list;
use crate::value::api_model::ShapeKind;

pub const LINT: Lint = Lint {
    code: Code::warning("result-type"),
    summary: "A test compares a member of a Task's result with a literal of another type",
    example: "`\"StringEquals\": \"0\"` on `$.KeyCount`",
    remedy: "Compare with a literal of the member's type",
    checks: &[Check::Machine(check_types)],
};

fn check_types(context: &Context<'_>, report: &mut Report<'_>) {
    for mismatch in &context.api_usage.mismatches {
        let ComparisonMismatch { choice, test, shape, kind: MismatchKind::Type, .. } = *mismatch
        else {
            continue;
        };
        let task = &context.machine[mismatch.source.task];
        let message = format!(
            "{} is compared with {}, but {} returns {} there {}",
            mismatch.address.written(choice.language),
            wording::format_with_type(mismatch.literal),
            task.name,
            format_kind(shape.kind()),
            format_model(task)
        );
        let help = match shape.kind() {
            ShapeKind::Structure => {
                let names: Vec<_> = shape.list_members().map(|member| member.name).collect();
                format!("test one of its members: {}", format_list(names))
            }
            ShapeKind::List(_) | ShapeKind::Map(_) => "test one of its items".into(),
            ShapeKind::String if mismatch.literal.is_number() => {
                let conversion = match choice.language {
                    Language::JsonPath => "States.StringToJson in an earlier state",
                    Language::Jsonata => "$number",
                };
                format!("compare it with a string, or convert it with {conversion}")
            }
            kind => format!("compare it with {}", format_kind(kind)),
        };
        report.add(Site::at_test(choice, test), message, help);
    }
}
