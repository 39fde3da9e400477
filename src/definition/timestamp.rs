//! Timestamps: RFC 3339 with an upper-case `T` and `Z`.

use chrono::{DateTime, Utc};

pub type Instant = DateTime<Utc>;

pub fn parse(text: &str) -> Option<Instant> {
    // chrono alone also takes a space, lower case, a typographic minus and second 60.
    let is_strict = text.is_ascii()
        && text.get(10..11) == Some("T")
        && !text.ends_with('z')
        && text.get(17..19) != Some("60");
    DateTime::parse_from_rfc3339(text).ok().filter(|_| is_strict).map(|instant| instant.to_utc())
}

pub fn written(instant: Instant) -> String {
    instant.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)
}

/// As AWS writes the times in the context object.
pub fn with_millis(instant: Instant) -> String {
    instant.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

/// Why a string is no timestamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimestampError {
    DateOnly,
    Space,
    LowerCase,
    NoZone,
    NoSeconds,
    ZoneWithoutColon,
    LeapSecond,
    Padded,
    NoSuchTime,
    Shape,
}

impl TimestampError {
    /// Found by trying the repair for each flaw.
    pub fn from_text(text: &str) -> Self {
        let inserted = |at: usize, missing: &str| {
            text.split_at_checked(at).map(|(head, tail)| format!("{head}{missing}{tail}"))
        };
        let repairs = [
            (Self::DateOnly, Some(format!("{text}T00:00:00Z"))),
            (Self::Space, Some(text.replacen(' ', "T", 1))),
            (Self::Space, text.split_once(' ').map(|(date, time)| format!("{date}T{time}Z"))),
            (Self::LowerCase, Some(text.to_ascii_uppercase())),
            (Self::NoZone, Some(format!("{text}Z"))),
            (Self::NoSeconds, inserted(16, ":00")),
            (Self::ZoneWithoutColon, inserted(text.len().saturating_sub(2), ":")),
            (Self::LeapSecond, Some(text.replacen("59:60", "59:59", 1))),
            (Self::Padded, Some(text.trim().to_owned())),
            (Self::NoSuchTime, Some(text.replace(|c: char| c.is_ascii_digit(), "1"))),
        ];
        let repaired =
            repairs.into_iter().find(|(_, repair)| repair.as_deref().and_then(parse).is_some());
        repaired.map_or(Self::Shape, |(flaw, _)| flaw)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::DateOnly => "it has a date but no time",
            Self::Space => "it has a space where a T belongs",
            Self::LowerCase => "its T and Z must be upper case",
            Self::NoZone => "it lacks a time zone, such as Z or +01:00",
            Self::NoSeconds => "it lacks the seconds",
            Self::ZoneWithoutColon => "its offset lacks the colon, as in +01:00",
            Self::LeapSecond => "it names a leap second",
            Self::Padded => "it has white space around it",
            Self::NoSuchTime => "there is no such date or time",
            Self::Shape => "it does not look like 2026-03-02T09:00:00Z",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flaw_is_refused_and_named() {
        let cases = [
            ("2026-03-02", TimestampError::DateOnly),
            ("2026-03-02 09:00:00Z", TimestampError::Space),
            ("2026-03-02t09:00:00z", TimestampError::LowerCase),
            ("2026-03-02T09:00:00", TimestampError::NoZone),
            ("2026-03-02T09:00Z", TimestampError::NoSeconds),
            ("2026-03-02T09:00:00+0100", TimestampError::ZoneWithoutColon),
            ("2016-12-31T23:59:60Z", TimestampError::LeapSecond),
            ("2026-03-02T09:00:00Z ", TimestampError::Padded),
            ("2026-02-30T09:00:00Z", TimestampError::NoSuchTime),
            ("tomorrow é", TimestampError::Shape),
        ];
        for (text, flaw) in cases {
            assert_eq!((parse(text), TimestampError::from_text(text)), (None, flaw), "{text}");
        }
    }
}
