//! What the debugger is debugging.

use std::sync::Arc;

use super::records::Records;
use crate::tui::view_model::Setup;
use crate::workspace::Selected;

/// The kind of session, with the data that only this kind has.
pub(crate) enum Mode {
    /// A single Choice state with one input.
    State(StateSelection),
    /// A single Choice state with each line of an inputs file.
    Inputs(StateSelection, Records),
    /// A local run, or the rerun of a recording.
    Run(Arc<Setup>),
    /// Recorded executions, with their Choice visits.
    History(Arc<Setup>, Records),
    /// The groups of many executions, of which none is loaded.
    Overview,
}

/// The state that is debugged outside any execution.
pub(crate) enum StateSelection {
    /// The user has yet to pick one.
    Unselected,
    Selected(Selected),
    /// `f` has started a run from the state.
    Followed(Selected, Arc<Setup>),
}

impl Mode {
    pub(crate) fn selected(&self) -> Option<&Selected> {
        use StateSelection::{Followed, Selected};
        match self {
            Self::State(Selected(selected) | Followed(selected, _))
            | Self::Inputs(Selected(selected) | Followed(selected, _), _) => Some(selected),
            _ => None,
        }
    }

    pub(crate) fn selection_mut(&mut self) -> Option<&mut StateSelection> {
        match self {
            Self::State(selection) | Self::Inputs(selection, _) => Some(selection),
            Self::Run(_) | Self::History(..) | Self::Overview => None,
        }
    }

    /// Ends the run that `f` started, if there is one.
    pub(crate) fn stop_following(&mut self) {
        if let (Some(selected), Some(selection)) = (self.selected().cloned(), self.selection_mut())
        {
            *selection = StateSelection::Selected(selected);
        }
    }

    pub(crate) fn setup(&self) -> Option<&Arc<Setup>> {
        match self {
            Self::Run(setup)
            | Self::History(setup, _)
            | Self::State(StateSelection::Followed(_, setup))
            | Self::Inputs(StateSelection::Followed(_, setup), _) => Some(setup),
            _ => None,
        }
    }

    /// Copies the setup on write, which invalidates the execution that was built from it.
    pub(crate) fn setup_mut(&mut self) -> Option<&mut Setup> {
        match self {
            Self::Run(setup)
            | Self::History(setup, _)
            | Self::State(StateSelection::Followed(_, setup))
            | Self::Inputs(StateSelection::Followed(_, setup), _) => Some(Arc::make_mut(setup)),
            _ => None,
        }
    }

    pub(crate) fn records(&self) -> Option<&Records> {
        let (Self::Inputs(_, records) | Self::History(_, records)) = self else { return None };
        Some(records)
    }

    pub(crate) fn records_mut(&mut self) -> Option<&mut Records> {
        let (Self::Inputs(_, records) | Self::History(_, records)) = self else { return None };
        Some(records)
    }
}
