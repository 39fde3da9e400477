//! Terraform's string templates: quoted, heredoc, and in files.

use hcl_edit::Span as _;
use hcl_edit::template::{Directive, Element, Strip};

use super::expression::Evaluator;
use super::module::{Attribute, needs_terraform, span_of};
use super::operators::flag;
use super::syntax::parse_template;
use super::term::{Bindings, Term};
use crate::source::diagnostic::Diagnostic;
use crate::source::location::{FileId, Span};
use crate::source::splice::Spliced;
use crate::source::tree::Node;

impl Evaluator<'_, '_> {
    /// A template that is one interpolation and nothing else keeps that value's type.
    pub(super) fn template<'t>(
        &mut self,
        elements: impl Iterator<Item = &'t Element>,
        scope: &Bindings,
        span: Span,
        quoted: bool,
    ) -> Result<Term, Diagnostic> {
        match elements.collect::<Vec<_>>().as_slice() {
            [Element::Interpolation(only)] => self.term(&only.expr, scope),
            elements => {
                Ok(Term::Text(self.render(elements, Edges::default(), scope, quoted)?, span))
            }
        }
    }

    fn render(
        &mut self,
        elements: &[&Element],
        outer: Edges,
        scope: &Bindings,
        quoted: bool,
    ) -> Result<Spliced, Diagnostic> {
        let source = self.loader.files.text(scope.file);
        let mut text = Spliced::default();
        for (position, element) in elements.iter().enumerate() {
            let span = Span::new(scope.file, element.span().unwrap_or_default());
            self.loader.allowance.spend(span.range().len(), span)?;
            text.append(&match element {
                Element::Literal(literal) => {
                    let before =
                        position.checked_sub(1).map(|before| markers(elements[before]).end);
                    let after = elements.get(position + 1).map(|after| markers(after).start);
                    let stripped = Edges {
                        start: before.unwrap_or(outer.start),
                        end: after.unwrap_or(outer.end),
                    };
                    let written = source.get(span.range()).unwrap_or_default();
                    Spliced::aligned(strip(literal, stripped, quoted), written, span, quoted)
                }
                Element::Interpolation(interpolation) => {
                    self.term(&interpolation.expr, scope)?.into_text()
                }
                Element::Directive(directive) => self.directive(directive, scope, span, quoted)?,
            });
        }
        Ok(text)
    }

    fn directive(
        &mut self,
        directive: &Directive,
        scope: &Bindings,
        span: Span,
        quoted: bool,
    ) -> Result<Spliced, Diagnostic> {
        let undecided = |expression| {
            needs_terraform(
                "the template depends on this value, which is not known here",
                span_of(expression, scope.file),
            )
        };
        match directive {
            Directive::If(directive) => {
                let head = &directive.if_expr;
                let last = directive.endif_expr.strip;
                let condition = self.node(&head.cond_expr, scope)?;
                if condition.has_open_placeholder() {
                    self.add_alternative(span, scope);
                }
                let (body, opening, closing) = match (flag(&condition), &directive.else_expr) {
                    (None, _) => return Err(undecided(&head.cond_expr)),
                    (Some(true), Some(otherwise)) => {
                        (Some(&head.template), head.strip, otherwise.strip)
                    }
                    (Some(true), None) => (Some(&head.template), head.strip, last),
                    (Some(false), Some(otherwise)) => {
                        (Some(&otherwise.template), otherwise.strip, last)
                    }
                    (Some(false), None) => (None, last, last),
                };
                let elements: Vec<&Element> = body.into_iter().flatten().collect();
                let text =
                    self.render(&elements, Edges::between(opening, closing), scope, quoted)?;
                Ok(text.through(&condition.placeholders))
            }
            Directive::For(directive) => {
                let head = &directive.for_expr;
                let key = head.key_var.as_ref().map(|key| key.as_str());
                let turns = self.turns(key, &head.value_var, &head.collection_expr, scope)?;
                let elements: Vec<&Element> = head.template.iter().collect();
                let edges = Edges::between(head.strip, directive.endfor_expr.strip);
                let mut text = Spliced::default();
                for scope in turns.ok_or_else(|| undecided(&head.collection_expr))? {
                    text.append(&self.render(&elements, edges, &scope, quoted)?);
                }
                Ok(text)
            }
        }
    }

    /// The template in `file`, filled with the members of `variables`.
    pub(super) fn render_file(
        &mut self,
        file: FileId,
        variables: &Node,
        scope: &Bindings,
        from: Span,
    ) -> Result<Term, Diagnostic> {
        let text = self.loader.files.text(file);
        let template = parse_template(self.loader, file)?;
        let mut scope = scope.entering(file, from)?;
        for variable in variables.members() {
            scope.bind(&variable.key, variable.value.clone());
        }
        let elements: Vec<&Element> = template.iter().collect();
        Ok(Term::Text(
            self.render(&elements, Edges::default(), &scope, false)?,
            Span::new(file, 0..text.len()),
        ))
    }

    /// `data.template_file.NAME.rendered`, the forerunner of `templatefile`.
    pub(super) fn template_file(
        &mut self,
        name: &str,
        scope: &Bindings,
        from: Span,
    ) -> Result<Option<Term>, Diagnostic> {
        let module = &self.instance.module;
        let mut attribute = |key| match module.attribute(&format!("data.template_file.{name}"), key)
        {
            Some(Attribute { file, expression }) => {
                self.node(expression, &scope.entering(*file, from)?).map(Some)
            }
            None => Ok(None),
        };
        let (Some(template), Some(variables)) = (attribute("template")?, attribute("vars")?) else {
            return Ok(None);
        };
        let is_whole_file =
            template.span.range() == (0..self.loader.files.text(template.span.file).len());
        is_whole_file
            .then(|| self.render_file(template.span.file, &variables, scope, from))
            .transpose()
    }
}

/// On which sides a `~` strips white space.
#[derive(Clone, Copy, Default)]
struct Edges {
    start: bool,
    end: bool,
}

impl Edges {
    /// For the text between two tags.
    fn between(opening: Strip, closing: Strip) -> Self {
        Self { start: opening.strip_end(), end: closing.strip_start() }
    }
}

/// The markers on the outside of an element, which strip its neighbours.
fn markers(element: &Element) -> Edges {
    let (first, last) = match element {
        Element::Literal(_) => return Edges::default(),
        Element::Interpolation(interpolation) => (interpolation.strip, interpolation.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(directive) => (directive.if_expr.strip, directive.endif_expr.strip),
            Directive::For(directive) => (directive.for_expr.strip, directive.endfor_expr.strip),
        },
    };
    Edges { start: first.strip_start(), end: last.strip_end() }
}

/// Outside quotes, Terraform strips only the nearest line.
fn strip(mut text: &str, edges: Edges, quoted: bool) -> &str {
    if edges.start {
        let first =
            if quoted { text } else { text.split_inclusive('\n').next().unwrap_or_default() };
        text = &text[first.len() - first.trim_start().len()..];
    }
    if edges.end {
        let last =
            if quoted { text } else { text.split_inclusive('\n').next_back().unwrap_or_default() };
        text = &text[..text.len() - (last.len() - last.trim_end().len())];
    }
    text
}
