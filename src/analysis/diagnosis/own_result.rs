//! Detects a JSONata field that reads `$states.input` for the result or the error of its own state.

use super::diagnoser::{Diagnoser, Subject};
use super::missing_path::{MissingPath, diagnose_missing_path};
use super::model::Remedy;
use crate::definition::{Field, Product};
use crate::eval::Environment;
use crate::execution::reevaluate_step;
use crate::value::{Language, PartialValue, ReferencePath, Root};

impl Diagnoser<'_> {
    /// Returns the path, in the reader's own result or error output, of the absent value that
    /// `field` reads from the input, with the value if it is known.
    pub(super) fn find_own_result(
        &mut self,
        Subject { step, read, origin }: &Subject<'_>,
        field: Field,
    ) -> Option<(Remedy, Option<PartialValue>)> {
        let is_absent_from_input = read.root == Root::Input && origin.value.is_none();
        let is_jsonata = self.get_language(*step) == Language::Jsonata;
        (is_absent_from_input && is_jsonata && field.follows_work()).then_some(())?;
        let (machine, timeline) = (self.tracer.machine, self.tracer.timeline);
        let own = reevaluate_step(machine, timeline, *step, self.tracer.executor())?;
        let input = own.read_operand(field).clone();
        let (result, key) = (own.result?, read.key(0)?);
        let (path, is_documented) = match own.state.flow_of(own.transition).product {
            Product::Error => {
                result.member(key)?;
                (ReferencePath::new(Root::Error, &read.steps), true)
            }
            _ => {
                let is_documented = own.state.task().is_some_and(|task| {
                    task.integration.list_member_names().any(|name| name == key)
                });
                let found = self.tracer.find_in_result(*step, &read.steps).map(|(steps, _)| steps);
                let steps = found.or_else(|| is_documented.then(|| read.steps.clone()))?;
                (ReferencePath::new(Root::Result, &steps), is_documented)
            }
        };
        // An unknown result may have the path; a known one must.
        result.at(&path.steps)?;
        let missing = diagnose_missing_path(&Environment { input, ..own.environment }, None, read);
        if missing.as_ref().is_some_and(MissingPath::is_misspelled) {
            return None;
        }
        let may_mean_input =
            missing.is_some_and(|missing| missing.depth > 0 || missing.suggests_path());
        let value = result.find(&path.steps).cloned();
        Some((Remedy::ReadOwnResult { path, is_evident: is_documented && !may_mean_input }, value))
    }
}
