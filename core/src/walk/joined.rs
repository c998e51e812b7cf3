//! Cutting apart the files of lines that were joined into one, as by `cat`.

use std::ops::Range;
use std::path::{Component, Path};

use rustc_hash::FxHashMap;

use crate::adapter::Adapter;
use crate::discovery::{Seam, Seams};
use crate::files::Cutter;
use crate::json::RawJson;

/// Asks all adapters about each record, since one file may hold the histories of several harnesses.
pub(super) struct JoinedFiles<'a> {
    adapters: Vec<&'a dyn Adapter>,
    /// For each adapter, what has seen the records since the last start.
    seams: Vec<Option<Box<dyn Seams>>>,
    /// The path of each piece, and the offset at which it begins.
    pieces: Vec<(String, u64)>,
    moves: FxHashMap<String, String>,
    /// Whose leads came last, with the line and the offset of the first.
    lead: Option<(usize, (u64, u64))>,
}

impl<'a> JoinedFiles<'a> {
    pub(super) fn new(all: &[&'a dyn Adapter]) -> Self {
        // A fork would only say again what its format does.
        let mut adapters = all.to_vec();
        adapters.retain(|adapter| adapter.declaration().is_none_or(|harness| harness.base.is_none()));
        let seams = adapters.iter().map(|adapter| adapter.seams()).collect();
        Self { adapters, seams, pieces: Vec::new(), moves: FxHashMap::default(), lead: None }
    }

    fn start(&mut self, finder: usize, path: Option<String>, (line, offset): (u64, u64)) {
        let path = path.unwrap_or_else(|| format!("{}-from-line-{line}.jsonl", self.pieces.len() + 1));
        self.pieces.push((path, if self.pieces.is_empty() { 0 } else { offset }));
        for (number, adapter) in self.adapters.iter().enumerate() {
            if number != finder {
                self.seams[number] = adapter.seams();
            }
        }
    }
}

impl Cutter for JoinedFiles<'_> {
    fn see(&mut self, record: &RawJson, line: u64, offset: u64) {
        let lead = self.lead.take();
        for number in 0..self.seams.len() {
            let place = match lead {
                Some((finder, place)) if finder == number => place,
                _ => (line, offset),
            };
            match self.seams[number].as_mut().map_or(Seam::None, |seams| seams.see(record)) {
                Seam::None => continue,
                Seam::Lead => self.lead = Some((number, place)),
                Seam::Start => self.start(number, None, place),
                Seam::StartOf(path) => self.start(number, below(path), place),
                Seam::Rename(path) => {
                    if let (Some(piece), Some(path)) = (self.pieces.last_mut(), below(path)) {
                        piece.0 = path;
                    }
                }
                Seam::Move(moves) => {
                    self.moves.extend(moves.into_iter().filter_map(|(from, to)| Some((from, below(to)?))));
                }
            }
            return;
        }
    }

    fn parts(self, length: u64) -> Vec<(String, Vec<Range<u64>>)> {
        let mut parts = FxHashMap::<_, Vec<_>>::default();
        let ends = self.pieces.iter().skip(1).map(|(_, start)| *start).chain([length]);
        for ((path, start), end) in self.pieces.iter().zip(ends) {
            let path = self.moves.get(path).unwrap_or(path);
            parts.entry(path.clone()).or_default().push(*start..end.max(*start));
        }
        parts.into_iter().collect()
    }
}

/// A path is made of a history's own text, so it may be anything.
fn below(path: String) -> Option<String> {
    const LONGEST: usize = 512;
    let is_plain = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && (1..=LONGEST).contains(&path.len())).then_some(path)
}
