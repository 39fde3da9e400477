use super::prelude::*;
use super::weak_guard::get_guard_name;

pub const LINT: Lint = Lint {
    code: Code::note("unguarded-path"),
    summary: "A state fails if a path is absent, and no earlier state ensures it",
    example: "A test of `$.a` with no guard (with `--notes`)",
    remedy: "Test the path with IsPresent first",
    checks: &[Check::Machine(check_paths)],
};

fn check_paths(context: &Context<'_>, report: &mut Report<'_>) {
    for (choice, defect) in context.defects() {
        let Defect::Unguarded { test, address } = defect else { continue };
        let message =
            format!("the state fails when {} is absent", address.written(choice.language));
        let help = format!("if it can be, test it with {} first", get_guard_name(choice.language));
        report.add(Site::at_test(choice, *test), message, help);
    }
}
