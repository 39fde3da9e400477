use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::REMOTE_DEFINITION,
    summary: "A definition in S3 was not checked",
    example: "`DefinitionS3Location`",
    remedy: "Download the definition and check it",
    checks: &[],
};
