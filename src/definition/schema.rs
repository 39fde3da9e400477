//! The fields that AWS accepts in each object of a definition, except in a Choice rule.

use std::fmt;

use super::state_type::StateType::{self, Choice, Fail, Map, Parallel, Pass, Succeed, Task, Wait};
use crate::value::Language::{self, JsonPath, Jsonata};
use ValueKind::{Any, Boolean, Enum, Integer, List, Nested, Number, Object, Text};

/// The object that contains a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldOwner {
    State(StateType),
    Object(&'static ObjectSchema),
}

/// An object other than a state.
#[derive(Debug, PartialEq)]
pub struct ObjectSchema {
    /// The object's name in a message.
    name: &'static str,
    fields: &'static [FieldSchema],
}

#[derive(Debug, PartialEq)]
pub struct FieldSchema {
    pub name: &'static str,
    pub kind: ValueKind,
    /// The state types that have the field. Empty for all.
    state_types: &'static [StateType],
    /// The only query language that has the field.
    pub language: Option<Language>,
    /// Whether a JSONata state may give an expression instead of a value of `kind`.
    pub accepts_expression: bool,
    pub presence: Presence,
    /// The sibling fields that must be absent.
    pub excluded: &'static [&'static str],
}

/// When a field is required. The reader itself requires the fields that a run depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Optional,
    Required,
    /// Required if the sibling field has the value.
    RequiredIf(&'static str, &'static str),
    /// Required if the sibling field is absent.
    RequiredUnless(&'static str),
}

/// The valid values of a field. Bounds are inclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    /// Any value, or one that the reader validates while it parses it.
    Any,
    Text,
    Boolean,
    Integer(u32, Option<u32>),
    Number(u32, Option<u32>),
    Timestamp,
    Enum(&'static [&'static str]),
    Resource,
    Label,
    /// A path, and no intrinsic function.
    Path,
    ReferencePath,
    /// A reference path that does not read the context object.
    InputReferencePath,
    /// An object with arbitrary keys.
    Object,
    /// An array or an object.
    Collection,
    Nested(&'static ObjectSchema),
    List(&'static ValueKind),
}

impl FieldOwner {
    pub fn fields(self) -> impl Iterator<Item = &'static FieldSchema> {
        let (fields, state_type) = match self {
            Self::State(state_type) => (STATE_FIELDS, state_type),
            Self::Object(schema) => (schema.fields, StateType::Unknown),
        };
        fields.iter().filter(move |field| {
            field.state_types.is_empty() || field.state_types.contains(&state_type)
        })
    }
}

impl fmt::Display for FieldOwner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(state_type) => write!(f, "a {state_type} state"),
            Self::Object(schema) => f.write_str(schema.name),
        }
    }
}

/// Returns the state types that have the field `name`, or none if all or none of them do.
pub fn find_state_types_with_field(name: &str) -> &'static [StateType] {
    STATE_FIELDS.iter().find(|field| field.name == name).map_or(&[], |field| field.state_types)
}

const fn field(name: &'static str, kind: ValueKind) -> FieldSchema {
    FieldSchema {
        name,
        kind,
        state_types: &[],
        language: None,
        accepts_expression: false,
        presence: Presence::Optional,
        excluded: &[],
    }
}

impl FieldSchema {
    const fn in_states(self, state_types: &'static [StateType]) -> Self {
        Self { state_types, ..self }
    }

    const fn in_language(self, language: Language) -> Self {
        Self { language: Some(language), ..self }
    }

    const fn or_expression(self) -> Self {
        Self { accepts_expression: true, ..self }
    }

    const fn with_presence(self, presence: Presence) -> Self {
        Self { presence, ..self }
    }

    const fn excluding(self, excluded: &'static [&'static str]) -> Self {
        Self { excluded, ..self }
    }
}

/// A field that gives a path instead of the value of the fields `excluded`.
const fn path_field(
    name: &'static str,
    kind: ValueKind,
    excluded: &'static [&'static str],
) -> FieldSchema {
    field(name, kind).in_language(JsonPath).excluding(excluded)
}

const MAX_SECONDS: Option<u32> = Some(99_999_999);
const COUNT: ValueKind = Integer(0, None);
const DURATION: ValueKind = Integer(1, MAX_SECONDS);
const REFERENCE: ValueKind = ValueKind::ReferencePath;
const INPUT_REFERENCE: ValueKind = ValueKind::InputReferencePath;

const WITH_OUTPUT: &[StateType] = &[Task, Pass, Choice, Wait, Succeed, Map, Parallel];
const WITH_RESULT: &[StateType] = &[Task, Pass, Map, Parallel];
const WITH_RETRY: &[StateType] = &[Task, Map, Parallel];

