//! What receives the keyboard's input.

use std::path::PathBuf;

use super::help::HelpPane;
use super::picker::Picker;
use crate::definition::BranchId;
use crate::tui::keys::{Context, HelpSection};
use crate::tui::session::{Mode, Session, Suggestion};
use crate::workspace::BufferId;

/// What the keyboard controls, with the state of the dialog or overlay that is open.
#[derive(Default)]
pub(crate) enum InputMode {
    #[default]
    Browse,
    Edit(BufferId),
    Pick(Picker),
    /// The filter of the overview is being typed.
    Filter,
    /// The suggestion for a branch; `None` during the search.
    Suggest(BranchId, Option<Suggestion>),
    Prompt(Destination, String),
    Confirm(Risk),
    Help(HelpPane),
}

impl InputMode {
    /// The section of the key table that applies.
    pub(crate) fn get_key_context(&self, session: &Session) -> Context {
        match self {
            Self::Browse if matches!(session.mode, Mode::Overview) => Context::Overview,
            Self::Filter => Context::Filtering,
            Self::Browse => Context::Browsing,
            Self::Edit(_) => Context::Editing,
            Self::Pick(_) => Context::Listing,
            Self::Suggest(..) => Context::Suggesting,
            Self::Prompt(..) => Context::Typing,
            Self::Confirm(_) => Context::Confirming,
            Self::Help(_) => Context::Reading,
        }
    }
}

/// What the prompted path will be used to save.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Destination {
    Document(BufferId),
    Mocks,
    Cases,
}

/// An action that would lose edits, and so needs confirmation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Risk {
    Quit,
    LeaveChild,
    Overwrite(Destination, PathBuf),
    SaveInvalid(Destination, PathBuf),
}

/// A pane that can have the focus.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Pane {
    #[default]
    Rules,
    Why,
    Data,
}

impl From<Pane> for HelpSection {
    fn from(pane: Pane) -> Self {
        match pane {
            Pane::Rules => Self::Rules,
            Pane::Why => Self::Why,
            Pane::Data => Self::Data,
        }
    }
}
