//! Finding codes and severities. `lint::codes` declares and documents the codes.

/// How serious a diagnostic is, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// AWS would reject the definition.
    Error,
    /// AWS takes it, but it cannot work as meant.
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Identifies a kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    /// The name that `check` prints and `--allow` takes.
    pub name: &'static str,
    /// The default severity of its diagnostics.
    pub severity: Severity,
}

impl Code {
    // The codes that this stage raises while it loads a file.
    pub const UNREADABLE: Self = Self::error("unreadable");
    pub const UNKNOWN_STATES: Self = Self::warning("unknown-states");
    pub const REMOTE_DEFINITION: Self = Self::note("remote-definition");
    pub const UNKNOWN_DEFINITION: Self = Self::note("unknown-definition");
    pub const NO_MACHINE: Self = Self::note("no-machine");

    /// Returns whether the code says that a definition, or a part of it, was not checked.
    pub fn means_unchecked(self) -> bool {
        [Self::UNREADABLE, Self::UNKNOWN_STATES, Self::REMOTE_DEFINITION, Self::UNKNOWN_DEFINITION]
            .contains(&self)
    }

    pub const fn error(name: &'static str) -> Self {
        Self { name, severity: Severity::Error }
    }

    pub const fn warning(name: &'static str) -> Self {
        Self { name, severity: Severity::Warning }
    }

    pub const fn note(name: &'static str) -> Self {
        Self { name, severity: Severity::Note }
    }
}
