//! Supplies the values that a state on the route lacks, so that it neither fails nor is undecided.

use std::sync::Arc;

use super::back_propagation::BackPropagator;
use super::scenario::{Scenario, Slot, SlotDocument};
use crate::analysis::atom::{Atom, Subject};
use crate::analysis::example::{TIMESTAMP, create_fitting_value};
use crate::analysis::inversion::{Requirement, invert_computation};
use crate::definition::{
    Computed, ErrorName, Field, Machine, SettingKind, State, TransitionKind, list_context_fields,
};
use crate::eval::{EvalError, Failure, FlowError};
use crate::execution::{StateError, Timeline, Tracer, takes_error};
use crate::ids::StepId;
use crate::value::{Language, PartialValue, ReferencePath, Root, UnknownReason, keys, value};

/// A change to a scenario: a value for a slot.
pub(super) type Supply = (Slot, PartialValue);

/// Repairs a step whose data flow has stopped. Returns `None` if no change to the input or to a
/// Task's result would help.
pub(super) fn repair(
    scenario: &Scenario,
    step_id: StepId,
    stopped: &FlowError,
    tracer: &mut Tracer<'_>,
) -> Option<Supply> {
    let machine = tracer.machine;
    let state = machine.state(&tracer.timeline.steps[step_id].state)?;
    let of_setting = state
        .settings()
        .into_iter()
        .find(|setting| setting.field == stopped.field)
        .and_then(|setting| create_setting_value(setting.kind));
    let is_items = state
        .map()
        .is_some_and(|map| map.get_items_or_reader_field(state.flow.language) == stopped.field);
    let field_value = match stopped.field {
        Field::InputPath | Field::OutputPath => Some(value!({})),
        _ if is_items => create_setting_value(SettingKind::List),
        _ => of_setting,
    };
    let mut required: Vec<(ReferencePath, Option<PartialValue>)> = Vec::new();
    let mut inverted = None;
    let items =
        state.map().filter(|map| is_items && !map.has_reader).and_then(|map| map.items.as_ref());
    let of_items = items.and_then(|items| items.value.computed().first().copied());
    match (&stopped.stop, stopped.computed.as_ref().or(of_items)) {
        (EvalError::Fails(Failure::PathConflict(path)), _) if !is_items => {
            let parents = (0..path.address.steps.len())
                .map(|length| tracer.follow(step_id, &path.address.prefix(length)))
                .collect::<Vec<_>>();
            let slots = parents.iter().filter_map(|origin| Slot::from_origin(origin, tracer));
            return slots
                .into_iter()
                .find(|slot| {
                    scenario.get_value(machine, slot).is_some_and(|value| !value.is_object())
                })
                .map(|slot| (slot, value!({})));
        }
        (_, Some(computed)) => {
            let is_plain = matches!(Atom::from_effect(computed).subject, Subject::Presence);
            let requirements = match &field_value {
                // A filter gives an array only if several items pass it.
                Some(items) if is_items => {
                    vec![Requirement::Equal(items.clone()), Requirement::Equal(value!([{}, {}]))]
                }
                sample => vec![Requirement::Present(sample.clone().unwrap_or(value!("example")))],
            };
            if !matches!(stopped.stop, EvalError::Unknown(_)) {
                inverted = requirements.iter().find_map(|requirement| {
                    invert_failure(scenario, step_id, stopped.field, computed, requirement, tracer)
                });
            }
            if !is_plain && inverted.is_some() {
                return inverted;
            }
            for (read, constraints) in Atom::from_effect(computed).reads {
                required.push((
                    read,
                    if is_plain {
                        field_value.clone()
                    } else {
                        constraints.iter().find_map(create_fitting_value)
                    },
                ));
            }
        }
        (EvalError::Fails(Failure::NoResult { path, .. } | Failure::PathConflict(path)), None) => {
            required.push((path.address.clone(), field_value))
        }
        (_, None) if is_items && state.map()?.has_reader => {
            let step = &tracer.timeline.steps[step_id];
            return Some((
                Slot {
                    holder: SlotDocument::Result { state: state.id, call: step.first_call },
                    path: Vec::new(),
                },
                field_value?,
            ));
        }
        (_, None) if is_items => required.push((ReferencePath::root(Root::Input), field_value)),
        _ => {}
    }
    let mut mistyped = None;
    for (read, sample) in required {
        let origin = tracer.trace_field_source(step_id, stopped.field, &read);
        let Some(slot) = Slot::from_origin(&origin, tracer) else { continue };
        match (scenario.get_value(machine, &slot), sample) {
            (None, sample) => return Some((slot, sample.unwrap_or(value!("example")))),
            (Some(now), Some(sample)) if now != sample => {
                mistyped = mistyped.or(Some((slot, sample)))
            }
            (Some(now), _) if matches!(stopped.stop, EvalError::Unknown(_)) => {
                return Some((slot, now));
            }
            _ => {}
        }
    }
    mistyped.or(inverted)
}

