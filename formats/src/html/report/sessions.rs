//! The list of sessions.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::tz::TimeZone;
use maud::{Markup, PreEscaped, html};
use sessum_core::grouping::{Place, Repositories};
use sessum_core::model::{Session, Timestamp, Usd};
use sessum_core::printable;

use super::figures::{Figures, cost, tokens};
use crate::html::page::UNKNOWN;
use crate::readable::figures::{duration, grouped, short_id};

/// A browser lays out only this many rows. The others wait in a template, from which the script pages.
const PAGE_ROWS: usize = 25;

/// What the [`waiting`] rows go before. The page has it once, since a person's text is escaped.
pub(super) const END_OF_ROWS: &str = "</template>";

const COLUMNS: [&str; 11] = [
    "Started",
    "Session",
    "Person",
    "Repository",
    "Harness",
    "Status",
    "Active",
    "Calls",
    "Lines",
    "Tokens",
    "Spend",
];

pub(super) struct Row {
    started_at: Option<Timestamp>,
    pub(super) place: Arc<Place>,
    /// The cells before and after that of the repository, whose name is known only at the end.
    cells: [PreEscaped<Box<str>>; 2],
}

impl Row {
    /// A cell whose text does not sort has the number that does in `data-n`, which is empty if unknown.
    pub(super) fn new(session: &Session, figures: &Figures, link: Option<String>, zone: &TimeZone) -> Self {
        let (summary, spend) = (&session.summary, figures.totals.spend);
        let millis = session.started_at.map(Timestamp::as_millis);
        let started = millis.and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok());
        let started = started.map(|time| zone.to_datetime(time).strftime("%F %R").to_string());
        let text = |text: Option<&str>| text.map_or_else(|| UNKNOWN.to_owned(), printable);
        let label = printable(&summary.label);
        let before = html! {
            td data-n=(or_empty(millis)) { (text(started.as_deref())) }
            td {
                @if let Some(link) = link { a href=(link) title=(label) { (label) } }
                @else { span title=(label) { (label) } }
                " " code { (short_id(&session.id.to_string())) }
            }
            td { (text(session.auth_subject.as_deref())) }
        };
        let after = html! {
            td { (printable(&session.harness)) " " small { (text(summary.model.as_deref())) } }
            td { span.badge.(summary.status) { (summary.status) } }
            td data-n=(or_empty(summary.active_ms)) { (text(summary.active_ms.map(duration).as_deref())) }
            td data-n=(spend.llm_calls) { (grouped(spend.llm_calls)) }
            td data-n=(or_empty(figures.line_count())) { (figures.lines()) }
            td data-n=(or_empty(spend.usage.map(|usage| usage.total()))) { (tokens(spend)) }
            td data-n=(or_empty(spend.cost_usd.map(Usd::as_dollars))) { (cost(spend)) }
        };
        let cells = [before, after].map(|cells| PreEscaped(cells.0.as_str().into()));
        Self { started_at: session.started_at, place: Place::of(session).into(), cells }
    }

    fn markup(&self, repositories: &Repositories) -> Markup {
        let repository = self.place.repository().map(|name| printable(repositories.fold(&self.place, name)));
        let short = repository.as_deref().and_then(|name| name.rsplit('/').next()).unwrap_or(UNKNOWN);
        let [before, after] = &self.cells;
        html! { tr { (before) td title=[repository.as_deref()] { (short) } (after) } }
    }
}

fn or_empty(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

pub(super) fn sort(rows: &mut [Row]) {
    rows.sort_by_key(|row| Reverse(row.started_at));
}

/// The rows that the [`card`] lacks, in pieces. They can be most of the page, which is therefore never in memory.
pub(super) fn waiting(rows: &[Row], repositories: &Repositories) -> impl Iterator<Item = Markup> {
    rows.chunks(PAGE_ROWS).skip(1).map(move |rows| lines(rows, repositories))
}

fn lines(rows: &[Row], repositories: &Repositories) -> Markup {
    html! { @for row in rows { (row.markup(repositories)) "\n" } }
}

pub(super) fn card(rows: &[Row], repositories: &Repositories, has_people: bool) -> Markup {
    let shown = &rows[..rows.len().min(PAGE_ROWS)];
    html! {
        section.card.nobody[!has_people] #sessions data-page-rows=(PAGE_ROWS) {
            header {
                h2 { "Sessions" }
                input type="search" placeholder="Filter sessions" aria-label="Filter sessions";
            }
            div.scroller {
                table {
                    thead { tr {
                        @for (place, name) in COLUMNS.into_iter().enumerate() {
                            th aria-sort=[(place == 0).then_some("descending")] { button type="button" { (name) } }
                        }
                    } }
                    tbody { (lines(shown, repositories)) }
                }
            }
            template {}
            footer {
                p.remark role="status" { "The newest " (shown.len()) " of " (grouped(rows.len() as u64)) }
                button type="button" data-turn="-1" disabled { "Previous" }
                button type="button" data-turn="1" disabled { "Next" }
            }
        }
    }
}
