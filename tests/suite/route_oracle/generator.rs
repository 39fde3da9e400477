//! Random machines of every state type in both query languages, with inputs and mocks for them.
//!
//! Machines and data share a few member names and constants, so random runs take most branches.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const INVOKE_RESOURCE: &str = "arn:aws:states:::lambda:invoke";
pub(super) const FUNCTION_RESOURCE: &str = "arn:aws:lambda:eu-west-1:123456789012:function:work";
const WAIT_SECONDS: u32 = 60;

/// Separates the name of a Map or Parallel state from the names of the states inside it.
pub(super) const SCOPE_SEPARATOR: char = '_';

pub(super) struct Generator {
    random: Rng,
    is_jsonata: bool,
}

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self { is_jsonata: random.bool(), random }
    }

    pub(super) fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> T {
        self.random.choice(Vec::from_iter(items)).unwrap()
    }

    /// The first state assigns the variable `$v`. The exits of a state have distinct targets, so
    /// a step's `next` identifies its rule or catcher. Every cycle contains a Wait, so the
    /// machine's timeout ends an endless loop long before the event limit.
    pub(super) fn generate_machine(&mut self) -> Value {
        let mut machine = self.generate_scope("", 0);
        let initial = self.pick([json!(1), json!("x"), json!({"a": 1})]);
        machine["States"]["Start"] =
            json!({"Type": "Pass", "Assign": {"v": initial}, "Next": "S0"});
        machine["StartAt"] = "Start".into();
        machine["TimeoutSeconds"] = (WAIT_SECONDS * 6).into();
        machine["QueryLanguage"] = if self.is_jsonata { "JSONata" } else { "JSONPath" }.into();
        machine
    }

    fn generate_scope(&mut self, prefix: &str, depth: usize) -> Value {
        let state_count = if depth == 0 { self.random.usize(2..=5) } else { 2 };
        let names: Vec<String> =
            (0..=state_count).map(|index| format!("{prefix}S{index}")).collect();
        let mut states = Map::new();
        for (index, name) in names[..state_count].iter().enumerate() {
            let kind = if index + 1 == state_count { 0 } else { self.random.u8(..12) };
            let mut state = match kind {
                0..=2 => self.generate_choice(),
                3..=5 => self.generate_task(depth),
                6 if depth == 0 => self.generate_map(name),
                7 if depth == 0 => self.generate_parallel(name),
                _ => self.add_data_flow(json!({"Type": "Pass"}), depth),
            };
            let is_choice = state["Type"] == "Choice";
            state[if is_choice { "Default" } else { "Next" }] = names[index + 1].clone().into();
            let exits = state.get_mut(if is_choice { "Choices" } else { "Catch" });
            for (exit_index, exit) in
                exits.and_then(Value::as_array_mut).into_iter().flatten().enumerate()
            {
                let target_name = format!("{name}E{exit_index}");
                let later = self.pick(&names[index + 1..]);
                let target = match self.random.u8(..8) {
                    0 | 1 if is_choice => {
                        let earlier = self.pick(&names[index.saturating_sub(1)..=index]);
                        let wait_name = format!("{target_name}W");
                        states.insert(
                            wait_name.clone(),
                            json!({"Type": "Wait", "Seconds": WAIT_SECONDS, "Next": earlier}),
                        );
                        self.generate_polling_task(&wait_name, &names[state_count])
                    }
                    2 => json!({"Type": "Succeed"}),
                    3 | 4 => self.add_data_flow(json!({"Type": "Pass", "Next": later}), depth),
                    _ => json!({"Type": "Pass", "Next": later}),
                };
                states.insert(target_name.clone(), target);
                exit["Next"] = target_name.into();
            }
            states.insert(name.clone(), state);
        }
        states.insert(names[state_count].clone(), json!({"Type": "Succeed"}));
        json!({"StartAt": names[0], "States": states})
    }

    fn generate_polling_task(&mut self, next: &str, catcher_next: &str) -> Value {
        let mut task = json!({"Type": "Task", "Resource": FUNCTION_RESOURCE, "Next": next});
        if self.random.u8(..3) == 0 {
            let error = self.pick(["Declined", "States.TaskFailed", "States.ALL"]);
            task["Catch"] = json!([{"ErrorEquals": [error], "Next": catcher_next}]);
        }
        if self.is_jsonata {
            task["Output"] = self
                .pick([
                    "{% $states.input %}",
                    "{% $states.result %}",
                    "{% $merge([$states.input, {'b': $states.result}]) %}",
                ])
                .into();
        } else {
            task["ResultPath"] = self.pick([json!(null), json!("$.a"), json!("$.b")]);
        }
        task
    }

    fn generate_task(&mut self, depth: usize) -> Value {
        let mut task = json!({"Type": "Task", "Resource": FUNCTION_RESOURCE});
        if self.random.u8(..3) == 0 {
            task["Resource"] = INVOKE_RESOURCE.into();
            task[if self.is_jsonata { "Arguments" } else { "Parameters" }] =
                json!({"FunctionName": "work"});
        }
        let task = self.add_data_flow(task, depth);
        self.add_catchers(task)
    }

    fn generate_map(&mut self, name: &str) -> Value {
        let processor = self.generate_scope(&format!("{name}{SCOPE_SEPARATOR}"), 1);
        let mut map = json!({"Type": "Map", "ItemProcessor": processor});
        let selector = if self.is_jsonata {
            map["Items"] =
                self.pick([json!("{% $states.input.list %}"), json!([{"a": 1}, {"b": 2}])]);
            json!({"a": "{% $states.context.Map.Item.Value %}", "b": "{% $states.context.Map.Item.Index %}"})
        } else {
            map["ItemsPath"] = self.pick(["$.list", "$.list", "$"]).into();
            json!({"a.$": "$$.Map.Item.Value", "b.$": "$$.Map.Item.Index"})
        };
        if self.random.bool() {
            map["ItemSelector"] = selector;
        }
        let map = self.add_data_flow(map, 0);
        self.add_catchers(map)
    }

    fn generate_parallel(&mut self, name: &str) -> Value {
        let branches = ["L", "R"]
            .map(|side| self.generate_scope(&format!("{name}{SCOPE_SEPARATOR}{side}"), 1));
        let parallel = self.add_data_flow(json!({"Type": "Parallel", "Branches": branches}), 0);
        self.add_catchers(parallel)
    }

    fn add_catchers(&mut self, mut state: Value) -> Value {
        let errors = self.pick([
            &[][..],
            &[],
            &["Declined"],
            &["States.TaskFailed"],
            &["States.ALL"],
            &["States.TaskFailed", "Declined"],
            &["States.TaskFailed", "States.Timeout", "States.ALL"],
        ]);
        let catchers = errors.iter().map(|error| {
            if self.is_jsonata {
                let output = self.pick([
                    "$states.input",
                    "$states.errorOutput",
                    "$states.errorOutput.a",
                    "{'a': $states.errorOutput.Error}",
                    "$merge([$states.input, {'b': $states.errorOutput}])",
                ]);
                json!({"ErrorEquals": [error], "Output": format!("{{% {output} %}}")})
            } else {
                json!({"ErrorEquals": [error], "ResultPath": self.pick([json!(null), json!("$"), json!("$.b")])})
            }
        });
        if !errors.is_empty() {
            state["Catch"] = catchers.collect();
        }
        state
    }

    /// Adds the fields that compute the output and, if `depth` is 0, may assign `$v`.
    fn add_data_flow(&mut self, mut state: Value, depth: usize) -> Value {
        let has_result = state["Type"] != "Pass";
        let assigns = depth == 0 && self.random.u8(..4) == 0;
        let (key, constant, path) = (self.pick(["a", "b"]), self.pick_constant(), self.pick_path());
        if self.is_jsonata {
            let source = if has_result { "$states.result" } else { "$states.input" };
            let value = self.pick([
                constant.to_string(),
                source.to_owned(),
                format!("{source}.{key}"),
                path.clone(),
                format!("{path} = 1 ? 'x' : 'y'"),
                format!("{path} ? {path} : {{}}"),
                format!("$exists({path}) ? {path} : {constant}"),
                "$states.input.list[a > 0].b".to_owned(),
            ]);
            let output = self.pick([
                json!("{% $states.input %}"),
                json!(format!("{{% {source} %}}")),
                json!({key: format!("{{% {value} %}}")}),
                json!({"a": constant, "b": format!("{{% {value} %}}")}),
                json!(format!("{{% $merge([$states.input, {{'{key}': {value}}}]) %}}")),
                json!(format!("{{% $merge([{{'{key}': {constant}}}, {source}]) %}}")),
                json!(format!("{{% $merge([$states.input, {source}]) %}}")),
            ]);
            state["Output"] = output;
            if assigns {
                state["Assign"] = json!({"v": format!("{{% {value} %}}")});
            }
            return state;
        }
        let defaults = format!("States.StringToJson('{}')", json!({key: constant}));
        let value = self.pick([
            path.clone(),
            path.clone(),
            "$".to_owned(),
            format!("States.JsonMerge({defaults}, $, false)"),
            format!("States.JsonMerge($, {defaults}, false)"),
            format!("States.MathAdd({path}, 1)"),
            "States.ArrayGetItem($.list, 0)".to_owned(),
            format!("States.ArrayGetItem(States.StringSplit({path}, '/'), 0)"),
        ]);
        let template_field = if has_result { "ResultSelector" } else { "Parameters" };
        match self.random.u8(..6) {
            0 | 1 if has_result => {}
            0 | 1 => state["Result"] = self.pick([constant.clone(), json!({key: constant})]),
            2 | 3 => {
                state[template_field] = json!({"a.$": value});
                state["OutputPath"] = "$.a".into();
            }
            _ => state[template_field] = json!({format!("{key}.$"): value}),
        }
        if state.get("OutputPath").is_none() {
            state["ResultPath"] = self.pick(["$", "$.a", "$.b"]).into();
        }
        if assigns {
            state["Assign"] = self.pick([json!({"v": constant}), json!({"v.$": path})]);
        }
        state
    }

    fn generate_choice(&mut self) -> Value {
        let rule_count = self.random.usize(1..=2);
        let rules = (0..rule_count).map(|_| {
            if self.is_jsonata {
                json!({"Condition": format!("{{% {} %}}", self.generate_condition(true))})
            } else {
                self.generate_rule(true)
            }
        });
        json!({"Type": "Choice", "Choices": rules.collect::<Value>()})
    }

    fn generate_rule(&mut self, allows_operands: bool) -> Value {
        let path = self.pick_path();
        let comparison = match self.pick_constant() {
            Value::String(text) => json!({"Variable": path, "StringEquals": text}),
            number => {
                json!({"Variable": path, self.pick(["NumericEquals", "NumericLessThan"]): number})
            }
        };
        match self.random.u8(..8) {
            0 => json!({"Variable": path, "IsPresent": self.random.bool()}),
            1 => json!({"And": [{"Variable": path, "IsPresent": true}, comparison]}),
            2 => json!({"Not": comparison}),
            3 if allows_operands => {
                json!({self.pick(["And", "Or"]): [comparison, self.generate_rule(false)]})
            }
            _ => comparison,
        }
    }

    fn generate_condition(&mut self, allows_operands: bool) -> String {
        let (path, constant) = (self.pick_path(), self.pick_constant());
        match self.random.u8(..10) {
            0 => format!("$exists({path})"),
            1 => format!("$not($exists({path}))"),
            2 => format!("{path} > 1"),
            9 if path.ends_with(".b") => format!("($exists({path}) and {path}[0] = {constant})"),
            3 if !allows_operands => format!("$not({path} > 1)"),
            3..=5 if allows_operands => {
                let [left, right] = [(); 2].map(|()| self.generate_condition(false));
                format!("{left} {} {right}", self.pick(["and", "or"]))
            }
            _ => format!("{path} {} {constant}", self.pick(["=", "=", "!="])),
        }
    }

    fn pick_path(&mut self) -> String {
        if self.random.u8(..8) == 0 {
            return self.pick(["$v", "$v", "$v.a"]).to_owned();
        }
        let root = if self.is_jsonata { "$states.input" } else { "$" };
        if self.random.u8(..16) == 0 {
            return format!("{root}[0].a");
        }
        format!("{root}.{}", self.pick(["a", "a", "a", "a", "b", "b", "a.b", "b.a", "a[0]"]))
    }

    fn pick_constant(&mut self) -> Value {
        self.pick([json!(1), json!(1), json!(2), json!("x")])
    }

    fn generate_value(&mut self, depth: usize) -> Value {
        match self.random.u8(..10) {
            0..=2 if depth > 0 => self.generate_object(depth - 1),
            3 if depth > 0 => json!([self.generate_value(depth - 1)]),
            4 => self.pick([json!(0), json!(3), json!("y"), json!(null), json!(true)]),
            _ => self.pick_constant(),
        }
    }

    fn generate_object(&mut self, depth: usize) -> Value {
        let mut object = json!({});
        for key in ["a", "b"] {
            if self.random.u8(..5) > 0 {
                object[key] = self.generate_value(depth);
            }
        }
        if depth > 0 && self.random.u8(..5) > 0 {
            let item_count = self.random.usize(..3);
            object["list"] = (0..item_count).map(|_| self.generate_object(depth - 1)).collect();
        }
        object
    }

    /// An object with `input` and `mocks`. Every Task throws from its fourth call on.
    pub(super) fn generate_scenario<'a>(
        &mut self,
        states: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> Value {
        let build_throw = |error: &str| json!({"Throw": {"Error": error, "Cause": "x"}});
        let mut mocks = json!({});
        for (name, task) in states.into_iter().filter(|(_, state)| state["Type"] == "Task") {
            for call_index in 0..3 {
                let payload = if self.random.u8(..4) == 0 {
                    self.generate_value(1)
                } else {
                    self.generate_object(1)
                };
                mocks[name][call_index.to_string()] = if self.random.u8(..4) == 0 {
                    build_throw(self.pick(["Declined", "x", "States.Timeout"]))
                } else if task["Resource"] == INVOKE_RESOURCE {
                    json!({"Return": {"ExecutedVersion": "$LATEST", "Payload": payload, "StatusCode": 200}})
                } else {
                    json!({"Return": payload})
                };
            }
            mocks[name]["3-999"] = build_throw("Exhausted");
        }
        let input = match self.random.u8(..8) {
            0 => json!({}),
            1 => (0..self.random.usize(..3)).map(|_| self.generate_object(1)).collect(),
            _ => self.generate_object(2),
        };
        json!({"input": input, "mocks": mocks})
    }
}
