//! Small random states, and every input over a small set of values.

use fastrand::Rng;
use serde_json::{Value, json};

const TIMES: [&str; 2] = ["2026-03-02T09:00:00Z", "2026-03-02T10:00:00Z"];
const RELATIONS: [&str; 5] =
    ["Equals", "LessThan", "GreaterThan", "LessThanEquals", "GreaterThanEquals"];

pub(crate) struct Generator {
    random: Rng,
    /// Relative to the input, as in `a.b`.
    paths: &'static [&'static str],
}

impl Generator {
    /// With `is_nested`, rules also read inside the values that they compare.
    pub(crate) fn new(seed: u64, is_nested: bool) -> Self {
        Self {
            random: Rng::with_seed(seed),
            paths: if is_nested { &["a", "b", "a.x", "a[0]", "b.x"] } else { &["a", "b"] },
        }
    }

    pub(crate) fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    pub(crate) fn state(&mut self, is_jsonata: bool) -> Value {
        let rules = (0..self.random.usize(1..=4)).map(|_| {
            let mut rule = if is_jsonata {
                json!({"Condition": format!("{{% {} %}}", self.condition(2))})
            } else {
                self.rule(2)
            };
            rule["Next"] = self.pick(&["X", "Y"]).into();
            rule
        });
        json!({"Type": "Choice", "Choices": rules.collect::<Value>(), "Default": self.pick(&["X", "Z"])})
    }

    fn rule(&mut self, depth: usize) -> Value {
        match self.random.usize(..8) {
            0 if depth > 0 => json!({"Not": self.rule(depth - 1)}),
            1 | 2 if depth > 0 => {
                json!({self.pick(&["And", "Or"]): [self.rule(depth - 1), self.rule(depth - 1)]})
            }
            _ => {
                let relation = self.pick(&RELATIONS);
                let (operator, operand) = match self.random.usize(..9) {
                    0 | 1 => (format!("Numeric{relation}"), json!(self.pick(&[0, 1, 2]))),
                    2 => (format!("String{relation}"), json!(self.pick(&["a", "ab", TIMES[0]]))),
                    3 => (format!("Timestamp{relation}"), json!(self.pick(&TIMES))),
                    4 => ("StringMatches".to_owned(), json!(self.pick(&["a*", "*b", "*", "2*"]))),
                    5 => (
                        format!("{}{relation}Path", self.pick(&["Numeric", "String", "Timestamp"])),
                        json!(format!("$.{}", self.pick(self.paths))),
                    ),
                    _ => (
                        self.pick(&[
                            "IsPresent",
                            "IsPresent",
                            "IsNull",
                            "IsString",
                            "IsNumeric",
                            "IsTimestamp",
                            "BooleanEquals",
                        ])
                        .to_owned(),
                        json!(self.random.bool()),
                    ),
                };
                json!({"Variable": format!("$.{}", self.pick(self.paths)), operator: operand})
            }
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        let [path, other] = [(); 2].map(|()| format!("$states.input.{}", self.pick(self.paths)));
        let operator = self.pick(&["=", "=", "!=", "<", ">", "<=", ">="]);
        match self.random.usize(..if self.paths.len() > 2 { 16 } else { 14 }) {
            0 if depth > 0 => format!("$not({})", self.condition(depth - 1)),
            1..=4 if depth > 0 => {
                format!(
                    "({} {} {})",
                    self.condition(depth - 1),
                    self.pick(&["and", "or"]),
                    self.condition(depth - 1)
                )
            }
            5 => format!("$exists({path})"),
            6 => format!("{path} in [1, 'a']"),
            7 => format!("$count({path}) {operator} {}", self.pick(&[0, 1, 2])),
            8 => format!("$number({path}) {operator} 1"),
            9 => format!("$contains({path}, '{}')", self.pick(&["a", "b"])),
            10 => self.pick(&[format!("{path} {operator} {other}"), format!("1 in {path}"), path]),
            14 => format!("$number({path}) {operator} {other}"),
            15 => self.pick(&[
                format!("$boolean({path})"),
                format!("$count({path}) {operator} {other}"),
                format!("{path} in {other}"),
                format!("{path} + 1 {operator} {other}"),
            ]),
            _ => format!(
                "{path} {operator} {}",
                self.pick(&["0", "1", "2", "'a'", "'ab'", "true", "null"])
            ),
        }
    }
}

/// Every object that has or lacks `a` and `b`, over values on each side of the generator's
/// constants.
pub(crate) fn inputs() -> Vec<Value> {
    let values = json!([
        null, true, false, -1, 0, 0.5, 1, 1.5, 2, 3, "", "1", "2", "a", "aa", "ab", "abb", "b", "c", TIMES[0], TIMES[1],
        "2026-03-02T10:00:00+01:00", "2026-03-02T09:30:00Z", "2027-01-01T00:00:00Z", "1999-01-01T00:00:00Z",
        {}, {"x": 1}, {"x": "a"}, {"x": null}, [], [1], ["a"], [0, 0], [1, 2, 3], [{"x": 1}], [{"x": 1}, {}], [[1]]
    ]);
    let slots: Vec<Option<&Value>> =
        values.as_array().unwrap().iter().map(Some).chain([None]).collect();
    let object = |a: Option<&Value>, b: Option<&Value>| {
        [("a", a), ("b", b)]
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?.clone())))
            .collect()
    };
    slots.iter().flat_map(|a| slots.iter().map(|b| object(*a, *b))).collect()
}
