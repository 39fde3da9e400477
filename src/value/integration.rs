//! The documented members of the results of the common integrations. Proofs rest on these alone,
//! never on an API model, to which AWS may add.

use self::Content::{Always, Anything, Item, JsonText, List, Number, Payload, Text};
use super::api_model::{Resource, Shape};
use super::reference_path::Accessor;

/// The documented shape of a Task's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Integration {
    /// As it is named in a sentence.
    pub name: &'static str,
    /// The documented members of the result. Empty if it can be anything.
    pub members: &'static [ResultMember],
    /// Whether the result is a wrapper that has only `members` and the SDK's metadata.
    pub is_closed: bool,
    /// The AWS SDK integrations start every name with a capital, whatever the service's API does.
    pub is_sdk: bool,
    /// The result in AWS's API model, which is no evidence for a proof.
    pub shape: Option<Shape>,
}

/// One member of an integration's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResultMember {
    pub name: &'static str,
    pub content: Content,
    /// Whether every successful call has it.
    pub is_required: bool,
}

/// What a member holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Anything,
    /// What the function or the child execution itself returned.
    Payload,
    /// The same as JSON text, which a path cannot look into.
    JsonText,
    Text,
    Number,
    /// The same number whenever the Task succeeds.
    Always(u16),
    List,
    /// A DynamoDB item, in which each value is wrapped in its type.
    Item,
}

/// The members that every call through the AWS SDK adds.
pub const SDK_METADATA: [&str; 2] = ["SdkHttpMetadata", "SdkResponseMetadata"];

/// The members in which an integration wraps what a function, an API or a child execution returns.
pub const PAYLOAD_MEMBERS: [&str; 3] = ["Payload", "ResponseBody", "Output"];

/// The wrappers of DynamoDB's typed attributes.
const API_ATTRIBUTE_TYPES: [&str; 10] = ["S", "N", "B", "BOOL", "NULL", "M", "L", "SS", "NS", "BS"];

/// The spellings that an AWS SDK call may give in addition.
const SDK_ATTRIBUTE_TYPES: [&str; 5] = ["Bool", "Nul", "Ss", "Ns", "Bs"];

/// Whether `key` wraps a typed attribute of DynamoDB in the result of any integration.
pub fn is_attribute_type(key: &str) -> bool {
    API_ATTRIBUTE_TYPES.contains(&key) || SDK_ATTRIBUTE_TYPES.contains(&key)
}

const fn required(name: &'static str, content: Content) -> ResultMember {
    ResultMember { name, content, is_required: true }
}

const fn optional(name: &'static str, content: Content) -> ResultMember {
    ResultMember { name, content, is_required: false }
}

const fn lambda(status: Content, payload: Content) -> [ResultMember; 6] {
    [
        required("Payload", payload),
        required("StatusCode", status),
        optional("FunctionError", Text),
        optional("LogResult", Text),
        optional("ExecutedVersion", Text),
        optional("DurableExecutionArn", Text),
    ]
}

const fn execution(data: Content) -> [ResultMember; 5] {
    [
        optional("Output", data),
        optional("Input", data),
        required("Status", Text),
        required("ExecutionArn", Text),
        optional("Cause", JsonText),
    ]
}

const WRITTEN: [ResultMember; 1] = [optional("Attributes", Item)];
const FOUND: [ResultMember; 3] =
    [required("Count", Number), optional("Items", List), optional("LastEvaluatedKey", Item)];
const RESPONSE: [ResultMember; 4] = [
    optional("ResponseBody", Payload),
    required("StatusCode", Number),
    optional("Headers", Anything),
    optional("StatusText", Text),
];

/// By what follows `:states:::` in the resource. An SDK call that is not listed is looked up
/// without `aws-sdk:`.
const RESULTS: [(&str, &[ResultMember]); 17] = [
    ("lambda:invoke", &lambda(Always(200), Payload)),
    // With an `InvocationType`, which changes its status.
    ("lambda:invoke", &lambda(Number, Payload)),
    ("aws-sdk:lambda:invoke", &lambda(Number, JsonText)),
    ("states:startExecution", &[required("ExecutionArn", Text)]),
    ("states:startExecution.sync", &execution(JsonText)),
    ("states:startExecution.sync:2", &execution(Payload)),
    ("aws-sdk:sfn:startSyncExecution", &execution(JsonText)),
    ("dynamodb:getItem", &[optional("Item", Item)]),
    ("dynamodb:putItem", &WRITTEN),
    ("dynamodb:updateItem", &WRITTEN),
    ("dynamodb:deleteItem", &WRITTEN),
    ("aws-sdk:dynamodb:query", &FOUND),
    ("aws-sdk:dynamodb:scan", &FOUND),
    ("sns:publish", &[required("MessageId", Text)]),
    ("events:putEvents", &[required("Entries", List), required("FailedEntryCount", Number)]),
    ("apigateway:invoke", &RESPONSE),
    ("http:invoke", &RESPONSE),
];

