//! Every concrete value of a run belongs to its inferred type.

use serde_json::{Value, json};
use sfnwhy::analysis::types::{TypeEnvironment, TypeInference};
use sfnwhy::definition::{Machine, Path, PathEdge};
use sfnwhy::eval::{Environment, InProcess, read_as_jsonata};
use sfnwhy::execution::run;
use sfnwhy::value::Language;
use sfnwhy::workspace::cases::Case;

use super::generator::Generator;
use crate::property::{Evidence, Verdict, check_property};
use crate::support::{environment, load};

const PATHS: [&str; 9] =
    ["$", "$.a", "$.b", "$.a.b", "$.b.a", "$.a[0]", "$.list[0].a", "$v", "$v.a"];

/// Reads each of [`PATHS`] in both languages.
fn verify_data(types: &TypeEnvironment, data: &Environment) -> Verdict {
    for text in PATHS {
        let path = Path::parse(text).unwrap().address;
        for (language, value) in [
            (Language::JsonPath, data.at(&path)),
            (Language::Jsonata, read_as_jsonata(&path, data)),
        ] {
            let inferred = types.get_path_type_in(&path, language);
            if !inferred.admits(value.as_ref()) {
                return Err(format!("{text} in {language:?} is {value:?}, not {inferred:?}"));
            }
        }
    }
    Ok(true)
}

/// Runs `scenario`, and checks the entry, the transition and the output of every step.
fn verify_run(machine: &Machine, types: &TypeInference, mut scenario: Value) -> Verdict {
    scenario["expect"] = json!({});
    let case: Case = serde_json::from_value(scenario).unwrap();
    let plan = case.create_run_config(machine, &environment(json!({}))).unwrap();
    let timeline = run(machine, &plan, &mut InProcess::default());
    let mut has_output = false;
    for step in &timeline.steps {
        let state = machine.state(&step.state).unwrap().id;
        let at_step = |reason: String| format!("{}: {reason}", step.state);
        let mut data = Environment::default();
        data.input = step.input.data().unwrap();
        data.variables = step.variables.values.clone();
        let entry = types.get_entry(state).ok_or_else(|| at_step("no entry type".into()))?;
        verify_data(entry, &data).map_err(at_step)?;
        let (Some(transition), Some(output)) = (step.transition, &step.output) else { continue };
        if !types.is_feasible(PathEdge { state, transition: step.transition }) {
            return Err(at_step(format!("{transition:?} is inferred to be infeasible")));
        }
        verify_data(types.get_narrowed_entry(state, transition).unwrap(), &data)
            .map_err(at_step)?;
        data.input = output.data().unwrap();
        data.variables = data.variables.merged(&step.assigned.clone().unwrap_or_default());
        let exit =
            types.get_output(state, transition).ok_or_else(|| at_step("no output type".into()))?;
        has_output |= verify_data(exit, &data).map_err(at_step)?;
    }
    Ok(has_output)
}

fn verify_machine(
    generator: &mut Generator,
    definition: &Value,
    runs: usize,
    evidence: &mut Evidence,
) {
    let project = load(&definition.to_string()).unwrap();
    let machine = &project.machines[0];
    let types = TypeInference::new(machine);
    let mut states = Vec::new();
    let mut scopes = vec![definition];
    while let Some(scope) = scopes.pop() {
        for (name, state) in scope["States"].as_object().unwrap() {
            scopes.extend(state.get("ItemProcessor"));
            scopes.extend(state["Branches"].as_array().into_iter().flatten());
            states.push((name, state));
        }
    }
    for _ in 0..runs {
        let scenario = generator.generate_scenario(states.iter().copied());
        let verdict = verify_run(machine, &types, scenario.clone());
        evidence.record("run", verdict, format_args!("{scenario}\n{definition}"));
    }
}

#[test]
fn every_value_of_a_run_has_its_inferred_type() {
    check_property(20, &["run"], |seed, evidence| {
        let mut generator = Generator::new(seed);
        let definition = generator.generate_machine();
        verify_machine(&mut generator, &definition, 8, evidence);
    });
}

/// Replaces each `@` in `pattern` by one of `operands`.
fn fill_pattern(generator: &mut Generator, pattern: &str, operands: &[&str]) -> String {
    let mut pieces = pattern.split('@');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + generator.pick(operands) + piece)
}

