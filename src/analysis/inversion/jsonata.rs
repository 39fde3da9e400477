//! Preimages of JSONata expressions.

use chrono::{DateTime, SecondsFormat};

use super::preimage::Requirement::{self, Absent, Equal, Present};
use super::preimage::{MAX_PREIMAGES, Preimage, combine_preimages};
use super::to_value_type;
use crate::definition::Expression;
use crate::definition::expression::signatures::Signature;
use crate::definition::expression::{Comparator, Lambda, Selection, Syntax, from_number};
use crate::eval::evaluate_constant;
use crate::value::{Accessor, PartialValue, value};

/// The most subexpressions that one inversion visits. A binding is visited once for each use.
const MAX_VISITS: usize = 200;

/// The most items that are generated for a count, or searched for a merged member.
const MAX_ITEMS: usize = 8;

const YEAR_2100_MILLIS: f64 = 4_102_444_800_000.0;

/// Lists preimages with which `rest` of the result of `expression` meets `requirement`.
pub(in crate::analysis) fn invert_expression(
    expression: &Expression,
    rest: &[Accessor],
    requirement: &Requirement,
) -> Vec<Preimage> {
    Inverter { remaining_visits: MAX_VISITS }.invert(expression, rest, requirement)
}

struct Inverter {
    remaining_visits: usize,
}

