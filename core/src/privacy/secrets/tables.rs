//! Columns of secrets: in CSV, and in the tables that database clients and Markdown draw.

use std::ops::Range;

use super::Secret;
use super::lines::{self, MAX_LINE_BYTES, head, range_in, without_margin};
use super::names::{Kind, Name};
use super::values::{self, Surroundings};

const DELIMITERS: [char; 4] = [',', '|', '│', '\t'];

/// If the name at `name_at` heads a column, adds the secrets of its table. Returns how far it has looked.
pub(super) fn find(text: &str, name: Name<'_>, name_at: &Range<usize>, secrets: &mut Vec<Secret>) -> usize {
    let is_padding = |it: char| matches!(it, ' ' | '"');
    let after = text[name_at.end..].trim_start_matches(is_padding);
    if name.kind > Kind::Token || !(after.starts_with(DELIMITERS) || after.starts_with(['\n', '\r'])) {
        return name_at.end;
    }
    let start = name_at.start - lines::before(text, name_at.start).len();
    let Some(length) = head(after, MAX_LINE_BYTES).find('\n') else { return name_at.end };
    let header_end = range_in(text, after).start + length;
    let header = without_margin(&text[start..header_end]);
    let has_margin = header.len() < header_end - start;
    let Some(delimiter) = DELIMITERS.into_iter().rev().find(|&it| header.contains(it)) else {
        return header_end;
    };
    let columns: Vec<_> = header.split(delimiter).map(heading).collect();
    // A list in code has one name a line.
    let titles = header.split(delimiter).filter(|cell| !cell.trim().is_empty()).count();
    if titles < 2 || columns.iter().all(Option::is_none) {
        return header_end;
    }

    let mut end = header_end;
    for line in lines::ranges(text, header_end + 1) {
        // A first column of numbers looks like a margin.
        let row = if has_margin { without_margin(&text[line.clone()]) } else { &text[line.clone()] };
        let is_rule = !row.is_empty() && row.chars().all(|it| "-+=|: ─┼├┤".contains(it));
        // In a JSON string, more may follow the last row.
        if !is_rule && row.split(delimiter).count() < columns.len() {
            break;
        }
        for (cell, column) in row.split(delimiter).zip(&columns) {
            let value = cell.trim_matches([' ', '"', '`']).split('"').next().unwrap_or_default();
            if column.is_some_and(|name| values::is_secret(name, value, Surroundings::Near)) {
                secrets.push(Secret { range: range_in(text, value), kind: "assignment" });
            }
        }
        end = line.end;
    }
    end
}

fn heading(cell: &str) -> Option<Name<'_>> {
    let title = cell.trim_matches([' ', '"', '\r']).rsplit('"').next()?;
    if !title.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-".contains(&byte)) {
        return None;
    }
    Name::of(title).filter(|name| name.kind <= Kind::Token)
}
