//! Reads a state of any type. A new field of a state is read here, or in `flow` if it shapes data.

use std::convert::identity;
use std::sync::Arc;

use super::reader::{Position, Reader, read_name};
use crate::definition::flow::{DataFlow, Field, Product};
use crate::definition::machine::inner_bodies;
use crate::definition::read_error::{ReadError, ReadErrorKind as Kind};
use crate::definition::schema::{FieldOwner, MACHINE};
use crate::definition::state::{
    Batcher, Catcher, Edge, Ending, MapState, Retrier, Setting, SettingKind, State, StateKind,
    Task, TransitionKind,
};
use crate::definition::state_type::StateType;
use crate::definition::{Computation, ErrorName, FieldValue, Template};
use crate::ids::RuleId;
use crate::source::{Member, Node, NodeKind, Token, yaml_boolean};
use crate::value::{Integration, Language, ReferencePath, Root, keys};

const PARAMETERS: (&str, Field) = ("Parameters", Field::Parameters);
const ARGUMENTS: (&str, Field) = ("Arguments", Field::Arguments);

impl Reader {
    /// Returns the state, and its tokens.
    pub(super) fn read_state(
        mut self,
        member: &Member,
        position: &Position,
    ) -> (State, Vec<Token>) {
        let node = &member.value;

        let state_type = read_state_type(node);
        let product = match (state_type, self.language) {
            _ if state_type.does_work() => Product::Work,
            (StateType::Pass, Language::JsonPath) => Product::Arguments,
            _ => Product::Input,
        };
        let mut flow = Arc::new(self.read_filters(node, product, member.key_span));
        let mut retriers = Vec::new();
        let mut catchers = Vec::new();
        let kind = if state_type == StateType::Choice {
            Some(StateKind::Choice(Arc::new(self.read_choice(member, position, &flow))))
        } else {
            if let Some(next) = node.get("Next") {
                self.add_edge(TransitionKind::Next, next, "Next");
            }
            retriers.extend(get_handler_list(node, "Retry").iter().map(read_retrier));
            catchers = self.read_catchers(node);
            self.read_state_kind(member, state_type, position, Arc::make_mut(&mut flow))
        };
        self.validate_state(node, state_type);
        let is_sound = !self.errors.iter().any(ReadError::is_fault);
        let rules = get_list(node, "Choices");
        let commented = (0..).map(Some).zip(rules).chain([(None, node)]);
        self.edges.sort_by_key(|edge| edge.transition);
        self.errors.sort_by_key(|error| error.span);
        // A violation at the span of a fault is a second description of it.
        self.errors.dedup_by(|later, earlier| {
            matches!(later.kind, Kind::Violation(_))
                && !later.is_fault()
                && earlier.is_fault()
                && later.span == earlier.span
        });
        let state = State {
            id: position.id,
            name: member.key.as_str().into(),
            span: member.key_span,
            graph: position.graph,
            kind: kind
                .filter(|_| is_sound)
                .unwrap_or(StateKind::Faulty { state_type, rules: rules.len() }),
            flow,
            is_adjustable: self.is_adjustable,
            uses_context: self.needs.context,
            uses_variables: !self.needs.variables.is_empty(),
            ending: read_ending(node, state_type, &self.edges),
            edges: self.edges,
            retriers,
            catchers,
            errors: self.errors,
            comments: commented
                .filter_map(|(rule, holder)| {
                    Some((rule.map(RuleId::new), holder.text_of("Comment")?.to_owned()))
                })
                .collect(),
        };
        (state, self.tokens)
    }