/// The integrations whose result is a wrapper that Step Functions builds. Any other result is the
/// service's own response.
const WRAPPERS: [&str; 3] = ["lambda:invoke", "apigateway:invoke", "http:invoke"];

impl Integration {
    /// A function's own ARN, an activity, a callback: the result is whatever it returns.
    pub const OPEN: Self =
        Self { name: "this Task", members: &[], is_closed: false, is_sdk: false, shape: None };

    /// The integration of `resource`, given whether its arguments may pass on the task token,
    /// and whether they may set Lambda's `InvocationType`.
    pub fn from_resource(
        resource: &str,
        may_pass_task_token: bool,
        may_set_invocation_type: bool,
    ) -> Self {
        let Some(resource) = Resource::parse(resource) else { return Self::OPEN };
        // Whoever holds the task token can complete a `.sync` Task with any result.
        if resource.suffix == ".waitForTaskToken"
            || (resource.suffix.starts_with(".sync") && may_pass_task_token)
        {
            return Self::OPEN;
        }
        let is_sdk = resource.is_sdk();
        let find_index = |name: &str| RESULTS.iter().position(|(known, _)| *known == name);
        let name = &[resource.service, ":", resource.action, resource.suffix].concat();
        let Some(index) = find_index(name).or_else(|| find_index(name.strip_prefix("aws-sdk:")?))
        else {
            let name = if is_sdk { "an AWS SDK call" } else { Self::OPEN.name };
            return Self { name, is_sdk, shape: resource.find_result_shape(), ..Self::OPEN };
        };
        let index = index + usize::from(name == "lambda:invoke" && may_set_invocation_type);
        let (name, members) = RESULTS[index];
        let is_closed = WRAPPERS.contains(&name);
        // `members` describes a wrapper completely, so the SDK's response has nothing to add.
        let shape = (is_sdk || !is_closed).then(|| resource.find_result_shape()).flatten();
        Self { name, members, is_closed, is_sdk, shape }
    }

    /// Returns the shape that a mock must match. For a wrapper, which has no `shape`, this loads the
    /// API model of its service.
    pub fn find_mock_shape(&self) -> Option<Shape> {
        self.shape.or_else(|| {
            Resource::from_name(self.name).filter(|_| self.is_closed)?.find_result_shape()
        })
    }

    /// Lists the names of `members`, then the other names in the API model. No proof may use them.
    pub fn list_member_names(&self) -> impl Iterator<Item = &'static str> + Clone {
        let modelled = self.shape.into_iter().flat_map(Shape::list_members).map(|own| own.name);
        let others =
            modelled.filter(|name| self.member(name).is_none() && !SDK_METADATA.contains(name));
        self.members.iter().map(|member| member.name).chain(others)
    }

    pub fn member(&self, name: &str) -> Option<&'static ResultMember> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The member that holds what the function or the child execution returned.
    pub fn payload(&self) -> Option<&'static ResultMember> {
        self.members.first().filter(|member| matches!(member.content, Payload | JsonText))
    }

    /// Whether `name` is a member beside a payload, which may have its own member of that name.
    pub fn is_beside_payload(&self, name: &str) -> bool {
        self.payload().is_some_and(|payload| payload.name != name)
            && self.list_member_names().any(|member| member == name)
    }

    /// Whether a result has `path`: `None` if that depends on the call.
    pub fn has(&self, path: &[Accessor]) -> Option<bool> {
        let Some((first, rest)) = path.split_first() else { return Some(true) };
        // Step Functions capitalizes the name of each member of a service's response.
        let is_response = self.is_sdk || !self.members.is_empty();
        let Some(key) = first.key().filter(|key| !key.starts_with(char::is_lowercase)) else {
            return is_response.then_some(false);
        };
        let Some(member) = self.member(key) else {
            return (self.is_closed && !SDK_METADATA.contains(&key)).then_some(false);
        };
        let is_wrapper = |key: &str| {
            if self.is_sdk { is_attribute_type(key) } else { API_ATTRIBUTE_TYPES.contains(&key) }
        };
        match (member.content, rest) {
            (_, []) => member.is_required.then_some(true),
            (JsonText | Text | Number | Always(_), _) | (List, [Accessor::Key(_), ..]) => {
                Some(false)
            }
            (Item, [_, wrapper, ..]) if !wrapper.key().is_some_and(is_wrapper) => Some(false),
            _ => None,
        }
    }

    /// Whether no result has `path` in either query language. JSONata maps a key over a list, and
    /// takes a scalar for its own item 0, so neither a list nor an index decides.
    pub fn lacks_path(&self, path: &[Accessor]) -> bool {
        let key_count = path.iter().take_while(|step| step.key().is_some()).count();
        let member = path.first().and_then(|first| self.member(first.key()?));
        member.is_none_or(|member| member.content != List)
            && self.has(&path[..key_count]) == Some(false)
    }
}
