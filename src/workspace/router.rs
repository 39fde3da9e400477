//! Decides each line of a JSON Lines stream, on all cores and in bounded memory.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};

use super::job::spawn;
use super::sandbox::Sandbox;
use crate::definition::Choice;
use crate::eval::{
    Assumption, ChoiceError, ConditionCache, Decision, Environment, EvalError, Outcome,
};
use crate::limits;
use crate::source::data;
use crate::value::{Projection, Root, UnknownReason};

/// Small enough to stay in a core's cache from reading to parsing.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_WORKERS: usize = 32;

/// What came of one line.
#[derive(Clone, Debug, PartialEq)]
pub enum Routed {
    Blank,
    /// With the rule that matched or failed.
    Decided(Outcome, Option<u32>),
    Undecided(Box<UnknownReason>),
    Unreadable {
        reason: Box<str>,
        /// Whether the line ends before its JSON does.
        is_cut_short: bool,
    },
}

/// The results for a run of whole lines.
pub struct Batch {
    pub lines: Vec<Routed>,
    /// Each with the index of its line, in order.
    pub assumptions: Vec<(usize, Assumption)>,
    pub bytes: usize,
}

/// Hands out runs of whole lines, and queues a slot for each run's results so that they stay in
/// order.
struct Feed<R> {
    reader: R,
    /// The start of a line that the last read cut off.
    carried: Vec<u8>,
    slots: Option<SyncSender<Receiver<io::Result<Batch>>>>,
}

/// Whether `choice` may be meant for an input that is an array: it reads all of it, or an item.
pub fn may_read_array(choice: &Choice) -> bool {
    let mut rule_reads = choice.rule_reads().into_iter().filter_map(|read| choice.locate(read));
    rule_reads.any(|read| read.root == Root::Input && read.key(0).is_none())
}

/// The batches in order. Dropping the iterator stops the work.
pub fn route<R: Read + Send + 'static>(
    choice: &Arc<Choice>,
    given: &Environment,
    reader: R,
) -> impl Iterator<Item = io::Result<Batch>> + use<R> {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let (slots, queue) = mpsc::sync_channel(4 * workers);
    let feed = Arc::new(Mutex::new(Feed { reader, carried: Vec::new(), slots: Some(slots) }));
    let projection = Arc::new(Projection::from_reads(choice.reads()));
    for _ in 0..workers {
        let feed = Arc::clone(&feed);
        let choice = Arc::clone(choice);
        let projection = Arc::clone(&projection);
        let mut environment = given.clone();
        let mut buffer = Vec::new();
        let seed = given.seed;
        let is_nondeterministic = choice.needs.uses_chance();
        spawn(move || {
            let mut sandbox = Sandbox::default();
            let mut memo = ConditionCache::default();
            while let Some((length, slot)) =
                feed.lock().ok().and_then(|mut feed| feed.next(&mut buffer))
            {
                let batch = length.map(|bytes| {
                    let mut assumptions = Vec::new();
                    let lines = lines(&buffer[..bytes]).enumerate().map(|(index, line)| {
                        if is_nondeterministic {
                            environment.seed = derive_seed(seed, line);
                        }
                        let routed = route_line(
                            line,
                            &choice,
                            &projection,
                            &mut environment,
                            &mut memo,
                            &mut sandbox,
                        );
                        if matches!(routed, Routed::Decided(..)) {
                            let relevant =
                                memo.assumptions().iter().filter(|own| !own.is_about_cause());
                            assumptions.extend(relevant.map(|assumption| (index, *assumption)));
                        }
                        routed
                    });
                    Batch { lines: lines.collect(), assumptions, bytes }
                });
                let _ = slot.send(batch);
            }
        });
    }
    queue.into_iter().map(|slot: Receiver<_>| {
        slot.recv().unwrap_or_else(|_| Err(io::Error::other("a worker stopped")))
    })
}

impl<R: Read> Feed<R> {
    fn next(
        &mut self,
        buffer: &mut Vec<u8>,
    ) -> Option<(io::Result<usize>, SyncSender<io::Result<Batch>>)> {
        let slots = self.slots.take()?;
        let length = self.fill(buffer);
        let (slot, results) = mpsc::sync_channel(1);
        slots.send(results).ok()?;
        self.slots = matches!(length, Ok(1..)).then_some(slots);
        Some((length, slot))
    }

    /// Reads until `buffer` starts with whole lines, and gives their length: 0 at the end.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let mut filled = self.carried.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carried);
        self.carried.clear();
        while filled <= limits::FILE_BYTES {
            buffer.resize(buffer.len().max(filled + CHUNK_BYTES), 0);
            let read = self.reader.read(&mut buffer[filled..filled + CHUNK_BYTES])?;
            let fresh = &buffer[filled..filled + read];
            if let Some(newline) = memchr::memrchr(b'\n', fresh) {
                self.carried.extend(&fresh[newline + 1..]);
                return Ok(filled + newline + 1);
            }
            filled += read;
            if read == 0 {
                return Ok(filled);
            }
        }
        Err(io::Error::other(format!(
            "a line is over the limit of {} MiB",
            limits::FILE_BYTES / limits::MIB
        )))
    }
}

/// `None` is a line that is not UTF-8. Checking a whole run at once is quicker than checking each
/// line.
fn lines(bytes: &[u8]) -> impl Iterator<Item = Option<&str>> {
    let whole = simdutf8::basic::from_utf8(bytes).ok();
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = Some(&bytes[start..]).filter(|rest| !rest.is_empty())?;
        let line =
            start..start + memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1);
        start = line.end;
        Some(whole.map_or_else(
            || str::from_utf8(&bytes[line.clone()]).ok(),
            |whole| whole.get(line.clone()),
        ))
    })
}

fn route_line(
    line: Option<&str>,
    choice: &Choice,
    projection: &Projection,
    environment: &mut Environment,
    memo: &mut ConditionCache,
    sandbox: &mut Sandbox,
) -> Routed {
    let Some(text) = line.map(str::trim_ascii_end) else {
        return Routed::Unreadable { reason: "not valid UTF-8".into(), is_cut_short: false };
    };
    if text.is_empty() {
        return Routed::Blank;
    }
    if let Err(error) = projection.parse_into(text, &mut environment.input) {
        let reason = format!("{} at column {}", data::reason(&error), error.column());
        return Routed::Unreadable { reason: reason.into(), is_cut_short: error.is_eof() };
    }

    match memo.decide(choice, environment, sandbox) {
        Decision::Halted(ChoiceError { stop: EvalError::Unknown(unknown_reason), .. }) => {
            Routed::Undecided(unknown_reason)
        }
        decision => Routed::Decided(
            decision.outcome(),
            decision.rule(choice).map(|rule| rule.index() as u32),
        ),
    }
}

/// Hashes `line` into `seed`, so that the RNG seed does not depend on the thread.
fn derive_seed(seed: u64, line: Option<&str>) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    line.unwrap_or_default().trim().bytes().fold(seed, mix)
}
