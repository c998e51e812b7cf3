//! The report: one page on all the sessions. Every sum in it comes from the core's grouping.

mod breakdown;
mod calendar;
mod chart;
mod comparison;
mod figures;
mod headline;
mod links;
mod notes;
mod over_time;
mod parts;
mod ranking;
mod sessions;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::AddAssign;
use std::sync::Arc;

use maud::{Markup, html};
use sessum_core::grouping::{Dimension, Grouping, Groups, Place, Repositories};
use sessum_core::model::{Session, Timestamp};
use sessum_core::pricing::Prices;
use sessum_core::{Detail, Histories, Report, printable};

use self::calendar::Calendar;
use self::comparison::{Recent, Stretch, days_name};
use self::figures::Sums;
use super::page::{self, Assets};
use crate::folder::{Part, file_name};
use crate::readable::figures::{counted, zone_name};
use crate::{Error, Exported, Output, OutputFolder, Target};

const ASSETS: Assets = Assets {
    style: concat!(include_str!("../page.css"), include_str!("report.css")),
    script: include_str!("report.js"),
};

const TITLE: &str = "Agent usage";

/// Writes one self-contained HTML page of spend, lines and commits, by person and by repository, with the sessions.
///
/// `calls` gives the period and the zone; its dimensions are not used. If the period has a start, it is set against
/// the one before, so `histories` should not be filtered by time. They are read at [`Detail::Outline`], and are
/// always [redacted](Histories::redacted).
///
/// # Errors
/// If the target cannot be written, or the run is cancelled.
pub fn write_report(histories: Histories, calls: &Grouping, target: &Target) -> Result<Exported, Error> {
    let output = Output::create(target)?;
    let scope = Scope::new(&histories, calls, None);
    let mut all = Gathered::default();
    let add = |more| {
        all += more;
        Ok::<_, Infallible>(())
    };
    let Ok(report) = histories.outlined().redacted().process(|session| scope.gather(&session), add);
    scope.write(all, report, output)
}

/// As [`write_report`], and each session that it lists links to its page, which is written into the folder `pages` as
/// the format `html` would write it, but redacted.
///
/// # Errors
/// Also if the folder cannot be written, or would stay less private than its new pages.
pub fn write_report_with_pages(
    histories: Histories,
    calls: &Grouping,
    target: &Target,
    pages: &Target,
) -> Result<Exported, Error> {
    let Some(path) = pages.local_path()? else {
        return Err(Error::Unsuitable("the pages need a folder".to_owned()));
    };
    let scope = Scope::new(&histories, calls, Some(links::prefix(target.local_path()?, path)?));
    // The report may lie in that folder.
    let folder = OutputFolder::create(pages, "html")?;
    let output = Output::create(target)?;
    let mut all = Gathered::default();
    let Exported { report, remembered, .. } = folder.export_gathering(
        histories.with_detail(Detail::Content).redacted(),
        "html",
        |session, _| {
            let gathered = scope.gather(session);
            let page = |_| Part { run: None, bytes: super::document(session).into_bytes() };
            (gathered.sessions.iter().map(page).collect(), gathered)
        },
        |more| all += more,
    )?;
    Ok(Exported { remembered, ..scope.write(all, report, output)? })
}

/// What a report is about.
struct Scope<'a> {
    calls: &'a Grouping,
    prices: Prices,
    /// Its period, if that has a start.
    period: Option<Stretch>,
    before: Option<(Stretch, Grouping)>,
    /// What comes before a page's name in a link, if there are pages.
    pages: Option<String>,
}

/// What is kept of the sessions that have been read.
#[derive(Default)]
struct Gathered {
    sums: Sums,
    before: Sums,
    by_day_and_model: Groups,
    by_model: Groups,
    by_harness: Groups,
    by_tool: Groups,
    sessions: Vec<sessions::Row>,
    /// Of all sessions, in the period or not.
    places: BTreeSet<Arc<Place>>,
    /// The start of the oldest session, in the period or not.
    oldest: Option<Timestamp>,
    price_table: Option<String>,
}

impl AddAssign for Gathered {
    fn add_assign(&mut self, more: Self) {
        self.sums += more.sums;
        self.before += more.before;
        self.by_day_and_model += more.by_day_and_model;
        self.by_model += more.by_model;
        self.by_harness += more.by_harness;
        self.by_tool += more.by_tool;
        self.places.extend(more.places);
        for mut row in more.sessions {
            // Rows share the few places.
            if let Some(place) = self.places.get(&row.place) {
                row.place = place.clone();
            }
            self.sessions.push(row);
        }
        self.oldest = Timestamp::earliest(self.oldest, more.oldest);
        self.price_table = self.price_table.take().or(more.price_table);
    }
}

impl<'a> Scope<'a> {
    fn new(histories: &Histories, calls: &'a Grouping, pages: Option<String>) -> Self {
        let period = Stretch::of(calls);
        let before = period.as_ref().and_then(Stretch::before);
        let before = before.and_then(|before| before.calls(calls).map(|calls| (before, calls)));
        Self { calls, prices: histories.prices().clone(), period, before, pages }
    }

