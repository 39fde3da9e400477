//! A bound on the memory of the values that states build.

use serde_json::Value;

use super::outcome::EvalError;
use crate::limits;
use crate::value::{Limit, Pair, PartialValue, UnknownReason};

/// How many more bytes may be built.
pub struct Budget {
    bytes: usize,
    limit: Limit,
}

impl Budget {
    pub fn for_state() -> Self {
        Self { bytes: limits::RESULT_BYTES, limit: Limit::Memory }
    }

    pub fn for_run() -> Self {
        Self { bytes: limits::RUN_BYTES, limit: Limit::RunMemory }
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), EvalError> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or(UnknownReason::Limit(self.limit))?;
        Ok(())
    }

    /// Charges for keeping `data`, of which at most `text_bytes` of JSON have been newly parsed.
    pub fn retain_part(&mut self, data: &PartialValue, text_bytes: usize) -> Result<(), EvalError> {
        /// The memory of parsed JSON for each byte of its text, for the smallest values.
        const MAX_EXPANSION: usize = 32;
        self.spend(estimate_memory(data).min(text_bytes.saturating_mul(MAX_EXPANSION)))
    }

    /// For what is built and dropped again.
    pub(super) fn check_temporary_bytes(&self, bytes: usize) -> Result<(), EvalError> {
        if bytes > self.bytes.min(limits::FILE_BYTES) {
            Err(UnknownReason::Limit(self.limit).into())
        } else {
            Ok(())
        }
    }

    /// `value` as new data.
    pub(super) fn admit(&mut self, value: &Value) -> Result<PartialValue, EvalError> {
        let value = value.into();
        self.charge(&value)?;
        Ok(value)
    }

    /// Spends the memory of a newly built `value`.
    pub(super) fn charge(&mut self, value: &PartialValue) -> Result<(), EvalError> {
        self.spend(size_of::<Pair>() + value.as_str().map_or(0, str::len))?;
        for item in value.as_list().unwrap_or_default() {
            self.charge(item)?;
        }
        for member in value.members() {
            self.spend(member.key.len())?;
            self.charge(&member.value)?;
        }
        Ok(())
    }
}

fn estimate_memory(data: &PartialValue) -> usize {
    /// A member's or an item's own allocation.
    const NODE_BYTES: usize = 96;
    NODE_BYTES
        + match data {
            PartialValue::String(text) => text.len(),
            PartialValue::Array(items) => items.iter().map(estimate_memory).sum(),
            PartialValue::Object(members) => {
                members.iter().map(|pair| estimate_memory(&pair.value)).sum()
            }
            _ => 0,
        }
}
