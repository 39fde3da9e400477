use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::UNKNOWN_DEFINITION,
    summary: "A caller or a build step supplies the definition",
    example: "A Terraform module's variable; a `{{...}}` template",
    remedy: "Check the caller, or the build's output",
    checks: &[],
};
