//! Parsing the lines of one large file on several threads, ahead of the adapter that takes them in order.

use std::any::Any;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Mutex, PoisonError};
use std::thread;

use serde::de::DeserializeOwned;

use super::FileDamage;
use super::chunk::{Chunk, Line};
use super::lines::LineReader;
use crate::json::Record;
use crate::json::bounds::Bounds;
use crate::json::leftovers::{are_wanted, with_leftovers};
use crate::json::salvage::Fault;

/// So many lines of a usual chunk.
const USUAL_RECORDS: usize = 128;

/// A thread takes chunks for this many bytes at once, since each turn costs two hand-overs. Larger reads would do as
/// well, but findings must not depend on the threads, and some are made once a chunk.
const TURN_BYTES: usize = 512 << 10;

/// So many more turns than threads may wait for the adapter. Each can hold a very long line.
const SPARE_TURNS: usize = 2;

/// The lines that had faults, or that were too long to have any.
type Faulty = Vec<(Line, Option<Vec<Fault>>)>;

/// The records of a chunk. Their type is hidden, so that the threads' code is compiled once.
type Records = Box<dyn Any + Send>;

type Parse = fn(Chunk, usize) -> (Records, Faulty);

/// A chunk, with what was wrong before it was parsed.
struct Parsed {
    unreadable: FileDamage,
    records: Records,
    faulty: Faulty,
}

/// What the threads take turns at. A turn's place in `queue` is taken before it reads, which keeps the order.
struct Source<'a> {
    reader: &'a mut LineReader,
    queue: Option<Sender<Receiver<Vec<Parsed>>>>,
}

impl LineReader {
    /// Does what [`next_line`](Self::next_line) would, for all lines but perhaps the last few.
    pub(crate) fn read_ahead<T: DeserializeOwned + Send + 'static>(
        &mut self,
        threads: usize,
        each: &mut dyn FnMut(Record<T>),
    ) {
        self.run_ahead(threads, parse::<T>, &mut |records| {
            if let Ok(records) = records.downcast::<Vec<Record<T>>>() {
                records.into_iter().for_each(&mut *each);
            }
        });
    }

    fn run_ahead(&mut self, threads: usize, parse: Parse, take: &mut dyn FnMut(Records)) {
        let (path, max_line, mut damage) =
            (self.path.clone(), self.max_line, std::mem::take(&mut self.damage));
        let (bounds, wants_leftovers) = (Bounds::current(), are_wanted());
        let (queue, turns) = mpsc::channel();
        // Each turn puts a token in before it begins, and the adapter takes one out for each that it is given.
        let (tokens, spent) = mpsc::sync_channel(threads + SPARE_TURNS);
        let source = Mutex::new(Source { reader: self, queue: Some(queue) });
        let work = || while tokens.send(()).is_ok() && take_turn(&source, parse) {};
        let help = || tokens.try_send(()).is_ok() && take_turn(&source, parse);
        thread::scope(|scope| {
            // The threads must stop waiting for room when this ends, also by a panic.
            let spent = spent;
            let work = || bounds.enforce(|| with_leftovers(wants_leftovers, work));
            if (0..threads).filter(|_| thread::Builder::new().spawn_scoped(scope, work).is_ok()).count() == 0
            {
                return;
            }
            for turn in turns.into_iter().map_while(|turn| wait_helping(&turn, help)) {
                let _ = spent.recv();
                for Parsed { unreadable, records, faulty } in turn {
                    damage.findings.extend(unreadable.findings.into_vec());
                    for (line, faults) in faulty {
                        line.note(faults, &path, max_line, &mut damage);
                    }
                    take(records);
                }
            }
        });
        damage.findings.extend(std::mem::take(&mut self.damage.findings).into_vec());
        self.damage = damage;
    }
}

/// The adapter's thread parses later turns too, while the one that is due is not ready.
fn wait_helping(turn: &Receiver<Vec<Parsed>>, help: impl Fn() -> bool) -> Option<Vec<Parsed>> {
    loop {
        match turn.try_recv() {
            Ok(parsed) => return Some(parsed),
            Err(TryRecvError::Empty) if help() => {}
            Err(_) => return turn.recv().ok(),
        }
    }
}

/// Returns whether there was one left.
fn take_turn(source: &Mutex<Source<'_>>, parse: Parse) -> bool {
    let mut source = source.lock().unwrap_or_else(PoisonError::into_inner);
    let (sender, receiver) = mpsc::sync_channel(1);
    if source.queue.as_ref().is_none_or(|queue| queue.send(receiver).is_err()) {
        return false;
    }
    let (mut chunks, mut bytes, max_line) = (Vec::new(), 0, source.reader.max_line);
    while bytes < TURN_BYTES {
        let Some(chunk) = source.reader.take_chunk() else {
            source.queue = None;
            break;
        };
        bytes += chunk.text.as_str().len();
        chunks.push((std::mem::take(&mut source.reader.damage), chunk));
    }
    drop(source);
    let parsed = chunks.into_iter().map(|(unreadable, chunk)| {
        let (records, faulty) = parse(chunk, max_line);
        Parsed { unreadable, records, faulty }
    });
    // Nobody waits for it after a panic.
    let _ = sender.send(parsed.collect());
    true
}

fn parse<T: DeserializeOwned + Send + 'static>(mut chunk: Chunk, max_line: usize) -> (Records, Faulty) {
    let (mut records, mut faulty) = (Vec::<Record<T>>::with_capacity(USUAL_RECORDS), Vec::new());
    while !chunk.is_empty() {
        let line = chunk.take_line();
        let faults = (line.length <= max_line).then(|| line.parse(|record| records.push(record)));
        if faults.as_ref().is_none_or(|faults| !faults.is_empty()) {
            faulty.push((line, faults));
        }
    }
    (Box::new(records), faulty)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde::Deserialize;

    use crate::files::{Files, Limits};
    use crate::json::Record;

    #[derive(Deserialize)]
    struct Entry {
        n: Option<u64>,
    }

    #[test]
    fn any_number_of_threads_gives_the_same_records_and_findings() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = Vec::new();
        for n in 0..12_000 {
            let padding =
                "x".repeat(if n % 3000 == 900 { 300_000 * (1 + n / 3000) } else { random.usize(..400) });
            let mut line = format!("{{\"n\":{n},\"padding\":\"{padding}\"}}\n").into_bytes();
            if random.usize(..40) == 0 {
                let at = random.usize(..line.len().min(24));
                line[at] = random.choice(*b"\0\xff\"[\nx").unwrap();
            }
            text.extend(line);
        }
        text.truncate(text.len() - 3);
        let limits = Limits { record_bytes: 200_000, ..Limits::default() };
        let files = Files::in_memory([("/a.jsonl", text)]).with_limits(limits);
        let read = |threads: usize, last: u64| {
            let mut lines = files.line_reader(Path::new("/a.jsonl")).unwrap();
            lines.last = last;
            let mut records = Vec::new();
            let mut each = |record: Record<Entry>| records.push((record.number, record.n));
            lines.next_line(&mut each);
            lines.read_ahead(threads, &mut each);
            while lines.next_line(&mut each) {}
            (records, lines.has_more(), format!("{:?}", lines.damage))
        };
        for last in [u64::MAX, 7500] {
            let alone = read(0, last);
            assert!(alone.0.len() > 2000 && alone.2.contains("LimitExceeded"), "{}", alone.2);
            assert!(read(1, last) == alone && read(3, last) == alone);
        }
    }
}
