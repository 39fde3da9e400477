use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-language"),
    summary: "QueryLanguage is not valid",
    example: "`\"QueryLanguage\": \"jsonata\"`",
    remedy: "Write JSONata or JSONPath",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::InvalidLanguage { written } = &error.kind {
        let help = "write JSONPath or JSONata, in exactly that case";
        let intended = find_intended_name(written, ["JSONPath", "JSONata"]);
        report
            .add_mut(error.into(), format!("`{written}` is no query language"), help.into())
            .propose_candidate(intended.map(|name| FixCandidate::Value(name.into())));
    }
}
