//! Everything that the fields and rules of a state can read.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::context;
use super::outcome::EvalError;
use crate::definition::Choice;
use crate::definition::expression::ExpressionDependencies;
use crate::definition::timestamp::Instant;
use crate::value::{
    Accessor, PartialValue, ReferencePath, Root, Unknown, UnknownReason, keys, lossless,
};

/// The seeds at which `$random()` gives its lowest and its highest value.
pub const EXTREME_SEEDS: [u64; 2] = [u64::MAX - 2, u64::MAX - 1];

/// The documents, the clock and the RNG seed that a state is evaluated against. A clone shares the
/// documents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Environment {
    #[serde(with = "lossless")]
    pub input: PartialValue,
    #[serde(with = "lossless")]
    pub variables: PartialValue,
    /// Whether a variable that `variables` lacks is unset, rather than unknown.
    pub has_all_variables: bool,
    #[serde(with = "lossless")]
    pub context: PartialValue,
    /// Whether a field that `context` lacks is absent, rather than unknown.
    pub has_all_context: bool,
    /// Whether the execution is known to be an Express one, whose context has no redrive fields.
    pub is_express: bool,
    /// The raw result, or a catcher's error output.
    #[serde(with = "lossless")]
    pub result: PartialValue,
    pub clock: Clock,
    /// Why the time is unknown, if it is.
    pub clock_unknown_reason: Option<Box<UnknownReason>>,
    pub seed: u64,
    pub unknowns: UnknownPolicy,
}

/// What becomes of an unknown value in a state's data flow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum UnknownPolicy {
    /// The state is undecided, as when one Choice is evaluated by itself.
    Stop,
    /// The value propagates, as in a run.
    Flow,
    /// The value propagates, and nondeterministic results are unknown too: the recorded execution
    /// had its own.
    Recorded,
}

/// The time at which a state is entered, and whether the user fixed it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "i64", from = "i64")]
pub enum Clock {
    /// From `--now`, a case or a recording.
    Given(Instant),
    /// The system time.
    Real(Instant),
}

/// The result of resolving a reference path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'v> {
    Found(&'v PartialValue),
    Missing,
    Unsupplied,
}

impl UnknownPolicy {
    /// The value of a computation that `unknown_reason` prevents.
    pub(super) fn propagate_unknown(
        self,
        unknown_reason: UnknownReason,
    ) -> Result<PartialValue, EvalError> {
        if self == Self::Stop {
            Err(unknown_reason.into())
        } else {
            Ok(Unknown::derived(unknown_reason).into())
        }
    }
}

impl Clock {
    pub fn instant(self) -> Instant {
        let (Self::Given(instant) | Self::Real(instant)) = self;
        instant
    }
}

/// Milliseconds since the epoch, which is all that an expression can read of the clock.
impl From<Clock> for i64 {
    fn from(clock: Clock) -> Self {
        clock.instant().timestamp_millis()
    }
}

impl From<i64> for Clock {
    fn from(millis: i64) -> Self {
        Self::Given(Instant::from_timestamp_millis(millis).unwrap_or_default())
    }
}

impl<'v> Lookup<'v> {
    pub fn value(self) -> Option<&'v PartialValue> {
        match self {
            Self::Found(value) => Some(value),
            Self::Missing | Self::Unsupplied => None,
        }
    }
}

impl Default for Environment {
    /// For evaluating without a clock: the input is `{}` and no variable is set.
    fn default() -> Self {
        Self { has_all_variables: true, ..Self::new(Clock::Given(Instant::default()), 0) }
    }
}

impl Environment {
    /// An empty input, with the variables and the context unknown.
    pub fn new(clock: Clock, seed: u64) -> Self {
        let empty = PartialValue::default();
        Self {
            input: empty.clone(),
            variables: empty.clone(),
            has_all_variables: false,
            context: empty,
            has_all_context: false,
            is_express: false,
            result: PartialValue::Null,
            clock,
            clock_unknown_reason: None,
            seed,
            unknowns: UnknownPolicy::Stop,
        }
    }

    /// The same clock and seed, with no document.
    pub fn blank(&self) -> Self {
        Self::new(self.clock, self.seed)
    }

    pub fn document(&self, root: Root) -> &PartialValue {
        match root {
            Root::Input => &self.input,
            Root::Variables => &self.variables,
            Root::Context => &self.context,
            Root::Result | Root::Error => &self.result,
        }
    }

    pub fn document_mut(&mut self, root: Root) -> &mut PartialValue {
        match root {
            Root::Input => &mut self.input,
            Root::Variables => &mut self.variables,
            Root::Context => &mut self.context,
            Root::Result | Root::Error => &mut self.result,
        }
    }

    /// Sets the document at `root`. Variables that are supplied are complete.
    pub fn supply(&mut self, root: Root, document: impl Into<PartialValue>) {
        *self.document_mut(root) = document.into();
        self.has_all_variables |= root == Root::Variables;
    }

