//! Termination signals. An installed handler cannot be removed, so one thread serves the whole
//! process and emulates the default action while no [`SignalGuard`] exists.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_process, kill_process_group, waitid,
};
use rustix::termios::{OptionalActions, tcgetattr, tcgetpgrp, tcsetattr};
use signal_hook::consts::{SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::job::spawn;

type Handler = Box<dyn Fn(c_int) + Send>;

/// The handlers of the live guards, oldest first. `None` until the thread is started.
static HANDLERS: Mutex<Option<Vec<Handler>>> = Mutex::new(None);

fn lock_handlers() -> MutexGuard<'static, Option<Vec<Handler>>> {
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes its handler when dropped. Guards are dropped in reverse order of creation.
pub struct SignalGuard(());

/// Calls `handler` instead of the default action for each termination signal.
pub fn intercept_signals(handler: impl Fn(c_int) + Send + 'static) -> io::Result<SignalGuard> {
    let mut handlers = lock_handlers();
    if handlers.is_none() {
        let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGABRT])?;
        spawn(move || signals.forever().for_each(dispatch_signal));
    }
    handlers.get_or_insert_default().push(Box::new(handler));
    Ok(SignalGuard(()))
}

/// Until the guard is dropped, a termination signal ends the child and its descendants, restores
/// the terminal modes that a prompt may have changed, and then ends this process.
pub(super) fn spawn_with_signal_forwarding(
    command: &mut Command,
) -> io::Result<(Child, SignalGuard)> {
    let terminal =
        File::open("/dev/tty").ok().and_then(|file| Some((tcgetattr(&file).ok()?, file)));
    let (pid_sender, pid_receiver) = std::sync::mpsc::channel();
    let guard = intercept_signals(move |number| {
        // This blocks if the signal arrives while the child is being spawned.
        if let (Ok(pid), Some(signal)) = (pid_receiver.recv(), Signal::from_named_raw(number)) {
            kill_process_tree(pid, signal);
        }
        if let Some((modes, file)) = &terminal
            && tcgetpgrp(file) == Ok(getpgrp())
        {
            let _ = tcsetattr(file, OptionalActions::Now, modes);
        }
        let _ = emulate_default_handler(number);
    })?;
    let child =
        command.spawn().inspect(move |child| _ = pid_sender.send(Pid::from_child(child)))?;
    Ok((child, guard))
}

/// Spawns `command` in a background process group, and calls `wait` with it. The kernel stops such
/// a group when it prompts on the terminal; it is then killed, and the result is an error.
pub(super) fn run_without_terminal<T>(
    command: &mut Command,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    let child = command.process_group(0).spawn()?;
    let pid = Pid::from_child(&child);
    let stop_watcher = crate::threads::builder().spawn(move || {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let status = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        matches!(status, Ok(Some(status)) if status.stopped())
            && kill_process_group(pid, Signal::KILL).is_ok()
    })?;
    let output = wait(child)?;
    if stop_watcher.join().unwrap_or_default() {
        return Err(io::Error::other("it prompted on the terminal, which is in use"));
    }
    Ok(output)
}

/// A process group of its own would keep the child from prompting on the terminal, so descendants
/// are found in `/proc`, which only Linux has.
fn kill_process_tree(pid: Pid, signal: Signal) {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let _ = kill_process(pid, signal);
    for child in children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
        kill_process_tree(child, signal);
    }
}

fn dispatch_signal(signal: c_int) {
    match lock_handlers().iter().flatten().last() {
        Some(handler) => handler(signal),
        None => drop(emulate_default_handler(signal)),
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        lock_handlers().get_or_insert_default().pop();
    }
}
