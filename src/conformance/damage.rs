//! Checks that damage costs only the damaged record, and that nothing vanishes in silence.

use std::path::PathBuf;

use sessum_core::model::{Finding, FindingCode, Severity};

use super::Check;
use super::reading::Reading;
use super::samples::{Shape, earlier};

pub(super) const CUT: Check = Check {
    name: "cut",
    promise: "a file that is cut short loses only its last record, and says so",
    advice: "Read through `session.lines`, or `session.document` with `Records` (a plugin: the syntax `jsonl`, \
        or report every whole record before the cut and send the finding `cut-file`). Recognise a file by its beginning alone.",
    run: |trial| {
        let cut = |keep: fn(usize) -> usize| {
            trial.samples.changed(&trial.logs, |text, _| {
                Some(text.as_bytes()[..keep(text.trim_end().len()).min(text.len())].to_vec())
            })
        };
        let deep_cuts: [fn(usize) -> usize; 4] = [|all| all * 3 / 4, |all| all / 3, |_| 1, |_| 0];
        let mut faults: Vec<_> = deep_cuts
            .into_iter()
            .flat_map(|keep| trial.read(&cut(keep).0).failures().collect::<Vec<_>>())
            .collect();

        let (samples, changed) = cut(|all| all.saturating_sub(2));
        let reading = trial.read(&samples);
        faults.extend(reading.failures());
        // One record can hold many calls.
        let (shorter, _) = trial
            .samples
            .changed(&trial.logs, |text, shape| earlier(text, shape, |all| all.saturating_sub(1)));
        let (had, has) = (trial.clean.llm_calls(), reading.llm_calls());
        if has < trial.read(&shorter).llm_calls().min(had.saturating_sub(changed.len() as u64)) {
            faults
                .push(format!("two bytes off the end of each file cost {} of {had} model calls", had - has));
        }
        // Other text can end anywhere.
        let (_, in_json) = trial.samples.changed(&trial.logs, |_, shape| shape.is_json().then(Vec::new));
        faults.extend(unreported(&reading, &in_json, "was cut short", |it| it.severity != Severity::Info));
        (!changed.is_empty()).then_some(faults)
    },
};

pub(super) const TORN: Check = Check {
    name: "torn",
    promise: "a damaged line costs only itself, and says so",
    advice: "Read through `session.lines` (a plugin: the syntax `jsonl`), and make no key from a line's number.",
    run: |trial| {
        let (samples, changed) = trial.samples.changed(&trial.logs, |text, shape| {
            if shape != Shape::JsonLines {
                return None;
            }
            let (before, last) = text.trim_end().rsplit_once('\n')?;
            Some(format!("{before}\n{{\"torn\": \"by a cras\n{last}\n").into())
        });
        let reading = trial.read(&samples);
        let mut faults = reading.differences(&trial.clean);
        faults.extend(unreported(&reading, &changed, "got a torn line", |it| it.severity != Severity::Info));
        (!changed.is_empty()).then_some(faults)
    },
};

pub(super) const UNKNOWN: Check = Check {
    name: "unknown",
    promise: "a record of an unknown type is kept and counted",
    advice: "Hand it to `session.unknown_record` (a plugin: send `keep` with `unknown`), so that a change of \
        format shows in `sessum check`.",
    run: |trial| {
        let (samples, changed) = trial.samples.changed(&trial.logs, |text, shape| {
            let record = r#"{"type": "sessum-conformance"}"#;
            (shape == Shape::JsonLines).then(|| format!("{}\n{record}\n", text.trim_end()).into())
        });
        let reading = trial.read(&samples);
        let mut faults: Vec<_> = reading.failures().collect();
        if reading.llm_calls() != trial.clean.llm_calls() {
            faults.push(format!(
                "there are {} model calls, not {}",
                reading.llm_calls(),
                trial.clean.llm_calls()
            ));
        }
        let is_about_it = |finding: &Finding| {
            matches!(finding.code, FindingCode::UnknownRecord | FindingCode::MalformedRecord)
                && !trial.clean.findings.contains(finding)
        };
        faults.extend(unreported(&reading, &changed, "got a record of a new type", is_about_it));
        (!changed.is_empty()).then_some(faults)
    },
};

/// A fault for each of `paths` that no fitting finding names. A copy that was left out has no say.
fn unreported(
    reading: &Reading,
    paths: &[&PathBuf],
    what: &str,
    fits: impl Fn(&Finding) -> bool,
) -> Vec<String> {
    let is_left_out = |finding: &Finding| finding.code == FindingCode::DuplicateSession;
    let silent = paths.iter().filter(|path| !reading.has_finding(path, |it| fits(it) || is_left_out(it)));
    silent.map(|path| format!("{} {what}, and no finding says so", path.display())).collect()
}
