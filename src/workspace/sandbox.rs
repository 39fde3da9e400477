//! Evaluates unbounded expressions in a child process, since the library's own limits do not stop
//! every loop or allocation. The child is this program, spawned on first use.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::collections::HashMap;
use crate::definition::expression::ExpressionDependencies;
use crate::eval::{
    Bindings, Environment, ExpressionExecutor, ExpressionResult, InProcess, Purpose, Request,
};
use crate::limits;
use crate::value::{Limit, UnknownReason, Unsupported};

/// The hidden command that runs [`serve`].
pub const COMMAND: &str = "__sandbox";
const TIMED_OUT: i32 = 3;
const PANICKED: i32 = 101;

/// The parent's handle on the child process.
#[derive(Default)]
pub struct Sandbox {
    child: Option<(Child, BufReader<std::process::ChildStdout>)>,
    /// Time spent on the current environment. Past the limit, only what decides the verdict is still
    /// run.
    spent: Duration,
    /// The encoded environment and dependencies of the current requests.
    bindings: Vec<u8>,
    /// Whether the child has `bindings`.
    has_sent_bindings: bool,
    replies: ReplyCache,
}

/// Encoded replies by their bindings and request. A search runs the same steps many times.
#[derive(Default)]
struct ReplyCache {
    replies: HashMap<Vec<u8>, Vec<u8>>,
    byte_count: usize,
}

impl ReplyCache {
    /// A larger request is seldom repeated, and costs as much to hash as to send.
    const MAX_KEY_BYTES: usize = 32 << 10;
    const MAX_BYTES: usize = 8 * limits::MIB;

    fn insert(&mut self, key: Vec<u8>, reply: Vec<u8>) {
        self.byte_count += key.len() + reply.len();
        self.replies.insert(key, reply);
        if self.byte_count > Self::MAX_BYTES {
            *self = Self::default();
        }
    }
}

impl ExpressionExecutor for Sandbox {
    fn evaluate(&mut self, bindings: Bindings<'_>, request: Request<'_>) -> ExpressionResult {
        if bindings.is_new {
            self.spent = Duration::ZERO;
        }
        if request.purpose == Purpose::Display && self.spent >= limits::EXPRESSION_TIME {
            return ExpressionResult::Unknown(UnknownReason::Limit(Limit::NotRun));
        }
        let started = Instant::now();
        let reply = self.request_result(bindings, &request);
        self.spent += started.elapsed();
        reply.unwrap_or_else(|error| {
            self.spent += limits::EXPRESSION_TIME;
            ExpressionResult::Unknown(match self.stop() {
                Some(Some(TIMED_OUT)) => UnknownReason::Limit(Limit::Time),
                Some(Some(PANICKED)) => Unsupported::Library("it broke down".to_owned()).into(),
                Some(_) => UnknownReason::Limit(Limit::Memory),
                None => Unsupported::Sandbox(error.to_string()).into(),
            })
        })
    }
}

impl Sandbox {
    fn request_result(
        &mut self,
        Bindings { environment, needs, is_new }: Bindings<'_>,
        request: &Request<'_>,
    ) -> io::Result<ExpressionResult> {
        if is_new || self.bindings.is_empty() {
            self.bindings = encode_line(&(environment, needs))?;
            self.has_sent_bindings = false;
        }
        let request = encode_line(request)?;
        let key = (self.bindings.len() + request.len() <= ReplyCache::MAX_KEY_BYTES)
            .then(|| [&self.bindings[..], &request].concat());
        if let Some(reply) = key.as_ref().and_then(|key| self.replies.replies.get(key)) {
            return decode_line(reply);
        }
        let reply = self.send_request(&request)?;
        let result = decode_line(&reply)?;
        if let Some(key) = key {
            self.replies.insert(key, reply);
        }
        Ok(result)
    }

