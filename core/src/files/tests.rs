//! `Files`, over files as people save them.

use std::io::Write;
use std::path::Path;

use serde::Deserialize;

use super::{FileError, Files, Limits};
use crate::json::Records;
use crate::model::{Finding, FindingCode};
use crate::text::Text;

#[derive(Debug, Deserialize)]
struct Said {
    said: Text,
}

const PATH: &str = "/history/file.json";

fn holding(bytes: impl Into<Vec<u8>>) -> Files {
    Files::in_memory([(PATH, bytes)])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn codes_and_records(findings: &[Finding]) -> Vec<(FindingCode, Option<u64>)> {
    findings.iter().map(|finding| (finding.code, finding.record)).collect()
}

fn read_lines(files: &Files) -> (Vec<(u64, String)>, Vec<Finding>) {
    let mut lines = files.lines::<Said>(Path::new(PATH)).unwrap();
    let said = lines.by_ref().map(|line| (line.number, line.said.to_string())).collect();
    (said, lines.findings().to_vec())
}

#[test]
fn every_way_of_saving_reads_alike() {
    let json = "{\"said\": \"crêpe 😀\"}\r\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{json}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let forms = [
        format!("\u{feff}{json}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip(json.as_bytes()),
        gzip(&utf16(u16::to_le_bytes)),
        zstd::encode_all(json.as_bytes(), 1).unwrap(),
    ];
    for form in forms {
        let files = holding(form);
        let document = files.document::<Said>(Path::new(PATH));
        assert_eq!(document.findings(), []);
        assert_eq!(document.value.unwrap().said, "crêpe 😀");
        assert_eq!(read_lines(&files), (vec![(1, "crêpe 😀".to_owned())], vec![]));
    }
}

#[test]
fn damaged_lines_cost_only_themselves() {
    let bytes = b"{\"said\":\"a\"}\n\n{\"said\":\n\0\0{\"said\":\"b\xe9\"}\n\xef\xbb\xbf{\"said\":\"c\"}\n{\"said\":\"d";
    let (said, findings) = read_lines(&holding(*bytes));
    assert_eq!(said, [(1, "a".to_owned()), (4, "b\u{fffd}".to_owned()), (5, "c".to_owned())]);
    let codes = [
        (FindingCode::ZeroFill, Some(4)),
        (FindingCode::InvalidEncoding, Some(4)),
        (FindingCode::DamagedRecord, Some(3)),
        (FindingCode::UnfinishedLine, Some(6)),
    ];
    assert_eq!(codes_and_records(&findings), codes);
}

#[test]
fn a_hole_never_splices_two_records() {
    let spliced = format!(r#"{{"said":"b{}c"}}"#, "\0".repeat(512));
    let codes = |findings: &[Finding]| findings.iter().map(|finding| finding.code).collect::<Vec<_>>();
    let expected = [FindingCode::ZeroFill, FindingCode::DamagedRecord];

    let document = holding(format!(r#"[{{"said":"a"}},{spliced},{{"said":"d"}}]"#))
        .document::<Records<Said>>(Path::new(PATH));
    assert_eq!(codes(document.findings()), expected);
    assert_eq!(
        document.value.unwrap().iter().map(|record| record.said.to_string()).collect::<String>(),
        "ad"
    );

    let (said, findings) =
        read_lines(&holding(format!("{spliced}\n{}{{\"said\":\"d\"}}\n", "\0".repeat(512))));
    assert_eq!((said, codes(&findings)), (vec![(2, "d".to_owned())], expected.to_vec()));
}

#[test]
fn an_empty_file_of_lines_is_cut() {
    assert_eq!(codes_and_records(&read_lines(&holding("")).1), [(FindingCode::CutFile, None)]);
}

#[test]
fn lines_may_be_longer_than_a_read_but_not_than_the_limit() {
    let line = |length| format!("{{\"said\":\"{}\"}}\n", "é".repeat(length));
    let files = holding([line(200_000), line(900_000), line(1)].concat())
        .with_limits(Limits { record_bytes: 500_000, ..Limits::default() });
    let (said, findings) = read_lines(&files);
    assert_eq!(
        said.iter().map(|(number, said)| (*number, said.len())).collect::<Vec<_>>(),
        [(1, 400_000), (3, 2)]
    );
    assert_eq!(codes_and_records(&findings), [(FindingCode::LimitExceeded, Some(2))]);
}

#[test]
fn the_limit_counts_decompressed_bytes() {
    let files =
        holding(gzip(&[b' '; 10_000])).with_limits(Limits { record_bytes: 1000, ..Limits::default() });
    assert_eq!(
        codes_and_records(files.document::<Said>(Path::new(PATH)).findings()),
        [(FindingCode::LimitExceeded, None)]
    );
}

#[test]
fn an_index_has_no_place_for_a_record_that_is_cut_inside_its_list() {
    #[derive(serde::Deserialize)]
    struct Chat {
        turns: crate::json::Records<u64>,
    }

    let (files, mut lengths) =
        (Files::in_memory([("/chats", "{\"turns\":[1,2]}\n{\"turns\":[3,")]), Vec::new());
    let findings = files.index(Path::new("/chats"), |_: Chat, excerpt| {
        lengths.push(files.excerpt::<Chat>(Path::new("/chats"), excerpt).value.map(|chat| chat.turns.len()));
        std::ops::ControlFlow::Continue(())
    });
    assert_eq!(
        (lengths, codes_and_records(&findings)),
        (vec![Some(2)], vec![(FindingCode::UnfinishedLine, Some(2))])
    );
}

#[test]
fn an_index_tells_records_apart_after_bytes_that_are_not_utf8() {
    for stray in 0..20 {
        let lines = [&vec![0x8d; stray][..], b"{\"said\":\"a\"}\n{\"said\":\"b\x8d\"}\n"].concat();
        let (files, mut said) = (holding(lines), Vec::new());
        files.index(Path::new(PATH), |_: Said, excerpt| {
            said.extend(files.excerpt::<Said>(Path::new(PATH), excerpt).value.map(|it| it.said.to_string()));
            std::ops::ControlFlow::Continue(())
        });
        assert_eq!(said, ["a", "b\u{fffd}"], "{stray}");
    }
}

#[test]
fn a_record_whose_list_was_salvaged_has_no_broken_source_text() {
    #[derive(serde::Deserialize)]
    struct Chat {
        turns: crate::json::Records<crate::json::Members>,
    }

    let files = Files::in_memory([("/chat", r#"{"turns":[{"a"},{"b":1}]}"#)]);
    let chat = files.document::<crate::json::Record<Chat>>(Path::new("/chat")).value.unwrap();
    assert_eq!((chat.turns.len(), chat.raw.as_str()), (1, "null"));
}

#[test]
fn a_cut_archive_gives_what_came_before() {
    let records: Vec<_> = (0..20_000).map(|n| format!("{{\"said\":\"{n}\"}}")).collect();
    let archive = gzip(format!("[{}]", records.join(",")).as_bytes());
    let document = holding(&archive[..archive.len() / 2]).document::<Records<Said>>(Path::new(PATH));
    assert_eq!(document.findings()[0].code, FindingCode::UnreadableFile);
    assert!(document.value.unwrap().len() > 5000);
}

#[test]
fn an_archive_that_is_damaged_early_gives_most_of_what_came_before() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(encoder, "[{}", r#"{"said":"hello"},"#.repeat(2000)).unwrap();
    encoder.flush().unwrap();
    let archive = [encoder.get_ref(), &[0xff; 100_000][..]].concat();
    let document = holding(archive).document::<Records<Said>>(Path::new(PATH));
    assert_eq!(document.findings()[0].code, FindingCode::UnreadableFile);
    assert!(document.value.unwrap().len() > 1000);
}

#[test]
fn peeking_reads_on_until_the_first_record_is_whole() {
    let files = holding(format!(r#"[{{"said": "{}"}}, {{"said": "b"}}]"#, "a".repeat(100_000)));
    let length =
        files.peek(Path::new(PATH), |records: Records<Said>| Some(records.first()?.said.as_str().len()));
    assert_eq!(length, Some(100_000));
}

#[cfg(unix)]
#[test]
fn credential_stores_stay_shut_behind_links_too() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("secrets.json"), "{}").unwrap();
    std::os::unix::fs::symlink("secrets.json", folder.path().join("chat.json")).unwrap();
    for name in ["secrets.json", "chat.json"] {
        assert!(matches!(Files::on_disk().head(&folder.path().join(name), 10), Err(FileError::Credentials)));
    }
}

#[cfg(unix)]
#[test]
fn a_path_from_a_history_does_not_lead_out_of_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("in"), root.path().join("out.json"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(&outside, "{}").unwrap();
    std::fs::write(folder.join("own.json"), "{}").unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("link.json")).unwrap();
    let is_found = |path: &Path| Files::on_disk().find_within(&folder, path).is_some();
    assert!(is_found(Path::new("./own.json")) && is_found(&folder.join("own.json")));
    for path in [Path::new("../out.json"), Path::new("link.json"), outside.as_path()] {
        assert!(!is_found(path), "{}", path.display());
    }
}

#[cfg(unix)]
#[test]
fn an_edit_that_keeps_size_and_time_is_another_revision() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let revision = || Files::on_disk().revision([file.path()]);
    let save = |text: &str| {
        std::fs::write(file.path(), text).unwrap();
        file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    save("otter");
    let before = revision();
    assert_eq!(revision(), before);
    // Past the step of the clock by which the system stamps files.
    std::thread::sleep(std::time::Duration::from_millis(25));
    save("XXXXX");
    assert_ne!(revision(), before);
}

#[test]
fn damage_in_an_indented_file_costs_one_record_and_lines_may_follow() {
    let record = |said: &str| format!("{{\n  \"said\": {said},\n  \"more\": [\n    {{\n    }}\n  ]\n}}\n");
    for damaged in [record("\"torn"), record("}}"), record("[{")] {
        let text = [record(r#""a\"}{""#), damaged, record("\"b\""), "{\"said\":\"c\"}\n".to_owned()].concat();
        let (said, findings) = read_lines(&holding(text));
        assert_eq!(said, [(1, "a\"}{".to_owned()), (3, "b".to_owned()), (4, "c".to_owned())]);
        assert_eq!(codes_and_records(&findings), [(FindingCode::DamagedRecord, Some(2))]);
    }
}

#[test]
fn a_long_line_is_measured_and_then_read_or_passed_over() {
    const MIB: usize = 1 << 20;
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    let line = |megabytes| {
        [frame("{\"said\":\"a\""), frame(&" ".repeat(MIB)).repeat(megabytes), frame("}\n")].concat()
    };
    let limits = Limits { record_bytes: 70 * MIB, ..Limits::default() };
    let files = holding([line(71), line(65), line(0)].concat()).with_limits(limits);
    let (said, findings) = read_lines(&files);
    assert_eq!(said, [(2, "a".to_owned()), (3, "a".to_owned())]);
    assert_eq!(codes_and_records(&findings), [(FindingCode::LimitExceeded, Some(1))]);

    let mut lines = Vec::new();
    let findings = files.index(Path::new(PATH), |_: Said, excerpt| {
        lines.push(excerpt.line());
        std::ops::ControlFlow::Continue(())
    });
    assert_eq!(
        (lines, codes_and_records(&findings)),
        (vec![2, 3], vec![(FindingCode::LimitExceeded, Some(1))])
    );
    let document = |megabytes| holding(line(megabytes)).with_limits(limits).document::<Said>(Path::new(PATH));
    assert_eq!((document(65).value.is_some(), document(71).value.is_some()), (true, false));
}

#[test]
fn memory_that_cannot_be_had_is_an_error() {
    let refusal = super::lookahead::make_room(&mut Vec::new(), usize::MAX / 8);
    assert!(matches!(refusal, Err(FileError::NoMemory(_))));
}

#[test]
fn a_shared_value_outlasts_those_of_other_types_but_not_its_run() {
    let files = holding("");
    let shared = |files: &Files, value: &'static str| *files.shared(Path::new(PATH), || value);
    assert_eq!(shared(&files, "first"), "first");
    for number in 0..100 {
        files.shared(Path::new(&format!("/{number}")), || number);
    }
    assert_eq!(shared(&files.clone(), "second"), "first");
    assert_eq!(shared(&files.for_new_run(), "third"), "third");
}
