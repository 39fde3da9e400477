//! Terraform expressions. Whatever only a deployment can know becomes an unresolved placeholder.

use std::path::PathBuf;
use std::rc::Rc;

use hcl_edit::Span as _;
use hcl_edit::expr::{
    Conditional, Expression, ForExpr, Object, ObjectKey, Traversal, TraversalOperator,
    UnaryOperator,
};

use super::digest::Digest;
use super::module::{Attribute, Module, needs_terraform, span_of};
use super::operators::{flag, number, number_kind, operation};
use super::syntax::parse_key;
use super::term::{Bindings, Term};
use crate::collections::{HashMap, HashSet, IndexMap};
use crate::limits;
use crate::source::code::Code;
use crate::source::diagnostic::Diagnostic;
use crate::source::formula::{Formula, Variability};
use crate::source::json;
use crate::source::loader::Loader;
use crate::source::location::Span;
use crate::source::splice::{Replacement, Spliced};
use crate::source::tree::{Member, Node, NodeKind, Placeholder};
use crate::text::collapse_whitespace;

/// A module as one call deploys it.
pub(super) struct Instance {
    pub module: Rc<Module>,
    /// The directory that Terraform is run in.
    pub root: PathBuf,
    /// From there to the module.
    pub path: PathBuf,
    /// `None` for the root module.
    pub arguments: Option<HashMap<String, (Term, Variability)>>,
    /// How many module calls lead to it.
    pub depth: usize,
}

/// Works out the expressions of one module.
pub(super) struct Evaluator<'e, 'l> {
    pub loader: &'e mut Loader<'l>,
    pub instance: &'e Instance,
    /// The spans of the lists that are sets.
    pub sets: HashSet<Span>,
    /// The last variable read that has no value until a caller passes one.
    pub unset_variable: Option<String>,
    /// Those of the locals and variables that have been hashed.
    pub digests: HashMap<String, Digest>,
    /// The value of `definition_substitutions`.
    substitutions: Option<Node>,
    nesting: usize,
}

impl<'e, 'l> Evaluator<'e, 'l> {
    pub(super) fn new(loader: &'e mut Loader<'l>, instance: &'e Instance) -> Self {
        Self {
            loader,
            instance,
            sets: HashSet::default(),
            unset_variable: None,
            digests: HashMap::default(),
            substitutions: None,
            nesting: 0,
        }
    }

    pub(super) fn substitute(&mut self, substitutions: &Attribute) -> Result<(), Diagnostic> {
        self.substitutions = Some(self.evaluate_attribute(substitutions)?.into_node());
        Ok(())
    }

    /// Evaluates `attribute`, and records it as a source of the current state machine.
    fn evaluate_attribute(
        &mut self,
        Attribute { file, expression }: &Attribute,
    ) -> Result<Term, Diagnostic> {
        let scope = Bindings::of(*file);
        let digest = self.hash_source(span_of(expression, *file), &scope);
        self.loader.variability.add_source(digest.formula);
        self.term(expression, &scope)
    }