const COMMENT: FieldSchema = field("Comment", Text);
const START_AT: FieldSchema = field("StartAt", Any);
const STATES: FieldSchema = field("States", Any);
const PARAMETERS: FieldSchema = field("Parameters", Object).in_language(JsonPath);
const ARGUMENTS: FieldSchema = field("Arguments", Object).or_expression().in_language(Jsonata);
const RESULT_PATH: FieldSchema = field("ResultPath", Any).in_language(JsonPath);
const OUTPUT: FieldSchema = field("Output", Any).in_language(Jsonata);
const RESOURCE: FieldSchema = field("Resource", ValueKind::Resource);
const ERROR_EQUALS: FieldSchema =
    field("ErrorEquals", List(&Text)).with_presence(Presence::Required);

/// The lookup is linear, so the most frequent fields come first.
#[rustfmt::skip]
const STATE_FIELDS: &[FieldSchema] = &[
    field("Type", Any),
    // In a terminal state of any type, `Next` is reported as a conflict with its ending.
    field("Next", Any).in_states(&[Task, Pass, Wait, Map, Parallel, Succeed, Fail]),
    field("Choices", Any).in_states(&[Choice]),
    field("Default", Any).in_states(&[Choice]),
    RESOURCE.in_states(&[Task]),
    field("Parameters", Any).in_states(WITH_RESULT).in_language(JsonPath),
    RESULT_PATH.in_states(WITH_RESULT),
    field("End", Boolean).in_states(&[Task, Pass, Wait, Map, Parallel]),
    COMMENT,
    field("QueryLanguage", Any),
    ARGUMENTS.in_states(&[Task, Parallel]),
    OUTPUT.in_states(WITH_OUTPUT),
    field("Assign", Any).in_states(&[Task, Pass, Choice, Wait, Map, Parallel]),
    field("InputPath", Any).in_states(WITH_OUTPUT).in_language(JsonPath),
    field("OutputPath", Any).in_states(WITH_OUTPUT).in_language(JsonPath),
    field("Result", Any).in_states(&[Pass]).in_language(JsonPath),
    field("ResultSelector", Object).in_states(WITH_RETRY).in_language(JsonPath),
    field("Retry", List(&Nested(&RETRIER))).in_states(WITH_RETRY),
    field("Catch", List(&Nested(&CATCHER))).in_states(WITH_RETRY),

    field("TimeoutSeconds", DURATION).or_expression().in_states(&[Task]),
    path_field("TimeoutSecondsPath", REFERENCE, &["TimeoutSeconds"]).in_states(&[Task]),
    field("HeartbeatSeconds", DURATION).or_expression().in_states(&[Task]),
    path_field("HeartbeatSecondsPath", REFERENCE, &["HeartbeatSeconds"]).in_states(&[Task]),
    field("Credentials", Object).or_expression().in_states(&[Task]),

    field("Seconds", Integer(0, MAX_SECONDS)).or_expression().in_states(&[Wait]),
    path_field("SecondsPath", REFERENCE, &["Seconds"]).in_states(&[Wait]),
    field("Timestamp", ValueKind::Timestamp).or_expression().in_states(&[Wait])
        .excluding(&["Seconds", "SecondsPath"]),
    path_field("TimestampPath", REFERENCE, &["Seconds", "SecondsPath", "Timestamp"])
        .in_states(&[Wait]),

    field("Error", Text).in_states(&[Fail]),
    path_field("ErrorPath", Any, &["Error"]).in_states(&[Fail]),
    field("Cause", Text).in_states(&[Fail]),
    path_field("CausePath", Any, &["Cause"]).in_states(&[Fail]),

    field("Branches", List(&Nested(&BRANCH))).in_states(&[Parallel]),

    field("ItemProcessor", Nested(&PROCESSOR)).in_states(&[Map]),
    field("Iterator", Nested(&PROCESSOR)).in_states(&[Map]).excluding(&["ItemProcessor"]),
    field("Items", ValueKind::Collection).or_expression().in_states(&[Map]).in_language(Jsonata),
    path_field("ItemsPath", ValueKind::Path, &[]).in_states(&[Map]),
    field("ItemSelector", Object).in_states(&[Map]).in_language(JsonPath).excluding(&["Parameters"]),
    field("ItemSelector", Any).in_states(&[Map]).in_language(Jsonata),
    field("ItemReader", Nested(&ITEM_READER)).in_states(&[Map]),
    field("ItemBatcher", Nested(&ITEM_BATCHER)).in_states(&[Map]),
    field("ResultWriter", Nested(&RESULT_WRITER)).in_states(&[Map]),
    field("Label", ValueKind::Label).in_states(&[Map]),
    field("MaxConcurrency", COUNT).or_expression().in_states(&[Map]),
    path_field("MaxConcurrencyPath", INPUT_REFERENCE, &["MaxConcurrency"]).in_states(&[Map]),
    field("ToleratedFailureCount", COUNT).or_expression().in_states(&[Map]),
    path_field("ToleratedFailureCountPath", INPUT_REFERENCE, &["ToleratedFailureCount"])
        .in_states(&[Map]),
    field("ToleratedFailurePercentage", Number(0, Some(100))).or_expression().in_states(&[Map]),
    path_field("ToleratedFailurePercentagePath", INPUT_REFERENCE, &["ToleratedFailurePercentage"])
        .in_states(&[Map]),
];

