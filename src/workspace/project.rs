//! Loads the machines of a file or a directory, and selects machines and Choice states.

use std::sync::Arc;

use crate::collections::{HashSet, IndexSet};
use crate::definition::{Choice, Machine, State, StateId, read_machine};
use crate::execution::Timeline;
use crate::explain::{Annotation, note};
use crate::lint::describe_read_error;
use crate::source;
use crate::source::{Diagnostic, Extent, Files, Settings, TextSource};
use crate::text::{find_closest, format_list, quote_shell_word, rank_matches};

/// The arguments that determine a load.
#[derive(Clone, Debug)]
pub struct Sources {
    pub origin: TextSource,
    pub settings: Settings,
    pub machine: Option<String>,
}

/// The machines of one file or directory.
#[derive(Debug)]
pub struct Project {
    pub sources: Sources,
    pub files: Files,
    /// At least one, unless `skipped` says why there is none.
    pub machines: Vec<Arc<Machine>>,
    pub skipped: Vec<Diagnostic>,
}

/// A Choice state, which may be one that AWS would reject.
#[derive(Clone, Debug)]
pub struct ChoiceState {
    pub machine: Arc<Machine>,
    pub id: StateId,
}

/// A valid Choice state, which can be evaluated.
#[derive(Clone, Debug)]
pub struct Selected {
    pub machine: Arc<Machine>,
    pub choice: Arc<Choice>,
}

fn describe_unknown_name(kind: &str, name: &str, known: &[&str]) -> Diagnostic {
    const MAX_SUGGESTIONS: usize = 4;
    let problem = Diagnostic::new(format!("there is no {kind} named `{name}`"));
    let misspelt = find_closest(name, known.iter().copied());
    let alike = rank_matches(name, known.iter()).into_iter().map(|position| known[position]);
    let near: IndexSet<&str> = misspelt.into_iter().chain(alike).collect();
    let near: Vec<String> = near.into_iter().take(MAX_SUGGESTIONS).map(quote_shell_word).collect();
    if !near.is_empty() {
        return problem.help(format!("did you mean {}?", near.join(" or ")));
    }
    if known.is_empty() {
        return problem;
    }
    problem.help(format!("there are {}", format_list(known.iter().copied().map(quote_shell_word))))
}

impl Project {
    /// Fails unless at least one machine can be read.
    pub fn load(sources: Sources) -> Result<Self, Diagnostic> {
        let project = Self::load_any(sources)?;
        project.check_readable()?;
        Ok(project)
    }

    /// Leaves the machines that cannot be read in `skipped`, even if that is all of them.
    pub fn load_any(sources: Sources) -> Result<Self, Diagnostic> {
        Self::load_with(sources, &mut Files::default())
    }

    /// Like [`Self::load_any`], but reads no file that is in `files`, and adds the others to it.
    pub(super) fn load_with(sources: Sources, files: &mut Files) -> Result<Self, Diagnostic> {
        let mut entries = source::load(files, &sources.origin, &sources.settings)?;
        let names: Vec<&str> = entries.iter().filter_map(|entry| entry.name.as_deref()).collect();
        // A file that is a single unnamed machine answers to any name.
        if let Some(requested_name) = &sources.machine
            && !names.is_empty()
        {
            let is_requested = |name: &str| {
                name == requested_name || name.ends_with(&format!(":{requested_name}"))
            };
            if !names.iter().copied().any(is_requested) {
                return Err(describe_unknown_name("machine", requested_name, &names));
            }
            entries.retain(|entry| entry.name.as_deref().is_some_and(is_requested));
        }
        let mut machines = Vec::new();
        let mut skipped = Vec::new();
        for entry in entries {
            match entry.definition {
                Ok(definition) => {
                    let mut machine =
                        read_machine(entry.name, definition, entry.is_express == Some(true));
                    machine.is_type_unknown = entry.is_express.is_none();
                    machine.variability = entry.variability;
                    machines.push(Arc::new(machine))
                }
                Err(unreadable) => skipped.push(unreadable),
            }
        }
        Ok(Self { sources, files: files.clone(), machines, skipped })
    }

    pub fn check_readable(&self) -> Result<(), Diagnostic> {
        match self.skipped.first() {
            Some(skipped) if self.machines.is_empty() => Err(skipped.clone()),
            _ => Ok(()),
        }
    }

    /// Finds the machine that corresponds to `old`, which is from an earlier load.
    pub fn find_counterpart(&self, old: &Machine) -> Option<&Arc<Machine>> {
        self.machines.iter().find(|machine| machine.name == old.name)
    }

    pub fn states(&self) -> impl Iterator<Item = ChoiceState> {
        self.machines.iter().flat_map(|machine| {
            machine
                .choice_states()
                .map(|state| ChoiceState { machine: Arc::clone(machine), id: state.id })
        })
    }

    /// The Choice states named `requested_name`, or all of them; at least one.
    pub fn select(&self, requested_name: Option<&str>) -> Result<Vec<ChoiceState>, Diagnostic> {
        let all: Vec<ChoiceState> = self.states().collect();
        let is_requested =
            |found: &&ChoiceState| requested_name.is_none_or(|name| found.name() == name);
        let found: Vec<ChoiceState> = all.iter().filter(is_requested).cloned().collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let names: Vec<&str> = all.iter().map(ChoiceState::name).collect();
        Err(match (requested_name, self.skipped.first()) {
            (_, Some(skipped)) if all.is_empty() => skipped.clone(),
            (Some(name), _) => describe_unknown_name("Choice state", name, &names),
            (None, _) => {
                Diagnostic::new(format!("{} has no Choice state", self.sources.origin.name()))
            }
        })
    }

