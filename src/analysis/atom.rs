//! The smallest pieces of a state that look at values, and what each one asks of them.

use super::constraint::{Constraint, ValueType};
use super::inversion::{Requirement, guess_constraints, invert_expression};
use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{
    Argument, Check, Choice, Computation, Computed, DataTest, Domain, Expression, Pattern,
    Relation, RuleNodeKind, TypeTest,
};
use crate::eval::evaluate_constant;
use crate::ids::RuleId;
use crate::value::{Accessor, PartialValue, ReferencePath, value};

/// Lists longer than this are never built.
pub(super) const LONGEST_LIST: usize = 2_000;

/// One thing whose answer the solver tabulates, with what it reads.
#[derive(Debug)]
pub(super) struct Atom<'c> {
    pub subject: Subject<'c>,
    /// The values that it reads, as written, with what it asks of each.
    pub reads: Vec<(ReferencePath, Vec<Constraint>)>,
    /// Whether `reads` tells everything that its answer depends on. Only then can it carry a
    /// proof.
    pub is_covered: bool,
    pub is_jsonata: bool,
}

/// What a probe evaluates.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subject<'c> {
    Test(usize),
    /// A path that only has to select something.
    Presence,
    Effect(&'c Computed),
}

/// Whether the lists on the way to `address` are short enough to build.
pub(super) fn is_buildable(address: &ReferencePath) -> bool {
    let is_near = |step: &Accessor| match step {
        Accessor::Index(index) => (0..LONGEST_LIST as i64).contains(index),
        Accessor::Key(_) => true,
    };
    address.steps.len() < 100 && address.steps.iter().all(is_near)
}

/// Whether a proof can rest on every test of `rule`.
pub(super) fn is_covered(choice: &Choice, rule: RuleId) -> bool {
    let is_fixed = choice.tests[choice.get_test_range(rule)]
        .iter()
        .all(|test| test.adjustable_placeholder().is_none());
    is_fixed
        && choice
            .get_test_range(rule)
            .filter_map(|test| Atom::from_test(choice, test))
            .all(|atom| atom.is_covered)
}

/// Whether some test of `choice` evidently expects a string at `read`.
pub fn is_read_as_text(choice: &Choice, read: &ReferencePath) -> bool {
    use ValueType::{Numeral, String, Timestamp};
    let atoms = (0..choice.tests.len()).filter_map(|test| Atom::from_test(choice, test));
    let reads = atoms.flat_map(|atom| atom.reads).filter(|(address, _)| address == read);
    let mut asks = reads.flat_map(|(_, asks)| asks);
    asks.any(|ask| matches!(ask.expects(), Some(String | Timestamp | Numeral)))
}

impl<'c> Atom<'c> {
    /// `None` for a group or a constant.
    pub(super) fn from_test(choice: &'c Choice, position: usize) -> Option<Self> {
        let test = &choice.tests[position];
        let subject = Subject::Test(position);
        match &test.kind {
            RuleNodeKind::Data(data) => Some(Self {
                subject,
                reads: list_data_constraints(data),
                is_covered: true,
                is_jsonata: false,
            }),
            RuleNodeKind::Jsonata(part) if part.connective.is_none() => {
                let covered = list_condition_constraints(&part.expression, test.parent.is_none());
                let is_covered = covered.is_some();
                Some(Self {
                    subject,
                    reads: covered.unwrap_or_else(|| guess_condition_reads(&part.expression)),
                    is_covered,
                    is_jsonata: true,
                })
            }
            RuleNodeKind::Unresolved(_) => {
                Some(Self { subject, reads: Vec::new(), is_covered: false, is_jsonata: false })
            }
            RuleNodeKind::Constant(_) if test.adjustable_placeholder().is_some() => {
                Some(Self { subject, reads: Vec::new(), is_covered: true, is_jsonata: false })
            }
            _ => None,
        }
    }

    pub(super) fn from_path(address: &ReferencePath, is_jsonata: bool) -> Self {
        Self {
            subject: Subject::Presence,
            reads: vec![(address.clone(), Vec::new())],
            is_covered: true,
            is_jsonata,
        }
    }

    pub(super) fn from_effect(computed: &'c Computed) -> Self {
        let (reads, is_jsonata) = match &computed.source {
            Computation::JsonPath(_, Argument::Path(path)) if path.query.is_empty() => {
                return Self::from_path(&path.address, false);
            }
            Computation::Jsonata(expression) => match expression.as_address() {
                Some(address) => return Self::from_path(&address, true),
                None => (guess_constraints(expression), true),
            },
            Computation::JsonPath(_, argument) => {
                (list_argument_constraints(argument, None), false)
            }
            Computation::Unresolved(_) => (Vec::new(), false),
        };
        let is_covered = reads.is_empty()
            && !computed.source.uses_chance()
            && !matches!(computed.source, Computation::Unresolved(_));
        Self { subject: Subject::Effect(computed), reads, is_covered, is_jsonata }
    }

