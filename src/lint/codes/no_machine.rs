use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::NO_MACHINE,
    summary: "A file holds no state machine",
    example: "`check package.json`: an error with exit 2, unless the file is one of several",
    remedy: "Name a definition, a template or a directory",
    checks: &[],
};
