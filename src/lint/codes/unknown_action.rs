use super::prelude::*;
use crate::source::FieldEdit;
use crate::text::find_closest;
use crate::value::api_model::{Resource, Service, get_model_version};

pub const LINT: Lint = Lint {
    code: Code::warning("unknown-action"),
    summary: "A Resource names an action or a service that its integration lacks",
    example: "`aws-sdk:s3:getObjects`; `aws-sdk:logs`; `dynamodb:query` without `aws-sdk:`",
    remedy: "Correct the Resource",
    checks: &[Check::Machine(check_actions), Check::Machine(check_integrations)],
};

/// A service's name in the AWS CLI, and its name in an SDK integration.
const SERVICE_ALIASES: [(&str, &str); 8] = [
    ("ce", "costexplorer"),
    ("cognito-idp", "cognitoidentityprovider"),
    ("dms", "databasemigration"),
    ("elb", "elasticloadbalancing"),
    ("elbv2", "elasticloadbalancingv2"),
    ("events", "eventbridge"),
    ("logs", "cloudwatchlogs"),
    ("stepfunctions", "sfn"),
];

/// The optimized integrations whose actions AWS documents as being only those of the table.
const CLOSED_INTEGRATIONS: [&str; 2] = ["dynamodb", "glue"];

fn check_integrations(context: &Context<'_>, report: &mut Report<'_>) {
    for state in context.linked_states() {
        if let Some(resource) = state.task().and_then(|task| Resource::parse(&task.resource))
            && let Some((message, help)) = describe_unknown_integration(resource)
            && let Some(node) = context.machine.find_state_node(&state.name)
            && let Some(written) = node.get("Resource")
        {
            report.add(Site::in_state(state, written.span, None), message, help);
        }
    }
}

/// Returns the message and the help, if another integration has the action that `resource` lacks.
fn describe_unknown_integration(resource: Resource<'_>) -> Option<(String, String)> {
    let Resource { service, action, suffix } = resource;
    let (message, sdk_name) = match service.strip_prefix("aws-sdk:") {
        Some(alias) => {
            let (_, name) = SERVICE_ALIASES.into_iter().find(|(known, _)| *known == alias)?;
            (format!("SDK integrations name this service `{name}`, not `{alias}`"), name)
        }
        None if CLOSED_INTEGRATIONS.contains(&service) && resource.find_operation().is_none() => {
            (format!("the optimized integration of {service} has no action `{action}`"), service)
        }
        None => return None,
    };
    let service = &format!("aws-sdk:{sdk_name}");
    Resource { service, ..resource }.find_operation()?;
    let polling =
        if suffix.starts_with(".sync") { ", and poll for the result: it has no .sync" } else { "" };
    Some((message, format!("call `{service}:{action}`{polling}")))
}

fn check_actions(context: &Context<'_>, report: &mut Report<'_>) {
    for state in context.linked_states() {
        if let Some(task) = state.task()
            && let Some(resource @ Resource { action, .. }) = Resource::parse(&task.resource)
            && resource.is_sdk()
            && action.chars().all(|c| c.is_ascii_alphanumeric())
            && resource.find_operation().is_none()
            && let Some(service) = Service::find(resource.service)
            && let Some(node) = context.machine.find_state_node(&state.name)
            && let Some(written) = node.get("Resource")
        {
            let message = format!(
                "{} has no action `{action}` in its API model ({})",
                resource.service,
                get_model_version()
            );
            let likely_action = find_closest(action, service.list_actions());
            let help = match likely_action {
                Some(likely) => format!("did you mean `{likely}`?"),
                None => "check its name in the service's API reference, unless it is newer than the model".into(),
            };
            // An action with other letters may do something else.
            let edit = likely_action
                .filter(|likely| {
                    likely.eq_ignore_ascii_case(action) && written.placeholders.is_empty()
                })
                .map(|likely| {
                    task.resource.replace(
                        &format!("{}:{action}", resource.service),
                        &format!("{}:{likely}", resource.service),
                    )
                })
                .map(|arn| FieldEdit::set(node, "Resource", arn));
            report
                .add_mut(Site::in_state(state, written.span, None), message, help)
                .propose_fix(edit);
        }
    }
}
