use super::prelude::*;
use crate::source::STATE_TYPES;
use crate::text::suggestion;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-type"),
    summary: "A state's Type is not valid",
    example: "`\"Type\": \"choice\"`",
    remedy: "Use one of the eight state types",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::ChoicesInOtherType => {
            let message = "this state has Choices, but its Type is not `Choice`";
            report
                .add_mut(error.into(), message.into(), "write \"Type\": \"Choice\"".into())
                .propose_candidate(FixCandidate::StateType("Choice"));
        }
        Kind::UnknownType { state, written } => {
            let help = suggestion(written, STATE_TYPES, "give it a Type such as Task or Pass");
            let intended = find_intended_name(written, STATE_TYPES);
            report
                .add_mut(error.into(), format!("`{state}` has no known Type"), help)
                .propose_candidate(intended.map(FixCandidate::StateType));
        }
        Kind::MachineFieldInStates { key } => {
            let message = format!("`{key}` is inside `States`, where every member must be a state");
            let help = match key.as_str() {
                "StartAt" | "Comment" => "move it out of `States`, to the object that has `States`",
                _ => "move it to the top level of the definition, beside `States`",
            };
            report.add(error, message, help);
        }
        _ => {}
    }
}
