//! Hashes expressions as they are written, with the declarations that they refer to.

use super::digest::Digest;
use super::expression::Evaluator;
use super::module::{Assigned, Attribute};
use super::term::Bindings;
use crate::collections::IndexSet;
use crate::limits;
use crate::source::formula::Formula;
use crate::source::location::Span;
use crate::text::collapse_whitespace;

impl Evaluator<'_, '_> {
    /// Records that the deployment decides whether the text at `span` is evaluated.
    pub(super) fn add_alternative(&mut self, span: Span, scope: &Bindings) {
        let formula = self.hash_source(span, scope).into_unevaluated();
        self.loader.variability.add_selection(span);
        self.loader.variability.add_source(formula);
    }

    pub(super) fn hash_source(&mut self, span: Span, scope: &Bindings) -> Digest {
        let source = self.loader.files.text(span.file);
        let text = source.get(span.range()).unwrap_or_default();
        let names = IndexSet::from_iter(list_words(text).filter_map(|word| word.split('.').next()));
        let bound = scope.bound.iter().filter(|binding| names.contains(binding.0.as_str()));
        let values = bound.map(|binding| Digest::from_formula(binding.1.compute_formula()));
        values.fold(self.hash_text(text, 0), Digest::combine)
    }

    fn hash_text(&mut self, text: &str, depth: usize) -> Digest {
        if depth > limits::NESTING {
            return Digest::from_formula(Formula::Unread);
        }
        let formula = Formula::from_source(collapse_whitespace(text));
        let mut digest = Digest { formula, may_read_file: text.contains("file(") };
        for word in list_words(text) {
            let mut keys = word.split('.');
            let (Some(kind @ ("local" | "var")), Some(name)) = (keys.next(), keys.next()) else {
                continue;
            };
            let key = format!("{kind}.{name}");
            if !self.digests.contains_key(&key) {
                // A cycle adds nothing.
                self.digests.insert(key.clone(), Digest::default());
                let declared = self.hash_declaration(kind, name, depth + 1);
                self.digests.insert(key.clone(), declared);
            }
            digest = digest.combine(self.digests[&key]);
        }
        digest
    }

    fn hash_declaration(&mut self, kind: &str, name: &str, depth: usize) -> Digest {
        let (instance, module) = (self.instance, &self.instance.module);
        let argument = instance.arguments.as_ref().and_then(|arguments| arguments.get(name));
        let attribute = match (kind, argument, module.assigned.get(name)) {
            ("local", ..) => module.attribute("locals", name),
            (_, Some((_, variability)), _) => return Digest::from_formula(variability.source),
            (.., Some(Assigned::Json(value))) => {
                return Digest::from_formula(value.compute_formula());
            }
            (.., Some(Assigned::Hcl(assigned))) => Some(assigned),
            _ => module.attribute(&format!("variable.{name}"), "default"),
        };
        let text = attribute.map_or_default(|Attribute { expression, .. }| expression.to_string());
        self.hash_text(&text, depth)
    }
}

/// Lists the possible references in `text`, such as `limit` or `local.limits.dev`.
fn list_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '.'));
    words.map(|word| word.trim_matches(['-', '.']))
}
