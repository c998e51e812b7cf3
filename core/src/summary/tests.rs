use jiff::tz::{TimeZone, offset};

use super::summarise;
use crate::builder::{SessionBuilder, SessionName, SpanRef};
use crate::detail::Detail;
use crate::files::Files;
use crate::grouping::{Dimension, Grouping, Totals};
use crate::model::{
    Block, Category, Event, Llm, Origin, Outcome, Purpose, Relation, Session, Spend, StatusRule, StopReason,
    Timestamp, Tool, Usage, Usd,
};
use crate::pricing::Prices;
use crate::text::Text;

fn session(report: impl FnOnce(&mut SessionBuilder<'_>)) -> Session {
    let files = Files::in_memory([("/s", "")]);
    let mut builder = SessionBuilder::new(&files, Detail::Outline);
    report(&mut builder);
    let mut session = builder.finish(SessionName::default()).session;
    summarise(&mut session, &Prices::with_overrides(r#"{"m": {"input": 1000, "output": 1000}}"#).unwrap());
    session
}

/// Seconds after 23:00 on Sunday 2026-05-31.
fn at(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_millis(Timestamp::parse("2026-05-31T23:00:00Z")?.as_millis() + seconds * 1000)
}

fn prompt(session: &mut SessionBuilder<'_>, text: &str) {
    session.prompt(Origin::Person).block(Block::text(text));
}

/// The model `m` costs a thousandth of a dollar a token.
fn reply(session: &mut SessionBuilder<'_>, model: &str, tokens: u64) -> SpanRef<Llm> {
    session.llm().model(Some(model)).usage(Usage::new(None, None, None, Some(tokens))).handle()
}

fn run(session: &mut SessionBuilder<'_>, command: &str, outcome: Outcome) -> SpanRef<Tool> {
    let call = reply(session, "m", 1);
    session
        .tool_call(call, "sh", Category::Shell, None)
        .command(Text::from(command))
        .outcome(outcome)
        .handle()
}

#[test]
fn the_end_of_the_main_thread_decides_the_status() {
    let cases = [
        ("prompt", StatusRule::AwaitingReply),
        ("prompt ok", StatusRule::AwaitingReply),
        ("prompt refused", StatusRule::AwaitingReply),
        ("prompt reply", StatusRule::FinalReply),
        ("prompt stop title reminder subagent", StatusRule::CleanStop),
        ("prompt stop rewind prompt interrupt", StatusRule::CleanStop),
        ("rewind prompt stop", StatusRule::NoMessages),
        ("prompt ok unmetered", StatusRule::UnclearStop),
        ("prompt unmetered prompt unmetered", StatusRule::FinalReply),
        ("prompt error", StatusRule::EndedOnToolError),
        ("prompt error interrupt", StatusRule::Interrupted),
        ("prompt commit unanswered", StatusRule::UnansweredTool),
        ("prompt api-error", StatusRule::BrokenReply),
        ("prompt api-error stop", StatusRule::CleanStop),
        ("prompt commit cut", StatusRule::BrokenReply),
        ("prompt error stop", StatusRule::CleanStop),
        ("prompt error error ok stop", StatusRule::MostlyToolErrors),
        ("prompt error error ok ok stop", StatusRule::CleanStop),
        ("prompt error error commit", StatusRule::GitActivity),
        ("prompt error error commit prompt stop", StatusRule::CleanStop),
        ("prompt commit stop prompt", StatusRule::AwaitingReply),
        ("prompt rejected-push ok", StatusRule::AwaitingReply),
    ];
    for (steps, expected) in cases {
        let summary = session(|session| {
            for step in steps.split(' ') {
                take(step, session);
            }
        })
        .summary;
        assert_eq!((summary.status_rule, summary.status), (expected, expected.status()), "{steps}");
    }
}

fn take(step: &str, session: &mut SessionBuilder<'_>) {
    match step {
        "prompt" => prompt(session, "go"),
        "reminder" => _ = session.prompt(Origin::Harness),
        "reply" => _ = reply(session, "m", 1),
        "unmetered" => _ = session.llm(),
        "stop" => _ = session.llm().stop_reason(StopReason::EndTurn),
        "cut" => _ = session.llm().stop_reason(StopReason::MaxTokens),
        "title" => _ = session.llm().purpose(Purpose::Other).stop_reason(StopReason::MaxTokens),
        "ok" => _ = run(session, "make", Outcome::Ok),
        "error" => _ = run(session, "make", Outcome::Error),
        "refused" => _ = run(session, "make", Outcome::Refused),
        "unanswered" => _ = run(session, "make", Outcome::Unanswered),
        "commit" => _ = run(session, "git commit", Outcome::Ok),
        "rejected-push" => _ = run(session, "git push", Outcome::Error),
        "interrupt" => _ = session.event(Event::INTERRUPT),
        "api-error" => _ = session.event(Event::API_ERROR),
        "rewind" => session.set_abandoned(true),
        "subagent" => {
            let agent = session.subagent("a").handle();
            session.enter(Some(agent));
            session.event(Event::API_ERROR);
        }
        other => panic!("no step {other}"),
    }
}

#[test]
fn spend_is_rolled_up_through_sub_agents_and_split_by_model() {
    let session = session(|session| {
        prompt(session, "go");
        for (id, tokens) in [("outer", 20), ("inner", 300)] {
            let tool = run(session, "spawn", Outcome::Ok);
            let agent = session.subagent(id).name(Some(id)).started_by(tool).handle();
            session.enter(Some(agent));
            reply(session, "M-20260101", tokens);
            reply(session, "unlisted", 4000);
        }
    });
    let summary = &session.summary;
    let cost = |spend: Spend| spend.cost_usd.map(Usd::as_dollars);
    let runs =
        summary.subagent_runs.iter().map(|it| (&*it.name, it.tool_calls, cost(it.own), cost(it.total)));
    assert_eq!(
        runs.collect::<Vec<_>>(),
        [("outer", 1, Some(0.021), Some(0.321)), ("inner", 0, Some(0.3), Some(0.3))]
    );
    assert_eq!(summary.subagent_runs[1].parent_thread_id, Some(summary.subagent_runs[0].thread_id));
    let models = summary.models.iter().map(|it| (it.model.as_deref(), it.spend.llm_calls, cost(it.spend)));
    assert_eq!(models.collect::<Vec<_>>(), [(Some("m"), 4, Some(0.322)), (Some("unlisted"), 2, None)]);
    assert_eq!((cost(summary.spend()), summary.unpriced_calls), (Some(0.322), 2));
}

#[test]
fn a_recorded_cost_wins_unless_it_is_zero() {
    let cost = |model, recorded| {
        let session = session(|session| {
            let call = reply(session, model, 5);
            session.edit(call).recorded_cost(Usd::from_dollars(recorded));
        });
        (session.summary.cost_usd.map(Usd::as_dollars), session.summary.unpriced_calls)
    };
    assert_eq!(cost("m", 2.0), (Some(2.0), 0));
    assert_eq!(cost("m", 0.0), (Some(0.005), 0));
    assert_eq!(cost("unlisted", 2.0), (Some(2.0), 0));
    assert_eq!(cost("unlisted", 0.0), (None, 1));
}

#[test]
fn a_fork_is_summarised_by_its_own_part() {
    let summary = session(|session| {
        session.set_parent(Relation::Fork, "h", "gone");
        session.set_inherited(true);
        prompt(session, "the parent's");
        run(session, "git push", Outcome::Ok);
        reply(session, "m", 7);
        session.set_inherited(false);
        prompt(session, "its own");
        reply(session, "other", 9);
    })
    .summary;
    assert_eq!((&*summary.label, summary.model.as_deref()), ("its own", Some("other")));
    assert_eq!((summary.git_pushes, summary.cost_usd, summary.missing_parent), (0, None, true));
}

#[test]
fn active_time_leaves_out_waiting() {
    let summary = session(|session| {
        session.prompt(Origin::Person).at(at(0));
        session.llm().started_at(at(1)).ended_at(at(10));
        session.prompt(Origin::Person).at(at(100));
        let call = session.llm().ended_at(at(105)).handle();
        session.tool_call(call, "approved late", Category::Other, None).ended_at(at(5000));
    })
    .summary;
    assert_eq!((summary.duration_ms, summary.active_ms), (Some(5_000_000), Some((10 + 5 + 300) * 1000)));
}

#[test]
fn calls_are_grouped_by_their_own_time_and_shared_among_their_tools() {
    let session = session(|session| {
        let first = reply(session, "m", 100);
        session.edit(first).at(at(0));
        for (name, outcome) in [("read", Outcome::Ok), ("edit", Outcome::Error), ("read", Outcome::Ok)] {
            session.tool_call(first, name, Category::Other, None).outcome(outcome);
        }
        let second = reply(session, "m", 7);
        session.edit(second).at(at(3600));
    });
    let rows = |grouping: Grouping| {
        let groups = grouping.of(&session);
        let describe = |(key, totals): (&Vec<Option<String>>, &Totals)| {
            let key: Vec<_> = key.iter().map(|value| value.as_deref().unwrap_or("-")).collect();
            let tokens = totals.spend.usage.unwrap().total();
            format!(
                "{}: {} calls, {tokens} tokens, {} errors",
                key.join(" "),
                totals.spend.llm_calls,
                totals.tool_errors
            )
        };
        groups.rows().map(describe).collect::<Vec<_>>()
    };
    let periods = || Grouping::new([Dimension::Day, Dimension::Week, Dimension::Month]);
    let sunday = "2026-05-31 2026-W22 2026-05: 1 calls, 100 tokens, 1 errors";
    let monday = "2026-06-01 2026-W23 2026-06: 1 calls, 7 tokens, 0 errors";
    assert_eq!(rows(periods()), [sunday, monday]);
    assert_eq!(rows(periods().between(None, at(3600))), [sunday]);
    assert_eq!(rows(periods().between(at(3600), None)), [monday]);
    assert_eq!(
        rows(periods().time_zone(TimeZone::fixed(offset(2)))),
        ["2026-06-01 2026-W23 2026-06: 2 calls, 107 tokens, 1 errors"]
    );
    assert_eq!(
        rows(Grouping::new([Dimension::Tool])),
        [
            "-: 1 calls, 7 tokens, 0 errors",
            "edit: 0 calls, 33 tokens, 1 errors",
            "read: 1 calls, 67 tokens, 0 errors"
        ]
    );
    assert_eq!(Grouping::new([Dimension::Tool]).of(&session).totals().spend, session.summary.spend());
}