    /// `None` for a state that cannot be run, with an error that says why.
    fn read_state_kind(
        &mut self,
        member: &Member,
        state_type: StateType,
        position: &Position,
        flow: &mut DataFlow,
    ) -> Option<StateKind> {
        let node = &member.value;
        match state_type {
            StateType::Pass => {
                self.read_arguments(node, &[("Result", Field::Result), PARAMETERS], flow)
            }
            StateType::Task | StateType::Parallel => {
                self.read_arguments(node, &[PARAMETERS, ARGUMENTS], flow)
            }
            _ => {}
        }
        if state_type == StateType::Pass || state_type.does_work() {
            self.read_placement(node, flow);
        }
        self.read_effects(node, "", flow);
        let mut graphs = position.inner_graphs.clone();
        let (kind, needed) = match state_type {
            StateType::Pass => (Some(StateKind::Pass), ""),
            StateType::Succeed => (Some(StateKind::Succeed), ""),
            StateType::Fail => {
                let error = self
                    .read_setting(node, ["Error", "ErrorPath"], SettingKind::Text)
                    .map(Box::new);
                let cause = self
                    .read_setting(node, ["Cause", "CausePath"], SettingKind::Text)
                    .map(Box::new);
                (Some(StateKind::Fail { error, cause }), "")
            }
            StateType::Wait => {
                let seconds =
                    self.read_setting(node, ["Seconds", "SecondsPath"], SettingKind::Count);
                let time = seconds.or_else(|| {
                    self.read_setting(node, ["Timestamp", "TimestampPath"], SettingKind::Timestamp)
                });
                (time.map(|time| StateKind::Wait(Box::new(time))), "Seconds or Timestamp")
            }
            StateType::Task => (self.read_task(node, flow), "Resource"),
            StateType::Parallel => {
                ((!graphs.is_empty()).then(|| StateKind::Parallel(graphs.collect())), "Branches")
            }
            StateType::Map => (
                graphs.next_back().map(|graph| self.map(node, graph, position.is_distributed)),
                "ItemProcessor",
            ),
            _ => {
                self.report(classify_unknown_type(member), member.key_span);
                return None;
            }
        };
        if kind.is_none() {
            let state_type = state_type.to_string();
            self.report(Kind::MissingStateField { state_type, field: needed }, member.key_span);
        }
        kind
    }

    fn read_task(&mut self, node: &Node, flow: &DataFlow) -> Option<StateKind> {
        let settings = [
            self.read_setting(node, ["TimeoutSeconds", "TimeoutSecondsPath"], SettingKind::Count),
            self.read_setting(
                node,
                ["HeartbeatSeconds", "HeartbeatSecondsPath"],
                SettingKind::Count,
            ),
            self.read_literal_setting(node, "Credentials", SettingKind::Any),
        ];
        let resource = read_name(node.get("Resource")?);
        let integration = find_integration(&resource, flow);
        Some(StateKind::Task(Box::new(Task {
            resource,
            integration,
            settings: settings.into_iter().flatten().collect(),
        })))
    }

