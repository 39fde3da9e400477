//! The values of `var.*` and `local.*`.

use hcl_edit::expr::Expression;

use super::expression::{Evaluator, Instance};
use super::module::Assigned;
use super::term::{Bindings, Term};
use crate::source::diagnostic::Diagnostic;
use crate::source::location::{FileId, Span};
use crate::source::splice::Spliced;
use crate::source::tree::Placeholder;

impl Evaluator<'_, '_> {
    /// `var.name` or `local.name`, and then the keys in `rest`.
    pub(super) fn declared(
        &mut self,
        kind: &str,
        name: &str,
        rest: &[&str],
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Term>, Diagnostic> {
        let full_name = [&[kind, name], rest].concat().join(".");
        if kind == "var"
            && self.instance.module.may_be_sensitive(name)
            && self.loader.withhold_value()
        {
            self.loader.files.secrets.references.extend([full_name, format!("var.{name}")]);
            return Ok(None);
        }
        if let Some(set) = self.loader.settings.get(&full_name) {
            let given = Spliced::placeholder(set, span).into_node(span).into_plain();
            let is_whole_variable = kind == "var" && rest.is_empty();
            return Ok(if is_whole_variable {
                self.with_type(name, Term::Tree(given))
            } else {
                Some(Term::Tree(given))
            });
        }
        let found = if kind == "local" {
            self.local(name, scope, span)?
        } else {
            self.variable(name, scope, span)?
        };
        let Some(Declared { value, origin, is_adjustable }) = found else { return Ok(None) };
        // A deployment may give a collection other items, which no placeholder in it shows.
        if is_adjustable
            && matches!(&value, Term::Tree(tree) if tree.as_list().is_some() || tree.as_map().is_some() || tree.is_null())
        {
            self.loader.variability.add_selection(span);
        }
        let Some(value) = value.descend(rest) else { return Ok(None) };
        // Rules or a whole definition are the author's text, not a setting.
        let is_structure = match &value {
            Term::Text(text, _) => text.text().contains('{'),
            Term::Tree(tree) => tree.children().next().is_some(),
            Term::Encoded(_) => true,
        };
        if is_structure && !is_adjustable {
            return Ok(Some(value));
        }
        let text =
            if is_structure { "…".to_owned() } else { value.clone().into_node().interpolated() };
        let placeholder =
            Placeholder::filled(&full_name, text, origin).adjustable_if(is_adjustable);
        Ok(Some(value.through(&[placeholder])))
    }

    fn local(
        &mut self,
        name: &str,
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Declared>, Diagnostic> {
        let Some(local) = self.instance.module.attribute("locals", name) else { return Ok(None) };
        let value = self.term(&local.expression, &scope.entering(local.file, span)?)?;
        let origin = format!("the locals in {}", self.file_name(local.file));
        Ok(Some(Declared { value, origin, is_adjustable: false }))
    }

    fn variable(
        &mut self,
        name: &str,
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Declared>, Diagnostic> {
        let Instance { module, arguments, .. } = self.instance;
        let block = format!("variable.{name}");
        let refuses_null = module
            .attribute(&block, "nullable")
            .is_some_and(|nullable| nullable.expression.as_bool() == Some(false));
        let is_taken = |(value, _): &&(Term, _)| {
            !(refuses_null && matches!(value, Term::Tree(tree) if tree.is_null()))
        };
        let argument =
            arguments.as_ref().and_then(|arguments| arguments.get(name)).filter(is_taken);
        // Only the root module reads `.tfvars` files, or can be given other values at deployment.
        let is_root = arguments.is_none();
        let (value, origin) = match (argument, module.assigned.get(name).filter(|_| is_root)) {
            (Some((argument, variability)), _) => {
                self.loader.variability.merge(*variability);
                (argument.clone(), "the module's caller".to_owned())
            }
            (_, Some(Assigned::Json(node))) => {
                (Term::Tree(node.clone()), self.file_name(node.span.file))
            }
            (_, Some(Assigned::Hcl(assigned))) => {
                let value =
                    self.term(&assigned.expression, &scope.entering(assigned.file, span)?)?;
                (value, self.file_name(assigned.file))
            }
            (_, Some(Assigned::Withheld)) => {
                self.loader.files.secrets.any_withheld = true;
                return Ok(None);
            }
            _ if is_root && module.has_unread_variables => return Ok(None),
            _ => {
                let default = module.attribute(&block, "default");
                if default.is_none_or(|default| is_blank(&default.expression)) {
                    self.unset_variable = Some(format!("var.{name}"));
                }
                let Some(default) = default else { return Ok(None) };
                let value = self.term(&default.expression, &scope.entering(default.file, span)?)?;
                (value, format!("its default in {}", self.file_name(default.file)))
            }
        };
        let is_adjustable = argument.is_none();
        Ok(self.with_type(name, value).map(|value| Declared { value, origin, is_adjustable }))
    }

    fn with_type(&mut self, name: &str, value: Term) -> Option<Term> {
        let Some(declared) = self.instance.module.attribute(&format!("variable.{name}"), "type")
        else {
            return Some(value);
        };
        let is_string =
            declared.expression.as_variable().is_some_and(|kind| kind.as_str() == "string");
        if is_string && !matches!(value, Term::Tree(_)) {
            return Some(value);
        }
        self.convert(value.into_node(), &declared.expression, &Bindings::of(declared.file))
            .map(Term::Tree)
    }

    fn file_name(&self, file: FileId) -> String {
        self.loader.files.origin(file).name()
    }
}

/// Whether a default only stands in for a value that the caller is expected to pass.
fn is_blank(default: &Expression) -> bool {
    default.is_null()
        || default.as_str().is_some_and(|text| matches!(text, "" | "{}"))
        || default.as_object().is_some_and(|object| object.is_empty())
}

/// The value of a variable or a local, and where it comes from.
struct Declared {
    value: Term,
    origin: String,
    is_adjustable: bool,
}
