//! The check that a history reads alike however another program has saved it.

use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;

use super::Check;
use super::reading::Trial;
use super::samples::{Samples, Shape};

type Resave = fn(&str, Shape) -> Option<Vec<u8>>;

const WAYS: &[(&str, Resave)] = &[
    ("with a byte-order mark", |text, _| Some(format!("\u{feff}{text}").into())),
    ("in UTF-16", |text, _| {
        Some(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect())
    }),
    ("with CRLF", |text, shape| shape.is_json().then(|| text.replace('\n', "\r\n").into())),
    ("with blank lines", |text, shape| {
        shape.is_json().then(|| format!("\n{}", text.replace('\n', "\n\n")).into())
    }),
    ("without a final newline", |text, shape| shape.is_json().then(|| text.trim_end().into())),
    ("with zeros after a crash", |text, shape| {
        shape.is_json().then(|| [text.as_bytes(), &[0; 4096]].concat())
    }),
    ("with other spaces and escapes", respelled),
];

pub(super) const RESAVED: Check = Check {
    name: "resaved",
    promise: "files read alike when they are compressed, re-encoded or re-indented",
    advice: "Get files from the core (a plugin: open `copy` as UTF-8), and go by parsed values and not by their \
        spelling or their line: look for `\"name\"` in a head, not for `\"name\":\"value\"`.",
    run: |trial| {
        let resave = |&(way, change): &(_, Resave)| {
            let (samples, changed) = trial.samples.changed(trial.samples.files.keys(), change);
            (!changed.is_empty()).then_some((way, samples))
        };
        let variants = WAYS.iter().filter_map(resave).chain(compressed(trial).map(|it| ("compressed", it)));
        let faults = variants.map(|(way, samples)| {
            let differences = trial.read(&samples).differences(&trial.clean);
            differences.first().map(|difference| format!("{way}, {difference}"))
        });
        let faults: Vec<_> = faults.collect();
        (!faults.is_empty()).then(|| faults.into_iter().flatten().collect())
    },
};

/// As Python saves JSON: with a space after each colon and comma, and in ASCII.
fn respelled(text: &str, shape: Shape) -> Option<Vec<u8>> {
    let mut indented = String::new();
    for value in serde_json::Deserializer::from_str(shape.is_json().then_some(text)?).into_iter::<Value>() {
        let value = serde_json::to_string_pretty(&value.ok()?).ok()?;
        match shape {
            Shape::JsonLines => indented.extend(value.lines().flat_map(|line| [line.trim_start(), " "])),
            _ => indented.push_str(&value),
        }
        indented.push('\n');
    }
    let mut ascii = Vec::new();
    for unit in indented.encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => ascii.push(byte),
            None => write!(ascii, "\\u{unit:04x}").ok()?,
        }
    }
    Some(ascii)
}

/// The samples with each log as `NAME.gz`.
fn compressed(trial: &Trial<'_>) -> Option<Samples> {
    let gzip = |text: &str, _| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).ok()
    };
    let is_plain = |path: &&PathBuf| path.extension().is_none_or(|it| it != "gz" && it != "zst");
    let (mut samples, changed) = trial.samples.changed(trial.logs.iter().filter(is_plain), gzip);
    for &path in &changed {
        let mut renamed = path.clone();
        renamed.as_mut_os_string().push(".gz");
        for root in &mut samples.roots {
            if root == path {
                root.clone_from(&renamed);
            }
        }
        let bytes = samples.files.remove(path)?;
        samples.files.insert(renamed, bytes);
    }
    (!changed.is_empty()).then_some(samples)
}