    fn map(&mut self, node: &Node, graph: usize, is_distributed: bool) -> StateKind {
        let selector = self
            .read_literal_setting(node, "ItemSelector", SettingKind::Any)
            .map(|setting| Setting { field: Field::ItemSelector, ..setting });
        let batcher = node.get("ItemBatcher").map(|batcher| Batcher {
            max_items: self.read_setting(
                batcher,
                ["MaxItemsPerBatch", "MaxItemsPerBatchPath"],
                SettingKind::Count,
            ),
            max_bytes: self.read_setting(
                batcher,
                ["MaxInputBytesPerBatch", "MaxInputBytesPerBatchPath"],
                SettingKind::Count,
            ),
            input: self.read_literal_setting(batcher, "BatchInput", SettingKind::Any),
        });
        let (reader, writer) = (node.get("ItemReader"), node.get("ResultWriter"));
        let execution_type = inner_bodies(node)
            .find_map(|processor| processor.get("ProcessorConfig")?.text_of("ExecutionType"));
        StateKind::Map(Box::new(MapState {
            graph,
            is_distributed,
            label: (node.get("Label").filter(|label| label.placeholders.is_empty()))
                .map(|label| (read_name(label), label.span)),
            items: self.read_setting(node, ["Items", "ItemsPath"], SettingKind::List),
            has_express_children: execution_type == Some("EXPRESS"),
            selector: selector
                .or_else(|| self.read_literal_setting(node, "Parameters", SettingKind::Any)),
            has_reader: reader.is_some(),
            reader_arguments: reader.and_then(|reader| self.read_resource_arguments(reader)),
            max_items: reader.and_then(|reader| reader.get("ReaderConfig")).and_then(|config| {
                self.read_setting(config, ["MaxItems", "MaxItemsPath"], SettingKind::Count)
            }),
            has_writer: writer.is_some(),
            writer_arguments: writer.and_then(|writer| self.read_resource_arguments(writer)),
            writer_config: writer.and_then(|writer| {
                self.read_literal_setting(writer, "WriterConfig", SettingKind::Any)
            }),
            batcher,
            concurrency: self.read_setting(
                node,
                ["MaxConcurrency", "MaxConcurrencyPath"],
                SettingKind::Count,
            ),
            tolerated_count: self.read_setting(
                node,
                ["ToleratedFailureCount", "ToleratedFailureCountPath"],
                SettingKind::Count,
            ),
            tolerated_percentage: self.read_setting(
                node,
                ["ToleratedFailurePercentage", "ToleratedFailurePercentagePath"],
                SettingKind::Percentage,
            ),
        }))
    }

    /// The `Parameters` or `Arguments` of an `ItemReader` or a `ResultWriter`.
    fn read_resource_arguments(&mut self, holder: &Node) -> Option<Setting> {
        let name = if self.language == Language::Jsonata { ARGUMENTS.0 } else { PARAMETERS.0 };
        self.read_literal_setting(holder, name, SettingKind::Any)
    }

    /// A field, or else its twin that takes a path.
    fn read_setting(
        &mut self,
        holder: &Node,
        [plain, twin]: [&'static str; 2],
        kind: SettingKind,
    ) -> Option<Setting> {
        let Some(member) = self.find_language_field(Language::JsonPath, holder, twin) else {
            return self.read_literal_setting(holder, plain, kind);
        };
        let value = self.read_path_or_call(&member.value, twin.to_owned());
        Some(Setting { field: Field::Setting(twin), kind, value, span: member.key_span })
    }

    fn read_literal_setting(
        &mut self,
        holder: &Node,
        name: &'static str,
        kind: SettingKind,
    ) -> Option<Setting> {
        let member = holder.member(name)?;
        let value = self.read_template(&member.value, name);
        Some(Setting { field: Field::Setting(name), kind, value, span: member.key_span })
    }

    fn read_catchers(&mut self, state: &Node) -> Vec<Catcher> {
        let mut catchers = Vec::new();
        for (index, node) in get_handler_list(state, "Catch").iter().enumerate() {
            let mut flow = DataFlow::plain(self.language, Product::Error, node.span);
            self.read_placement(node, &mut flow);
            if node.get("Output").or(node.get("Assign")).is_some() {
                self.read_effects(node, &format!("Catch[{index}]/"), &mut flow);
            }
            if let Some(next) = node.get("Next") {
                self.add_edge(TransitionKind::Catch(index), next, "Next");
            }
            catchers.push(Catcher { errors: read_error_names(node), flow: Arc::new(flow) });
        }
        catchers
    }
}

fn read_state_type(state: &Node) -> StateType {
    match state.text_of("Type") {
        Some(written) if written.eq_ignore_ascii_case("Choice") => StateType::Choice,
        Some(written) => StateType::parse(written),
        None if state.get("Choices").is_some() => StateType::Choice,
        None => StateType::Unknown,
    }
}

fn classify_unknown_type(Member { key, value: state, .. }: &Member) -> Kind {
    match state.unresolved_name().or(state.get("Type").and_then(Node::unresolved_name)) {
        Some(placeholder) => Kind::UnresolvedState { placeholder: placeholder.into() },
        None if state.as_map().is_none()
            && FieldOwner::Object(&MACHINE).fields().any(|field| field.name == key.as_str()) =>
        {
            Kind::MachineFieldInStates { key: key.to_string() }
        }
        None => Kind::UnknownType {
            state: key.to_string(),
            written: state.text_of("Type").unwrap_or_default().into(),
        },
    }
}

fn get_list<'n>(holder: &'n Node, field: &str) -> &'n [Node] {
    holder.get(field).map(Node::items).unwrap_or_default()
}