    /// Sends two lines: the bindings, or `null` if the child has them, and then `request`.
    fn send_request(&mut self, request: &[u8]) -> io::Result<Vec<u8>> {
        let (child, replies) = match &mut self.child {
            Some(running) => running,
            None => {
                let mut command = Command::new(std::env::current_exe()?);
                let mut child = command
                    .arg(COMMAND)
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null())
                    .spawn()?;
                let replies = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
                self.child.insert((child, replies))
            }
        };
        let has_sent_bindings = std::mem::replace(&mut self.has_sent_bindings, true);
        let bindings = if has_sent_bindings { &b"null\n"[..] } else { &self.bindings };
        let requests = child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(&[bindings, request].concat())?;
        read_line(replies)
    }

    /// The child's exit code, if there was a child. Waiting closes its input, which ends it.
    fn stop(&mut self) -> Option<Option<i32>> {
        self.has_sent_bindings = false;
        let (mut child, _) = self.child.take()?;
        Some(child.wait().ok()?.code())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop();
    }
}

fn encode_line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

fn read_line(pipe: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    pipe.read_until(b'\n', &mut line)?;
    Ok(line)
}

fn decode_line<T: DeserializeOwned>(line: &[u8]) -> io::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(line);
    // The values inside were held to the nesting limit when they were read or built.
    parser.disable_recursion_limit();
    Ok(T::deserialize(&mut parser)?)
}

/// Runs in the child process. It exits at the time limit, so it cannot outlive a parent that was
/// killed.
pub fn serve() -> io::Result<()> {
    #[cfg(unix)]
    {
        let memory = limits::EXPRESSION_MEMORY_BYTES as u64;
        // This fails where a tighter limit is in force, and on macOS, which has no such limit.
        let _ = rlimit::Resource::AS.set(memory, memory);
        let _ = rlimit::Resource::CORE.set(0, 0);
    }
    let timer = CpuTimer::spawn();
    let mut requests = io::stdin().lock();
    let mut interpreter = InProcess::default();
    let mut current = None;
    while let Ok(environment) =
        decode_line::<Option<(Environment, ExpressionDependencies)>>(&read_line(&mut requests)?)
    {
        let request = decode_line(&read_line(&mut requests)?)?;
        let is_new = environment.is_some();
        current = environment.or(current);
        let Some((environment, needs)) = &current else { break };
        let bindings = Bindings { environment, needs, is_new };
        let reply = timer.run_limited(|| interpreter.evaluate(bindings, request));
        let mut replies = io::stdout().lock();
        replies.write_all(&encode_line(&reply)?).and_then(|()| replies.flush())?;
    }
    Ok(())
}

/// Exits the process if one job exceeds [`limits::EXPRESSION_TIME`] of CPU time.
struct CpuTimer {
    /// The number of jobs that have started or ended, so it is odd while one runs.
    event_count: Arc<AtomicU64>,
    monitor: Thread,
}

impl CpuTimer {
    fn spawn() -> Self {
        let event_count = Arc::new(AtomicU64::new(0));
        let shared_count = Arc::clone(&event_count);
        let monitor = thread::spawn(move || enforce_time_limit(&shared_count));
        Self { event_count, monitor: monitor.thread().clone() }
    }

    fn run_limited<Output>(&self, job: impl FnOnce() -> Output) -> Output {
        self.event_count.fetch_add(1, Ordering::Relaxed);
        self.monitor.unpark();
        let output = job();
        self.event_count.fetch_add(1, Ordering::Relaxed);
        output
    }
}

/// Polls, so that a short job causes no context switch, and parks while no job runs.
fn enforce_time_limit(event_count: &AtomicU64) {
    const POLL_INTERVAL: Duration = Duration::from_millis(20);
    let start_time = Instant::now();
    loop {
        let (observed_count, started) =
            (event_count.load(Ordering::Relaxed), measure_cpu_time(start_time));
        thread::sleep(POLL_INTERVAL);
        while event_count.load(Ordering::Relaxed) == observed_count {
            if observed_count.is_multiple_of(2) {
                thread::park();
            } else if measure_cpu_time(start_time) - started >= limits::EXPRESSION_TIME {
                std::process::exit(TIMED_OUT);
            } else {
                thread::sleep(POLL_INTERVAL);
            }
        }
    }
}

/// Measures CPU time, so that the result does not depend on the system's load.
#[cfg(unix)]
fn measure_cpu_time(_start_time: Instant) -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    Duration::try_from(time).unwrap_or_default()
}

#[cfg(not(unix))]
fn measure_cpu_time(start_time: Instant) -> Duration {
    start_time.elapsed()
}
