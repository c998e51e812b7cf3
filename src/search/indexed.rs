//! The hits in sessions that an archive's index answers for.

use std::collections::{BTreeMap, HashMap, HashSet};

use sessum_core::model::{Session, SessionId, SpanId};
use sessum_core::stages::{Failure, Index};

use super::{Best, Query, Rank};

const SPANS_AT_ONCE: usize = 256;

/// Reads the spans that the index leads to, the most promising first, until no other can be among the `best`.
/// `sessions` are those that the filter has left, without their spans.
///
/// The leads to whole words come first, and then the others. If the run `is_redacted`, the first are all that there
/// are, since a placeholder can make a whole word of a part.
pub(super) fn search(
    index: &Index,
    sessions: &HashMap<SessionId, Session>,
    query: &Query,
    is_redacted: bool,
    best: &mut Best,
) -> Result<(), Failure> {
    let mut read = HashSet::new();
    for whole_words in [true, false] {
        if sessions.is_empty() || (!whole_words && (is_redacted || best.worst().is_some_and(Rank::is_whole)))
        {
            break;
        }
        // By the best rank that they can have.
        let mut groups = BTreeMap::new();
        for lead in index.leads(whole_words)? {
            if let Some(session) = sessions.get(&lead.session)
                && query.places.iter().any(|&place| lead.can_be_in(place))
            {
                let rank = Rank::new(whole_words, lead.place, lead.latest, lead.session, SpanId::default());
                groups.entry(rank).or_insert((session, Vec::new())).1.push(lead.seq);
            }
        }
        for (rank, (session, mut seqs)) in groups {
            if best.worst().is_some_and(|worst| worst < rank) {
                break;
            }
            seqs.retain(|&seq| read.insert((session.id, seq)));
            for seqs in seqs.chunks(SPANS_AT_ONCE) {
                best.extend(query.hits_in(&index.excerpt(session, seqs)?));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::{Duration, SystemTime};

    use sessum_archive::personal::Personal;
    use sessum_core::Reader;
    use sessum_core::model::{KeyDigest, Span};
    use sessum_core::search::Piece;
    use sessum_core::stages::{Archive, Kept, Lead, Reading, Slot, Staged, Taken};

    use super::*;
    use crate::archive::PersonalArchive;
    use crate::search::Hits;

    /// An archive, and how often its index was asked.
    struct Counted<T>(T, Arc<AtomicUsize>);

    impl Archive for Counted<Personal> {
        fn path(&self) -> &Path {
            self.0.path()
        }

        fn join(&self, run: &mut Staged) -> Result<Arc<dyn Kept>, Failure> {
            Ok(Arc::new(Counted(self.0.join(run)?, self.1.clone())))
        }
    }

    impl Kept for Counted<Arc<dyn Kept>> {
        fn leads(&self, terms: &[Vec<Piece>]) -> Result<Vec<Lead>, Failure> {
            self.1.fetch_add(1, Ordering::Relaxed);
            self.0.leads(terms)
        }

        fn read(&self, slot: Slot<'_>) -> Result<Option<Reading>, Failure> {
            self.0.read(slot)
        }

        fn keys(&self, id: SessionId) -> Result<(Vec<KeyDigest>, Vec<KeyDigest>), Failure> {
            self.0.keys(id)
        }

        fn inherits(&self, slot: Slot<'_>, taken: &Taken) -> bool {
            self.0.inherits(slot, taken)
        }

        fn sketch(&self, id: SessionId) -> Result<Vec<u8>, Failure> {
            self.0.sketch(id)
        }

        fn spans(&self, id: SessionId, seqs: &[u64]) -> Result<Vec<Span>, Failure> {
            self.0.spans(id, seqs)
        }
    }

    #[test]
    fn with_a_redactor_one_question_finds_whole_words_and_parts() {
        const CHAT: &str = r#"{"created_at": "2026-03-01T12:00:00Z", "updated_at": "2026-03-01T12:00:00Z",
            "metadata": {"mcphost_version": "dev"},
            "messages": [{"role": "user", "content": "Quokkas?"}, {"role": "assistant", "content": "One quokka."}]}"#;
        let folder = tempfile::tempdir().unwrap();
        let (history, archive) = (folder.path().join("chat.json"), folder.path().join("archive.db"));
        std::fs::write(&history, CHAT).unwrap();
        // The index does not answer for a file that has only just been written.
        let earlier = SystemTime::now() - Duration::from_secs(3600);
        std::fs::File::options().write(true).open(&history).unwrap().set_modified(earlier).unwrap();
        PersonalArchive::at(&archive).sync(Reader::new().discover([&history]).unwrap()).unwrap();

        for (is_redacted, questions) in [(false, 2), (true, 1)] {
            let asked = Arc::new(AtomicUsize::new(0));
            let reader = Reader::new().archive(Arc::new(Counted(Personal(archive.clone()), asked.clone())));
            let histories = reader.discover([&history]).unwrap();
            let histories = if is_redacted { histories.redacted() } else { histories };
            let (found, _) = Hits::of(histories, &Query::new("quokka"));
            let are_whole: Vec<_> = found.hits.iter().map(|hit| hit.rank().is_whole()).collect();
            assert_eq!((are_whole, asked.load(Ordering::Relaxed)), (vec![true, false], questions));
        }
    }
}
