//! Runs jobs on worker threads, so that the UI thread stays responsive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};

use super::sandbox::Sandbox;
use crate::eval::{Bindings, ExpressionExecutor, ExpressionResult, Request};
use crate::threads;

/// Spawns a detached thread.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    // If the system has no thread to give, dropping `work` closes its channels, and its owner sees
    // that.
    let _ = threads::builder().spawn(work);
}

/// Distinguishes the result of the newest job from those of superseded jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobId(u64);

type Job<Memory> = Box<dyn FnOnce(&mut Memory, &mut Sandbox) + Send>;

/// The worker's sandbox, with the cancellation flag of one job.
struct CancellableSandbox<'s> {
    sandbox: &'s mut Sandbox,
    is_cancelled: Arc<AtomicBool>,
}

impl ExpressionExecutor for CancellableSandbox<'_> {
    fn evaluate(&mut self, bindings: Bindings<'_>, request: Request<'_>) -> ExpressionResult {
        self.sandbox.evaluate(bindings, request)
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// Does one kind of job, of which only the newest matters. `Memory` is kept from job to job.
#[derive(Default)]
pub struct Worker<Memory = ()> {
    jobs: Option<Sender<Job<Memory>>>,
    newest: JobId,
    is_newest_cancelled: Arc<AtomicBool>,
    is_busy: bool,
}

impl<Memory: Default + 'static> Worker<Memory> {
    /// Cancels the jobs before it: a queued one never starts, and a running one sees
    /// [`ExpressionExecutor::is_cancelled`].
    pub fn submit(
        &mut self,
        job: impl FnOnce(JobId, &mut Memory, &mut dyn ExpressionExecutor) + Send + 'static,
    ) {
        self.cancel();
        self.is_busy = true;
        let job_id = self.newest;
        let is_cancelled = Arc::clone(&self.is_newest_cancelled);
        let jobs = self.jobs.get_or_insert_with(start_thread);
        let _ = jobs.send(Box::new(move |memory, sandbox| {
            job(job_id, memory, &mut CancellableSandbox { sandbox, is_cancelled })
        }));
    }

    pub fn cancel(&mut self) {
        std::mem::take(&mut self.is_newest_cancelled).store(true, Ordering::Relaxed);
        self.newest.0 += 1;
        self.is_busy = false;
    }

    /// Whether an answer is still wanted.
    pub fn accept(&mut self, job_id: JobId) -> bool {
        let is_newest = job_id == self.newest;
        if is_newest {
            self.is_busy = false;
        }
        is_newest
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }
}

fn start_thread<Memory: Default + 'static>() -> Sender<Job<Memory>> {
    let (sender, jobs) = mpsc::channel::<Job<Memory>>();
    spawn(move || {
        let mut memory = Memory::default();
        let mut sandbox = Sandbox::default();
        while let Ok(oldest) = jobs.recv() {
            let newest = jobs.try_iter().last().unwrap_or(oldest);
            newest(&mut memory, &mut sandbox);
        }
    });
    sender
}
