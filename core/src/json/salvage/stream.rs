//! Reading an array of records, in which damage costs only the element that it is in.

use serde::de::{DeserializeSeed, SeqAccess};

use super::{Checkpoint, Fault, FaultKind, SEARCH_LOOKBACK};
use crate::json::bounds::{Bounds, too_many_records};
use crate::json::error::{Error, Result};
use crate::json::parser::Parser;
use crate::json::scan;

/// The elements of [`Records`](crate::json::Records). An error tells the visitor to ask again.
pub(in crate::json) struct RecordStream<'p, 'de> {
    parser: &'p mut Parser<'de>,
    /// The number of the record that this array is in.
    outer_record: u64,
    number: u64,
    limit: u64,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Between {
        after_item: bool,
    },
    /// A record is to be read, perhaps not for the first time. `found_until` is its end if a search found it.
    Reading {
        start: Checkpoint,
        found_until: Option<usize>,
    },
    Searching {
        from: usize,
    },
    Closed,
}

impl<'p, 'de> RecordStream<'p, 'de> {
    pub(in crate::json) fn new(parser: &'p mut Parser<'de>) -> Self {
        Self {
            outer_record: parser.record,
            parser,
            number: 0,
            limit: Bounds::current().records,
            state: State::Between { after_item: false },
        }
    }

    /// Moves to the next value to try.
    fn advance(&mut self) -> Option<(Checkpoint, Option<usize>)> {
        loop {
            self.state = match self.state {
                State::Reading { .. } if self.parser.record > self.limit => self.stop_at_limit(),
                State::Reading { start, found_until } => return Some((start, found_until)),
                State::Closed => {
                    self.parser.record = self.outer_record;
                    return None;
                }
                State::Between { .. } if self.parser.has_stopped() => State::Closed,
                State::Between { after_item } => {
                    self.parser.record = self.number + 1;
                    match scan::next_item(self.parser.bytes(), self.parser.at, b']', after_item) {
                        Ok((more, at)) => {
                            self.parser.at = at;
                            self.number += 1;
                            if more { self.reading(None) } else { State::Closed }
                        }
                        Err(error) => self.recover(error, self.parser.at),
                    }
                }
                State::Searching { from } => match self.parser.find_object(from) {
                    Some(end) => {
                        self.parser.record = self.number + 1;
                        self.reading(Some(end))
                    }
                    None => self.stop(),
                },
            };
        }
    }

    fn reading(&self, found_until: Option<usize>) -> State {
        State::Reading { start: Checkpoint::of(self.parser), found_until }
    }

    fn stop(&mut self) -> State {
        self.parser.damage.stopped = true;
        State::Closed
    }

    #[cold]
    fn stop_at_limit(&mut self) -> State {
        let (detail, record, offset) = (too_many_records(self.limit), self.parser.record, self.parser.at);
        self.parser.damage.faults.push(Fault { kind: FaultKind::Excess, detail, record, offset });
        self.stop()
    }

    /// Reports `error`, and decides how to go on. No record is looked for before `earliest`.
    #[cold]
    fn recover(&mut self, error: Error, earliest: usize) -> State {
        if self.parser.report(error) {
            return State::Between { after_item: true };
        }
        match self.parser.damage.faults.last() {
            Some(Fault { kind: FaultKind::Broken, offset, .. }) => {
                State::Searching { from: earliest.max(offset.saturating_sub(SEARCH_LOOKBACK)) }
            }
            _ => self.stop(),
        }
    }

    fn settle(&mut self, start: Checkpoint, found_until: Option<usize>, error: Option<Error>) {
        if error.as_ref().is_some_and(|error| start.retry(self.parser, error)) {
            return;
        }
        start.release(self.parser);
        let Some(error) = error else {
            self.number = self.parser.record;
            self.state = State::Between { after_item: true };
            return;
        };
        start.rewind(self.parser);
        self.state = match found_until {
            Some(end) => State::Searching { from: end },
            None => self.recover(error, start.at + 1),
        };
    }
}

impl<'de> SeqAccess<'de> for RecordStream<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some((start, found_until)) = self.advance() else { return Ok(None) };
        match seed.deserialize(&mut *self.parser) {
            Ok(record) => {
                self.settle(start, found_until, None);
                Ok(Some(record))
            }
            Err(error) => {
                self.settle(start, found_until, Some(error));
                Err(Error::end(start.at))
            }
        }
    }
}
