//! The progress line that the terminal shows during long work.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::text::format_count;
use crate::workspace::history::ReadProgress;

/// The delay before the first draw, so that quick work shows nothing, and between later ones.
const DRAW_INTERVAL: Duration = Duration::from_millis(400);

/// A handle on the line. It does nothing unless stderr is a terminal.
#[derive(Clone, Default)]
pub(super) struct Progress(Rc<RefCell<Option<ProgressBar>>>);

impl Progress {
    /// `text` is not escaped, so it must not contain user-supplied text.
    pub(super) fn show(&self, text: impl Into<String>) {
        if io::stderr().is_terminal() {
            self.0.borrow_mut().get_or_insert_with(start_delayed_bar).set_message(text.into());
        }
    }

    /// Runs `work`, and shows `progress` from its first count until `work` returns.
    pub(super) fn show_counts<T>(&self, progress: &ReadProgress, work: impl FnOnce() -> T) -> T {
        if !io::stderr().is_terminal() {
            return work();
        }
        let (sender, finished) = mpsc::channel::<()>();
        let shown_bar = self.0.borrow().clone();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let style =
                    ProgressStyle::with_template("fetching {wide_bar} {pos} of {len}, {eta} left");
                let fetch_bar =
                    ProgressBar::no_length().with_style(style.expect("the template is valid"));
                while finished.recv_timeout(DRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if let Some((fetched_count, listed_count)) = progress.get_fetch_counts() {
                        fetch_bar.set_length(listed_count as u64);
                        fetch_bar.set_position(fetched_count as u64);
                    } else if let (Some(bar), count @ 1..) =
                        (&shown_bar, progress.get_execution_count())
                    {
                        bar.set_message(format!("read {}", format_count(count, "execution")));
                    }
                }
                fetch_bar.finish_and_clear();
            });
            let _sender = sender;
            work()
        })
    }

    pub(super) fn hide(&self) {
        if let Some(bar) = self.0.take() {
            bar.finish_and_clear();
        }
    }

    /// Prints `text` once and stops redrawing, so that a child process can prompt on the terminal.
    pub(super) fn yield_terminal(&self, text: &str) {
        self.hide();
        if io::stderr().is_terminal() {
            let _ = writeln!(io::stderr(), "{text}…");
        }
    }
}

fn start_delayed_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}… {elapsed}").expect("the template is valid");
    let bar = ProgressBar::hidden().with_style(style);
    let weak_bar = bar.downgrade();
    crate::workspace::spawn(move || {
        std::thread::sleep(DRAW_INTERVAL);
        if let Some(bar) = weak_bar.upgrade() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(DRAW_INTERVAL);
        }
    });
    bar
}

/// A terminal stream that clears the progress line before each write.
pub(super) struct AfterProgress<W>(pub W, pub Progress);

impl<W: Write> Write for AfterProgress<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.hide();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