    fn gather(&self, session: &Session) -> Gathered {
        let sums = |calls: &Grouping| Sums::of(session, calls, &self.prices);
        let gathered = Gathered {
            sums: sums(self.calls),
            before: self.before.as_ref().map(|(_, calls)| sums(calls)).unwrap_or_default(),
            places: BTreeSet::from([Place::of(session).into()]),
            oldest: session.time(),
            ..Gathered::default()
        };
        if gathered.sums.all.totals.sessions == 0 {
            return gathered;
        }
        let by = |dimensions: &[Dimension]| self.calls.by(dimensions.iter().copied()).of(session);
        let link = self.pages.as_ref().map(|folder| format!("{folder}{}", file_name(session, "html")));
        Gathered {
            by_day_and_model: by(&[Dimension::Day, Dimension::Model]),
            by_model: by(&[Dimension::Model]),
            by_harness: by(&[Dimension::Harness]),
            by_tool: by(&[Dimension::Tool]),
            sessions: vec![sessions::Row::new(session, &gathered.sums.all, link, self.calls.zone())],
            price_table: session.summary.price_table.clone(),
            ..gathered
        }
    }

    fn write(&self, mut all: Gathered, report: Report, mut output: Output) -> Result<Exported, Error> {
        let mut repositories = Repositories::default();
        for place in &all.places {
            repositories.add(place);
        }
        sessions::sort(&mut all.sessions);
        let body = self.body(&all, &repositories, &report).0;
        let (before, after) = body.split_at(body.find(sessions::END_OF_ROWS).unwrap_or(body.len()));
        output.write(page::opening(TITLE, &ASSETS).as_bytes())?;
        output.write(before.as_bytes())?;
        for rows in sessions::waiting(&all.sessions, &repositories) {
            output.write(rows.0.as_bytes())?;
        }
        output.write(after.as_bytes())?;
        output.write(page::CLOSING.as_bytes())?;
        output.commit_unless_empty(report)
    }

    fn body(&self, all: &Gathered, repositories: &Repositories, report: &Report) -> Markup {
        let calendar = Calendar::new(&all.by_day_and_model);
        let caveats = notes::caveats(all, &calendar, report);
        let has_start = self.calls.period().0.is_some();
        let recent = calendar.range.filter(|_| !has_start).and_then(|range| Recent::of(&all.sums, range));
        let (sums, before) = (&all.sums, Some(&all.before).filter(|it| it.all.totals.sessions > 0));
        let repositories_before = before.map(|it| it.by_repository(repositories));
        html! {
            main.report {
                (self.header(all, &calendar, caveats.len()))
                (headline::tiles(&sums.all, before.map(|it| &it.all)))
                @if let Some(recent) = &recent { (headline::recent(recent)) }
                (over_time::spend(&calendar, &all.by_model))
                div.pair {
                    (ranking::card("Person", &sums.by_person, before.map(|it| &it.by_person)))
                    (ranking::card("Repository", &sums.by_repository(repositories), repositories_before.as_ref()))
                }
                div.pair { (over_time::tokens(&calendar)) (over_time::cache_hits(&calendar)) }
                div.pair {
                    (breakdown::spend("Model", &all.by_model, &over_time::MODEL_COLOURS))
                    (breakdown::spend("Harness", &all.by_harness, &["blue"]))
                    (breakdown::failing_tools(&all.by_tool))
                }
                (sessions::card(&all.sessions, repositories, sums.by_person.keys().any(Option::is_some)))
                (notes::foot(all, &caveats, has_start, self.pages.is_some()))
            }
        }
    }

    fn header(&self, all: &Gathered, calendar: &Calendar, caveats: usize) -> Markup {
        let period = self.period.as_ref().map(Stretch::name);
        let period = period.or_else(|| calendar.range.map(|(first, last)| days_name(first, last)));
        html! {
            header {
                p.eyebrow { "sessum report" }
                h1 { (TITLE) }
                p.remark {
                    @if let Some(period) = period { span { (period) } " · " }
                    @if let Some(against) = self.against(all) { span { (against) } " · " }
                    span { "time zone: " (zone_name(self.calls.zone())) }
                    @if caveats > 0 { " · " a href="#notes" { (counted(caveats as u64, "note")) " on what is missing" } }
                }
            }
        }
    }

    /// Harnesses delete old sessions, so growth can be no more than a short memory.
    fn against(&self, all: &Gathered) -> Option<String> {
        let (before, _) = self.before.as_ref()?;
        let name = before.name();
        if all.before.all.totals.sessions == 0 {
            return Some(format!("no calls in the period before, {name}"));
        }
        Some(match all.oldest.and_then(|oldest| before.later_day(oldest)) {
            Some(day) => format!("against {name} (the histories begin only on {day})"),
            None => format!("against {name}"),
        })
    }
}

/// The last part of a group's key.
fn name_of(key: &[Option<String>]) -> String {
    key.last().and_then(Option::as_deref).map_or_else(|| "unknown".to_owned(), printable)
}
