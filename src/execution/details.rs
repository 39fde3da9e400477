//! The fields of an event that a timeline needs, from whichever of the many `...EventDetails` it
//! has.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::raw_json::{LexError, Lexer, RawValue, RecordedText, SharedBytes};
use super::timeline::payload::{Payload, StateError};

/// A field of an event's details. Each `...Truncated` is present only if it is true.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Name,
    Input,
    InputTruncated,
    Output,
    OutputTruncated,
    AssignedVariables,
    AssignedVariablesTruncated,
    Index,
    Error,
    Cause,
    RoleArn,
    Parameters,
    Resource,
    ResourceType,
    Length,
    MapRunArn,
    TimeoutInSeconds,
    HeartbeatInSeconds,
}

const FIELD_COUNT: usize = Field::HeartbeatInSeconds as usize + 1;

impl Field {
    #[inline]
    fn from_key(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"name" => Self::Name,
            b"input" => Self::Input,
            b"inputDetails" => Self::InputTruncated,
            b"output" => Self::Output,
            b"outputDetails" => Self::OutputTruncated,
            b"assignedVariables" => Self::AssignedVariables,
            b"assignedVariablesDetails" => Self::AssignedVariablesTruncated,
            b"index" => Self::Index,
            b"error" => Self::Error,
            b"cause" => Self::Cause,
            b"roleArn" => Self::RoleArn,
            b"parameters" => Self::Parameters,
            b"resource" => Self::Resource,
            b"resourceType" => Self::ResourceType,
            b"length" => Self::Length,
            b"mapRunArn" => Self::MapRunArn,
            b"timeoutInSeconds" => Self::TimeoutInSeconds,
            b"heartbeatInSeconds" => Self::HeartbeatInSeconds,
            _ => return None,
        })
    }
}

/// The ranges of the fields that are not null, in the buffer that holds the event.
pub(super) struct Details {
    buffer: SharedBytes,
    is_escaped: bool,
    /// Indexed by [`Field`]. An absent field has an empty range.
    ranges: [Range<u32>; FIELD_COUNT],
}

impl Details {
    pub(super) fn new(buffer: &SharedBytes, is_escaped: bool) -> Self {
        Self { buffer: Arc::clone(buffer), is_escaped, ranges: Default::default() }
    }

    /// Adds the fields of the value at `lexer`. A filter may leave several kinds of details in one
    /// event, all but one of them empty.
    #[inline]
    pub(super) fn read_fields<const IS_ESCAPED: bool>(
        &mut self,
        lexer: &mut Lexer<'_, IS_ESCAPED>,
    ) -> Result<(), LexError> {
        if lexer.peek_byte()? != b'{' {
            return lexer.read_value().map(drop);
        }
        lexer.read_object(|lexer, key| {
            let Some(field) = Field::from_key(key) else { return lexer.read_value().map(drop) };
            let range = match key.last_chunk() == Some(b"Details") {
                true => read_truncated_flag(lexer)?,
                false => lexer.read_value()?,
            };
            if !self.contains(field) && !matches!(&lexer.bytes[range.clone()], b"null") {
                self.ranges[field as usize] = range.start as u32..range.end as u32;
            }
            Ok(())
        })
    }

    pub(super) fn contains(&self, field: Field) -> bool {
        !self.ranges[field as usize].is_empty()
    }

    pub(super) fn get_value(&self, field: Field) -> Option<RawValue<'_>> {
        self.contains(field).then(|| self.get_range(&self.ranges[field as usize]))
    }

    pub(super) fn get_text(&self, field: Field) -> Option<Cow<'_, str>> {
        self.get_value(field)?.decode_string()
    }

    pub(super) fn get_integer(&self, field: Field) -> Option<u64> {
        self.get_value(field)?.parse_integer()
    }

    pub(super) fn get_input(&self) -> Payload {
        self.get_payload(Field::Input, Field::InputTruncated)
    }

    /// What a Task was called with. A function or an activity has an input instead of parameters.
    pub(super) fn get_arguments(&self) -> Payload {
        match self.get_payload(Field::Parameters, Field::InputTruncated) {
            Payload::Omitted => self.get_input(),
            parameters => parameters,
        }
    }

    pub(super) fn get_output(&self) -> Payload {
        self.get_payload(Field::Output, Field::OutputTruncated)
    }

    pub(super) fn get_state_error(&self) -> StateError {
        let [error, cause] = [Field::Error, Field::Cause].map(|field| self.get_text(field));
        StateError::new(error.as_deref(), cause.as_deref())
    }

    fn get_payload(&self, field: Field, truncated_flag: Field) -> Payload {
        match self.get_value(field) {
            _ if self.contains(truncated_flag) => Payload::Truncated,
            None => Payload::Omitted,
            Some(value) if value.get_string_content().is_some() => {
                let range = self.ranges[field as usize].clone();
                Payload::Text(RecordedText::new(&self.buffer, range, self.is_escaped))
            }
            Some(value) => value.parse_value().map_or(Payload::Omitted, Payload::Data),
        }
    }

    fn get_range(&self, range: &Range<u32>) -> RawValue<'_> {
        let bytes = &self.buffer[range.start as usize..range.end as usize];
        RawValue { bytes, is_escaped: self.is_escaped }
    }
}

impl PartialEq for Details {
    fn eq(&self, other: &Self) -> bool {
        self.ranges.iter().zip(&other.ranges).all(|(left, right)| {
            (left.is_empty() && right.is_empty()) || self.get_range(left) == other.get_range(right)
        })
    }
}

/// Consumes a value such as `inputDetails`. Returns the range of its `truncated` member if that is
/// true, or else an empty range.
fn read_truncated_flag<const IS_ESCAPED: bool>(
    lexer: &mut Lexer<'_, IS_ESCAPED>,
) -> Result<Range<usize>, LexError> {
    let mut flag = 0..0;
    if lexer.peek_byte()? != b'{' {
        return lexer.read_value().map(|_| flag);
    }
    lexer.read_object(|lexer, key| {
        let range = lexer.read_value()?;
        if key == b"truncated" && &lexer.bytes[range.clone()] == b"true" {
            flag = range;
        }
        Ok(())
    })?;
    Ok(flag)
}
