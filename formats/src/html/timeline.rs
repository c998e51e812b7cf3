//! The spans of a session along its time, with a link from each to its place on the page.

use std::collections::HashMap;

use maud::{Markup, html};
use sessum_core::model::{Outcome, Span, SpanKind, Timestamp};
use sessum_core::printable;

use super::page::percent;
use super::session::{anchor, is_request};
use crate::readable::figures;

/// A session can lie idle for days. No stretch in which nothing begins or ends is drawn longer than this.
const LONGEST_STRETCH_MILLIS: i64 = 60_000;

/// The lanes of the main thread. Each sub-agent gets a further one, and the last of those takes the rest.
const MAIN_LANES: [&str; 4] = ["Prompts", "Model", "Tools", "Events"];
const MAX_LANES: usize = 12;

/// What has no duration is drawn this share of the width, so that it can be seen and hit.
const LEAST_WIDTH: f64 = 0.002;

struct Lane<'s> {
    name: String,
    marks: Vec<Mark<'s>>,
}

struct Mark<'s> {
    span: &'s Span,
    start: i64,
    end: i64,
}

pub(super) fn card(spans: &[Span]) -> Markup {
    let first_time = spans.iter().find_map(Span::time);
    let is_timed =
        spans.iter().flat_map(|it| [it.started_at, it.ended_at]).any(|it| it.is_some() && it != first_time);
    let lanes = lanes(spans, if is_timed { first_time } else { None });
    let axis = Axis::new(lanes.iter().flat_map(|lane| &lane.marks).flat_map(|mark| [mark.start, mark.end]));
    let pauses = axis.pauses();
    html! {
        section.card.timeline {
            header {
                h2 { "Timeline" }
                p.remark {
                    @if !is_timed { "In order: the history has no times" }
                    @else if pauses.is_empty() { "UTC" }
                    @else { "UTC. Dashes mark a stretch that was shortened to a minute" }
                }
            }
            div.lanes {
                @for lane in lanes.iter().filter(|lane| !lane.marks.is_empty()) {
                    span.lane-name { (lane.name) }
                    svg.lane {
                        @for pause in &pauses { line.pause x1=(pause) x2=(pause) y1="0" y2="100%" {} }
                        @for mark in &lane.marks { (mark.draw(&axis)) }
                    }
                }
                @if is_timed { span {} (axis.ticks()) }
            }
        }
    }
}

/// A span without a time follows the one before it. Without `first_time`, each span takes one step.
fn lanes(spans: &[Span], first_time: Option<Timestamp>) -> Vec<Lane<'_>> {
    let lane = |name: &str| Lane { name: printable(name), marks: Vec::new() };
    let mut lanes = Vec::from(MAIN_LANES.map(lane));
    let mut threads = HashMap::new();
    let mut clock = first_time.map_or(0, Timestamp::as_millis);
    for span in spans {
        let number = match (&span.kind, span.thread_id) {
            (SpanKind::Agent(agent), Some(thread)) => {
                match lanes.get_mut(MAX_LANES - 1) {
                    Some(last) => last.name = "Further sub-agents".to_owned(),
                    None => lanes.push(lane(&format!("↳ {}", agent.name))),
                }
                threads.insert(thread, lanes.len() - 1);
                continue;
            }
            (SpanKind::Agent(_), None) => continue,
            (SpanKind::Prompt(_), _) if !is_request(span) => continue,
            (_, Some(thread)) => threads.get(&thread).copied().unwrap_or(lanes.len() - 1),
            (SpanKind::Prompt(_), None) => 0,
            (SpanKind::Llm(_), None) => 1,
            (SpanKind::Tool(_), None) => 2,
            (_, None) => 3,
        };
        let millis = |time: Option<Timestamp>| first_time.and(time).map(Timestamp::as_millis);
        let start = millis(span.time()).unwrap_or(clock);
        clock = millis(span.ended_at).unwrap_or(start + i64::from(first_time.is_none()));
        lanes[number].marks.push(Mark { span, start, end: clock });
    }
    // Marks overlap, and the last is drawn on top.
    let has_failed =
        |span: &Span| matches!(&span.kind, SpanKind::Tool(tool) if tool.outcome == Outcome::Error);
    for lane in &mut lanes {
        lane.marks.sort_by_key(|mark| has_failed(mark.span));
    }
    lanes
}

