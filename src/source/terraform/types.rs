//! Converts a variable's value to its declared type.

use hcl_edit::expr::{Expression, ObjectKey};

use super::expression::Evaluator;
use super::module::span_of;
use super::operators::{flag, number, number_kind};
use super::term::Bindings;
use crate::source::location::Span;
use crate::source::tree::{Member, Node, NodeKind};

impl Evaluator<'_, '_> {
    /// `None` where only Terraform can tell what the conversion gives.
    pub(super) fn convert(
        &mut self,
        value: Node,
        declared: &Expression,
        scope: &Bindings,
    ) -> Option<Node> {
        if value.is_unresolved() || matches!(value.kind, NodeKind::Null) {
            return Some(value);
        }
        let (name, inner) = match declared {
            Expression::Variable(name) => (name.as_str(), None),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            _ => return None,
        };
        let kind = match (name, inner, value.kind.clone()) {
            ("any" | "list" | "map", None, _) => return Some(value),
            ("string" | "number" | "bool", _, NodeKind::List(_) | NodeKind::Map(_)) => return None,
            ("string", ..) => NodeKind::String(value.interpolated().into()),
            ("number", ..) => number_kind(number(&value)?)?,
            ("bool", ..) => NodeKind::Bool(flag(&value)?),
            ("list" | "set", Some(inner), NodeKind::List(items)) => {
                let items = items
                    .into_iter()
                    .map(|item| self.convert(item, inner, scope))
                    .collect::<Option<_>>()?;
                if name == "set" {
                    return self.set_of(items, value.span);
                }
                NodeKind::List(items)
            }
            ("tuple", Some(Expression::Array(types)), NodeKind::List(items)) => {
                let converted = items
                    .into_iter()
                    .zip(types)
                    .map(|(item, inner)| self.convert(item, inner, scope));
                NodeKind::List(converted.collect::<Option<_>>()?)
            }
            ("map", Some(inner), NodeKind::Map(mut members)) => {
                for member in &mut members {
                    member.value = self.convert(member.value.clone(), inner, scope)?;
                }
                NodeKind::Map(members)
            }
            ("object", Some(Expression::Object(types)), NodeKind::Map(_)) => {
                let mut members = Vec::new();
                for (key, declared) in types {
                    let ObjectKey::Ident(key) = key else { return None };
                    let member = self.attribute_of(value.get(key), declared.expr(), scope)?;
                    members.push(Member {
                        key: key.as_str().into(),
                        key_span: member.span,
                        value: member,
                    });
                }
                NodeKind::Map(members)
            }
            _ => return None,
        };
        Some(Node { kind, ..value })
    }

    /// An attribute that is `optional(TYPE, DEFAULT)` may be left out or null.
    fn attribute_of(
        &mut self,
        given: Option<&Node>,
        declared: &Expression,
        scope: &Bindings,
    ) -> Option<Node> {
        let Some(optional) =
            declared.as_func_call().filter(|call| call.name.name.as_str() == "optional")
        else {
            return self.convert(given?.clone(), declared, scope);
        };
        let value = match (given.filter(|given| !given.is_null()), optional.args.get(1)) {
            (Some(given), _) => given.clone(),
            (None, Some(default)) => self.node(default, scope).ok()?,
            (None, None) => Node::new(NodeKind::Null, span_of(declared, scope.file)),
        };
        self.convert(value, optional.args.get(0)?, scope)
    }

    /// Terraform sorts a set of strings or numbers. The order of any other set is its own secret.
    pub(super) fn set_of(&mut self, mut items: Vec<Node>, span: Span) -> Option<Node> {
        if items.iter().all(|item| matches!(item.kind, NodeKind::Number(_))) {
            items.sort_by_key(number);
        } else if items.iter().all(|item| item.text().is_some() && !item.is_unresolved()) {
            items.sort_by_key(Node::interpolated);
        } else {
            return None;
        }
        items.dedup_by_key(|item| item.interpolated());
        self.sets.insert(span);
        Some(Node::new(NodeKind::List(items), span))
    }
}