    /// What AWS puts in place of a `${name}` that Terraform leaves in a definition.
    pub(super) fn resolver(&self) -> impl Fn(&str) -> Replacement + use<'l> {
        let settings = self.loader.settings;
        let substitutions = self.substitutions.clone();
        move |name| {
            let value = substitutions.as_ref().and_then(|all| all.get(name));
            let placeholder =
                match (settings.get(name), value.filter(|value| !value.is_unresolved())) {
                    (Some(set), _) => set,
                    (None, Some(value)) => {
                        Placeholder::filled(name, value.interpolated(), "definition_substitutions")
                            .adjustable_if(value.is_adjustable())
                    }
                    (None, None) => Placeholder::unresolved(name),
                };
            Replacement::Placeholder(
                placeholder.with_formula(value.map_or_default(Node::compute_formula)),
            )
        }
    }

    /// An argument that cannot be worked out matters only if the module uses it.
    pub(super) fn argument(&mut self, attribute: &Attribute) -> (Term, Variability) {
        let span = span_of(&attribute.expression, attribute.file);
        self.loader.variability = Variability::default();
        let value = self.evaluate_attribute(attribute);
        (value.unwrap_or_else(|_| self.unknown(span, Formula::Unread)), self.loader.variability)
    }

    pub(super) fn definition(&mut self, attribute: &Attribute) -> Result<Node, Diagnostic> {
        let span = span_of(&attribute.expression, attribute.file);
        if let Some(name) = &self.instance.module.unread_override {
            return Err(needs_terraform(
                format!("{name} may override this, and sfnwhy cannot read it"),
                span,
            ));
        }
        let resolver = self.substitutions.is_some().then(|| self.resolver());
        self.unset_variable = None;
        let term = self.evaluate_attribute(attribute)?;
        if let Some(variable) = self.unset_variable.as_ref().filter(|_| term.is_blank_or_unknown())
        {
            let message = format!("this definition depends on {variable}, which has no value here");
            return Err(Diagnostic::finding(Code::UNKNOWN_DEFINITION, message, span)
                .help("check the module's caller, or give the value with --set NAME=VALUE"));
        }
        let tree = match (term, resolver) {
            (Term::Encoded(tree), None) => tree,
            (Term::Encoded(mut tree), Some(resolver)) => {
                self.loader.expand_tree(&mut tree, &resolver)?;
                tree
            }
            (Term::Tree(tree), _) if tree.as_map().is_some() => tree,
            (text, None) => json::parse(&text.into_text())?,
            (text, Some(resolver)) => {
                json::parse(&self.loader.expand(&text.into_text(), &resolver)?)?
            }
        };
        if tree.as_map().is_none() {
            return Err(needs_terraform("only Terraform can work out this definition", span));
        }
        match tree.get("States").filter(|states| states.is_unresolved()) {
            Some(states) => {
                Err(needs_terraform("only Terraform can work out these states", states.span)
                    .with_code(Code::UNKNOWN_STATES))
            }
            None => Ok(tree),
        }
    }

    /// The scope of each turn of a `for`, or `None` if the collection is not known.
    pub(super) fn turns(
        &mut self,
        key: Option<&str>,
        value: &str,
        collection: &Expression,
        scope: &Bindings,
    ) -> Result<Option<Vec<Bindings>>, Diagnostic> {
        let collection = self.node(collection, scope)?;
        if collection.children().any(Node::is_adjustable) {
            self.loader.variability.add_selection(collection.span);
        }
        Ok(scope.iterations(key, value, &collection, self.sets.contains(&collection.span)))
    }

    pub(super) fn node(
        &mut self,
        expression: &Expression,
        scope: &Bindings,
    ) -> Result<Node, Diagnostic> {
        self.term(expression, scope).map(Term::into_node)
    }

    pub(super) fn term(
        &mut self,
        expression: &Expression,
        scope: &Bindings,
    ) -> Result<Term, Diagnostic> {
        let span = span_of(expression, scope.file);
        if self.nesting > limits::NESTING {
            return Err(json::too_deep(span));
        }
        self.nesting += 1;
        let known = self.known(expression, scope, span);
        self.nesting -= 1;
        let is_unknown = matches!(known, Ok(None));
        let term = known?.unwrap_or_else(|| {
            let formula = self.hash_source(span, scope).into_unevaluated();
            self.unknown(
                span,
                if is_selection(expression) { formula.into_selected() } else { formula },
            )
        });
        let is_operation = matches!(expression, Expression::UnaryOp(_) | Expression::BinaryOp(_));
        if is_operation && matches!(&term, Term::Tree(value) if value.is_adjustable())
            || is_unknown && is_selection(expression)
        {
            self.loader.variability.add_selection(span);
        }
        let weight = match &term {
            Term::Text(text, _) => text.text().len(),
            Term::Tree(node) | Term::Encoded(node) => node.weight(),
        };
        self.loader.allowance.spend(weight, span)?;
        Ok(term)
    }

    /// A placeholder named by the expression's own text.
    fn unknown(&self, span: Span, formula: Formula) -> Term {
        let files = &self.loader.files;
        let name = if files.secrets.overlaps(span) {
            "sensitive(...)".to_owned()
        } else {
            collapse_whitespace(files.text(span.file).get(span.range()).unwrap_or_default())
        };
        let placeholder = self.loader.settings.get_or_unresolved(&name).with_formula(formula);
        Term::Tree(Spliced::placeholder(placeholder, span).into_node(span).into_plain())
    }

    fn known(
        &mut self,
        expression: &Expression,
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Term>, Diagnostic> {
        let kind = match expression {
            Expression::Null(_) => Some(NodeKind::Null),
            Expression::Bool(flag) => Some(NodeKind::Bool(*flag.value())),
            Expression::Number(number) => {
                number.value().to_string().parse().ok().map(NodeKind::Number)
            }
            Expression::String(text) => {
                return Ok(Some(Term::Text(self.loader.text_of(&Node::string(text, span)), span)));
            }
            Expression::Array(items) => Some(NodeKind::List(
                items.iter().map(|item| self.node(item, scope)).collect::<Result<_, _>>()?,
            )),
            Expression::Object(object) => Some(self.object(object, scope)?),
            Expression::StringTemplate(template) => {
                return self.template(template.iter(), scope, span, true).map(Some);
            }
            Expression::HeredocTemplate(heredoc) => {
                return self.template(heredoc.template.iter(), scope, span, false).map(Some);
            }
            Expression::Parenthesis(inner) => return self.term(inner.inner(), scope).map(Some),
            Expression::Variable(name) => return Ok(self.bound(name, scope).map(Term::Tree)),
            Expression::Traversal(traversal) => return self.traversal(traversal, scope, span),
            Expression::FuncCall(call) => return self.call(call, scope, span),
            Expression::ForExpr(comprehension) => self.comprehension(comprehension, scope)?,
            Expression::Conditional(conditional) => return self.conditional(conditional, scope),
            Expression::UnaryOp(unary) => {
                let operand = self.node(&unary.expr, scope)?;
                let kind = match unary.operator.value() {
                    UnaryOperator::Neg => number(&operand).and_then(|number| number_kind(-number)),
                    UnaryOperator::Not => flag(&operand).map(|flag| NodeKind::Bool(!flag)),
                };
                return Ok(kind.map(|kind| Term::derived(kind, span, &[operand])));
            }
            Expression::BinaryOp(binary) => {
                let operands =
                    [self.node(&binary.lhs_expr, scope)?, self.node(&binary.rhs_expr, scope)?];
                return Ok(operation(*binary.operator.value(), &operands[0], &operands[1])
                    .map(|kind| Term::derived(kind, span, &operands)));
            }
        };
        Ok(kind.map(|kind| Term::Tree(Node::new(kind, span))))
    }

    fn conditional(
        &mut self,
        conditional: &Conditional,
        scope: &Bindings,
    ) -> Result<Option<Term>, Diagnostic> {
        let condition = self.node(&conditional.cond_expr, scope)?;
        let (chosen, other) = match flag(&condition) {
            Some(true) => (&conditional.true_expr, &conditional.false_expr),
            Some(false) => (&conditional.false_expr, &conditional.true_expr),
            None => return Ok(None),
        };
        if condition.has_open_placeholder() {
            self.add_alternative(span_of(other, scope.file), scope);
        }
        let mut value = self.term(chosen, scope)?;
        // Both sides get one type, so a number or a boolean opposite a string becomes a string.
        if let Term::Tree(Node { kind: NodeKind::Number(_) | NodeKind::Bool(_), span, .. }) = value
            && let Ok(Node { kind: NodeKind::String(_), .. }) = self.node(other, scope)
        {
            value = Term::Text(value.into_text(), span);
        }
        Ok(Some(value.through(&condition.placeholders)))
    }

    /// Of repeated keys the last one counts.
    fn object(&mut self, object: &Object, scope: &Bindings) -> Result<NodeKind, Diagnostic> {
        let source = self.loader.files.text(scope.file);
        let mut members = IndexMap::default();
        for (key, value) in object.iter() {
            let key_span = Span::new(scope.file, key.span().unwrap_or_default());
            let name = match key {
                ObjectKey::Ident(_) => {
                    // The identifier may be the parser's alias for a repeated key.
                    let written = source.get(key_span.range()).unwrap_or_default();
                    match parse_key(written, key_span.range().start) {
                        Some(name) => self.node(&name, scope)?.interpolated(),
                        None => written.to_owned(),
                    }
                }
                ObjectKey::Expression(name) => self.node(name, scope)?.interpolated(),
            };
            let value = self.node(value.expr(), scope)?;
            members.insert(name.clone(), Member { key: name.into(), key_span, value });
        }
        Ok(NodeKind::Map(members.into_values().collect()))
    }

    fn comprehension(
        &mut self,
        comprehension: &ForExpr,
        scope: &Bindings,
    ) -> Result<Option<NodeKind>, Diagnostic> {
        let intro = &comprehension.intro;
        let key = intro.key_var.as_ref().map(|name| name.as_str());
        let turns = self.turns(key, &intro.value_var, &intro.collection_expr, scope)?;
        let Some(scopes) = turns.filter(|_| !comprehension.grouping) else { return Ok(None) };
        let mut items = Vec::new();
        let mut members = Vec::new();
        for scope in &scopes {
            let mut influences = Box::default();
            if let Some(condition) = &comprehension.cond {
                let condition = self.node(&condition.expr, scope)?;
                if condition.has_open_placeholder() {
                    self.loader.variability.add_selection(condition.span);
                }
                match flag(&condition) {
                    Some(true) => influences = condition.placeholders,
                    Some(false) => continue,
                    None => return Ok(None),
                }
            }
            let value = self.node(&comprehension.value_expr, scope)?.through(&influences);
            match &comprehension.key_expr {
                Some(key) => members.push(Member {
                    key: self.node(key, scope)?.interpolated().into(),
                    key_span: value.span,
                    value,
                }),
                None => items.push(value),
            }
        }
        Ok(Some(if comprehension.key_expr.is_some() {
            NodeKind::Map(members)
        } else {
            NodeKind::List(items)
        }))
    }

    fn bound(&self, name: &str, scope: &Bindings) -> Option<Node> {
        let value = &scope.bound.iter().rfind(|binding| binding.0 == name)?.1;
        let set =
            self.loader.settings.get(name).map(|set| {
                Spliced::placeholder(set, value.span).into_node(value.span).into_plain()
            });
        set.or_else(|| Some(value.clone()))
    }

    fn traversal(
        &mut self,
        traversal: &Traversal,
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Term>, Diagnostic> {
        let mut keys = Vec::new();
        let mut influences = Vec::new();
        for operator in &traversal.operators {
            keys.push(match operator.value() {
                TraversalOperator::GetAttr(name) => name.to_string(),
                TraversalOperator::LegacyIndex(index) => index.value().to_string(),
                TraversalOperator::Index(index) => {
                    let index = self.node(index, scope)?;
                    index.collect_placeholders(&mut influences);
                    index.interpolated()
                }
                TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {
                    return Ok(None);
                }
            });
        }
        if influences.iter().any(Placeholder::is_adjustable) {
            self.loader.variability.add_selection(span);
        }
        let keys: Vec<&str> = keys.iter().map(|key| key.trim()).collect();
        let (start, rest) =
            match (traversal.expr.as_variable().map(|name| name.as_str()), keys.as_slice()) {
                (Some("path"), ["module"]) => (
                    Some(Term::Tree(Node::string(&self.instance.path.to_string_lossy(), span))),
                    &[][..],
                ),
                (Some("path"), ["root" | "cwd"]) => {
                    (Some(Term::Tree(Node::string(".", span))), &[][..])
                }
                (Some(kind @ ("var" | "local")), [name, rest @ ..]) => {
                    (self.declared(kind, name, rest, scope, span)?, &[][..])
                }
                (Some("data"), ["template_file", name, "rendered"]) => {
                    (self.template_file(name, scope, span)?, &[][..])
                }
                (_, rest) => (Some(self.term(&traversal.expr, scope)?), rest),
            };
        Ok(start.and_then(|start| start.descend(rest)).map(|value| value.through(&influences)))
    }
}

/// Returns whether the value of `expression` is one of those in the configuration.
fn is_selection(expression: &Expression) -> bool {
    match expression {
        Expression::FuncCall(call) => call.name.name.as_str() == "lookup",
        Expression::Traversal(traversal) => {
            let is_index = |own: &TraversalOperator| matches!(own, TraversalOperator::Index(_));
            traversal.expr.as_variable().is_some_and(|root| root.as_str() == "local")
                && traversal.operators.iter().any(|operator| is_index(operator.value()))
        }
        other => other.is_conditional(),
    }
}