/// A machine that computes `field` from constants or from its input, and tests the result.
fn build_expression_machine(language: &str, field: (&str, Value), rule: Value) -> Value {
    json!({"QueryLanguage": language, "StartAt": "Set", "States": {
        "Set": {"Type": "Pass", "Assign": {"v": {"a": [{"b": 1}, {"b": [2]}], "b": "x", "n": null}},
                "Next": "Compute"},
        "Compute": {"Type": "Pass", field.0: field.1, "Next": "Test"},
        "Test": {"Type": "Choice", "Choices": [rule], "Default": "No"},
        "Yes": {"Type": "Succeed"}, "No": {"Type": "Succeed"}}})
}

#[test]
fn every_jsonata_expression_has_its_inferred_type() {
    const OPERANDS: [&str; 16] = [
        "1",
        "0",
        "'x'",
        "'2'",
        "null",
        "true",
        "[]",
        "[1]",
        "[[1]]",
        "{'b': 2}",
        "$v.a.b",
        "$v.a[0]",
        "$v.n",
        "$v.missing",
        "$states.input.a",
        "$states.input.b",
    ];
    const OPERATORS: [&str; 14] = [
        "@",
        "@ + @",
        "@ / @",
        "@ & @",
        "@ < @",
        "@ = @",
        "@ != @",
        "@ in @",
        "@ and @",
        "[@, @]",
        "@ ? @",
        "$merge([@, @])",
        "$type(@) = 'number'",
        "$states.input.a in [1, 'x', null]",
    ];
    check_property(100, &["run"], |seed, evidence| {
        let mut generator = Generator::new(seed);
        let signatures = sfnwhy::definition::expression::signatures::SIGNATURES;
        let name = generator.pick(signatures).name;
        let call = generator.pick([format!("${name}(@)"), format!("${name}(@, @)")]);
        let [value, condition] = [(); 2].map(|()| {
            let operator = generator.pick(OPERATORS);
            let pattern = generator.pick([operator, &call]);
            fill_pattern(&mut generator, pattern, &OPERANDS)
        });
        let output = generator.pick([
            json!(format!("{{% {{'a': {value}, 'b': $states.input.b}} %}}")),
            json!({"a": format!("{{% {value} %}}")}),
        ]);
        let condition =
            generator.pick([format!("({condition}) or false"), format!("$not({condition})")]);
        let rule = json!({"Condition": format!("{{% {condition} %}}"), "Next": "Yes"});
        let definition = build_expression_machine("JSONata", ("Output", output), rule);
        verify_machine(&mut generator, &definition, 3, evidence);
    });
}

#[test]
fn every_intrinsic_and_operator_has_its_inferred_type() {
    const OPERANDS: [&str; 11] =
        ["1", "3", "'x'", "'[1]'", "null", "$v", "$v.a", "$v.a[5]", "$.a", "$.list", "$.list[*].a"];
    const CALLS: [&str; 14] = [
        "Array(@, @)",
        "ArrayContains($.list, @)",
        "ArrayGetItem(@, 0)",
        "ArrayGetItem($v.a, @)",
        "ArrayLength(@)",
        "ArrayPartition(@, 1)",
        "ArrayRange(1, @, 1)",
        "ArrayUnique(@)",
        "Format('{}', @)",
        "JsonMerge(@, @, false)",
        "JsonToString(@)",
        "MathAdd(@, @)",
        "StringSplit(@, 'x')",
        "StringToJson(@)",
    ];
    check_property(60, &["run"], |seed, evidence| {
        let mut generator = Generator::new(seed);
        let call = format!("States.{}", generator.pick(CALLS));
        let value = match generator.pick([true, false]) {
            true => fill_pattern(&mut generator, &call, &OPERANDS),
            false => generator.pick(&OPERANDS[5..]).to_string(),
        };
        let operator = generator.pick(sfnwhy::definition::Operator::names());
        let operand = match operator.as_str() {
            name if name.ends_with("Path") => json!("$.b"),
            name if name.starts_with(['I', 'B']) => json!(generator.pick([true, false])),
            name if name.starts_with('N') => json!(1),
            name if name.starts_with('T') => json!("2026-03-02T09:00:00Z"),
            _ => json!("x"),
        };
        let variable = generator.pick(["$.a", "$.a", "$.a[0]", "$.a.b"]);
        let rule = json!({"Variable": variable, operator: operand, "Next": "Yes"});
        let parameters = json!({"a.$": value, "b.$": "$.b"});
        let definition = build_expression_machine("JSONPath", ("Parameters", parameters), rule);
        verify_machine(&mut generator, &definition, 3, evidence);
    });
}
