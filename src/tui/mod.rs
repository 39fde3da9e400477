//! The debugger. One table maps keys to actions, `App` routes each action to the session, a pane
//! or a command, and the panes lay themselves out from the session. Only this stage uses ratatui.

mod app;
mod commands;
mod external;
mod keys;
mod panes;
mod restore;
mod session;
mod terminal;
#[cfg(test)]
mod tests;
mod view_model;
#[cfg(unix)]
pub mod watchdog;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crossterm::event::Event;

use self::app::{App, Request};
use self::commands::{editing, saving};
use self::keys::Action;
use self::panes::InputMode;
use self::session::Message;
use self::terminal::Screen;
use crate::explain::warning;
use crate::workspace::children::ChildLoader;
use crate::workspace::document::Document;

use crate::workspace::{Project, Selected, Supplied};

pub use self::session::Batch;
pub use self::view_model::Setup;

/// How long a frame waits for its verdict, so that a quick one arrives without a flicker.
const TIMEOUT: Duration = Duration::from_millis(30);

/// How long a key that was typed ahead waits for the result of the one before.
const KEY_TIMEOUT: Duration = Duration::from_millis(250);

/// The startup parameters of the debugger.
pub struct Launch {
    pub project: Project,
    pub opening: Opening,
    pub supplied: Supplied,
    pub cases: Option<PathBuf>,
    pub mocks_file: Document,
    pub mouse: bool,
    pub colour: bool,
}

/// How to reach the execution on screen, and its children, from outside the debugger.
#[derive(Default)]
pub struct ExecutionAccess {
    /// `None` unless the history was fetched.
    pub child_loader: Option<ChildLoader>,
    /// Empty, or ` --profile NAME`.
    pub profile_option: String,
    /// The shell command that opens the same execution.
    pub reopen_command: Option<String>,
}

/// The initial view. Without a state, it is the picker.
pub enum Opening {
    State(Option<Selected>),
    /// With the text of a JSON Lines file.
    Inputs(Option<Selected>, String),
    /// With the state whose visits are listed.
    Execution(Arc<Setup>, Option<String>),
    /// The groups of many executions.
    Overview(Box<Batch>),
}

/// The reason why the debugger exited.
pub enum Exited {
    ByUser,
    /// By a signal or the loss of its terminal.
    ByForce {
        rescued: Vec<RescuedEdit>,
    },
}

/// An edit that was unsaved when the debugger had to end.
pub struct RescuedEdit {
    pub name: String,
    pub text: Arc<String>,
    /// The file that now holds `text`.
    pub path: io::Result<PathBuf>,
}

pub fn run(launch: Launch, access: ExecutionAccess) -> io::Result<Exited> {
    let (sender, messages) = mpsc::channel();
    let mut screen = Screen::open(sender.clone(), launch.mouse)?;
    let mut app = App::new(launch, access, sender);
    match serve(&mut app, &mut screen, &messages) {
        Ok(Request::Quit) => Ok(Exited::ByUser),
        _ => Ok(Exited::ByForce { rescued: saving::rescue_edits(&app.session) }),
    }
}

/// Runs the event loop until there is a request to exit, and returns that request.
fn serve(app: &mut App, screen: &mut Screen, messages: &Receiver<Message>) -> io::Result<Request> {
    loop {
        process_events(app, messages, TIMEOUT);
        for request in std::mem::take(&mut app.requests) {
            match request {
                Request::Quit | Request::Abandon => return Ok(request),
                Request::Copy(text) => screen.copy(&text)?,
                Request::Mouse(is_on) => screen.set_mouse(is_on)?,
                Request::Suspend => screen.suspend()?,
                Request::ExternalEdit(buffer_id, text) => {
                    let edited = screen.run_external_process(|| external::edit_text(&text))?;
                    editing::finish_external_edit(&mut app.session, &buffer_id, edited);
                }
                Request::OpenDefinition(path, line) => {
                    let opened = screen.run_external_process(|| external::open_at(&path, line))?;
                    app.session.status = opened.err().map(|problem| warning(problem.to_string()));
                }
            }
        }
        app.panes.apply_updates(&mut app.session);
        screen.draw(|frame| {
            app.panes.lay_out(&app.session, frame.area());
            app.panes.draw(frame);
        })?;
        if app.events.as_ref().is_some_and(|events| !events.is_empty()) {
            continue;
        }
        if app.events.take().is_some() {
            screen.resume_keys();
        }
        app.handle(receive(messages, app.reloader.deadline).unwrap_or(Message::ReloadDue));
    }
}

/// Takes the queued events up to the first that needs the terminal. Each acts on the result of
/// the one before, if that comes within `timeout`; only typing need not wait.
fn process_events(app: &mut App, messages: &Receiver<Message>, timeout: Duration) {
    loop {
        let has_events = app.events.as_ref().is_some_and(|events| !events.is_empty());
        let is_saving = matches!(
            app.events.as_ref().and_then(VecDeque::front),
            Some(Event::Key(key)) if keys::find_action(app.panes.input_mode.get_key_context(&app.session), *key) == Some(Action::Save)
        );
        let is_typing =
            has_events && !is_saving && matches!(app.panes.input_mode, InputMode::Edit(_));
        let deadline = Instant::now() + if has_events { KEY_TIMEOUT.max(timeout) } else { timeout };
        while app.session.jobs.is_pending()
            && !is_typing
            && let Some(message) = receive(messages, Some(deadline))
        {
            app.handle(message);
        }
        match app.events.as_mut().filter(|_| app.requests.is_empty()).and_then(VecDeque::pop_front)
        {
            Some(event) => app.on_event(event),
            None => return,
        }
    }
}

/// `None` once `deadline` has passed. Without one, an idle debugger sleeps here.
fn receive(messages: &Receiver<Message>, deadline: Option<Instant>) -> Option<Message> {
    let wait = deadline
        .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
    match messages.recv_timeout(wait) {
        Err(RecvTimeoutError::Timeout) => None,
        received => Some(received.unwrap_or(Message::Closed)),
    }
}
