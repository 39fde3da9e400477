//! The types of the values that AWS supplies: Task results, error outputs and the context object.

use std::sync::LazyLock;

use super::kinds::Kinds;
use super::lattice::{Provenance, ResultOrigin, Type};
use crate::definition::{StateId, is_always_provided, list_context_fields};
use crate::value::{
    Accessor, Content, Integration, Language, PartialValue, ReferencePath, Root, SDK_METADATA,
};

/// The raw result of the Task `task`.
pub(super) fn build_result_type(task: StateId, integration: Integration) -> Type {
    // An origin serves to look up the API model, or to suggest the payload of a whole result.
    let attach_origin = |found: Type, steps: &[Accessor]| {
        if integration.shape.is_none() && (!steps.is_empty() || integration.payload().is_none()) {
            return found;
        }
        let steps = steps.to_vec();
        let origin = ResultOrigin { task, steps, language: Language::JsonPath };
        found.with_provenance(Provenance { origins: vec![origin], is_complete: true })
    };
    if integration.members.is_empty() {
        return attach_origin(Type::PRESENT, &[]);
    }
    let documented = integration.members.iter().map(|member| {
        let content = match member.content {
            Content::List if member.name == "Items" => Type::array(DYNAMODB_ITEM.clone()),
            content => Type::from_content(content),
        };
        (member.name, if member.is_required { content } else { content.into_optional() })
    });
    let members = (documented.chain(SDK_METADATA.map(|name| (name, Type::ANY))))
        .map(|(name, member)| (name, attach_origin(member, &[Accessor::Key(name.into())])));
    let rest = if integration.is_closed { Type::ABSENT } else { Type::ANY };
    attach_origin(Type::record(members, rest), &[])
}

impl Type {
    /// The type of a member of an integration's result, where it is present.
    pub fn from_content(content: Content) -> Self {
        match content {
            Content::Anything | Content::Payload => Self::PRESENT,
            Content::JsonText | Content::Text => Kinds::STRING.into(),
            Content::Number => Kinds::NUMBER.into(),
            Content::Always(number) => Self::from_value(&usize::from(number).into()),
            Content::List => Kinds::ARRAY.into(),
            Content::Item => DYNAMODB_ITEM.clone(),
        }
    }
}

/// Each attribute is an object whose key names its type. A number is sent as a string.
static DYNAMODB_ITEM: LazyLock<Type> = LazyLock::new(|| {
    let wrappers = [("S", Kinds::STRING), ("N", Kinds::STRING), ("BOOL", Kinds::BOOLEAN)];
    let wrappers = wrappers.map(|(name, kinds)| (name, Type::from(kinds).into_optional()));
    Type::record([], Type::record(wrappers, Type::ANY).into_optional())
});

/// The error output that a catcher receives.
pub(super) fn get_error_type() -> Type {
    static ERROR: LazyLock<Type> = LazyLock::new(|| {
        let text = Type::from(Kinds::STRING | Kinds::NULL);
        Type::record([("Error", text.clone()), ("Cause", text)], Type::ABSENT)
    });
    ERROR.clone()
}

/// The context object outside an `ItemSelector`.
pub(super) fn get_context_type() -> Type {
    static CONTEXT: LazyLock<Type> = LazyLock::new(|| {
        let root = ReferencePath::root(Root::Context);
        let provided =
            list_context_fields(&root).filter(|(group, field, _)| is_always_provided(group, field));
        let context = Type::from(Kinds::OBJECT).with_member("Map", Type::ABSENT);
        provided.fold(context, |context, (group, field, example)| {
            let kinds = match serde_json::from_str::<PartialValue>(example) {
                Ok(example) if !example.is_object() => Kinds::from_value(&example),
                _ => Kinds::PRESENT,
            };
            context.insert(&[group, field].map(|key| Accessor::Key(key.into())), &kinds.into())
        })
    });
    CONTEXT.clone()
}

/// The context object in an `ItemSelector`, for items of the type `item`.
pub(super) fn build_item_context_type(item: Type) -> Type {
    let item = Type::record([("Index", Kinds::NUMBER.into()), ("Value", item)], Type::ANY);
    get_context_type().with_member("Map", Type::record([("Item", item)], Type::ANY))
}
