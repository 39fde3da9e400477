//! A child process that restores the terminal if the debugger dies without doing so. An abort, as
//! on a failed allocation, runs neither destructors nor the panic hook.

use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use rustix::termios::{
    ControlModes, InputModes, LocalModes, OptionalActions, OutputModes, tcgetattr, tcsetattr,
};
use signal_hook::consts::{SIGINT, SIGQUIT};

/// The hidden command that calls [`run_watchdog`].
pub const WATCHDOG_COMMAND: &str = "__watchdog";

/// The child's stdin, which closes when this process ends in any way.
static PIPE: OnceLock<ChildStdin> = OnceLock::new();

/// Starts the child with the terminal's current modes as its arguments.
pub(super) fn spawn_watchdog() -> io::Result<()> {
    let termios = tcgetattr(io::stdout())?;
    let modes = [
        termios.input_modes.bits(),
        termios.output_modes.bits(),
        termios.control_modes.bits(),
        termios.local_modes.bits(),
    ];
    let child = Command::new(std::env::current_exe()?)
        .arg(WATCHDOG_COMMAND)
        .args(modes.map(|bits| bits.to_string()))
        .stdin(Stdio::piped())
        .spawn()?;
    let _ = PIPE.set(child.stdin.ok_or(io::ErrorKind::BrokenPipe)?);
    Ok(())
}

/// Tells the child whether the terminal needs restoring if this process ends now.
pub(super) fn set_armed(is_armed: bool) {
    if let Some(mut pipe) = PIPE.get() {
        let _ = pipe.write_all(&[is_armed.into()]);
    }
}

/// The child's side: waits for the end of stdin, and restores the terminal if it is still armed.
pub fn run_watchdog() -> io::Result<()> {
    // Ctrl+C in an external editor reaches the whole process group.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    let mut states = Vec::new();
    io::stdin().read_to_end(&mut states)?;
    let modes: Vec<_> = std::env::args().skip(2).filter_map(|bits| bits.parse().ok()).collect();
    let (Some(1), &[input, output, control, local]) = (states.last(), &modes[..]) else {
        return Ok(());
    };
    let mut termios = tcgetattr(io::stdout())?;
    termios.input_modes = InputModes::from_bits_retain(input);
    termios.output_modes = OutputModes::from_bits_retain(output);
    termios.control_modes = ControlModes::from_bits_retain(control);
    termios.local_modes = LocalModes::from_bits_retain(local);
    // This fails if an interactive shell has already taken the terminal back and set its own modes.
    let _ = tcsetattr(io::stdout(), OptionalActions::Now, &termios);
    super::restore::restore_terminal();
    writeln!(io::stderr(), "sfnwhy was aborted or killed; it may have run out of memory")
}
