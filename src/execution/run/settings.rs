//! Fields such as `Seconds` and `MaxConcurrencyPath`, and the values that they take.

use std::sync::Arc;

use crate::definition::{Field, Setting, SettingKind, timestamp};
use crate::eval::{EvalError, Failure, FlowError, FlowEvaluator};
use crate::value::{Language, PartialValue};

/// The value of a setting. One that is unknown is taken to be valid.
pub(super) fn setting(
    flow: &mut FlowEvaluator<'_>,
    setting: &Setting,
    language: Language,
) -> Result<PartialValue, FlowError> {
    check_setting(fill_setting(flow, setting)?, setting, language)
}

/// The value of a setting, before its type is checked.
pub(super) fn fill_setting(
    flow: &mut FlowEvaluator<'_>,
    setting: &Setting,
) -> Result<PartialValue, FlowError> {
    flow.fill(setting.field, &setting.value).map_err(|stopped| match stopped.stop {
        EvalError::Fails(Failure::NoResult { path, .. }) if setting.kind == SettingKind::List => {
            FlowError { stop: Failure::PathConflict(path).into(), ..stopped }
        }
        _ => stopped,
    })
}

pub(super) fn check_setting(
    value: PartialValue,
    setting: &Setting,
    language: Language,
) -> Result<PartialValue, FlowError> {
    checked(value, setting.field, setting.kind, language).map_err(|stopped| {
        let computed = setting.value.computed().first().map(|computed| Arc::clone(computed));
        FlowError { computed, ..stopped }
    })
}

/// Unlike a Choice rule, a Wait accepts a lower-case `z` and a time without seconds.
pub(super) fn parse_wait_timestamp(text: &str) -> Option<timestamp::Instant> {
    let text = text.strip_suffix('z').map_or_else(|| text.to_owned(), |local| format!("{local}Z"));
    timestamp::parse(&text).or_else(|| {
        let (minutes, zone) = text.split_at_checked("2026-03-02T09:00".len())?;
        timestamp::parse(&format!("{minutes}:00{zone}")).filter(|_| !zone.starts_with('.'))
    })
}

pub(super) fn checked(
    value: PartialValue,
    field: Field,
    kind: SettingKind,
    language: Language,
) -> Result<PartialValue, FlowError> {
    // JSONPath takes a number inside a string too.
    let number =
        value.to_number().filter(|_| language == Language::JsonPath || value.as_str().is_none());
    let is_valid = match kind {
        _ if matches!(value, PartialValue::Unknown(_)) => true,
        SettingKind::Count => number.is_some_and(|number| number >= 0.0 && number.fract() == 0.0),
        SettingKind::Percentage => number.is_some_and(|number| (0.0..=100.0).contains(&number)),
        SettingKind::Timestamp => value.as_str().and_then(parse_wait_timestamp).is_some(),
        SettingKind::Text => value.as_str().is_some(),
        SettingKind::List => value.as_list().is_some(),
        SettingKind::Any => true,
    };
    if is_valid {
        return Ok(value);
    }
    Err(FlowError {
        field,
        computed: None,
        stop: Failure::BadSetting { kind, language, value }.into(),
    })
}
