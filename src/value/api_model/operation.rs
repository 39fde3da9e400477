//! From a Task's `Resource` to the operation that it calls.

use super::shape::Shape;
use super::table::{OperationData, Service};

/// The parts of a service integration's ARN. Its region and account are usually empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resource<'a> {
    /// `aws-sdk:s3`, or `dynamodb`.
    pub service: &'a str,
    /// `getObject`.
    pub action: &'a str,
    /// Empty, `.sync`, `.sync:2` or `.waitForTaskToken`.
    pub suffix: &'a str,
}

/// The optimized integrations in AWS's table of integration patterns, and whether each supports
/// `.sync` and `.waitForTaskToken`.
const INTEGRATION_PATTERNS: [(&str, bool, bool); 20] = [
    ("apigateway", false, true),
    ("athena", true, false),
    ("batch", true, false),
    ("bedrock", true, true),
    ("codebuild", true, false),
    ("databrew", true, false),
    ("dynamodb", false, false),
    ("ecs", true, true),
    ("eks", true, true),
    ("elasticmapreduce", true, false),
    ("emr-containers", true, false),
    ("emr-serverless", true, false),
    ("events", false, true),
    ("glue", true, false),
    ("lambda", false, true),
    ("mediaconvert", true, false),
    ("sagemaker", true, false),
    ("sns", false, true),
    ("sqs", false, true),
    ("states", true, true),
];

impl<'a> Resource<'a> {
    /// An activity's ARN also parses, as the service `activity`.
    pub fn parse(arn: &'a str) -> Option<Self> {
        Self::from_name(arn.split_once(":states:")?.1.splitn(3, ':').nth(2)?)
    }

    pub(in crate::value) fn from_name(name: &'a str) -> Option<Self> {
        let (call, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
        let (service, action) = call.rsplit_once(':')?;
        Some(Self { service, action, suffix })
    }

    pub fn is_sdk(self) -> bool {
        self.service.starts_with("aws-sdk:")
    }

    /// Whether the service supports the integration pattern of `suffix`. `None` if AWS's table lacks
    /// the service or the suffix.
    pub fn supports_pattern(self, suffix: &str) -> Option<bool> {
        let (_, supports_sync, supports_callback) = match self.is_sdk() {
            true => (self.service, false, true),
            false => INTEGRATION_PATTERNS.into_iter().find(|(name, ..)| *name == self.service)?,
        };
        match suffix {
            ".sync" => Some(supports_sync),
            ".waitForTaskToken" => Some(supports_callback),
            _ => None,
        }
    }

    /// The operation, whatever the suffix. `None` if the table lacks the service or the action.
    pub fn find_operation(self) -> Option<Operation> {
        let service = Service::find(self.service)?;
        Some(Operation { service, data: service.find_operation(self.action)? })
    }

    /// The modelled result. `None` for a callback, and for a `.sync` result that is undocumented.
    /// `Integration::shape` also accounts for a task token in the arguments.
    pub fn find_result_shape(self) -> Option<Shape> {
        let service = Service::find(self.service)?;
        let operation = service.find_operation(&[self.action, self.suffix].concat())?;
        Some(Shape::new(service, operation.output_index))
    }
}

/// One operation of a service.
#[derive(Clone, Copy)]
pub struct Operation {
    pub service: &'static Service,
    data: &'static OperationData,
}

impl Operation {
    /// The errors that the model lists for this operation, without the service's prefix. An SDK
    /// integration raises any other error of the service as `Prefix.PrefixException`.
    pub fn list_errors(self) -> impl Iterator<Item = &'static str> + Clone {
        self.data.error_indexes.iter().map(move |&index| self.service.errors[index].as_str())
    }
}
