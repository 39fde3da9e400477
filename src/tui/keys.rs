//! The one table of keys. It also gives the footer's hints and the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// The action that a key is bound to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// Moves by this number of rows; a page is [`PAGE`] rows.
    Move(isize),
    StepForward,
    StepBack,
    ToStart,
    ToVerdict,
    Fold,
    /// `false` unfolds.
    FoldAll(bool),
    Edit,
    EditExternally,
    Undo,
    Redo,
    Revert,
    Take,
    Follow,
    ToSource,
    NextStep(isize),
    NextStepRow(isize),
    ToggleError,
    OpenDefinition,
    PickState,
    Search,
    ListRecords,
    NextRecord(isize),
    NextExecution(isize),
    NextPane(isize),
    Zoom,
    Save,
    AddCase,
    Copy,
    CopyValue,
    CopyReport,
    PreviewFix,
    ToggleMouse,
    ToggleLoops,
    Help,
    Suspend,
    Accept,
    Back,
    Quit,
}

pub(super) const PAGE: isize = 10;

/// The input context, which selects the key bindings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Context {
    Browsing,
    Overview,
    Filtering,
    Editing,
    Listing,
    Typing,
    Suggesting,
    Confirming,
    Reading,
}

/// A section of the help. All but `General` and `Editor` belong to one pane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum HelpSection {
    Rules,
    Why,
    Data,
    Groups,
    Editor,
    General,
}

/// Related keys, with their hint and their help text.
pub(super) struct Binding {
    pub context: Context,
    pub keys: &'static [(&'static str, Action)],
    /// The keys and the word for the footer.
    pub hint: Option<(&'static str, &'static str)>,
    /// The description in each section that lists the keys.
    pub help: &'static [(HelpSection, &'static str)],
}

const fn bind(
    context: Context,
    keys: &'static [(&'static str, Action)],
    hint: (&'static str, &'static str),
    help: &'static [(HelpSection, &'static str)],
) -> Binding {
    Binding { context, keys, hint: if hint.0.is_empty() { None } else { Some(hint) }, help }
}

const NO_HINT: (&str, &str) = ("", "");