/// Returns the items of the list `field`. A placeholder for the whole list counts as one item.
fn get_handler_list<'n>(holder: &'n Node, field: &str) -> &'n [Node] {
    match holder.get(field).or(Some(holder).filter(|holder| holder.is_unresolved())) {
        Some(list) if list.is_unresolved() => std::slice::from_ref(list),
        list => list.map(Node::items).unwrap_or_default(),
    }
}

fn read_error_names(handler: &Node) -> Vec<ErrorName> {
    get_handler_list(handler, "ErrorEquals").iter().map(ErrorName::read).collect()
}

fn read_retrier(node: &Node) -> Retrier {
    fn read_number<T: Copy>(
        node: Option<&Node>,
        default: T,
        convert: fn(f64) -> T,
    ) -> FieldValue<T> {
        let parse = |node: &Node| match &node.kind {
            NodeKind::Number(number) => number.as_f64().map(convert),
            _ => node.text()?.parse().ok().map(convert),
        };
        node.map_or(FieldValue::Known(default), |node| FieldValue::read(node, parse))
    }
    Retrier {
        errors: read_error_names(node),
        max_attempts: read_number(node.get("MaxAttempts"), 3, |count| count as u64),
        interval_seconds: read_number(node.get("IntervalSeconds"), 1.0, identity),
        backoff_rate: read_number(node.get("BackoffRate"), 2.0, identity),
        max_delay_seconds: read_number(node.get("MaxDelaySeconds"), f64::MAX, identity),
        has_jitter: node.text_of("JitterStrategy") == Some("FULL"),
    }
}

fn read_ending(state: &Node, state_type: StateType, edges: &[Edge]) -> Ending {
    let lists = ["Choices", "Catch"].into_iter().filter_map(|field| state.get(field));
    let holders = lists.flat_map(|list| list.items().iter().chain([list]));
    let end = state.get("End");
    let is_obscured =
        holders.chain([state]).chain(end).chain(state.get("Type")).any(Node::is_unresolved);
    if is_obscured || edges.iter().any(|edge| edge.placeholder.is_some()) {
        Ending::Obscured
    } else if matches!(state_type, StateType::Succeed | StateType::Fail)
        || end.is_some_and(|end| yaml_boolean(&read_name(end)) == Some(true))
    {
        Ending::Ends
    } else {
        Ending::GoesOn
    }
}

/// Without a template, the request is the state's effective input.
fn find_integration(resource: &str, flow: &DataFlow) -> Integration {
    let arguments = flow.arguments.as_ref().map(|(_, arguments)| arguments);
    let token = ReferencePath::new(Root::Context, &keys("Task.Token"));
    let may_pass_token = |arguments: &Template| {
        arguments.computed().iter().any(|computed| {
            matches!(computed.source, Computation::Unresolved(_))
                || computed.source.reads().iter().any(|read| read.may_overlap(&token))
        })
    };
    let has_token_in_input =
        flow.input_path.path().is_some_and(|path| path.address.may_overlap(&token));
    let may_set_invocation_type = |arguments: &Template| {
        !matches!(arguments, Template::Object(_)) || arguments.member("InvocationType").is_some()
    };
    Integration::from_resource(
        resource,
        has_token_in_input || arguments.is_some_and(may_pass_token),
        arguments.is_none_or(may_set_invocation_type),
    )
}
