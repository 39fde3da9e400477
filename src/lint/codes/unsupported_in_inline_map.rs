use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::warning("unsupported-in-inline-map"),
    summary: "An inline Map has a field of Distributed Maps, so it always fails",
    example: "`ItemReader`, `ItemBatcher` or `ResultWriter`",
    remedy: "Use the mode `DISTRIBUTED`",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::RequiresDistributedMode { key } = error.kind {
        let message = format!("an inline Map with `{key}` always fails with States.Runtime");
        let help = "set Mode to DISTRIBUTED in the ProcessorConfig of its ItemProcessor";
        report.add(error, message, help);
    }
}
