//! Explains why a value is unknown, and how to supply it.

use super::annotation::{Annotation, fact, help, note};
use crate::limits;
use crate::lint::wording::format_set_option;
use crate::source::Placeholder;
use crate::text::{quote_shell_word, shorten};
use crate::value::{Language, Limit, UnknownReason, Unsupported, UnsupportedArgument, json_path};

pub fn explain_unknown(unknown_reason: &UnknownReason, language: Language) -> Vec<Annotation> {
    match unknown_reason {
        UnknownReason::Unsupplied(address) => {
            let (supply, shape) = match address.variable() {
                Some(name) => ("--variables", serde_json::json!({name: "..."})),
                None => {
                    let group = address.key(0).unwrap_or("Execution");
                    let field = address.key(1).unwrap_or("...");
                    ("--context", serde_json::json!({group: {field: "..."}}))
                }
            };
            let or_now = if address.key(1) == Some("EnteredTime") { ", or with --now" } else { "" };
            let written =
                address.prefix(2 - usize::from(address.variable().is_some())).written(language);
            vec![
                fact(format!("{written} has not been supplied.")),
                help(format!(
                    "give it with {supply} {}{or_now}",
                    quote_shell_word(&shape.to_string())
                )),
            ]
        }
        UnknownReason::Placeholder(name) => vec![
            fact(format!("The placeholder {name} has no value here; a deployment fills it in.")),
            help(format_set_option(name)),
        ],
        UnknownReason::Result { state, path, .. } => {
            vec![fact(format!(
                "This depends on {} of the result of {state}, which has no mock.",
                json_path(path)
            ))]
        }
        UnknownReason::Unsupported(what) => {
            vec![fact(format!("{}.", describe_unsupported(what, language)))]
        }
        UnknownReason::Limit(Limit::RunSteps) => {
            vec![fact(format!("sfnwhy stops a run at its limit of {} steps.", limits::RUN_STEPS))]
        }
        UnknownReason::Limit(Limit::RunMemory) => vec![fact(format!(
            "sfnwhy stops a run at its limit of {} MiB of new data.",
            limits::RUN_BYTES / limits::MIB
        ))],
        UnknownReason::Limit(Limit::DataNesting) => {
            vec![fact(format!(
                "The data is nested deeper than sfnwhy's limit of {} levels.",
                limits::DATA_NESTING
            ))]
        }
        UnknownReason::Limit(Limit::NotRun) => {
            vec![fact("This was not run: another expression used up the time.")]
        }
        UnknownReason::Limit(limit) => {
            let (local_limit, aws_limit) = match limit {
                Limit::Depth => (
                    format!("at {} levels of nesting or recursion", limits::EXPRESSION_DEPTH),
                    "at about that depth too",
                ),
                Limit::Time => ("after one second".to_owned(), "after one second too"),
                _ => ("when it needed too much memory".to_owned(), "at about 7 MB for a value"),
            };
            vec![
                fact(format!("sfnwhy stopped the expression {local_limit}.")),
                note(format!("AWS stops {aws_limit}, so the state most likely fails there")),
            ]
        }
    }
}

pub(crate) fn describe_placeholder(placeholder: &Placeholder) -> Option<Annotation> {
    let filling = placeholder.filling.as_ref()?;
    let qualifier = if filling.is_adjustable { "; a deployment may override it" } else { "" };
    Some(note(format!(
        "{} is {}, from {}{qualifier}",
        placeholder.name,
        shorten(&filling.text, 60),
        filling.origin
    )))
}

fn describe_unsupported(what: &Unsupported, language: Language) -> String {
    match what {
        Unsupported::Regex(reason) => {
            format!("sfnwhy's JSONata library cannot run this regular expression: {reason}")
        }
        Unsupported::Library(reason) => {
            format!("sfnwhy's JSONata library stops here, and AWS may not: {reason}")
        }
        Unsupported::Sandbox(reason) => {
            format!("sfnwhy could not start the process that runs this expression: {reason}")
        }
        Unsupported::Path { text, reason } => format!("sfnwhy cannot evaluate {text}: {reason}"),
        Unsupported::Argument { function, argument } => {
            format!(
                "sfnwhy cannot tell what {function} gives on AWS for {}",
                describe_odd_argument(*argument)
            )
        }
        Unsupported::WideInteger(address) => format!(
            "{} holds an integer beyond 2^53, and reports conflict on whether AWS rounds those",
            address.written(language)
        ),
        Unsupported::Chance => {
            "This depends on the execution's own clock or chance, which its record lacks".to_owned()
        }
        Unsupported::UniqueOrder => {
            "States.ArrayUnique gives its items in an order that only AWS knows".to_owned()
        }
        Unsupported::NotRecorded => "The record lacks this value".to_owned(),
        Unsupported::ToleratedFailure => {
            "What AWS makes of this tolerated failure is not recorded".to_owned()
        }
        Unsupported::ResultWriter => {
            "With a ResultWriter, the Map's result describes files that only AWS writes".to_owned()
        }
        Unsupported::BatchSize => {
            "How AWS cuts these items into batches by size is not recorded".to_owned()
        }
        Unsupported::LargeVariables => "This assigns over 256 KiB, which AWS does not allow; how \
                                        it then fails is not recorded"
            .to_owned(),
    }
}

fn describe_odd_argument(argument: UnsupportedArgument) -> &'static str {
    match argument {
        UnsupportedArgument::BeyondBasicPlane => {
            "text with emoji or other characters beyond the basic plane"
        }
        UnsupportedArgument::ComputedBrace => "a computed template with a brace outside {}",
        UnsupportedArgument::UnusualSpace => "text with a no-break or other unusual space",
        UnsupportedArgument::Escape => {
            "a plus sign, a broken escape or that of a reserved character"
        }
        UnsupportedArgument::Null => "null",
        UnsupportedArgument::EmptyList => "an empty list",
        UnsupportedArgument::NestedList => "a list of lists",
        UnsupportedArgument::LongFraction => "a fraction of over 15 digits",
        UnsupportedArgument::HugeNumber => "a number of over 21 digits",
        UnsupportedArgument::NoSuchDate => "a day past the end of its month, or 24:00",
        UnsupportedArgument::PictureWithoutYear => "a picture with no year",
        UnsupportedArgument::ZoneName => "a time zone that is not written as +0100",
        UnsupportedArgument::Fraction => "a fraction",
        UnsupportedArgument::Hexadecimal => "a hexadecimal numeral",
        UnsupportedArgument::Seed => "a seed",
        UnsupportedArgument::TextForNumber => "text in place of a number; convert it with $number",
        UnsupportedArgument::FromContext => "an argument that is left to the context; write it out",
    }
}
