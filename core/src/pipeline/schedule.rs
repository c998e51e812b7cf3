//! Running batches in parallel, with results in order and memory bounded.
//!
//! One coordinating thread admits batches in order while a budget of bytes allows; a batch that exceeds it
//! runs alone. Workers never wait for each other, so the batch that is due next is always running.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use rayon::ThreadPool;

use super::plan::Batch;

const BUDGET_PER_THREAD: u64 = 12 << 20;

/// Batches that weigh next to nothing still take memory.
const LEAST_WEIGHT: u64 = 64 << 10;

/// The three steps of a batch. The second sees the batches that are not whole one at a time and in order,
/// with one state; each whole batch has a state of its own.
pub(super) trait Steps: Sync {
    type Read: Send;
    type State: Default;
    type Done: Send;

    fn read(&self, batch: &Batch) -> Self::Read;

    fn settle(&self, batch: &Batch, read: &mut Self::Read, state: &mut Self::State);

    fn finish(&self, batch: &Batch, read: Self::Read) -> Self::Done;
}

enum Message<S: Steps> {
    Read(usize, S::Read),
    Done(usize, S::Done),
    Panicked(Box<dyn Any + Send>),
}

/// Hands `deliver` each batch's result, in order and on the calling thread, until it fails.
pub(super) fn run<'a, S: Steps, E>(
    pool: &ThreadPool,
    batches: &'a [Batch],
    steps: &'a S,
    mut deliver: impl FnMut(S::Done) -> Result<(), E>,
) -> Result<(), E> {
    let mut state = S::State::default();
    if pool.current_num_threads() == 1 || batches.len() == 1 {
        return batches.iter().try_for_each(|batch| deliver(all_steps(steps, batch, &mut state)));
    }
    let budget = BUDGET_PER_THREAD * pool.current_num_threads() as u64;
    let weight = |index: usize| batches[index].weight.max(LEAST_WEIGHT);
    let cancelled = &AtomicBool::new(false);
    let (sender, receiver) = mpsc::channel::<Message<S>>();
    pool.in_place_scope_fifo(|scope| {
        let spawn = |work: Box<dyn FnOnce() -> Message<S> + Send + 'a>| {
            let sender = &sender;
            scope.spawn_fifo(move |_| {
                if !cancelled.load(Ordering::Relaxed) {
                    // The receiver outlives the scope.
                    let _ =
                        sender.send(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(Message::Panicked));
                }
            });
        };
        let mut unsettled = (0..batches.len()).filter(|&index| !batches[index].is_whole).peekable();
        let (mut read, mut done) = (BTreeMap::new(), BTreeMap::new());
        let (mut admitted, mut delivered, mut in_flight) = (0, 0, 0_u64);
        while delivered < batches.len() {
            while admitted < batches.len()
                && (in_flight == 0 || in_flight.saturating_add(weight(admitted)) <= budget)
            {
                let (index, batch) = (admitted, &batches[admitted]);
                spawn(Box::new(move || match batch.is_whole {
                    true => Message::Done(index, all_steps(steps, batch, &mut S::State::default())),
                    false => Message::Read(index, steps.read(batch)),
                }));
                admitted += 1;
                in_flight += weight(index);
            }
            if let Some(result) = done.remove(&delivered) {
                if let Err(error) = deliver(result) {
                    cancelled.store(true, Ordering::Relaxed);
                    return Err(error);
                }
                in_flight -= weight(delivered);
                delivered += 1;
                continue;
            }
            match receiver.recv() {
                Ok(Message::Read(index, result)) => drop(read.insert(index, result)),
                Ok(Message::Done(index, result)) => drop(done.insert(index, result)),
                Ok(Message::Panicked(panic)) => resume_unwind(panic),
                Err(mpsc::RecvError) => break,
            }
            while let Some((index, mut result)) = unsettled.peek().and_then(|index| read.remove_entry(index))
            {
                unsettled.next();
                let batch = &batches[index];
                steps.settle(batch, &mut result, &mut state);
                spawn(Box::new(move || Message::Done(index, steps.finish(batch, result))));
            }
        }
        Ok(())
    })
}

fn all_steps<S: Steps>(steps: &S, batch: &Batch, state: &mut S::State) -> S::Done {
    let mut read = steps.read(batch);
    steps.settle(batch, &mut read, state);
    steps.finish(batch, read)
}
