//! The files that are generated from the code must not be stale.

use std::fmt::Write;

use expect_test::expect_file;
use serde_json::Value;
use sessum::model::FindingCode;
use sessum::schema::NamedSchema;

use crate::sandbox::{Sandbox, files_below, repository};

#[test]
fn the_committed_schemas_are_the_generated_ones() {
    let path = |schema: &NamedSchema| repository(&format!("schemas/{}.schema.json", schema.name()));
    for schema in NamedSchema::all() {
        expect_file![path(schema)].assert_eq(&Sandbox::new().run(&["schema", schema.name()]).stdout);
    }
    let mut expected: Vec<_> = NamedSchema::all().into_iter().map(path).collect();
    expected.sort();
    assert_eq!(files_below(&repository("schemas")), expected);
}

#[test]
fn every_field_is_described_and_has_one_type() {
    fn check(schema: &Value, path: &str) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let types = field["type"]
                .as_array()
                .map_or(1, |types| types.iter().filter(|name| *name != "null").count());
            assert!(
                field["description"].as_str().is_some_and(|text| !text.is_empty()),
                "{path}.{name} is not described"
            );
            assert!(
                types == 1 && ["type", "$ref", "anyOf"].iter().any(|key| field.get(key).is_some()),
                "{path}.{name}"
            );
            check(field, &format!("{path}.{name}"));
        }
        for (name, definition) in schema["$defs"].as_object().into_iter().flatten() {
            check(definition, name);
        }
    }
    NamedSchema::all().into_iter().for_each(|schema| check(&schema.generate(), schema.name()));
}

#[test]
fn the_documented_finding_codes_are_the_real_ones() {
    let path = repository("docs/findings.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mut page =
        page[..page.find("| Code |").unwrap()].to_owned() + "| Code | Severity | Meaning |\n|---|---|---|\n";
    for code in FindingCode::ALL {
        writeln!(page, "| `{code}` | {} | {} |", code.severity(), code.description()).unwrap();
    }
    expect_file![path].assert_eq(&page);
}

/// A block of code that follows the line `<!-- PATH -->` is that file.
#[test]
fn the_code_in_the_guide_is_that_of_the_examples() {
    let path = repository("docs/adding-an-adapter.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (mut lines, mut guide) = (page.lines(), String::new());
    while let Some(line) = lines.next() {
        writeln!(guide, "{line}").unwrap();
        if let Some(example) = line.strip_prefix("<!-- ").and_then(|rest| rest.strip_suffix(" -->")) {
            let (fence, code) =
                (lines.next().unwrap(), std::fs::read_to_string(repository(example)).unwrap());
            lines.find(|line| *line == "```").unwrap();
            writeln!(guide, "{fence}\n{code}```").unwrap();
        }
    }
    expect_file![path].assert_eq(&guide);
}

#[test]
fn the_documented_columns_are_the_real_ones() {
    let path = repository("docs/tables.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mut page = page[..page.find("\n## `sessions`").unwrap()].to_owned();
    for table in sessum::formats::Table::ALL {
        let schema = NamedSchema::all().into_iter().find(|it| it.name() == table.name()).unwrap().generate();
        let about = schema["description"].as_str().unwrap();
        writeln!(page, "\n## `{}`\n\n{about}\n\n| Column | Type | Meaning |\n|---|---|---|", table.name())
            .unwrap();
        for (name, column) in schema["properties"].as_object().unwrap() {
            let (holds, mark) = column["type"].get(0).map_or((&column["type"], ""), |holds| (holds, "?"));
            let holds = match (column.get("format"), column.get("contentMediaType")) {
                (Some(_), _) => "time",
                (_, Some(_)) => "JSON",
                _ => holds.as_str().unwrap(),
            };
            writeln!(page, "| `{name}` | {holds}{mark} | {} |", column["description"].as_str().unwrap())
                .unwrap();
        }
    }
    expect_file![path].assert_eq(&page);
}
