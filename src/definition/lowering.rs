//! The lowered data flow: the fields of a [`DataFlow`] as operations in static single assignment
//! form. Only this file defines the order of the fields and the meaning of `$` in each. The
//! operations borrow the fields, so lowering allocates nothing.

use super::flow::{DataFlow, Field, Filter, Product};
use super::template::Template;
use crate::value::Language;

/// A value in a data flow. At most one operation writes each slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// The state's input, before `InputPath`.
    RawInput,
    /// The input after `InputPath`.
    Input,
    /// The value of `Parameters`, `Arguments` or a Pass state's `Result`.
    Arguments,
    /// The raw result, or a catcher's error output.
    Result,
    /// The result after `ResultSelector`.
    Selected,
    /// The value of `Assign`: an object of variables.
    Assigned,
    /// The raw input combined with the result by `ResultPath`.
    Merged,
    Output,
}

/// One field that is not at its default.
#[derive(Clone, Copy, Debug)]
pub struct FlowOperation<'f> {
    pub field: Field,
    pub kind: OperationKind<'f>,
    /// The slot that the operation reads: `$` in JSONPath, `$states.input` in JSONata.
    pub operand: Slot,
}

/// What an operation does with its operand.
#[derive(Clone, Copy, Debug)]
pub enum OperationKind<'f> {
    Select(&'f Filter),
    Fill(&'f Template),
    /// Inserts the operand into [`Slot::RawInput`].
    Insert(&'f Filter),
}

impl Slot {
    pub const COUNT: usize = Self::Output as usize + 1;
}

impl DataFlow {
    /// The slots that are computed from the result, in evaluation order. [`Slot::Input`] and
    /// [`Slot::Arguments`] precede the state's work.
    pub fn list_exit_slots(&self) -> &'static [Slot] {
        match self.language {
            Language::JsonPath => &[Slot::Selected, Slot::Assigned, Slot::Merged, Slot::Output],
            Language::Jsonata => &[Slot::Output, Slot::Assigned],
        }
    }

    /// The operation that writes `slot`, or `None` if its field is at its default.
    #[inline]
    pub fn find_operation(&self, slot: Slot) -> Option<FlowOperation<'_>> {
        use OperationKind::{Fill, Insert, Select};
        let (field, kind) = match slot {
            Slot::RawInput | Slot::Result => return None,
            Slot::Input => (Field::InputPath, Select(&self.input_path)),
            Slot::Arguments => {
                self.arguments.as_ref().map(|(field, value)| (*field, Fill(value)))?
            }
            Slot::Selected => (Field::ResultSelector, Fill(self.result_selector.as_ref()?)),
            Slot::Assigned => (Field::Assign, Fill(self.assign.as_ref()?)),
            Slot::Merged => (Field::ResultPath, Insert(&self.result_path)),
            Slot::Output if let Some(output) = &self.output => (Field::Output, Fill(output)),
            Slot::Output => (Field::OutputPath, Select(&self.output_path)),
        };
        (!matches!(kind, Select(Filter::Whole) | Insert(Filter::Whole))).then(|| FlowOperation {
            field,
            kind,
            operand: self.get_operand(field),
        })
    }

    /// The slot that `field` reads. A field outside the data flow, such as `ItemsPath`, reads the
    /// input.
    pub fn get_operand(&self, field: Field) -> Slot {
        match field {
            _ if self.language == Language::Jsonata => Slot::RawInput,
            Field::InputPath => Slot::RawInput,
            Field::ResultSelector | Field::Assign => Slot::Result,
            Field::ResultPath => Slot::Selected,
            Field::OutputPath => Slot::Merged,
            _ => Slot::Input,
        }
    }

    /// Copy propagation: the slot whose value `slot` holds, since the fields between the two are at
    /// their defaults. An operation writes the returned slot, or the state receives it from outside.
    pub fn resolve_slot(&self, mut slot: Slot) -> Slot {
        while self.find_operation(slot).is_none() {
            slot = match (slot, self.product) {
                (Slot::Input, _) => Slot::RawInput,
                (Slot::Arguments, _) | (Slot::Result, Product::Input) => Slot::Input,
                (Slot::Result, Product::Arguments) => Slot::Arguments,
                (Slot::Selected, _) => Slot::Result,
                (Slot::Merged, _) => Slot::Selected,
                (Slot::Output, _) => Slot::Merged,
                (Slot::RawInput | Slot::Result | Slot::Assigned, _) => break,
            };
        }
        slot
    }
}
