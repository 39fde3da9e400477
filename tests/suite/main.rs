//! One test program, so that the library is linked once.

mod aws;
mod cases;
mod check_claims;
mod checking;
mod command_snapshots;
mod commands;
mod concurrency;
mod data_flow;
mod deployments;
mod discovery;
mod documentation;
mod explanations;
mod finding_snapshots;
mod forms;
mod fuzz;
mod generate;
mod histories;
mod jsonata;
mod jsonpath;
mod origins;
mod printed_commands;
mod proof_soundness;
mod property;
mod reachability;
mod rerun_oracle;
mod reruns;
mod route_oracle;
mod routes;
mod routing;
mod runs;
mod safety;
mod secrets;
mod solver;
mod support;
#[cfg(unix)]
mod terminal;
