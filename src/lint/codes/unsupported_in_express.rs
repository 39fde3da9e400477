use super::prelude::*;
use crate::definition::State;
use crate::value::api_model::Resource;

pub const LINT: Lint = Lint {
    code: Code::error("unsupported-in-express"),
    summary: "An Express workflow uses a feature of Standard workflows",
    example: "`.sync`, `.waitForTaskToken`, an activity or a Distributed Map",
    remedy: "Use the type `STANDARD`",
    checks: &[Check::Machine(check_states)],
};

fn check_states(context: &Context<'_>, report: &mut Report<'_>) {
    let machine = context.machine;
    for state in context.linked_states() {
        let Some(feature) = find_standard_feature(state) else { continue };
        let distributed_map = machine.iter_enclosing_states(state.id).find_map(|parent| {
            parent.map().filter(|map| map.is_distributed).map(|map| (&parent.name, map))
        });
        let help = match distributed_map {
            Some((name, map)) if map.has_express_children => {
                format!("set the ExecutionType of `{name}` to STANDARD")
            }
            None if machine.is_express => "set the machine's type to STANDARD".into(),
            _ => continue,
        };
        report.add(state, format!("an Express workflow does not support {feature}"), help);
    }
}

fn find_standard_feature(state: &State) -> Option<&'static str> {
    if state.map().is_some_and(|map| map.is_distributed) {
        return Some("a Distributed Map");
    }
    let resource = Resource::parse(&state.task()?.resource)?;
    match resource.suffix {
        ".sync" | ".sync:2" => Some("`.sync`"),
        ".waitForTaskToken" => Some("`.waitForTaskToken`"),
        _ => (resource.service == "activity").then_some("an activity"),
    }
}
