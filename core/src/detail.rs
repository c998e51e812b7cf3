//! How much of a session a run wants.

/// How much of each session is kept. Ids, counts and totals are the same at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Structure, times and tokens, with the words of prompts and the commands of shell tools: what
    /// summaries need, at the least cost.
    Outline,
    /// All content, with images and files as their size and hash.
    #[default]
    Content,
    /// All content, and the bytes of images and files.
    Media,
}
