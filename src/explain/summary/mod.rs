//! Renders the summary of many executions, and of their reruns. The locator of each execution
//! supplies its name or ARN through `AsRef<str>`.

mod branches;
mod causes;
mod changes;
mod groups;
mod json;
mod layout;

pub use branches::{describe_untaken_branches, format_outcome, format_share};
pub use causes::{create_summary_page, format_choices};
pub use changes::create_rerun_page;
pub use groups::{describe_exclusion, describe_reads, format_heading};
pub use json::{create_rerun_json, create_summary_json};
pub use layout::{GroupBlock, SummaryPage};
