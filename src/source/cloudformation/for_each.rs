//! `Fn::ForEach`, which repeats the members of a map for each item of a collection.

use compact_str::CompactString;

use super::Template;
use crate::source::diagnostic::Diagnostic;
use crate::source::tree::{Member, Node, Placeholder};

pub(super) fn is_loop(key: &str) -> bool {
    key.starts_with("Fn::ForEach::")
}

/// Receives a member, and its key with the loop variables replaced.
type Visitor<'v, T> = dyn FnMut(&mut T, CompactString, &Member) -> Result<(), Diagnostic> + 'v;

impl Template<'_, '_> {
    /// Visits `members`, and those that the loops among them generate.
    pub(super) fn visit_members(
        &mut self,
        members: &[Member],
        visit: &mut Visitor<'_, Self>,
    ) -> Result<(), Diagnostic> {
        for member in members {
            if !is_loop(&member.key) {
                visit(self, self.expand_key(&member.key), member)?;
                continue;
            }
            let [identifier, collection, body] = member.value.items() else {
                let message = "Fn::ForEach needs an identifier, a collection and a map";
                return Err(Diagnostic::unreadable(message, member.key_span));
            };
            for variable in self.bind_items(&identifier.interpolated(), collection)? {
                self.loader.allowance.spend(body.weight(), member.key_span)?;
                self.arguments.push(variable);
                self.loop_depth += 1;
                let visited = self.visit_members(body.members(), visit);
                self.loop_depth -= 1;
                self.arguments.pop();
                visited?;
            }
        }
        Ok(())
    }

    /// The loop variable for each item. An unknown collection gives one unresolved variable.
    fn bind_items(
        &mut self,
        name: &str,
        collection: &Node,
    ) -> Result<Vec<Placeholder>, Diagnostic> {
        let collection = self.resolve(collection)?;
        if collection.has_open_placeholder() {
            self.loader.variability.add_selection(collection.span);
        }
        let bind = |source: &Node, text: &str| {
            if source.is_unresolved() {
                return Placeholder::unresolved(name);
            }
            Placeholder::filled(name, text, "Fn::ForEach").adjustable_if(source.is_adjustable())
        };
        Ok(match collection.text() {
            Some(list) => list.split(',').map(|item| bind(&collection, item.trim())).collect(),
            None => collection.children().map(|item| bind(item, &item.interpolated())).collect(),
        })
    }

    /// `&{name}` stands for the value without its non-alphanumeric characters.
    fn expand_key(&self, key: &CompactString) -> CompactString {
        let mut key = key.clone();
        for Placeholder { name, filling, .. } in self.arguments.iter().rev().take(self.loop_depth) {
            let Some(filling) = filling else { continue };
            let alphanumeric = filling.text.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            let expanded = key.replace(&format!("${{{name}}}"), &filling.text);
            key = expanded.replace(&format!("&{{{name}}}"), &alphanumeric).into();
        }
        key
    }
}