/// Returns the next change of the smallest patch with which `computed` meets `requirement`.
fn invert_failure(
    scenario: &Scenario,
    step_id: StepId,
    field: Field,
    computed: &Computed,
    requirement: &Requirement,
    tracer: &mut Tracer<'_>,
) -> Option<Supply> {
    let machine = tracer.machine;
    let preimages = invert_computation(&computed.source, &[], requirement);
    let mut patches = BackPropagator::new(tracer).list_patches(step_id, Some(field), preimages);
    for patch in &mut patches {
        patch.retain(|(slot, required)| {
            !required.is_met_by(scenario.get_value(machine, slot).as_ref())
        });
    }
    patches.sort_by_cached_key(|patch| {
        let overwrites =
            patch.iter().filter(|(slot, _)| scenario.get_value(machine, slot).is_some());
        (overwrites.count(), patch.len())
    });
    patches.into_iter().find_map(|patch| {
        let (slot, required) = patch.into_iter().next()?;
        Some((slot, required.get_value()?.clone()))
    })
}

/// For a step whose catcher failed, which hides the error that it caught: supplies the first absent
/// value that the state's own fields read.
pub(super) fn repair_caught_error(
    scenario: &Scenario,
    step_id: StepId,
    tracer: &mut Tracer<'_>,
) -> Option<Supply> {
    let machine = tracer.machine;
    let state = machine.state(&tracer.timeline.steps[step_id].state)?;
    let mut templates =
        state.templates().filter(|(transition, ..)| *transition == TransitionKind::Next);
    templates.find_map(|(_, field, template)| {
        template.computed().into_iter().find_map(|computed| {
            let computed = Some(Arc::clone(computed));
            let stopped = FlowError { field, computed, stop: Failure::Undefined.into() };
            repair(scenario, step_id, &stopped, tracer)
                .filter(|(slot, _)| scenario.get_value(machine, slot).is_none())
        })
    })
}

/// Replaces an unknown value with a known one.
pub(super) fn make_known(
    scenario: &Scenario,
    machine: &Machine,
    timeline: &Timeline,
    unknown_reason: &UnknownReason,
) -> Option<Supply> {
    match unknown_reason {
        UnknownReason::Result { state, step, .. } => {
            let step = &timeline.steps[*step];
            let holder =
                SlotDocument::Result { state: machine.state(state)?.id, call: step.last_call()? };
            Some((
                Slot { holder: holder.clone(), path: Vec::new() },
                scenario.get_document(machine, &holder),
            ))
        }
        UnknownReason::Unsupplied(address) if address.root == Root::Context => {
            let is_missing = |(group, field, _): &(&str, &str, &str)| {
                timeline
                    .context
                    .get()
                    .at(&keys(&format!("{group}.{field}")))
                    .is_none_or(|value| matches!(value, PartialValue::Unknown(_)))
            };
            let (group, field, sample) = list_context_fields(address).find(is_missing)?;
            Some((
                Slot { holder: SlotDocument::Context, path: keys(&format!("{group}.{field}")) },
                sample.parse().ok()?,
            ))
        }
        _ => None,
    }
}

fn create_setting_value(kind: SettingKind) -> Option<PartialValue> {
    match kind {
        SettingKind::Count | SettingKind::Percentage => Some(value!(1)),
        SettingKind::Timestamp => Some(value!(TIMESTAMP)),
        SettingKind::Text => Some(value!("example")),
        SettingKind::List => Some(value!([{}])),
        SettingKind::Any => None,
    }
}

/// An error that this catcher takes, and no earlier one does.
pub(super) fn create_caught_error(state: &State, catcher: usize) -> Option<StateError> {
    let listed = state.catchers[catcher].errors.iter();
    let named = listed.filter_map(ErrorName::as_literal).map(|name| match name {
        "States.ALL" | "States.TaskFailed" => "Example.Error",
        "States.HeartbeatTimeout" => "States.Timeout",
        name => name,
    });
    let is_first_taken = |name: &&str| {
        state.catchers.iter().position(|catcher| takes_error(state, &catcher.errors, Some(name)))
            == Some(catcher)
    };
    let has_expression = state.flow.language == Language::Jsonata
        && state.flow.templates().any(|(_, template)| !template.computed().is_empty());
    named
        .chain(["States.Timeout"])
        .chain(has_expression.then_some("States.QueryEvaluationError"))
        .find(is_first_taken)
        .map(|name| StateError::new(Some(name), Some("example")))
}
