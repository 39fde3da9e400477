use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::UNREADABLE,
    summary: "A file or a definition cannot be read",
    example: "A missing comma; as a note, a definition that only a deployment can resolve",
    remedy: "Fix the syntax, or check the rendered definition",
    checks: &[],
};
