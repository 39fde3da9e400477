//! CloudFormation's intrinsic functions and conditions, as far as the template settles them.

use super::Template;
use super::for_each::is_loop;
use crate::source::diagnostic::Diagnostic;
use crate::source::expansion_budget::one_reference_deeper;
use crate::source::settings::Settings;
use crate::source::splice::{Replacement, Spliced};
use crate::source::tree::{Member, Node, Placeholder};

impl Template<'_, '_> {
    /// The values of `DefinitionSubstitutions`, or of the map in a `Fn::Sub`.
    pub(super) fn bindings(
        &mut self,
        map: Option<&Node>,
        holder: &str,
    ) -> Result<Vec<Placeholder>, Diagnostic> {
        let mut bindings = Vec::new();
        for Member { key, value, .. } in map.map(Node::members).unwrap_or_default() {
            let value = self.resolve(value)?;
            let inner = value.placeholders.first().and_then(|inner| inner.filling.as_ref());
            let binding = match self.loader.settings.get(key) {
                Some(set) => set,
                None if value.is_unresolved() || value.interpolated().contains("{{resolve:") => {
                    Placeholder::unresolved(key)
                }
                None => Placeholder::filled(
                    key,
                    value.interpolated(),
                    inner.map_or(holder, |inner| &inner.origin),
                )
                .adjustable_if(value.is_adjustable()),
            };
            bindings.push(binding.with_formula(value.compute_formula()));
        }
        Ok(bindings)
    }

    /// The string that a scalar or an intrinsic function yields.
    pub(super) fn text(&mut self, node: &Node) -> Result<Spliced, Diagnostic> {
        if let Some((branch, condition)) = self.chosen_branch(node)? {
            return Ok(self.text(branch)?.through(&[condition]));
        }
        let Some((function, argument)) = call(node) else { return Ok(self.loader.text_of(node)) };
        let root = self.root;
        let settings = self.loader.settings;
        let placeholder = match (function, argument.items()) {
            ("Ref", _) => parameter(root, settings, &self.arguments, &argument.interpolated()),
            ("Fn::Sub", items) => {
                let bindings = self.bindings(items.get(1), "the variables of Fn::Sub")?;
                let text = self.text(items.first().unwrap_or(argument))?;
                let arguments = &self.arguments;
                return self.loader.expand(&text, &|name| match name.strip_prefix('!') {
                    Some(literal) => Replacement::Literal(format!("${{{literal}}}")),
                    None => Replacement::Placeholder(
                        bound(&bindings, name)
                            .unwrap_or_else(|| parameter(root, settings, arguments, name)),
                    ),
                });
            }
            ("Fn::Join", [separator, parts]) if parts.as_list().is_some() => {
                return self.joined(separator, parts.items());
            }
            ("Fn::FindInMap", keys) => self.mapping(keys)?,
            ("Fn::If", [condition, ..]) => Placeholder::unresolved(&condition.interpolated()),
            _ => settings.get_or_unresolved(&name_for(function, argument)),
        };
        if placeholder.is_open() && !matches!(function, "Ref" | "Fn::GetAtt" | "Fn::ImportValue") {
            self.loader.variability.add_selection(node.span);
        }
        let placeholder = match function {
            "Ref" | "Fn::GetAtt" => placeholder,
            "Fn::If" | "Fn::FindInMap" => {
                placeholder.with_formula(node.compute_formula().into_selected())
            }
            _ => placeholder.with_formula(node.compute_formula()),
        };
        self.loader.allowance.spend(
            placeholder.filling.as_ref().map_or(0, |filling| filling.text.len()),
            node.span,
        )?;
        Ok(Spliced::placeholder(placeholder, node.span))
    }

