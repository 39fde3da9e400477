//! Returns the terminal to its normal modes, for both the debugger and its watchdog.

use std::io;

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture};
use crossterm::terminal::{self, LeaveAlternateScreen};
use crossterm::{cursor, execute};

pub(super) fn restore_terminal() {
    // On Windows this fails unless the mouse was on, which must not stop the rest.
    let _ = execute!(io::stdout(), DisableMouseCapture);
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}