pub(super) const MACHINE: ObjectSchema = ObjectSchema {
    name: "a state machine",
    fields: &[
        START_AT,
        STATES,
        COMMENT,
        field("QueryLanguage", Any),
        field("Version", Text),
        field("TimeoutSeconds", Integer(0, MAX_SECONDS)),
    ],
};

const BRANCH: ObjectSchema =
    ObjectSchema { name: "a branch", fields: &[START_AT, STATES, COMMENT] };

const PROCESSOR: ObjectSchema = ObjectSchema {
    name: "an ItemProcessor",
    fields: &[START_AT, STATES, COMMENT, field("ProcessorConfig", Nested(&PROCESSOR_CONFIG))],
};

const PROCESSOR_CONFIG: ObjectSchema = ObjectSchema {
    name: "a ProcessorConfig",
    fields: &[
        field("Mode", Enum(&["INLINE", "DISTRIBUTED"])),
        field("ExecutionType", Enum(&["STANDARD", "EXPRESS"]))
            .with_presence(Presence::RequiredIf("Mode", "DISTRIBUTED")),
    ],
};

const RETRIER: ObjectSchema = ObjectSchema {
    name: "a retrier",
    fields: &[
        ERROR_EQUALS,
        field("IntervalSeconds", Integer(0, MAX_SECONDS)),
        field("MaxAttempts", Integer(0, Some(99_999_999))),
        field("BackoffRate", Number(1, None)),
        field("MaxDelaySeconds", Integer(1, Some(31_622_400))),
        field("JitterStrategy", Enum(&["FULL", "NONE"])),
        COMMENT,
    ],
};

const CATCHER: ObjectSchema = ObjectSchema {
    name: "a catcher",
    fields: &[
        ERROR_EQUALS,
        field("Next", Any).with_presence(Presence::Required),
        RESULT_PATH,
        OUTPUT,
        field("Assign", Any),
        COMMENT,
    ],
};

const ITEM_READER: ObjectSchema = ObjectSchema {
    name: "an ItemReader",
    fields: &[
        RESOURCE.with_presence(Presence::Required),
        PARAMETERS,
        ARGUMENTS,
        field("ReaderConfig", Nested(&READER_CONFIG)),
    ],
};

const READER_CONFIG: ObjectSchema = ObjectSchema {
    name: "a ReaderConfig",
    fields: &[
        field("InputType", Enum(&["CSV", "JSON", "JSONL", "MANIFEST", "PARQUET"])),
        field("CSVHeaderLocation", Enum(&["FIRST_ROW", "GIVEN"])),
        field("CSVHeaders", List(&Text))
            .or_expression()
            .with_presence(Presence::RequiredIf("CSVHeaderLocation", "GIVEN")),
        field("CSVDelimiter", Enum(&["COMMA", "PIPE", "SEMICOLON", "SPACE", "TAB"])),
        field("ItemsPointer", Text),
        field("ManifestType", Enum(&["ATHENA_DATA", "S3_INVENTORY"])),
        field("Transformation", Enum(&["NONE", "LOAD_AND_FLATTEN"])),
        field("MaxItems", Integer(0, Some(100_000_000))).or_expression(),
        path_field("MaxItemsPath", INPUT_REFERENCE, &["MaxItems"]),
    ],
};

const ITEM_BATCHER: ObjectSchema = ObjectSchema {
    name: "an ItemBatcher",
    fields: &[
        field("MaxItemsPerBatch", COUNT).or_expression(),
        path_field("MaxItemsPerBatchPath", INPUT_REFERENCE, &["MaxItemsPerBatch"]),
        field("MaxInputBytesPerBatch", COUNT).or_expression(),
        path_field("MaxInputBytesPerBatchPath", INPUT_REFERENCE, &["MaxInputBytesPerBatch"]),
        field("BatchInput", Any),
    ],
};

const RESULT_WRITER: ObjectSchema = ObjectSchema {
    name: "a ResultWriter",
    fields: &[
        RESOURCE.with_presence(Presence::RequiredUnless("WriterConfig")),
        PARAMETERS,
        ARGUMENTS,
        field("WriterConfig", Nested(&WRITER_CONFIG)),
    ],
};

const WRITER_CONFIG: ObjectSchema = ObjectSchema {
    name: "a WriterConfig",
    fields: &[
        field("Transformation", Enum(&["NONE", "COMPACT", "FLATTEN"])),
        field("OutputType", Enum(&["JSON", "JSONL"])),
    ],
};
