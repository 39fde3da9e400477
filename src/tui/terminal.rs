//! Acquires the real terminal, reads its events, suspends it for other programs, and restores it.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use crossterm::execute;
use crossterm::terminal::{self, EnterAlternateScreen};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use super::restore::restore_terminal;
use super::session::Message;
#[cfg(unix)]
use super::watchdog;
#[cfg(unix)]
use crate::workspace::signals::{SignalGuard, intercept_signals};
use crate::workspace::spawn;

/// The terminal, while the debugger controls it.
pub(super) struct Screen {
    /// Set from the start of an external process until the next key, since Ctrl+C is then meant for
    /// that process.
    is_suspended: Arc<AtomicBool>,
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
    /// The reader waits for this after each batch, so that it cannot steal keys from `$EDITOR`.
    resume: Sender<()>,
    #[cfg(unix)]
    _signal_guard: SignalGuard,
}

fn restore() {
    restore_terminal();
    #[cfg(unix)]
    watchdog::set_armed(false);
}

impl Screen {
    pub(super) fn open(sender: Sender<Message>, has_mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(101);
        }));
        // `--color always` outranks NO_COLOR, which crossterm would obey by itself.
        crossterm::style::force_color_output(true);
        let (resume, resumed) = mpsc::channel();
        let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout()));
        let is_suspended = Arc::new(AtomicBool::new(false));
        let mut screen = Self {
            #[cfg(unix)]
            _signal_guard: forward_signals(sender.clone(), Arc::clone(&is_suspended))?,
            terminal: Terminal::new(backend)?,
            has_mouse,
            resume,
            is_suspended: Arc::clone(&is_suspended),
        };
        // The debugger works without the watchdog, so a failure to start it is no error.
        #[cfg(unix)]
        let _ = watchdog::spawn_watchdog();
        screen.take_over()?;
        spawn(move || {
            loop {
                let message = next_events().map_or(Message::Closed, Message::Events);
                is_suspended.store(false, Ordering::SeqCst);
                if sender.send(message).is_err() || resumed.recv().is_err() {
                    return;
                }
            }
        });
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        #[cfg(unix)]
        watchdog::set_armed(true);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        if self.has_mouse {
            self.set_mouse(true)?;
        }
        // Unlike `clear`, this asks the terminal nothing.
        self.terminal.resize(self.terminal.size()?.into())
    }

    pub(super) fn set_mouse(&mut self, is_on: bool) -> io::Result<()> {
        self.has_mouse = is_on;
        if is_on {
            execute!(io::stdout(), EnableMouseCapture)
        } else {
            execute!(io::stdout(), DisableMouseCapture)
        }
    }

    pub(super) fn draw(&mut self, paint: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.terminal.draw(paint).map(drop)
    }

    pub(super) fn resume_keys(&self) {
        let _ = self.resume.send(());
    }

    pub(super) fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub(super) fn suspend(&mut self) -> io::Result<()> {
        restore();
        #[cfg(unix)]
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        self.take_over()
    }

    /// Gives the terminal to another program until it exits.
    pub(super) fn run_external_process<T>(
        &mut self,
        borrower: impl FnOnce() -> T,
    ) -> io::Result<T> {
        restore();
        self.is_suspended.store(true, Ordering::SeqCst);
        let result = borrower();
        self.take_over()?;
        Ok(result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Waits for an event, and takes those that are already behind it, so that fast typing is drawn
/// once.
fn next_events() -> io::Result<Vec<Event>> {
    // With `use-dev-tty`, a poll with no timeout at all misses queued events.
    const POLL_INTERVAL: Duration = Duration::from_micros(50);
    // Where no hangup signal arrives, crossterm waits on a closed terminal for ever, at full speed.
    while !event::poll(Duration::from_secs(1))? {
        io::stdout().is_terminal().then_some(()).ok_or(io::ErrorKind::BrokenPipe)?;
    }
    let mut events = vec![event::read()?];
    while events.len() < 1000 && event::poll(POLL_INTERVAL)? {
        events.push(event::read()?);
    }
    Ok(events)
}

#[cfg(unix)]
fn forward_signals(
    sender: Sender<Message>,
    is_suspended: Arc<AtomicBool>,
) -> io::Result<SignalGuard> {
    use signal_hook::consts::{SIGINT, SIGQUIT};
    intercept_signals(move |signal| {
        let is_for_child =
            matches!(signal, SIGINT | SIGQUIT) && is_suspended.load(Ordering::SeqCst);
        if !is_for_child {
            let _ = sender.send(Message::Closed);
        }
    })
}