    /// The pattern, if the probe is true on just the strings that match one.
    pub(super) fn find_plain_pattern(&self, choice: &Choice) -> Option<Pattern> {
        let (Subject::Test(test), [(_, asks)]) = (self.subject, &self.reads[..]) else {
            return None;
        };
        let [Constraint::Match(pattern)] = &asks[..] else { return None };
        let is_plain = match &choice.tests[test].kind {
            RuleNodeKind::Jsonata(part) => part.expression.call_of("contains").is_some(),
            _ => !pattern.has_open_escape,
        };
        is_plain.then(|| pattern.clone())
    }
}

fn list_data_constraints(test: &DataTest) -> Vec<(ReferencePath, Vec<Constraint>)> {
    let asks = match &test.check {
        Check::Literal(Domain::Timestamp, _, literal) => {
            vec![Constraint::Time(literal.as_str().unwrap_or_default().to_owned())]
        }
        Check::Literal(_, Relation::Equals, literal) => vec![Constraint::Equal(literal.clone())],
        Check::Literal(_, _, literal) => vec![Constraint::Order(literal.clone())],
        Check::Path(domain, relation, _) => {
            vec![
                Constraint::Type(ValueType::from_domain(*domain)),
                Constraint::Pair {
                    as_strings: *domain == Domain::String,
                    ordered: *relation != Relation::Equals,
                },
            ]
        }
        Check::Matches(pattern) => vec![Constraint::Match(pattern.clone())],
        Check::Is(TypeTest::Present, _) => vec![Constraint::Presence],
        Check::Is(TypeTest::Null, _) => vec![Constraint::Type(ValueType::Null)],
        Check::Is(TypeTest::Of(domain), _) => {
            vec![Constraint::Type(ValueType::from_domain(*domain))]
        }
    };
    test.paths().map(|path| (path.address.clone(), asks.clone())).collect()
}

fn fold_constant(expression: &Expression) -> Option<PartialValue> {
    match expression.syntax() {
        Syntax::Literal(value) => Some(value.clone()),
        Syntax::Arithmetic(_) => evaluate_constant(expression).filter(PartialValue::is_number),
        _ => None,
    }
}

/// One side of a JSONata comparison.
enum Term {
    Constant(PartialValue),
    Path(ReferencePath),
    Number(ReferencePath),
    Count(ReferencePath),
    /// A call that gives a boolean.
    Question(ReferencePath, Constraint),
}

fn parse_term(expression: &Expression) -> Option<Term> {
    let Syntax::Call(name, arguments) = expression.syntax() else {
        return fold_constant(expression)
            .map(Term::Constant)
            .or_else(|| expression.as_address().map(Term::Path));
    };
    let address = arguments.first()?.as_address()?;
    match (name.as_str(), &arguments[1..]) {
        ("number", []) => Some(Term::Number(address)),
        ("count", []) => Some(Term::Count(address)),
        ("exists", []) => Some(Term::Question(address, Constraint::Presence)),
        ("boolean" | "not", []) => Some(Term::Question(address, Constraint::Truthiness)),
        ("contains", [part]) => Some(Term::Question(
            address,
            Constraint::Match(Pattern::containing(fold_constant(part)?.as_str()?)),
        )),
        _ => None,
    }
}

/// What comparing `term` with each of `constants` asks of the value that it reads.
fn list_comparison_constraints(
    term: Term,
    constants: &[PartialValue],
    ordered: bool,
) -> Vec<(ReferencePath, Vec<Constraint>)> {
    let numbers = constants.iter().map(|constant| constant.as_f64().unwrap_or_default());
    let compared = |constant: &PartialValue| {
        if ordered {
            Constraint::Order(constant.clone())
        } else {
            Constraint::Equal(constant.clone())
        }
    };
    vec![match term {
        Term::Constant(_) => return Vec::new(),
        Term::Path(address) => (address, constants.iter().map(compared).collect()),
        Term::Number(address) => (address, numbers.map(Constraint::Numeral).collect()),
        Term::Count(address) => (address, numbers.map(Constraint::Count).collect()),
        Term::Question(address, ask) => (address, vec![ask]),
    }]
}