impl Mark<'_> {
    fn draw(&self, axis: &Axis) -> Markup {
        let span = self.span;
        let (name, failure) = match &span.kind {
            SpanKind::Llm(call) => (call.model.as_deref().unwrap_or("model call"), None),
            SpanKind::Tool(tool) => (&*tool.name, Some(tool.outcome).filter(|it| *it != Outcome::Ok)),
            SpanKind::Event(event) => (&*event.name, None),
            other => (other.name(), None),
        };
        let facts = [
            Some(printable(name)),
            failure.map(|outcome| outcome.to_string()),
            span.time().map(figures::time_of_day),
            figures::elapsed(span.started_at, span.ended_at),
        ];
        let left = axis.share(self.start).min(1.0 - LEAST_WIDTH);
        let width = (axis.share(self.end) - left).max(LEAST_WIDTH);
        html! {
            a href={ "#" (anchor(span)) } tabindex="-1" {
                rect.(span.kind.name()).error[failure == Some(Outcome::Error)].faint[span.abandoned || span.inherited]
                    x=(percent(left)) width=(percent(width)) y="15%" height="70%" rx="1" {
                    title { (facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")) }
                }
            }
        }
    }
}

/// Each time at which something begins or ends, in order, with how far along the drawing it lies.
struct Axis(Vec<(i64, i64)>);

impl Axis {
    fn new(times: impl Iterator<Item = i64>) -> Self {
        let mut points: Vec<_> = times.map(|time| (time, 0)).collect();
        points.sort_unstable();
        points.dedup();
        for next in 1..points.len() {
            let (time, offset) = points[next - 1];
            points[next].1 = offset + (points[next].0 - time).min(LONGEST_STRETCH_MILLIS);
        }
        Self(points)
    }

    fn length(&self) -> i64 {
        self.0.last().map_or(0, |&(_, offset)| offset).max(1)
    }

    fn share(&self, time: i64) -> f64 {
        let point = self.0.get(self.0.partition_point(|&(point, _)| point < time));
        point.map_or(1.0, |&(_, offset)| offset as f64 / self.length() as f64)
    }

    /// The middle of each stretch that was shortened.
    fn pauses(&self) -> Vec<String> {
        let shortened = self.0.windows(2).filter(|pair| pair[1].0 - pair[0].0 > LONGEST_STRETCH_MILLIS);
        shortened.map(|pair| percent((self.share(pair[0].0) + self.share(pair[1].0)) / 2.0)).collect()
    }

    fn ticks(&self) -> Markup {
        let time_at = |quarter: i64| {
            let wanted = self.length() * quarter / 4;
            let (passed, ahead) = self.0.split_at(self.0.partition_point(|&(_, offset)| offset <= wanted));
            let &(time, offset) = passed.last()?;
            // No one time belongs to a place within a shortened stretch.
            if offset < wanted && ahead.first()?.0 - time > LONGEST_STRETCH_MILLIS {
                return None;
            }
            Timestamp::from_millis(time + wanted - offset).map(figures::time_of_day)
        };
        html! {
            svg.ticks {
                @for (quarter, anchor) in (0..).zip(["start", "middle", "middle", "middle", "end"]) {
                    text.minor[quarter % 2 == 1] x=(percent(quarter as f64 / 4.0)) y="14" text-anchor=(anchor) {
                        (time_at(quarter).unwrap_or_default())
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    #[test]
    fn a_night_takes_no_more_room_than_a_minute() {
        let axis = Axis::new([0, 30_000, 50_000_000, 50_030_000, 30_000].into_iter());
        assert_eq!([0, 30_000, 50_000_000].map(|time| axis.share(time)), [0.0, 0.25, 0.75]);
        assert_eq!(axis.pauses(), ["50.00%"]);
    }
}
