//! Plain tables that fit the terminal.

use comfy_table::{Attribute, Cell, CellAlignment, ColumnConstraint, ContentArrangement, Row, presets};
use unicode_width::UnicodeWidthStr;

use crate::cli::terminal::{self, printable};

/// A laid-out row takes kilobytes, so a long table is printed in pieces of so many.
const PIECE_ROWS: usize = 1000;

const GAP: u16 = 2;

/// Text is cut to this before any column is left out.
const NARROWEST_TEXT: u16 = 20;

/// Text that is never left out tells the rows apart, so on a wide terminal it keeps one column in so many.
const TEXT_SHARE: u16 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Align {
    Left,
    Right,
}

/// A table whose long cells wrap.
pub(crate) fn render(columns: &[(&str, Align)], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = blank_table(terminal::width());
    table.set_header(columns.iter().map(|(title, _)| title));
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    align(&mut table, columns.iter().map(|&(_, align)| align));
    table.trim_fmt()
}

/// A column of a table that has one line a row.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    title: &'static str,
    align: Align,
    may_be_cut: bool,
    /// On a narrow terminal, the columns with the lowest rank are left out first; one without is never.
    rank: Option<u8>,
}

impl Column {
    /// Words, which may be cut short.
    pub(crate) const fn text(title: &'static str) -> Self {
        Self { title, align: Align::Left, may_be_cut: true, rank: None }
    }

    /// A date, an id or a keyword, which is shown whole.
    pub(crate) const fn word(title: &'static str) -> Self {
        Self { may_be_cut: false, ..Self::text(title) }
    }

    pub(crate) const fn number(title: &'static str) -> Self {
        Self { align: Align::Right, ..Self::word(title) }
    }

    pub(crate) const fn optional(self, rank: u8) -> Self {
        Self { rank: Some(rank), ..self }
    }
}

/// A table with one line for each row, and then one of totals.
pub(crate) fn render_with_totals(
    columns: &[Column],
    rows: impl IntoIterator<Item = Vec<String>>,
    totals: Vec<String>,
) -> String {
    render_lines(terminal::width(), columns, rows, Some(totals))
}

/// Prints what [`render_with_totals`] gives, in little memory.
pub(crate) fn print_with_totals(
    columns: &[Column],
    mut rows: impl ExactSizeIterator<Item = Vec<String>> + Clone,
    totals: Vec<String>,
) -> anyhow::Result<()> {
    if rows.len() <= PIECE_ROWS {
        return terminal::print(&render_with_totals(columns, rows, totals));
    }
    let mut widest = vec![(0, String::new()); columns.len()];
    for row in rows.clone() {
        for (widest, text) in widest.iter_mut().zip(row) {
            let width = printable(&text).width();
            if width > widest.0 {
                *widest = (width, text);
            }
        }
    }
    // With these in it, each piece has the columns of the whole.
    let widest: Vec<_> = widest.into_iter().map(|(_, text)| text).collect();
    let mut is_first = true;
    while rows.len() > 0 {
        let piece = rows.by_ref().take(PIECE_ROWS).chain([widest.clone()]);
        let piece = render_with_totals(columns, piece, totals.clone());
        let mut lines: Vec<_> = piece.lines().collect();
        lines.remove(lines.len() - 2);
        let end = lines.len() - usize::from(rows.len() > 0);
        terminal::print(&lines[usize::from(!std::mem::take(&mut is_first))..end].join("\n"))?;
    }
    Ok(())
}

/// A table with one line for each row, of at most `width` columns.
pub(crate) fn render_within(
    width: usize,
    columns: &[Column],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    render_lines(Some(width), columns, rows, None)
}

fn render_lines(
    width: Option<usize>,
    columns: &[Column],
    rows: impl IntoIterator<Item = Vec<String>>,
    totals: Option<Vec<String>>,
) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let row = |cells: Vec<String>, is_bold: bool| {
        let attributes = || if is_bold && !is_plain { vec![Attribute::Bold] } else { Vec::new() };
        let mut row =
            Row::from(cells.iter().map(|text| Cell::new(printable(text)).add_attributes(attributes())));
        row.max_height(1);
        row
    };
    let mut table = blank_table(width);
    table.set_truncation_indicator("…");
    table.set_header(row(columns.iter().map(|column| column.title.to_owned()).collect(), true));
    table.add_rows(rows.into_iter().map(|cells| row(cells, false)));
    table.add_rows(totals.map(|cells| row(cells, true)));
    align(&mut table, columns.iter().map(|column| column.align));
    if let Some(width) = width {
        fit(&mut table, columns, width.try_into().unwrap_or(u16::MAX));
    }
    table.trim_fmt()
}

/// Leaves out columns until the others fit with no number cut.
fn fit(table: &mut comfy_table::Table, columns: &[Column], width: u16) {
    let least_widths: Vec<u32> = (columns.iter().zip(table.column_max_content_widths()))
        .map(|(column, widest)| match (column.may_be_cut, column.rank) {
            (true, None) => widest.min(NARROWEST_TEXT.max(width / TEXT_SHARE)),
            (true, Some(_)) => widest.min(NARROWEST_TEXT),
            (false, _) => widest,
        })
        .map(|least| u32::from(least) + u32::from(GAP))
        .collect();
    let mut needed = least_widths.iter().sum::<u32>().saturating_sub(GAP.into());
    let mut laid_out: Vec<_> = table.column_iter_mut().zip(columns).zip(least_widths).collect();
    laid_out.sort_by_key(|((_, column), _)| column.rank);
    for ((laid_out, column), least_width) in laid_out {
        if column.rank.is_some() && needed > u32::from(width) {
            laid_out.set_constraint(ColumnConstraint::Hidden);
            needed -= least_width;
        } else if !column.may_be_cut {
            laid_out.set_constraint(ColumnConstraint::ContentWidth);
        } else {
            // No cell has this, so text fills its column instead of ending at a word.
            laid_out.set_delimiter('\0');
        }
    }
}

/// Without a `width` there is no limit.
fn blank_table(width: Option<usize>) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(width.try_into().unwrap_or(u16::MAX));
    }
    table
}

fn align(table: &mut comfy_table::Table, aligns: impl Iterator<Item = Align>) {
    for (column, align) in table.column_iter_mut().zip(aligns) {
        column.set_padding((0, GAP));
        column.set_cell_alignment(if align == Align::Right {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    if let Some(last) = table.column_iter_mut().last() {
        last.set_padding((0, 0));
    }
}