    /// Fails if `requested_name` is given and no Choice state has that name.
    pub fn check_name(&self, requested_name: Option<&str>) -> Result<(), Diagnostic> {
        requested_name.map_or(Ok(()), |_| self.select(requested_name).map(drop))
    }

    /// Fails if `name` is given and no machine has a state of that name.
    pub fn check_any_state(&self, name: Option<&str>) -> Result<(), Diagnostic> {
        let states = self.machines.iter().flat_map(|machine| &machine.states);
        let names = Vec::from_iter(states.map(|state| &*state.name));
        let unknown = name.filter(|name| !names.contains(name));
        unknown.map_or(Ok(()), |name| Err(describe_unknown_name("state", name, &names)))
    }

    pub fn select_one(&self, requested_name: Option<&str>) -> Result<ChoiceState, Diagnostic> {
        let found = self.select(requested_name)?;
        // A name that is repeated within a machine is a finding of `check`; no option could choose
        // between them.
        let is_alike = |a: &ChoiceState, b: &ChoiceState| {
            Arc::ptr_eq(&a.machine, &b.machine) && a.name() == b.name()
        };
        if let Some(last) = found.last()
            && found.iter().all(|other| is_alike(last, other))
        {
            return Ok(last.clone());
        }
        let mut help = "choose one:".to_owned();
        for state in &found {
            help += &format!("\n  --state {}", quote_shell_word(state.name()));
            if let Some(machine) = self.get_label(&state.machine) {
                help += &format!(" --machine {}", quote_shell_word(machine));
            }
        }
        Err(Diagnostic::new(format!("there are {} Choice states", found.len())).help(help))
    }

    /// Fails with the reasons why AWS would reject the state, if it would.
    pub fn select_runnable(&self, found: &ChoiceState) -> Result<Selected, Vec<Diagnostic>> {
        match found.state().choice() {
            Some(choice) => {
                Ok(Selected { machine: Arc::clone(&found.machine), choice: Arc::clone(choice) })
            }
            None => Err(found
                .state()
                .faults()
                .map(|fault| self.files.locate_diagnostic(describe_read_error(fault)))
                .collect()),
        }
    }

    /// Returns the name of `machine` if the project has several machines.
    pub fn get_label<'m>(&self, machine: &'m Machine) -> Option<&'m str> {
        machine.name.as_deref().filter(|_| self.machines.len() > 1)
    }

    /// The machine and the Map and Parallel states around a Choice: `Orders › Each item`.
    pub fn describe_location(&self, found: &ChoiceState) -> String {
        let mut around: Vec<&str> =
            found.machine.iter_enclosing_states(found.id).map(|state| &*state.name).collect();
        around.extend(self.get_label(&found.machine));
        around.reverse();
        around.join(" › ")
    }

    /// The one machine to run, which has the state `requested_name` if that is given.
    pub fn select_whole_machine(
        &self,
        requested_name: Option<&str>,
    ) -> Result<&Arc<Machine>, Diagnostic> {
        let score = |machine: &Machine| {
            usize::from(requested_name.is_some_and(|name| machine.state(name).is_some()))
        };
        let machine = self.select_best_machine(score, "there are several machines")?;
        if machine.extent != Extent::Machine {
            let problem = format!("{} is only a piece of a machine", self.sources.origin.name());
            return Err(Diagnostic::new(problem)
                .help("a run needs a whole definition, with StartAt and States"));
        }
        Ok(machine)
    }

    /// The machine that has most of the states which these executions enter.
    pub fn select_recorded_machine(
        &self,
        executions: &[Timeline],
    ) -> Result<&Arc<Machine>, Diagnostic> {
        let steps = executions.iter().flat_map(|execution| &execution.steps);
        let entered: HashSet<&str> = steps.map(|step| &*step.state).collect();
        let score =
            |machine: &Machine| entered.iter().filter(|name| machine.state(name).is_some()).count();
        self.select_best_machine(score, "several machines fit this history")
    }

    fn select_best_machine(
        &self,
        score: impl Fn(&Machine) -> usize,
        tie: &str,
    ) -> Result<&Arc<Machine>, Diagnostic> {
        let best = self.machines.iter().map(|machine| score(machine)).max();
        let winners: Vec<_> =
            self.machines.iter().filter(|machine| Some(score(machine)) == best).collect();
        if let [only] = winners[..] {
            return Ok(only);
        }
        let names = winners.iter().filter_map(|machine| machine.name.as_deref());
        Err(Diagnostic::new(tie).help(format!(
            "choose one with --machine: {}",
            format_list(names.map(quote_shell_word))
        )))
    }
}

impl ChoiceState {
    pub fn state(&self) -> &State {
        &self.machine[self.id]
    }

    pub fn name(&self) -> &str {
        &self.state().name
    }
}

impl Selected {
    /// Lists the annotations on the definition that qualify a verdict.
    pub fn list_annotations(&self) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        for error in self.machine[self.choice.id].errors.iter().filter(|error| !error.is_fault()) {
            let message = describe_read_error(error).message;
            annotations.push(note(format!("in the definition, {message}")));
        }
        if self.machine.is_over_quota() {
            annotations
                .push(note("AWS would refuse this definition: it is over the quota of 1 MB"));
        }
        annotations
    }
}