/// `None` outside the covered language.
fn list_condition_constraints(
    expression: &Expression,
    is_whole: bool,
) -> Option<Vec<(ReferencePath, Vec<Constraint>)>> {
    // With literal branches, as in `x ? true : false`, only the truthiness of `x` matters.
    if let Syntax::Conditional { condition, then, otherwise: Some(otherwise) } = expression.syntax()
        && [then, otherwise].iter().all(|branch| matches!(branch.syntax(), Syntax::Literal(_)))
    {
        return list_condition_constraints(condition, false);
    }
    let Syntax::Comparison(comparator, sides) = expression.syntax() else {
        return Some(match parse_term(expression)? {
            Term::Path(address) => {
                vec![(
                    address,
                    vec![if is_whole {
                        Constraint::Type(ValueType::Boolean)
                    } else {
                        Constraint::Truthiness
                    }],
                )]
            }
            other => list_comparison_constraints(other, &[0.into()], false),
        });
    };
    let [lhs, rhs] = &**sides;
    let is_in = *comparator == Comparator::In;
    if is_in && let Syntax::List(items) = rhs.syntax() {
        return Some(list_comparison_constraints(
            parse_term(lhs)?,
            &items.iter().map(fold_constant).collect::<Option<Vec<_>>>()?,
            false,
        ));
    }
    let ordered = comparator.is_ordering();
    let paired = |term: Term| match term {
        Term::Path(address) if ordered => Some((
            address,
            vec![
                Constraint::Type(ValueType::Number),
                Constraint::Pair { as_strings: true, ordered },
            ],
        )),
        Term::Path(address) => {
            Some((address, vec![Constraint::Pair { as_strings: true, ordered }]))
        }
        Term::Number(address) => Some((
            address,
            vec![
                Constraint::Numeral(0.0),
                Constraint::Numeral(1.0),
                Constraint::Pair { as_strings: false, ordered },
            ],
        )),
        _ => None,
    };
    match (parse_term(lhs)?, parse_term(rhs)?) {
        (Term::Constant(member), Term::Path(address)) if is_in => {
            Some(vec![(address, vec![Constraint::Member(member)])])
        }
        (Term::Constant(constant), other) | (other, Term::Constant(constant)) => {
            Some(list_comparison_constraints(other, &[constant], ordered))
        }
        _ if is_in => None,
        (left, right) => Some(vec![paired(left)?, paired(right)?]),
    }
}

/// Like [`guessed_reads`], with the arrays and objects that make `condition` true or false.
fn guess_condition_reads(condition: &Expression) -> Vec<(ReferencePath, Vec<Constraint>)> {
    let mut reads = guess_constraints(condition);
    let invert = |truth: bool| invert_expression(condition, &[], &Requirement::Equal(truth.into()));
    for preimage in [true, false].into_iter().flat_map(invert) {
        for (read, constraints) in &mut reads {
            let mut sample = PartialValue::Null;
            for (path, requirement) in &preimage {
                if path.starts_with(read) && is_buildable(path) {
                    let steps = &path.steps[read.steps.len()..];
                    if !requirement.is_met_by(sample.find(steps).filter(|value| !value.is_null())) {
                        sample.put(steps, requirement.get_value().cloned());
                    }
                }
            }
            if sample.is_array() || sample.is_object() {
                constraints.push(Constraint::Sample(sample));
            }
        }
    }
    reads
}

/// The paths in a call of `States.*` functions, each with a value that its function takes.
fn list_argument_constraints(
    argument: &Argument,
    sample: Option<PartialValue>,
) -> Vec<(ReferencePath, Vec<Constraint>)> {
    let (name, arguments) = match argument {
        Argument::Path(path) => {
            return vec![(
                path.address.clone(),
                sample.map(Constraint::Sample).into_iter().collect(),
            )];
        }
        Argument::Call(name, arguments) => (*name, arguments),
        Argument::Literal(_) | Argument::Text(_) | Argument::MalformedTemplate => {
            return Vec::new();
        }
    };
    let mut reads = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        let sample = match (name, position) {
            ("ArrayGetItem", 1) => Some(value!(0)),
            ("MathRandom" | "ArrayRange", 1) => Some(value!(2)),
            ("MathAdd" | "MathRandom" | "ArrayRange", _) | ("ArrayPartition", 1) => Some(value!(1)),
            (
                "ArrayContains" | "ArrayGetItem" | "ArrayLength" | "ArrayPartition" | "ArrayUnique",
                0,
            ) => Some(value!(["example"])),
            ("JsonMerge", _) => Some(value!({})),
            ("StringToJson", _) => Some(value!("{}")),
            ("Base64Decode", _) => Some(value!("e30=")),
            ("Hash", 1) => Some(value!("SHA-256")),
            ("Base64Encode" | "StringSplit" | "Hash", _) => Some(value!("example")),
            _ => None,
        };
        reads.extend(list_argument_constraints(argument, sample));
    }
    reads
}
