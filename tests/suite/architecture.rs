//! The import structure of `src/`: the stages are ordered, and no files import each other in a cycle.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

/// Each stage imports only from those before it. Files directly in `src/` serve every stage.
const STAGES: [&str; 11] = [
    "source",
    "value",
    "definition",
    "eval",
    "execution",
    "analysis",
    "lint",
    "explain",
    "workspace",
    "tui",
    "cli",
];

type ModulePath = Vec<String>;

/// The code of each module, without comments and tests.
fn read_modules() -> BTreeMap<ModulePath, String> {
    let entries = ignore::Walk::new("src").flatten();
    let files = entries.filter(|entry| entry.path().extension().is_some_and(|name| name == "rs"));
    let modules = files.map(|file| {
        let stem = file.path().with_extension("");
        let names = stem.iter().skip(1).map(|name| name.to_str().unwrap().to_owned());
        let text = std::fs::read_to_string(file.path()).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (names.filter(|name| name != "mod").collect::<ModulePath>(), code.join("\n"))
    });
    modules.filter(|(path, _)| !path.iter().any(|name| name == "tests")).collect()
}

/// The absolute form of each path in `code` that starts with `crate::` or `super::`. A braced list gives
/// one path for each name in it.
fn find_imports(module: &[String], code: &str) -> BTreeSet<ModulePath> {
    let is_name_char = |c: char| c.is_alphanumeric() || c == '_';
    let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
    let mut imports = BTreeSet::new();
    for (start, _) in starts.filter(|(start, _)| !code[..*start].ends_with("::")) {
        let rest = &code[start..];
        let (prefix, tail) = rest.split_at(rest.find(|c| !is_name_char(c) && c != ':').unwrap());
        let mut path = module.to_vec();
        for name in prefix.split_terminator("::") {
            match name {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                name => path.push(name.to_owned()),
            }
        }
        let Some(list) = tail.strip_prefix('{') else {
            imports.insert(path);
            continue;
        };
        for item in list.split('}').next().unwrap().split_terminator(',') {
            let name = item.trim().split(|c| !is_name_char(c)).next().unwrap();
            imports.extend((!name.is_empty()).then(|| [&path[..], &[name.to_owned()]].concat()));
        }
    }
    imports
}

#[test]
fn each_stage_imports_only_from_earlier_stages() {
    let find_rank = |path: &[String]| STAGES.iter().position(|stage| path[0] == *stage);
    let mut violations = Vec::new();
    for (module, code) in read_modules() {
        assert!(module.len() == 1 || find_rank(&module).is_some(), "{module:?} is in no stage");
        let imports = find_imports(&module, &code).into_iter();
        let later = imports.filter(|import| find_rank(import) > find_rank(&module));
        violations
            .extend(later.map(|import| format!("{} -> {}", module.join("::"), import.join("::"))));
    }
    assert_eq!(violations, Vec::<String>::new());
}

/// A parent and its own submodules form one unit, so those imports are not edges.
#[test]
fn no_files_import_each_other_in_a_cycle() {
    let modules = read_modules();
    let mut graph = DiGraph::<String, ()>::new();
    let nodes: BTreeMap<&[String], _> =
        modules.keys().map(|path| (&path[..], graph.add_node(path.join("::")))).collect();
    for (module, code) in &modules {
        for import in find_imports(module, code) {
            let mut prefixes = (1..=import.len()).rev().map(|length| &import[..length]);
            let target = prefixes.find(|prefix| nodes.contains_key(prefix));
            if let Some(target) = target.filter(|target| !module.starts_with(target)) {
                graph.add_edge(nodes[&module[..]], nodes[target], ());
            }
        }
    }
    let cycles = tarjan_scc(&graph).into_iter().filter(|component| component.len() > 1);
    let cycles: Vec<Vec<&String>> =
        cycles.map(|component| component.into_iter().map(|node| &graph[node]).collect()).collect();
    assert!(cycles.is_empty(), "{cycles:?}");
}

#[test]
fn explain_neither_diagnoses_an_execution_nor_runs_an_expression() {
    for (module, code) in read_modules().iter().filter(|(module, _)| module[0] == "explain") {
        for name in ["Diagnoser", "Tracer", "ExpressionExecutor"] {
            assert!(!code.contains(name), "{module:?} uses {name}");
        }
    }
}
