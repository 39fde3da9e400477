use super::prelude::*;
use crate::definition::{Task, is_placeholder_text};
use crate::value::api_model::Resource;
use crate::value::{ReferencePath, Root, keys};

pub const LINT: Lint = Lint {
    code: Code::warning("unused-task-token"),
    summary: "A Task passes its task token, but does not wait for a callback",
    example: "`$$.Task.Token` with the Resource `arn:aws:states:::lambda:invoke`",
    remedy: "Use a Resource that ends in `.waitForTaskToken`, or remove the token",
    checks: &[Check::Machine(check_tasks)],
};

fn check_tasks(context: &Context<'_>, report: &mut Report<'_>) {
    let token = ReferencePath::new(Root::Context, &keys("Task.Token"));
    for state in context.linked_states().iter().filter(|state| state.uses_context) {
        if let Some(resource) = state.task().and_then(get_request_response_resource)
            && let Some((_, arguments)) = &state.flow.arguments
            && let Some(computed) =
                arguments.computed().into_iter().find(|own| own.source.reads().contains(&&token))
            && (context.machine.find_state_node(&state.name))
                .and_then(|node| node.get("Resource"))
                .is_some_and(|resource| !resource.is_adjustable())
        {
            let message = format!(
                "the Task passes {}, but without `.waitForTaskToken` it does not wait for a callback",
                token.written(state.flow.language)
            );
            let remedy = match resource.supports_pattern(".waitForTaskToken") {
                Some(true) => "append `.waitForTaskToken` to the Resource",
                _ => {
                    "use an integration that supports `.waitForTaskToken`, such as an `aws-sdk:` one"
                }
            };
            let help = format!(
                "if the receiver calls SendTaskSuccess, {remedy}; otherwise remove the token"
            );
            report.add(Site::in_state(state, computed.span, None), message, help);
        }
    }
}

/// Returns the Resource of `task`, unless it is an activity or has an integration pattern.
fn get_request_response_resource(task: &Task) -> Option<Resource<'_>> {
    let resource @ Resource { action, suffix, .. } = Resource::parse(&task.resource)?;
    (suffix.is_empty() && !task.resource.contains(":activity:") && !is_placeholder_text(action))
        .then_some(resource)
}
