//! The reasons for which an equivalence proof fails.

/// Why the proof fails at a state. None of these shows that the versions differ.
#[derive(Clone, Debug, PartialEq)]
pub enum ProofFailure {
    /// A target, the retriers or the catchers differ.
    Transition,
    /// The rules, or the values that they read, may differ.
    Rules,
    /// One version may fail where the other does not.
    Precondition,
    /// The value of this field may differ.
    Value(String),
    /// The duration may differ, which can decide a timeout or a race between lanes.
    Timing,
    Faulty,
    Placeholder,
    /// The proof does not model a change to this.
    Unsupported(String),
    Budget,
}