    fn joined(&mut self, separator: &Node, parts: &[Node]) -> Result<Spliced, Diagnostic> {
        let mut joined = Spliced::default();
        let between = self.text(separator)?;
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                self.loader.allowance.spend(between.text().len(), separator.span)?;
                joined.append(&between);
            }
            joined.append(&self.text(part)?);
        }
        Ok(joined)
    }

    fn mapping(&mut self, keys: &[Node]) -> Result<Placeholder, Diagnostic> {
        let keys =
            keys.iter().take(3).map(|key| self.resolve(key)).collect::<Result<Vec<_>, _>>()?;
        let mut unresolved =
            keys.iter().flat_map(|key| &key.placeholders).filter(|key| key.filling.is_none());
        if let Some(key) = unresolved.next() {
            return Ok(key.clone());
        }
        let is_adjustable = keys.iter().any(Node::is_adjustable);
        let keys: Vec<String> = keys.iter().map(Node::interpolated).collect();
        let name = keys.join(".");
        let found = keys.iter().fold(self.root.get("Mappings"), |map, key| map?.get(key));
        Ok(self.loader.settings.get(&name).unwrap_or_else(|| match found {
            Some(value) => {
                Placeholder::filled(&name, value.interpolated(), "the template's Mappings")
                    .adjustable_if(is_adjustable)
            }
            None => Placeholder::unresolved(&name),
        }))
    }

    /// The side of a `Fn::If` that applies, where its condition can be worked out.
    pub(super) fn chosen_branch<'n>(
        &mut self,
        node: &'n Node,
    ) -> Result<Option<(&'n Node, Placeholder)>, Diagnostic> {
        let Some(("Fn::If", [name, then, otherwise])) =
            call(node).map(|(function, argument)| (function, argument.items()))
        else {
            return Ok(None);
        };
        let mut is_adjustable = false;
        let Some(holds) = self.condition(name, 0, &mut is_adjustable)? else { return Ok(None) };
        if is_adjustable {
            self.loader.variability.add_selection(node.span);
        }
        let name = name.interpolated();
        let worked_out = Placeholder::filled(&name, holds.to_string(), "the template's Conditions")
            .adjustable_if(is_adjustable);
        let condition = self.loader.settings.get(&name).unwrap_or(worked_out);
        Ok(Some((if holds { then } else { otherwise }, condition)))
    }

    /// Sets `is_adjustable` if the answer rests on a parameter's default.
    fn condition(
        &mut self,
        node: &Node,
        depth: usize,
        is_adjustable: &mut bool,
    ) -> Result<Option<bool>, Diagnostic> {
        let depth = one_reference_deeper(depth, node.span)?;
        self.loader.allowance.spend(size_of::<Node>(), node.span)?;
        if let Some(name) = node.text().or(node.text_of("Condition")) {
            if let Some(set) = self.loader.settings.get(name).and_then(|set| set.filling) {
                return Ok(set.text.parse().ok());
            }
            let declared = self.root.get("Conditions").and_then(|conditions| conditions.get(name));
            return declared
                .map_or(Ok(None), |declared| self.condition(declared, depth, is_adjustable));
        }
        let Some((function, argument)) = call(node) else { return Ok(None) };
        if let ("Fn::Equals", [left, right]) = (function, argument.items()) {
            // A `Fn::If` here could lead back to this condition.
            let is_simple =
                |side: &Node| call(side).is_none_or(|(_, argument)| argument.text().is_some());
            if !is_simple(left) || !is_simple(right) {
                return Ok(None);
            }
            let left = self.text(left)?.into_node(node.span);
            let right = self.text(right)?.into_node(node.span);
            *is_adjustable |= left.is_adjustable() || right.is_adjustable();
            return Ok((!left.is_unresolved() && !right.is_unresolved())
                .then(|| left.text() == right.text()));
        }
        let parts = argument.items().iter().map(|part| self.condition(part, depth, is_adjustable));
        Ok(parts.collect::<Result<Option<Vec<bool>>, _>>()?.and_then(|parts| match function {
            "Fn::And" => Some(!parts.contains(&false)),
            "Fn::Or" => Some(parts.contains(&true)),
            "Fn::Not" => Some(!parts.contains(&true)),
            _ => None,
        }))
    }
}

/// The name and the argument of an intrinsic function.
pub(super) fn call(node: &Node) -> Option<(&str, &Node)> {
    match node.as_map()? {
        [only] if is_loop(&only.key) => None,
        [only] if only.key == "Ref" || only.key.starts_with("Fn::") => {
            Some((&only.key, &only.value))
        }
        _ => None,
    }
}

pub(super) fn is_no_value(node: &Node) -> bool {
    call(node).is_some_and(|(_, argument)| argument.text() == Some("AWS::NoValue"))
}

fn parameter(
    root: &Node,
    settings: &Settings,
    arguments: &[Placeholder],
    name: &str,
) -> Placeholder {
    if let Some(given) = settings.get(name).or_else(|| bound(arguments, name)) {
        return given;
    }
    let declared = root.get("Parameters").and_then(|parameters| parameters.get(name));
    // The default of an SSM parameter says where the value is kept, not what it is.
    let direct = declared.filter(|declared| {
        !declared.text_of("Type").is_some_and(|kind| kind.starts_with("AWS::SSM"))
    });
    let Some(default) = direct.and_then(|declared| declared.get("Default")) else {
        return Placeholder::unresolved(name);
    };
    let origin = format!("the default of the parameter {name}");
    Placeholder::filled(name, default.interpolated(), origin).adjustable_if(true)
}

pub(super) fn bound(bindings: &[Placeholder], name: &str) -> Option<Placeholder> {
    bindings.iter().rfind(|binding| binding.name == name).cloned()
}

/// What `--set` calls a value that only a deployment knows: `Table.Arn` for `!GetAtt Table.Arn`.
fn name_for(function: &str, argument: &Node) -> String {
    let words: Option<Vec<&str>> = argument.items().iter().map(Node::text).collect();
    match (argument.text(), words) {
        (Some(text), _) => text.to_owned(),
        (None, Some(words)) if !words.is_empty() => words.join("."),
        _ => format!("{}@{}", function.trim_start_matches("Fn::"), argument.span.start),
    }
}