#[rustfmt::skip]
pub(super) const BINDINGS: &[Binding] = {
    use Action::*;
    use Context::*;
    use HelpSection::*;
    &[
        bind(Browsing, &[("→", StepForward), ("←", StepBack)], ("←→", "step"), &[(Rules, "Step through tests or data flow"), (Why, "Step through tests or data flow")]),
        bind(Browsing, &[("Home", ToStart), ("End", ToVerdict)], NO_HINT, &[(Rules, "Before the first test; verdict")]),
        bind(Browsing, &[("↑", Move(-1)), ("↓", Move(1)), ("k", Move(-1)), ("j", Move(1))], ("↑↓", "select"), &[(Rules, "Select a row"), (Why, "Scroll"), (Data, "Select a value")]),
        bind(Browsing, &[("PageUp", Move(-PAGE)), ("PageDown", Move(PAGE))], NO_HINT, &[(General, "Move by 10")]),
        bind(Browsing, &[("g", Move(isize::MIN)), ("G", Move(isize::MAX))], NO_HINT, &[(General, "Top; bottom")]),
        bind(Browsing, &[("Enter", Fold)], ("Enter", "open child"), &[(Rules, "Fold a group; open a child"), (Data, "Fold or unfold the value")]),
        bind(Browsing, &[("p", PreviewFix)], ("p", "preview fix"), &[(General, "Preview the fix")]),
        bind(Browsing, &[("-", FoldAll(true)), ("+", FoldAll(false))], NO_HINT, &[(Rules, "Fold or unfold all"), (Data, "Fold or unfold all")]),
        bind(Browsing, &[("Esc", Back)], ("Esc", "back"), &[(General, "Go back")]),
        bind(Browsing, &[("b", ToSource)], ("b", "to the source"), &[(Rules, "Go to the source or cause"), (Why, "Go to the source or cause"), (Data, "Go to the value's source")]),
        bind(Browsing, &[("e", Edit)], ("e", "edit"), &[(Rules, "Edit the value or result"), (Why, "Edit the value or result"), (Data, "Edit at the value")]),
        bind(Browsing, &[("x", ToggleError)], ("x", "error"), &[(General, "Toggle Task error")]),
        bind(Browsing, &[("E", EditExternally)], NO_HINT, &[(Why, "Edit in $VISUAL or $EDITOR"), (Data, "Edit in $VISUAL or $EDITOR")]),
        bind(Browsing, &[("o", OpenDefinition)], NO_HINT, &[(Rules, "Open the definition here")]),
        bind(Browsing, &[("u", Undo), ("Ctrl+R", Redo)], NO_HINT, &[(General, "Undo; redo")]),
        bind(Browsing, &[("r", Revert)], ("r", "revert"), &[(General, "Revert edits")]),
        bind(Browsing, &[(",", NextStep(-1)), (".", NextStep(1))], (", .", "steps"), &[(General, "Prev/next step")]),
        bind(Browsing, &[("<", NextStepRow(-1)), (">", NextStepRow(1))], NO_HINT, &[(General, "Prev/next Steps row")]),
        bind(Browsing, &[("t", Take)], ("t", "take this branch"), &[(Rules, "Find input for the branch")]),
        bind(Browsing, &[("[", NextRecord(-1)), ("]", NextRecord(1))], ("[ ]", "prev/next"), &[(General, "Prev/next visit")]),
        bind(Browsing, &[("{", NextExecution(-1)), ("}", NextExecution(1))], ("{ }", "executions"), &[(General, "Prev/next execution")]),
        bind(Browsing, &[("v", ListRecords)], ("v", "list"), &[(General, "List visits/steps")]),
        bind(Browsing, &[("f", Follow)], ("f", "follow"), &[(Rules, "Follow to the next Choice")]),
        bind(Browsing, &[("s", PickState)], ("s", "states"), &[(General, "Pick a state")]),
        bind(Browsing, &[("/", Search)], NO_HINT, &[(Rules, "Search the rules"), (Data, "Search the data")]),
        bind(Browsing, &[("Tab", NextPane(1)), ("Shift+Tab", NextPane(-1))], ("Tab", "pane"), &[(General, "Switch pane")]),
        bind(Browsing, &[("z", Zoom)], NO_HINT, &[(General, "Zoom the pane")]),
        bind(Browsing, &[("w", Save)], ("w", "save"), &[(General, "Save")]),
        bind(Browsing, &[("c", AddCase)], NO_HINT, &[(Rules, "Add a case for the branch")]),
        bind(Browsing, &[("y", Copy)], NO_HINT, &[(Why, "Copy the explanation"), (Data, "Copy the path")]),
        bind(Browsing, &[("Y", CopyValue)], NO_HINT, &[(Why, "Copy the marked value"), (Data, "Copy the value")]),
        bind(Browsing, &[("M", CopyReport)], NO_HINT, &[(General, "Copy a report")]),
        bind(Browsing, &[("m", ToggleMouse)], NO_HINT, &[(General, "Toggle the mouse")]),
        bind(Browsing, &[("Ctrl+Z", Suspend)], NO_HINT, &[(General, "Suspend")]),
        bind(Browsing, &[("?", Help)], ("?", "help"), &[(General, "Help")]),
        bind(Browsing, &[("q", Quit), ("Ctrl+C", Quit)], ("q", "quit"), &[(General, "Quit")]),
        bind(Overview, &[("↑", Move(-1)), ("↓", Move(1)), ("k", Move(-1)), ("j", Move(1))], NO_HINT, &[(Groups, "Select a group or an execution")]),
        bind(Overview, &[("PageUp", Move(-PAGE)), ("PageDown", Move(PAGE))], NO_HINT, &[(General, "Move by 10")]),
        bind(Overview, &[("g", Move(isize::MIN)), ("G", Move(isize::MAX)), ("Home", Move(isize::MIN)), ("End", Move(isize::MAX))], NO_HINT, &[(General, "Top; bottom")]),
        bind(Overview, &[("Enter", Accept)], ("Enter", "open"), &[(Groups, "List the executions; open one at its deciding step")]),
        bind(Overview, &[("Esc", Back)], ("Esc", "back"), &[(Groups, "Return to the groups; clear their filter")]),
        bind(Overview, &[("/", Search)], ("/", "filter"), &[(Groups, "Filter by name, status, deciding value or error")]),
        bind(Overview, &[("Tab", NextPane(1)), ("Shift+Tab", NextPane(-1))], ("Tab", "causes/changes"), &[(Groups, "Switch between the causes and what reruns change")]),
        bind(Overview, &[("o", OpenDefinition)], ("o", "edit definition"), &[(Groups, "Edit the definition; a save reruns all executions")]),
        bind(Overview, &[("v", ListRecords)], ("v", "visits"), &[(Groups, "List the Choice visits of the group's executions")]),
        bind(Overview, &[("m", ToggleMouse)], NO_HINT, &[(General, "Toggle the mouse")]),
        bind(Overview, &[("Ctrl+Z", Suspend)], NO_HINT, &[(General, "Suspend")]),
        bind(Overview, &[("?", Help)], ("?", "help"), &[(General, "Help")]),
        bind(Overview, &[("q", Quit), ("Ctrl+C", Quit)], ("q", "quit"), &[(General, "Quit")]),
        bind(Filtering, &[("↑", Move(-1)), ("↓", Move(1)), ("PageUp", Move(-PAGE)), ("PageDown", Move(PAGE))], ("↑↓", "select"), &[]),
        bind(Filtering, &[("Enter", Accept)], ("Enter", "open"), &[]),
        bind(Filtering, &[("Esc", Back), ("Ctrl+C", Back)], ("Esc", "clear"), &[]),
        bind(Editing, &[("Esc", Back)], ("Esc", "done"), &[(Editor, "Stop editing")]),
        bind(Editing, &[("Ctrl+Z", Undo), ("Ctrl+R", Redo)], ("Ctrl+Z", "undo"), &[(Editor, "Undo; redo")]),
        bind(Editing, &[("Ctrl+S", Save)], ("Ctrl+S", "save"), &[(Editor, "Save")]),
        bind(Editing, &[("Ctrl+C", Quit)], NO_HINT, &[(Editor, "Quit")]),
        bind(Listing, &[("↑", Move(-1)), ("↓", Move(1)), ("PageUp", Move(-PAGE)), ("PageDown", Move(PAGE))], ("↑↓", "select"), &[]),
        bind(Listing, &[("Home", Move(isize::MIN)), ("End", Move(isize::MAX))], NO_HINT, &[]),
        bind(Listing, &[("Enter", Accept)], ("Enter", "open"), &[]),
        bind(Listing, &[("Tab", ToggleLoops)], ("Tab", "fold loops"), &[]),
        bind(Listing, &[("Esc", Back), ("Ctrl+C", Quit)], ("Esc", "close"), &[]),
        bind(Typing, &[("Enter", Accept), ("Esc", Back), ("Ctrl+C", Back)], NO_HINT, &[]),
        bind(Suggesting, &[("Enter", Accept)], ("Enter", "apply"), &[]),
        bind(Suggesting, &[("↑", Move(-1)), ("↓", Move(1)), ("k", Move(-1)), ("j", Move(1))], NO_HINT, &[]),
        bind(Suggesting, &[("Esc", Back), ("t", Back), ("q", Quit), ("Ctrl+C", Quit)], ("Esc", "close"), &[]),
        bind(Confirming, &[("y", Accept), ("Y", Accept), ("n", Back), ("N", Back), ("Esc", Back), ("Ctrl+C", Quit)], NO_HINT, &[]),
        bind(Reading, &[("↑", Move(-1)), ("↓", Move(1)), ("k", Move(-1)), ("j", Move(1))], NO_HINT, &[]),
        bind(Reading, &[("PageUp", Move(-PAGE)), ("PageDown", Move(PAGE))], NO_HINT, &[]),
        bind(Reading, &[("Esc", Back), ("?", Back), ("q", Back), ("Enter", Back), ("Ctrl+C", Quit)], ("Esc", "close"), &[]),
    ]
};

/// The character that a key types. Some layouts report AltGr as Ctrl and Alt together.
pub(super) fn get_typed_character(key: KeyEvent) -> Option<char> {
    let is_text =
        key.modifiers.contains(KeyModifiers::CONTROL) == key.modifiers.contains(KeyModifiers::ALT);
    key.code.as_char().filter(|_| is_text)
}

pub(super) fn find_action(context: Context, key: KeyEvent) -> Option<Action> {
    let name = match key.code {
        KeyCode::Char(c) if get_typed_character(key).is_some() => c.to_string(),
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("Ctrl+{}", c.to_ascii_uppercase())
        }
        KeyCode::Up => "↑".to_owned(),
        KeyCode::Down => "↓".to_owned(),
        KeyCode::Left => "←".to_owned(),
        KeyCode::Right => "→".to_owned(),
        KeyCode::BackTab => "Shift+Tab".to_owned(),
        other => format!("{other:?}"),
    };
    let mut keys = BINDINGS
        .iter()
        .filter(|binding| binding.context == context)
        .flat_map(|binding| binding.keys);
    keys.find(|(bound, _)| *bound == name).map(|(_, action)| *action)
}