    /// Adds the context fields that follow from entering `choice`, if it reads the context.
    pub fn enter_choice(&self, choice: &Choice) -> Cow<'_, Self> {
        if !choice.needs.context {
            return Cow::Borrowed(self);
        }
        let entered = if let Clock::Given(time) = self.clock { Some(time) } else { None };
        let context = context::add_state_fields(&self.context, &choice.name, entered);
        Cow::Owned(Self { context, ..self.clone() })
    }

    /// The same knowledge, with each context field that is not supplied as an unknown value.
    pub(super) fn with_explicit_context(&self) -> Self {
        let context = match self.has_all_context {
            true => self.context.clone(),
            false => context::with_unknown_fields(&self.context),
        };
        Self { context, has_all_context: true, ..self.clone() }
    }

    /// The inverse of [`Self::with_explicit_context`], for a user or the solver to fill in.
    pub fn with_partial_context(self) -> Self {
        Self {
            context: context::without_unknown_fields(&self.context),
            has_all_context: false,
            is_express: self
                .context
                .member("Execution")
                .is_some_and(|execution| execution.at(&keys("RedriveCount")).is_none()),
            ..self
        }
    }

    /// What `ItemSelector` sees for one item of a Map.
    pub fn at_item(&self, index: usize, item: PartialValue) -> Self {
        let item = PartialValue::object([(
            "Item",
            PartialValue::object([("Index", index.into()), ("Value", item)]),
        )]);
        let context = self.context.merged(&PartialValue::object([("Map", item)]));
        Self { context, seed: self.seed.wrapping_add(index as u64).rotate_left(17), ..self.clone() }
    }

    /// A copy whose large objects keep only the members that `reads` can reach, so that handing it to
    /// JSONata costs time in proportion to what is read.
    pub(super) fn project<'r>(
        &self,
        reads: impl IntoIterator<Item = &'r ReferencePath>,
        needs: &ExpressionDependencies,
    ) -> Self {
        // A variable shadows the function of the same name.
        let shadowing = needs.functions.iter().filter(|name| self.variables.member(name).is_some());
        let shadowing: Vec<ReferencePath> =
            shadowing.map(|name| ReferencePath::new(Root::Variables, &keys(name))).collect();
        let mut reads: Vec<&ReferencePath> = reads.into_iter().collect();
        reads.extend(&shadowing);
        let mut projected = self.clone();
        for root in [Root::Input, Root::Variables, Root::Result] {
            let is_of_root = |read: &&&ReferencePath| {
                read.root == root || (read.root, root) == (Root::Error, Root::Result)
            };
            let mut paths: Vec<&[Accessor]> =
                reads.iter().filter(is_of_root).map(|read| &read.steps[..]).collect();
            paths.sort_unstable();
            *projected.document_mut(root) = self.document(root).project(&paths);
        }
        projected
    }

    /// The value at `address`, or `None` if it is known to be absent.
    pub fn at(&self, address: &ReferencePath) -> Option<PartialValue> {
        match self.find_unsupplied(address) {
            Some(unknown) => Some(unknown.into()),
            None => self.document(address.root).at(&address.steps),
        }
    }

    /// The value at `address`, `None` if it is absent, or why it is not known. A value may still have
    /// unknown parts.
    #[inline]
    pub fn resolve(&self, address: &ReferencePath) -> Result<Option<&PartialValue>, Box<Unknown>> {
        if let Some(unknown) = self.find_unsupplied(address) {
            return Err(unknown.into());
        }
        match self.resolve_prefix(address) {
            (found, PartialValue::Unknown(unknown)) => {
                Err(unknown.below(&address.steps[found..]).into())
            }
            (found, value) => Ok((found == address.steps.len()).then_some(value)),
        }
    }

    pub fn lookup(&self, address: &ReferencePath) -> Lookup<'_> {
        match self.resolve(address) {
            Ok(value) => value.map_or(Lookup::Missing, Lookup::Found),
            Err(_) => Lookup::Unsupplied,
        }
    }

    pub fn is_supplied(&self, address: &ReferencePath) -> bool {
        self.resolve(address).is_ok()
    }

    /// How many steps of `address` resolve, and the value that they lead to.
    pub fn resolve_prefix(&self, address: &ReferencePath) -> (usize, &PartialValue) {
        self.document(address.root).resolve_prefix(&address.steps)
    }

    /// Why some of what JSONata finds at `address` is not known.
    pub fn find_unknown_reason(&self, address: &ReferencePath) -> Option<UnknownReason> {
        match self.resolve(address) {
            Err(unknown) => Some(unknown.unknown_reason),
            Ok(_) => Some(
                self.document(address.root)
                    .find_unknown_along(&address.steps)?
                    .unknown_reason
                    .clone(),
            ),
        }
    }

    /// As [`Self::resolve_prefix`], if JSONata finds a short scalar at `address`, or nothing.
    pub(super) fn resolve_short_scalar(
        &self,
        address: &ReferencePath,
    ) -> Option<(usize, &PartialValue)> {
        const MAX_STRING_BYTES: usize = 256;
        let (found, value) = self.resolve_prefix(address);
        let is_short = match value {
            PartialValue::Object(_) => address.key(found).is_some(),
            PartialValue::Array(_) => false,
            PartialValue::String(text) => text.len() <= MAX_STRING_BYTES,
            _ => true,
        };
        is_short.then_some((found, value))
    }

    /// The unknown value for a variable or a context field that the user has not supplied.
    #[inline]
    fn find_unsupplied(&self, address: &ReferencePath) -> Option<Unknown> {
        let is_supplied = match address.root {
            Root::Variables => {
                self.has_all_variables
                    || address.variable().is_some_and(|name| self.variables.member(name).is_some())
            }
            Root::Context
                if self.is_express
                    && matches!(address.key(1), Some("RedriveCount" | "RedriveTime")) =>
            {
                true
            }
            Root::Context => self.has_all_context || context::is_known(&self.context, address),
            _ => true,
        };
        (!is_supplied).then(|| Unknown {
            is_present: false,
            ..Unknown::new(UnknownReason::Unsupplied(address.clone()))
        })
    }
}
