use super::Harness::{Cline, OpenCode, Pi, Roo};
use super::*;

/// `when` is a day or a version. Gives fresh input, reads and writes, for a call with 50 tokens of output.
fn read(harness: Harness, name: &str, when: &str, stored: [u64; 3], total: Option<u64>) -> [u64; 3] {
    let (provider, model) = name.split_once(' ').unwrap_or((name, ""));
    let (version, at) = (Version::parse(when), Timestamp::parse(&format!("{when}T12:00:00Z")));
    let call = Call { harness, provider, model, version: version.filter(|_| at.is_none()), at, total };
    let [input, reads, writes] = stored.map(Some);
    let [input, reads, writes, _] = counts(disjoint(Usage::new(input, reads, writes, Some(50)), call));
    [input, reads, writes]
}

#[test]
fn the_provider_and_the_release_decide() {
    for (harness, name, when, stored, expected) in [
        (Cline, "anthropic", "2026-03-01", [100, 60, 10], [100, 60, 10]),
        (Cline, "openai", "2026-03-01", [100, 60, 0], [40, 60, 0]),
        (Cline, "openai", "2026-03-01", [100, 60, 40], [40, 60, 0]),
        (Cline, "litellm", "2026-03-01", [100, 60, 10], [30, 60, 10]),
        (Cline, "deepseek", "2026-03-01", [0, 60, 40], [40, 60, 0]),
        (Cline, "openrouter claude", "2025-08-12", [100, 60, 0], [40, 60, 0]),
        (Cline, "openrouter claude", "2025-08-12", [10, 60, 0], [10, 60, 0]),
        (Cline, "openrouter claude", "2025-08-14", [100, 60, 0], [100, 60, 0]),
        (Cline, "cline gemini-2.5-pro", "2025-06-25", [100, 60, 0], [40, 60, 0]),
        (Cline, "cline gemini-2.5-pro", "2025-06-27", [100, 60, 0], [100, 60, 0]),
        (Cline, "vertex gemini-2.5-pro", "2025-06-01", [100, 60, 0], [40, 60, 0]),
        (Cline, "vertex claude", "2025-06-01", [100, 60, 0], [100, 60, 0]),
        (Cline, "vercel-ai-gateway", "3.37.1", [100, 60, 0], [40, 60, 0]),
        (Cline, "vercel-ai-gateway", "3.38.0", [100, 60, 0], [100, 60, 0]),
        (Cline, "openai-native gpt-5.1", "2026-06-01", [10, 30, 60], [40, 60, 0]),
        (Cline, "openai-native gpt-5.1", "3.50.0", [70, 30, 0], [100, 0, 0]),
        (Cline, "openai-native gpt-5.1", "3.50.0", [40, 60, 0], [40, 60, 0]),
        (Cline, "openai-native gpt-5.1", "3.60.0", [70, 30, 0], [70, 30, 0]),
        (Cline, "oca gpt-5", "3.89.2", [10, 30, 60], [40, 60, 0]),
        (Cline, "oca claude", "3.89.2", [100, 30, 60], [100, 30, 60]),
        (Roo, "openai", "2025-08-01", [100, 60, 0], [40, 60, 0]),
        (Roo, "anthropic", "2025-10-31", [100, 60, 10], [100, 60, 10]),
        (Roo, "anthropic", "2025-11-01", [100, 60, 10], [30, 60, 10]),
        (Roo, "anthropic", "2025-11-01", [65, 60, 10], [65, 60, 10]),
        (Roo, "", "2025-05-01", [100, 60, 10], [100, 60, 10]),
        (Roo, "", "2025-05-01", [100, 60, 0], [40, 60, 0]),
        (OpenCode, "openrouter claude", "1.0.61", [100, 60, 0], [40, 60, 0]),
        (OpenCode, "openrouter claude", "1.0.98", [100, 60, 0], [100, 60, 0]),
        (OpenCode, "anthropic", "0.5.29", [100, 60, 0], [100, 60, 0]),
        (OpenCode, "relay", "0.5.29", [100, 60, 10], [100, 60, 10]),
        (Pi, "openai-responses", "2025-12-01", [100, 60, 0], [40, 60, 0]),
        (Pi, "openai-responses", "2025-12-05", [100, 60, 0], [100, 60, 0]),
        (Pi, "anthropic-messages", "2025-12-01", [100, 60, 0], [100, 60, 0]),
    ] {
        assert_eq!(read(harness, name, when, stored, None), expected, "{harness:?} {name} {when}");
    }
}

#[test]
fn a_total_tells_more_than_a_release() {
    assert_eq!(read(Pi, "google-vertex", "2026-03-01", [100, 60, 0], Some(150)), [40, 60, 0]);
    assert_eq!(read(Pi, "google-generative-ai", "2026-03-01", [100, 60, 0], Some(210)), [100, 60, 0]);
    assert_eq!(read(OpenCode, "openai", "1.0.0", [100, 60, 0], Some(210)), [100, 60, 0]);
}

#[test]
fn the_manual_has_the_table() {
    let table: String = table::ROWS.iter().map(line).collect();
    let page = include_str!("../../../../docs/tokens.md");
    assert!(page.contains(&format!("---|\n{table}\n")), "docs/tokens.md should have these rows:\n{table}");
}

fn line(row: &Row) -> String {
    let names = |names: &[&str]| {
        let shown = |name: &&str| if name.is_empty() { "none named".to_owned() } else { format!("`{name}`") };
        names.iter().map(shown).collect::<Vec<_>>().join(", ")
    };
    let release = |word: &str, Release([major, minor, patch], time)| {
        assert!(Timestamp::parse(time).is_some() && !row.source.is_empty());
        format!("{word} {major}.{minor}.{patch} ({})", &time[..10])
    };
    let sign = row.sign.map(|sign| match sign {
        Sign::HasWrites => "there are writes",
        Sign::NoWritesOrTotal => "no writes and no total",
        Sign::InputIsBothCacheCounts => "input equals reads and writes",
        Sign::InputHoldsBothCacheCounts => "input is at least reads and writes",
        Sign::TotalIsInputAndOutput => "the total is input and output",
    });
    let releases = [row.from.map(|it| release("from", it)), row.until.map(|it| release("before", it))];
    let when: Vec<_> = releases.into_iter().flatten().chain(sign.map(str::to_owned)).collect();
    let input = match row.input {
        Input::Fresh => "fresh",
        Input::WithCache => "with cache",
        Input::MissesAsWrites => "misses",
        Input::Swapped => "swapped",
    };
    let harness = match row.harness {
        Cline => "Cline",
        Roo => "Roo Code",
        OpenCode => "OpenCode",
        Pi => "pi",
    };
    let cells = [harness, &names(row.providers), &names(row.models), &when.join(", "), input, row.source];
    format!("| {} |\n", cells.join(" | "))
}
