//! A starting document, made up from what a state reads.

use super::atom::{Atom, is_buildable};
pub use super::constraint::TIMESTAMP;
use super::constraint::{Constraint, ValueType};
use crate::definition::expression::from_number;
use crate::definition::{Branch, Choice, list_context_fields};
use crate::value::{Accessor, PartialValue, ReferencePath, Root, value};

/// An object with a fitting value at each path of `root` that `choice` reads.
pub fn example(choice: &Choice, root: Root) -> PartialValue {
    let tests = (0..choice.tests.len()).filter_map(|test| Atom::from_test(choice, test));
    let effects = choice
        .exits()
        .filter_map(|exit| choice.branch(exit))
        .flat_map(Branch::computed)
        .map(Atom::from_effect);
    let atoms = tests
        .chain(effects)
        .chain(choice.flow.output_path.path().map(|path| Atom::from_path(&path.address, false)));
    let reads = atoms
        .flat_map(|atom| atom.reads)
        .filter_map(|(address, asks)| Some((choice.locate(&address)?, asks)));
    let narrowed = choice
        .flow
        .input_path
        .path()
        .map(|path| (path.address.clone(), vec![Constraint::Type(ValueType::Object)]));
    let reads: Vec<_> = reads
        .chain(narrowed)
        .filter(|(address, _)| address.root == root && is_buildable(address))
        .collect();
    let mut document = PartialValue::default();
    // Presence tests say least about a value, so they fill only what is left.
    for (address, asks) in &reads {
        insert_if_absent(&mut document, address, asks.iter().find_map(create_fitting_value));
        for ask in asks {
            if let Constraint::ItemField(field, values) = ask {
                insert_if_absent(
                    &mut document,
                    &address.join(&[Accessor::Index(0), Accessor::Key(field.into())]),
                    values.first().cloned(),
                );
            }
        }
    }
    for (address, _) in &reads {
        insert_if_absent(&mut document, address, Some("example".into()));
    }
    document
}

fn insert_if_absent(
    document: &mut PartialValue,
    address: &ReferencePath,
    value: Option<PartialValue>,
) {
    if address.root == Root::Context {
        for (group, field, sample) in list_context_fields(address)
            .filter(|&(group, field, _)| (group, field) != ("State", "Name"))
        {
            if document.member(group).and_then(|fields| fields.member(field)).is_none() {
                document
                    .put(&[group, field].map(|key| Accessor::Key(key.into())), sample.parse().ok());
            }
        }
        if address.steps.len() <= 2 || list_context_fields(address).next().is_none() {
            return;
        }
    }
    let is_blank_input =
        address.steps.is_empty() && document.is_empty_object() && value != Some("example".into());
    if value.is_some()
        && (is_blank_input || document.find(&address.steps).is_none_or(PartialValue::is_null))
    {
        document.put(&address.steps, value);
    }
}

/// A value that suits what is asked of it.
pub(super) fn create_fitting_value(ask: &Constraint) -> Option<PartialValue> {
    Some(match ask {
        Constraint::Equal(value) | Constraint::Order(value) | Constraint::Sample(value) => {
            value.clone()
        }
        Constraint::ItemField(field, values) => value!([{field: values.first()}]),
        Constraint::Time(text) => text.as_str().into(),
        Constraint::Match(pattern) => pattern.example().into(),
        Constraint::Numeral(number) => from_number(*number).to_string().into(),
        Constraint::Member(member) => value!([member]),
        other => other.expects()?.get_example()?,
    })
}
