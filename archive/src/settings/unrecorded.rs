//! Working out the settings of an archive that has not recorded them.
//!
//! Version 1 kept only a digest of its options, so guesses from its rows are tried against that. A folder that has
//! lost `_sessum` has only its rows to go by.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sessum_core::Key;
use sessum_core::files::Limits;
use sessum_core::model::{Block, ContentLevel, KeyDigest, Session};
use sessum_core::privacy::PLACEHOLDER_START;
use sessum_core::stages::{KnownOwners, Staged};

use super::Settings;

const REFUSAL: &str = "it was made with options that it did not record, such as --redact-pattern or a limit. \
    Give the same ones once more, and it will remember them; or add --remake to have it as this run says";

/// The table of prices that version 1 names when the user gave none.
const FIRST_PRICES: &str = "genai-prices 0.2.1";

/// What the rows of an archive show.
#[derive(Default)]
pub(crate) struct Evidence {
    levels: BTreeSet<Option<ContentLevel>>,
    longest_cut: Option<usize>,
    has_media: bool,
    has_placeholder: bool,
    has_custom_placeholder: bool,
    price_tables: BTreeSet<String>,
    /// For each folder that a session lies in, its person and organisation.
    owners: BTreeMap<String, (Option<String>, Option<String>)>,
}

impl Evidence {
    pub(crate) fn add(&mut self, session: &Session) {
        self.levels.insert(session.content_level);
        self.price_tables.extend(session.summary.price_table.clone());
        for block in session.spans.iter().flat_map(|span| span.content()) {
            match block {
                Block::Text(it) | Block::Thinking(it) | Block::Context(it) if it.full_bytes.is_some() => {
                    self.longest_cut = self.longest_cut.max(Some(it.text.as_str().len()));
                }
                Block::Image(media) | Block::File(media) => self.has_media |= media.data.is_some(),
                _ => {}
            }
        }
        let json = serde_json::to_string(session).unwrap_or_default();
        self.has_placeholder |= json.contains(PLACEHOLDER_START);
        self.has_custom_placeholder |= json.contains(&format!("{PLACEHOLDER_START}custom]"));
        if let Some(folder) = session.sources.first().and_then(|file| Path::new(&**file).parent()?.to_str()) {
            self.owners.insert(folder.to_owned(), (session.auth_subject.clone(), session.org_id.clone()));
        }
    }

    /// `first_options` is the digest that version 1 kept.
    ///
    /// # Errors
    /// If the archive may hold back something that cannot be told from it or from `run`.
    pub(crate) fn settings(
        &self,
        first_options: Option<KeyDigest>,
        run: &Staged,
    ) -> Result<Settings, String> {
        let named_patterns = run.options().privacy.redactor.map(|redactor| redactor.patterns().to_vec());
        let (privacy, has_patterns) = match first_options {
            Some(digest) => self.guess(digest, named_patterns, run).ok_or(REFUSAL)?,
            None if self.has_custom_placeholder && named_patterns.is_none_or(|it| it.is_empty()) => {
                return Err(REFUSAL.to_owned());
            }
            None => (self.plain_to_see(), false),
        };
        let redact = if has_patterns { Settings::of(run).redact } else { privacy.redact.clone() };
        Ok(Settings { redact, ..self.with_accounts(privacy) })
    }

    /// The owners and prices alone.
    pub(crate) fn with_accounts(&self, privacy: Settings) -> Settings {
        let has_unrecorded_prices = self.price_tables.iter().any(|table| table.contains("+ user"));
        Settings { has_unrecorded_prices, owners: self.known_owners(), ..privacy }
    }

    fn plain_to_see(&self) -> Settings {
        Settings {
            content: self.levels.first().copied().flatten(),
            redact: self.has_placeholder.then(Vec::new),
            max_text: self.longest_cut,
            media: self.has_media,
            ..Settings::default()
        }
    }

    /// The privacy that has this digest, and whether its patterns are the run's.
    fn guess(&self, digest: KeyDigest, named: Option<Vec<String>>, run: &Staged) -> Option<(Settings, bool)> {
        let mut stems = Vec::new();
        for prices in
            self.price_tables.iter().map(String::as_str).chain([FIRST_PRICES]).collect::<BTreeSet<_>>()
        {
            for limits in BTreeSet::from([Limits::default(), run.files().limits()].map(first_spelling)) {
                for content in [None, Some(ContentLevel::Text), Some(ContentLevel::None)] {
                    let details = if content == Some(ContentLevel::None) {
                        &["Outline"][..]
                    } else {
                        &["Content", "Media"]
                    };
                    for &detail in details {
                        stems.push((
                            format!("0.1.0 {prices} {detail} {limits} {content:?}"),
                            content,
                            detail == "Media",
                        ));
                    }
                }
            }
        }
        let redactions = BTreeSet::from([None, Some(Vec::new()), named]);
        for max_text in self.likely_caps(run.options().privacy.max_text) {
            for patterns in &redactions {
                let ending = format!("{max_text:?} {patterns:?}");
                let is_it = |stem: &String| Key::new(format!("{stem} {ending}")).digest() == digest;
                if let Some(&(_, content, media)) = stems.iter().find(|(stem, ..)| is_it(stem)) {
                    let redact = patterns.as_ref().map(|_| Vec::new());
                    let settings = Settings { content, redact, max_text, media, ..Settings::default() };
                    return Some((settings, patterns.as_ref().is_some_and(|it| !it.is_empty())));
                }
            }
        }
        None
    }

    /// A text is cut up to three bytes short of the limit. A limit that has cut nothing is likely a round number.
    fn likely_caps(&self, named: Option<usize>) -> impl Iterator<Item = Option<usize>> {
        let seen = self.longest_cut.into_iter().flat_map(|length| length..length + 4);
        let round = [1, 100, 1000, 1 << 10, 1_000_000, 1 << 20]
            .into_iter()
            .flat_map(|unit| (0..=512).map(move |it| it * unit));
        [None, named].into_iter().chain(seen.chain(round).map(Some))
    }

    fn known_owners(&self) -> KnownOwners {
        let mut known = KnownOwners::default();
        for (folder, (subject, org)) in &self.owners {
            let folder = Path::new(folder);
            if org.is_some() {
                known.orgs.insert(Key::of_path(folder).digest(), org.clone());
            }
            let Some(subject) = subject else { continue };
            match folder.ancestors().filter(|it| it.ends_with(subject)).last().and_then(Path::parent) {
                Some(homes) => drop(known.homes.insert(Key::of_path(homes).digest())),
                None => drop(known.subjects.insert(Key::of_path(folder).digest(), Some(subject.clone()))),
            }
        }
        let people: BTreeSet<_> = self.owners.values().map(|(subject, _)| subject).collect();
        if let [Some(only)] = Vec::from_iter(people)[..] {
            known.subjects.insert(KeyDigest::default(), Some(only.clone()));
        }
        known
    }
}

fn first_spelling(
    Limits { record_bytes, nesting, decompressed_bytes, session_records, .. }: Limits,
) -> String {
    format!(
        "Limits {{ record_bytes: {record_bytes}, nesting: {nesting}, decompressed_bytes: {decompressed_bytes:?}, \
         session_records: {session_records} }}"
    )
}
