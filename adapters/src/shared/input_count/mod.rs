//! What a harness's count of input tokens includes. That differs by provider and release, and [`table`] has the facts.

mod table;

use sessum_core::model::{Timestamp, Usage};

/// The program that stored the counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Harness {
    Cline,
    /// With Kilo Code's extension.
    Roo,
    OpenCode,
    Pi,
}

/// One call, as far as its record tells. A name that it does not give is empty.
#[derive(Clone, Copy)]
pub(crate) struct Call<'c> {
    pub(crate) harness: Harness,
    /// For Roo Code the `apiProtocol`, and for pi the `api`.
    pub(crate) provider: &'c str,
    pub(crate) model: &'c str,
    pub(crate) version: Option<Version>,
    pub(crate) at: Option<Timestamp>,
    /// The harness's own sum of the counts.
    pub(crate) total: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Version(pub(crate) [u32; 3]);

struct Row {
    harness: Harness,
    /// Empty for all.
    providers: &'static [&'static str],
    /// Parts of a name; empty for all.
    models: &'static [&'static str],
    from: Option<Release>,
    /// The first release for which the row no longer holds.
    until: Option<Release>,
    sign: Option<Sign>,
    input: Input,
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "it is for readers, and a test holds the manual to it")
    )]
    source: &'static str,
}

/// A version and when it came out, which stands in for it where a history names none.
#[derive(Clone, Copy)]
struct Release([u32; 3], &'static str);

/// What the counts themselves must show.
#[derive(Clone, Copy)]
enum Sign {
    HasWrites,
    NoWritesOrTotal,
    InputIsBothCacheCounts,
    InputHoldsBothCacheCounts,
    TotalIsInputAndOutput,
}

#[derive(Clone, Copy)]
enum Input {
    Fresh,
    WithCache,
    /// The cache's misses are stored as its writes.
    MissesAsWrites,
    /// Reasoning is stored as the cache's reads and those as its writes, and both are taken from the input.
    Swapped,
}

/// Makes the counts of `stored`, which are as the harness wrote them, disjoint.
pub(crate) fn disjoint(stored: Usage, call: Call<'_>) -> Usage {
    let [input, reads, writes, _] = counts(stored);
    if reads == 0 && writes == 0 {
        return stored;
    }
    let row = table::ROWS.iter().find(|row| row.is_about(call) && row.fits(stored, call.total));
    let mut usage = stored;
    match row.map_or(Input::Fresh, |row| row.input) {
        Input::Fresh => {}
        Input::WithCache => {
            usage.fresh_input =
                stored.fresh_input.map(|_| input.saturating_sub(reads).saturating_sub(writes));
        }
        Input::MissesAsWrites => {
            let is_whole = input == reads.saturating_add(writes);
            usage.fresh_input = Some(if is_whole { writes } else { input.saturating_add(writes) });
            usage.cache_write = stored.cache_write.map(|_| 0);
        }
        Input::Swapped => {
            usage.fresh_input = Some(input.saturating_add(reads));
            (usage.cache_read, usage.cache_write) = (Some(writes), Some(0));
            usage.reasoning = (reads > 0).then_some(reads);
        }
    }
    usage
}

impl Version {
    /// `None` also for a development build, whose version is `0.0.0` and a suffix.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-', '+']).map(|number| number.parse().ok());
        let numbers = [numbers.next()??, numbers.next()??, numbers.next()??];
        (numbers != [0; 3]).then_some(Self(numbers))
    }
}

impl Row {
    fn is_about(&self, call: Call<'_>) -> bool {
        self.harness == call.harness
            && (self.providers.is_empty() || self.providers.contains(&call.provider))
            && (self.models.is_empty() || self.models.iter().any(|part| call.model.contains(part)))
            && self.from.is_none_or(|release| !release.is_after(call))
            && self.until.is_none_or(|release| release.is_after(call))
    }

    /// A date is only a guess at the release, so counts that cannot mean what the row says overrule it.
    fn fits(&self, stored: Usage, total: Option<u64>) -> bool {
        let [input, reads, writes, output] = counts(stored);
        let is_possible = match self.input {
            Input::Fresh | Input::MissesAsWrites => true,
            Input::WithCache => input >= reads,
            Input::Swapped => reads <= output,
        };
        let is_shown = |sign| match sign {
            Sign::HasWrites => writes > 0,
            Sign::NoWritesOrTotal => writes == 0 && total.is_none(),
            Sign::InputIsBothCacheCounts => writes > 0 && input == reads.saturating_add(writes),
            Sign::InputHoldsBothCacheCounts => input >= reads.saturating_add(writes),
            Sign::TotalIsInputAndOutput => total == Some(input.saturating_add(output)),
        };
        is_possible && self.sign.is_none_or(is_shown)
    }
}

impl Release {
    /// A call with neither a version nor a time is taken to be recent.
    fn is_after(self, call: Call<'_>) -> bool {
        match call.version {
            Some(version) => version < Version(self.0),
            None => call.at.is_some() && call.at < Timestamp::parse(self.1),
        }
    }
}

fn counts(usage: Usage) -> [u64; 4] {
    [usage.fresh_input, usage.cache_read, usage.cache_write, usage.output].map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests;
