//! Typed indices, so that a step, a rule and a count cannot stand for one another.

oxc_index::define_index_type! {
    /// The index of a step in its timeline.
    pub struct StepId = usize;
    DEFAULT = StepId::new(0);
}

oxc_index::define_index_type! {
    /// The index of a rule in its Choice state.
    pub struct RuleId = u32;
    DEFAULT = RuleId::new(0);
}

impl StepId {
    /// The number that users see, counted from 1.
    pub fn to_number(self) -> usize {
        self.index() + 1
    }
}

impl RuleId {
    /// The number that users see, counted from 1.
    pub fn to_number(self) -> usize {
        self.index() + 1
    }
}