impl Inverter {
    fn invert(
        &mut self,
        expression: &Expression,
        rest: &[Accessor],
        requirement: &Requirement,
    ) -> Vec<Preimage> {
        let Some(remaining_visits) = self.remaining_visits.checked_sub(1) else {
            return Vec::new();
        };
        self.remaining_visits = remaining_visits;
        let truth = if let Equal(value) = requirement { value.as_bool() } else { None };
        let mut preimages = match (expression.syntax(), rest, truth) {
            (Syntax::Read(address), ..) => vec![vec![(address.join(rest), requirement.clone())]],
            (Syntax::Literal(value), ..) if requirement.is_met_by(value.find(rest)) => {
                vec![Vec::new()]
            }
            (Syntax::Object(members), [Accessor::Key(key), rest @ ..], _)
                if let Some((_, member)) = members.iter().find(|(name, _)| **name == **key) =>
            {
                self.invert(member, rest, requirement)
            }
            // `[x]` is `x` itself if that is an array, so either may meet the requirement.
            (Syntax::List(items), ..) if let [item] = &items[..] => {
                let in_item = rest.split_first().filter(|(index, _)| **index == Accessor::Index(0));
                let in_item = in_item.map(|(_, rest)| self.invert(item, rest, requirement));
                [in_item.unwrap_or_default(), self.invert(item, rest, requirement)].concat()
            }
            (Syntax::List(items), [index, rest @ ..], _)
                if let Some(item) = index.position(items.len()).and_then(|at| items.get(at)) =>
            {
                self.invert(item, rest, requirement)
            }
            (Syntax::Conditional { condition, then, otherwise }, ..) => {
                let mut preimages = Vec::new();
                for (branch, truth) in [(Some(then), true), (otherwise.as_ref(), false)] {
                    let results = branch.map(|branch| self.invert(branch, rest, requirement));
                    if let Some(results) = results.filter(|results| !results.is_empty()) {
                        preimages
                            .extend(combine_preimages([self.decide(condition, truth), results]));
                    }
                }
                preimages
            }
            // If both operands have the truth value, so do their conjunction and their disjunction.
            (Syntax::Logic(sides), [], Some(truth)) => {
                let [left, right] = sides.each_ref().map(|side| self.decide(side, truth));
                [combine_preimages([left.clone(), right.clone()]), left, right].concat()
            }
            (Syntax::Comparison(comparator, sides), [], Some(truth)) => {
                self.invert_comparison(*comparator, sides, truth)
            }
            (Syntax::Arithmetic(sides), [], _) if matches!(requirement, Present(_)) => {
                let number = Present(1.into());
                combine_preimages(sides.each_ref().map(|side| self.invert(side, &[], &number)))
            }
            _ if let Some(selection) = expression.to_selection() => {
                self.invert_selection(&selection, rest, requirement)
            }
            (Syntax::Call(name, arguments), ..) => {
                self.invert_call(name, arguments, rest, requirement).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        preimages.truncate(MAX_PREIMAGES);
        preimages
    }

    fn decide(&mut self, condition: &Expression, truth: bool) -> Vec<Preimage> {
        self.invert(condition, &[], &Equal(truth.into()))
    }

    /// Lists the preimages of each of `requirements` in turn.
    fn invert_any(&mut self, operand: &Expression, requirements: &[Requirement]) -> Vec<Preimage> {
        requirements.iter().flat_map(|requirement| self.invert(operand, &[], requirement)).collect()
    }

    fn invert_comparison(
        &mut self,
        comparator: Comparator,
        [left, right]: &[Expression; 2],
        truth: bool,
    ) -> Vec<Preimage> {
        match (evaluate_constant(left), evaluate_constant(right)) {
            (_, Some(constant)) => {
                self.invert_any(left, &list_operands(comparator, constant, truth, 1.0))
            }
            (Some(item), _) if comparator == Comparator::In => {
                self.invert(right, &[], &Equal(if truth { value!([item]) } else { value!([]) }))
            }
            (Some(constant), _) => {
                self.invert_any(right, &list_operands(comparator, constant, truth, -1.0))
            }
            // An operand that reads nothing and is no constant usually depends on the clock.
            (None, None)
                if let Some(index) =
                    [right, left].iter().position(|side| side.reads.is_empty()) =>
            {
                let instants = [0.0, YEAR_2100_MILLIS].map(|millis| Equal(from_number(millis)));
                self.invert_any([left, right][index], &instants)
            }
            (None, None) => combine_preimages([
                self.invert(right, &[], &Equal(1.into())),
                self.invert_any(left, &list_operands(comparator, 1.into(), truth, 1.0)),
            ]),
        }
    }

    fn invert_call(
        &mut self,
        name: &str,
        arguments: &[Expression],
        rest: &[Accessor],
        requirement: &Requirement,
    ) -> Option<Vec<Preimage>> {
        let (operand, others) = arguments.split_first()?;
        let constant = others.first().and_then(evaluate_constant);
        let result = if let (Equal(value), []) = (requirement, rest) { Some(value) } else { None };
        let count = result.and_then(|count| usize::try_from(count.as_i64()?).ok());
        let operand_requirements = match (name, result.and_then(PartialValue::as_bool)) {
            ("not", Some(truth)) => vec![Equal((!truth).into())],
            ("exists", Some(true)) => vec![Present("example".into())],
            ("exists", Some(false)) => vec![Absent],
            ("contains", Some(truth)) => list_operands(Comparator::Equal, constant?, truth, 1.0),
            ("count", _) => {
                let count = count.filter(|count| *count <= MAX_ITEMS)?;
                vec![Equal(PartialValue::list(vec![value!({}); count]))]
            }
            ("parse", _) if let Some(value) = requirement.get_value() => {
                let mut document = PartialValue::default();
                document.put(rest, Some(value.clone()));
                let text = document.to_string().into();
                vec![if rest.is_empty() { requirement.map(|_| text) } else { Equal(text) }]
            }
            ("split", _) if let [Accessor::Index(index @ 0..100)] = rest => {
                let prefix = format!("example{}", constant?.as_str()?).repeat(*index as usize);
                vec![Equal(format!("{prefix}{}", requirement.get_value()?.as_str()?).into())]
            }
            ("toMillis", _) if let Some(millis) = result.and_then(PartialValue::as_i64) => {
                let instant = DateTime::from_timestamp_millis(millis)?;
                vec![Equal(instant.to_rfc3339_opts(SecondsFormat::AutoSi, true).into())]
            }
            ("lookup", _) => {
                let path = [&[Accessor::Key(constant?.as_str()?.into())], rest].concat();
                return Some(self.invert(operand, &path, requirement));
            }
            ("merge", _) if !rest.is_empty() => {
                let paths = (0..MAX_ITEMS as i64).map(|at| [&[Accessor::Index(at)], rest].concat());
                return Some(
                    paths.flat_map(|path| self.invert(operand, &path, requirement)).collect(),
                );
            }
            _ if rest.is_empty()
                && matches!(requirement, Present(_))
                && let Some(value_type) = to_value_type(Signature::find(name)?.parameter) =>
            {
                vec![Present(value_type.get_example()?)]
            }
            // Most other functions are the identity on some values, as `$lowercase` and `$sort` are.
            _ => return Some(self.invert(operand, rest, requirement)),
        };
        Some(self.invert_any(operand, &operand_requirements))
    }

    fn invert_selection(
        &mut self,
        selection: &Selection,
        rest: &[Accessor],
        requirement: &Requirement,
    ) -> Vec<Preimage> {
        let items = if let Equal(value) = requirement { value.as_list() } else { None };
        let Some((length, predicate)) = selection.filters.last() else {
            return self.invert_item(selection, &selection.steps, rest, requirement);
        };
        // The items that pass the last filter are the items of the result.
        let locate_item = |index: i64| {
            let mut steps = selection.steps.clone();
            steps[length - 1] = Accessor::Index(index);
            steps
        };
        match (rest, requirement, items) {
            ([], Absent, _) | ([], _, Some([])) => {
                let failing = self.decide(&predicate.body, false);
                let steps = &selection.steps[..*length];
                let emptied =
                    self.invert(&selection.source, &steps[..length - 1], &Equal(value!([])));
                [self.substitute(failing, predicate, &selection.source, steps), emptied].concat()
            }
            ([], _, Some(items)) => combine_preimages((0..).zip(items).map(|(index, item)| {
                self.invert_item(selection, &locate_item(index), &[], &Present(item.clone()))
            })),
            ([Accessor::Index(index), rest @ ..], ..) => {
                self.invert_item(selection, &locate_item(*index), rest, requirement)
            }
            _ => self.invert_item(selection, &selection.steps, rest, requirement),
        }
    }

    /// The value at `steps` of the source must pass the filters and meet `requirement`.
    fn invert_item(
        &mut self,
        selection: &Selection,
        steps: &[Accessor],
        rest: &[Accessor],
        requirement: &Requirement,
    ) -> Vec<Preimage> {
        let source = &selection.source;
        let mut factors = Vec::new();
        for (length, predicate) in &selection.filters {
            let passing = self.decide(&predicate.body, true);
            factors.push(self.substitute(passing, predicate, source, &steps[..*length]));
        }
        factors.push(match &selection.projection {
            None => self.invert(source, &[steps, rest].concat(), requirement),
            Some(projection) => {
                let results = self.invert(&projection.body, rest, requirement);
                let results = self.substitute(results, projection, source, steps);
                let presence = (*requirement != Absent && !steps.is_empty())
                    .then(|| self.invert(source, steps, &Present(value!({}))));
                combine_preimages([results, presence.unwrap_or_default()])
            }
        });
        combine_preimages(factors)
    }

    /// Rewrites requirements on the parameter of `function` as those on `steps` of `argument`.
    fn substitute(
        &mut self,
        preimages: Vec<Preimage>,
        function: &Lambda,
        argument: &Expression,
        steps: &[Accessor],
    ) -> Vec<Preimage> {
        let mut substitute_one = |preimage: Preimage| {
            combine_preimages(preimage.into_iter().map(|(path, requirement)| {
                if path.variable() == Some(&function.parameter) {
                    self.invert(argument, &[steps, &path.steps[1..]].concat(), &requirement)
                } else {
                    vec![vec![(path, requirement)]]
                }
            }))
        };
        preimages.into_iter().flat_map(&mut substitute_one).collect()
    }
}

/// Lists operands whose comparison with `constant` gives `truth`. `direction` is 1 if `constant` is
/// the right operand, and -1 if it is the left one.
pub(super) fn list_operands(
    comparator: Comparator,
    constant: PartialValue,
    truth: bool,
    direction: f64,
) -> Vec<Requirement> {
    let offset = match (comparator, truth) {
        (Comparator::In, true) if let Some(items) = constant.as_list() => {
            return items.iter().take(MAX_ITEMS).cloned().map(Equal).collect();
        }
        (Comparator::Equal | Comparator::In | Comparator::LessOrEqual, true)
        | (Comparator::GreaterOrEqual, true)
        | (Comparator::NotEqual | Comparator::Less | Comparator::Greater, false) => {
            return vec![Equal(constant)];
        }
        (Comparator::Less, true) | (Comparator::GreaterOrEqual, false) => -direction,
        _ => direction,
    };
    let other = match &constant {
        PartialValue::Bool(flag) => (!flag).into(),
        _ if let Some(number) = constant.as_f64() => {
            return vec![Equal(from_number(number + offset))];
        }
        _ if comparator == Comparator::In => "other".into(),
        PartialValue::Array(_) => value!([{"other": 1}]),
        PartialValue::Object(_) => value!({"other": 1}),
        _ => "other".into(),
    };
    vec![Present(other.clone()), Equal(other)]
}
