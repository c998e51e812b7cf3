//! Keys here are put together at run time, so that no scanner takes this file for a leak.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regex_automata::meta::Regex;

use super::Redactor;
use crate::model::{Block, Passage};
use crate::privacy::cap;

const FOUND: &str = include_str!("found.txt");
const KEPT: &str = include_str!("kept.txt");

const BODY: &str = "Qw3rTy7uIo9pAs1dFg5hJk2lZx4cVb6nM8aB0cDe";

/// A text with `§` for the random part of a secret, and what it becomes.
const SECRETS: &[(&str, &str)] = &[
    ("key sk-ant-api03-§.", "key [REDACTED:anthropic-key]."),
    ("(sk-proj-§_a-b)", "([REDACTED:openai-key])"),
    ("\u{1b}[32msk-§\u{1b}[0m", "\u{1b}[32m[REDACTED:openai-key]\u{1b}[0m"),
    ("?key=AIza§&alt=sse", "?key=[REDACTED:google-key]&alt=sse"),
    ("https://ghp_§@example.com/r.git", "https://[REDACTED:github-token]@example.com/r.git"),
    ("xoxb-12345-§", "[REDACTED:slack-token]"),
    ("sk_live_§ hf_§ gsk_§", "[REDACTED:stripe-key] [REDACTED:huggingface-token] [REDACTED:api-key]"),
    ("eyJ§.eyJ§.§ ok", "[REDACTED:jwt] ok"),
    (
        "-----BEGIN EC PRIVATE KEY-----\n§\nab==\n-----END EC PRIVATE KEY-----\nok",
        "[REDACTED:private-key]\nok",
    ),
    ("1→-----BEGIN PRIVATE KEY-----\n 2→§\n 3→§\n[cut]", "1→[REDACTED:private-key]\n[cut]"),
    ("-H 'authorization: Basic §==' x", "-H 'authorization: Basic [REDACTED:authorization]' x"),
    ("Cookie: sid=§; a=b\nHost: x", "Cookie: [REDACTED:cookie]\nHost: x"),
    ("postgres://app:p@ss§@db:5432/x", "postgres://app:[REDACTED:url-password]@db:5432/x"),
    ("curl -s -u me:§ https://x", "curl -s -u me:[REDACTED:password] https://x"),
    ("export SMTP_PASS=a&b;§\nPORT=25", "export SMTP_PASS=[REDACTED:assignment]\nPORT=25"),
    ("SECRET_KEY_BASE = \"two words §\"", "SECRET_KEY_BASE = \"[REDACTED:assignment]\""),
    ("aws_secret_access_key = §/+\n", "aws_secret_access_key = [REDACTED:assignment]\n"),
    ("{\"clientSecret\": \"§\", \"a\": 1}", "{\"clientSecret\": \"[REDACTED:assignment]\", \"a\": 1}"),
    ("x-api-key: §", "x-api-key: [REDACTED:assignment]"),
    ("Server=a;Password=§;Db=c", "Server=a;Password=[REDACTED:assignment];Db=c"),
    ("AWS_SECRET_ACCESS_KEY=/§", "AWS_SECRET_ACCESS_KEY=[REDACTED:assignment]"),
    (
        "SECRET_KEY=x7(§ DB_PASSWORD='{§'",
        "SECRET_KEY=[REDACTED:assignment] DB_PASSWORD='[REDACTED:assignment]'",
    ),
    ("password: a&§", "password: [REDACTED:assignment]"),
    ("const apiKey: string = b'§';", "const apiKey: string = b'[REDACTED:assignment]';"),
    ("- name: DB_PASSWORD\n  value: §", "- name: DB_PASSWORD\n  value: [REDACTED:assignment]"),
    ("define('DB_PASSWORD', '§')", "define('DB_PASSWORD', '[REDACTED:assignment]')"),
    ("<password>§</password>", "<password>[REDACTED:assignment]</password>"),
    ("_auth=§ API_KEY_MAPS=§", "_auth=[REDACTED:assignment] API_KEY_MAPS=[REDACTED:assignment]"),
    ("create role a with PASSWORD '§'", "create role a with PASSWORD '[REDACTED:password]'"),
    ("mysql -u root -p§ db", "mysql -u root -p[REDACTED:password] db"),
    ("amqp://app:a/§@mq", "amqp://app:[REDACTED:url-password]@mq"),
    ("https://§@example.com/r.git", "https://[REDACTED:url-password]@example.com/r.git"),
    ("cut\n§\nab==\n-----END PRIVATE KEY-----\nok", "cut\n[REDACTED:private-key]\nok"),
    ("a.pem:-----BEGIN PRIVATE KEY-----\na.pem:§\nb.txt:ok", "a.pem:[REDACTED:private-key]\nb.txt:ok"),
    ("Private-Lines: 1\n§\nPrivate-MAC: ab", "[REDACTED:private-key]\nPrivate-MAC: ab"),
    ("\u{1b}[31mghp_\u{1b}[m§\u{1b}[K", "\u{1b}[31m[REDACTED:github-token]\u{1b}[K"),
    ("AKIA0123456789ABCDEF\t§\tActive", "[REDACTED:aws-key]\t[REDACTED:aws-key]\tActive"),
    ("tskey-auth-§ glsa_§ dp.st.§", "[REDACTED:api-key] [REDACTED:api-key] [REDACTED:api-key]"),
    ("(123456789:AA§) (abc8Q~§)", "([REDACTED:api-key]) ([REDACTED:api-key])"),
    ("ana:$2b$12$§:1", "ana:[REDACTED:password]:1"),
    ("Cookie: lang=en; sid=§\nHost: x", "Cookie: [REDACTED:cookie]\nHost: x"),
    ("curl -b 'sid=§' x", "curl -b '[REDACTED:cookie]' x"),
    ("Authorization: Bearer 7|§", "Authorization: Bearer [REDACTED:authorization]"),
    ("data:\n  A: §\nkind: Secret", "data:\n  A: [REDACTED:stored-secret]\nkind: Secret"),
    ("OPENAI_API_KEY=sk-proj-§", "OPENAI_API_KEY=[REDACTED:openai-key]"),
];

#[test]
fn each_kind_is_replaced_at_any_depth_of_json_which_stays_valid() {
    let redactor = Redactor::default();
    for (text, expected) in SECRETS {
        let (mut text, mut expected) = (text.replace('§', BODY), expected.to_string());
        for _ in 0..4 {
            assert_eq!(redactor.redact(&text), expected);
            assert_eq!(redactor.redact(&expected), expected);
            [text, expected] =
                [text, expected].map(|inner| serde_json::json!({"text": format!("\n{inner}")}).to_string());
        }
    }
}

#[test]
fn short_and_plain_passwords_are_replaced_in_configuration() {
    for text in [
        "DB_PASSWORD=swordfish",
        "PGPASSWORD=swordfish psql",
        "{\"password\":\"swordfish\"}",
        "password: swordfish1",
        "POSTGRES_PASSWORD: swordfish",
        "db:\n  password: swordfish",
        "db:\n  password: Blue_swordfish",
        "[client]\npassword = swordfish",
        "\"passphrase\": \"one swordfish two herrings\"",
        "DB_PASSWORD_REPLICA=swordfish",
        "login(password: Sup3rswordfish)",
    ] {
        assert!(!Redactor::default().redact(text).contains("swordfish"), "{text}");
    }
}

/// The texts of `found.txt` or `kept.txt`.
fn paragraphs(file: &str) -> impl Iterator<Item = String> {
    file.trim_end().split("\n\n").skip(1).map(|text| text.replace('␛', "\x1b"))
}

/// `text` in each way that a tool may print it and a history may store it.
fn appearances(text: &str) -> Vec<String> {
    let with_margin = |margin: fn(usize) -> String| {
        text.lines().enumerate().map(|(index, line)| margin(index + 8) + line + "\n").collect::<String>()
    };
    let in_json = serde_json::json!({"out": text, "code": 0}).to_string();
    vec![
        text.to_owned(),
        format!("ok\n{text}\nok"),
        text.replace('\n', "\r\n"),
        with_margin(|number| format!("{number:>6}→")),
        with_margin(|number| format!("{number:>6}\t")),
        with_margin(|number| format!("{number} | ")),
        with_margin(|number| format!("conf/a.yml:{number}:")),
        with_margin(|_| "+".to_owned()),
        serde_json::json!({"in": in_json}).to_string(),
        in_json,
    ]
}

#[test]
fn secrets_go_and_nothing_beside_them() {
    let placeholder = Regex::new(r"\[REDACTED:[a-z-]+\]").unwrap();
    for template in paragraphs(FOUND).flat_map(|text| appearances(&text)) {
        let mut redacted = Redactor::default().redact(&template.replace('§', BODY));
        while let Some(found) = placeholder.find(&redacted) {
            redacted.replace_range(found.range(), "§");
        }
        assert_eq!(redacted, template);
    }
}

#[test]
fn code_names_and_prose_about_secrets_stay() {
    for text in paragraphs(KEPT).flat_map(|text| appearances(&text)) {
        assert_eq!(Redactor::default().redact(&text), text);
    }
}

#[test]
fn base64_is_replaced_if_it_holds_a_private_key_or_a_password() {
    let pem = |label| format!("-----BEGIN {label}-----\n{BODY}\n{BODY}\n-----END {label}-----\n");
    let cases = [
        (pem("EC PRIVATE KEY"), Some("[REDACTED:private-key]")),
        (pem("CERTIFICATE"), None),
        (format!("postgres://app:{BODY}@db/app"), Some("[REDACTED:url-password]")),
        ("postgres://db.example.com/app".to_owned(), None),
    ];
    for (plain, placeholder) in cases {
        let encoded = STANDARD.encode(plain);
        assert_eq!(Redactor::default().redact(&encoded), placeholder.unwrap_or(&encoded));
    }
}

#[test]
fn a_placeholder_is_not_searched_but_a_later_pattern_may_cover_it() {
    let redact = |pattern: &str, text: &str| Redactor::new([pattern]).unwrap().redact(text);
    assert_eq!(redact("[A-Z]{4}|jwt", "[REDACTED:jwt] ACME"), "[REDACTED:jwt] [REDACTED:custom]");
    assert_eq!(redact("pin (.{4})", "pin 1234 is mine"), "pin [REDACTED:custom] is mine");
    assert_eq!(redact(r"amqp://\S+", "at amqp://a:[REDACTED:url-password]@inner"), "at [REDACTED:custom]");
    assert_eq!(
        redact(r"\b\d{4}", &format!("no. {}!", "1".repeat(80))),
        "no. [REDACTED:custom][REDACTED:custom]!"
    );
    for cut in ["DB_PASSWORD=[REDACTED:assi", "DB_PASSWORD=[REDA"] {
        assert_eq!(redact("[A-Z]{4}$", cut), cut);
    }
}

#[test]
fn a_users_pattern_may_have_a_group_or_a_backslash() {
    let redactor = Redactor::new([r"pin (\d+)", r"CORP\\\w+", "z*"]).unwrap();
    assert_eq!(redactor.redact(r"pin 12 CORP\nancy"), "pin [REDACTED:custom] [REDACTED:custom]");
    assert_eq!(
        Redactor::new(["(a"]).unwrap_err().to_string(),
        "`(a` is not a regular expression: unclosed group"
    );
}

/// Patterns that match placeholders, run up to them, or match anew beside them.
const PATTERNS: &[&str] = &[
    "[A-Z]{4}",
    r"\S+:\S+",
    "= ?(.{3})",
    r"\b[a-z]",
    r"\w$",
    r"\B.",
    r"[\[\]]",
    r"\\.",
    "(?s)D.*:",
    r"(?m)^.",
    "e*",
];

/// Pieces of the examples and of placeholders, cut anywhere and joined at random.
fn jumble() -> impl Strategy<Value = String> {
    let mut texts: Vec<_> =
        paragraphs(FOUND).chain(paragraphs(KEPT)).flat_map(|text| appearances(&text)).collect();
    texts.extend(SECRETS.iter().flat_map(|(text, redacted)| [text, redacted].map(ToString::to_string)));
    let piece = (prop::sample::select(texts), 0..12_usize, 0..200_usize, "[ \n\"é\\\\]?");
    prop::collection::vec(piece, 1..5).prop_map(|pieces| {
        let mut jumble = String::new();
        for (text, skipped, taken, joint) in pieces {
            jumble.extend(text.replace('§', BODY).chars().skip(skipped).take(taken).chain(joint.chars()));
        }
        jumble
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn redacting_again_changes_nothing(text in jumble(), patterns in prop::sample::subsequence(PATTERNS, 0..3)) {
        let redactor = Redactor::new(patterns).unwrap();
        let once = redactor.redact(&text);
        prop_assert_eq!(redactor.redact(&once), once);
    }

    #[test]
    fn redacting_what_was_redacted_and_cut_changes_nothing(
        text in jumble(),
        patterns in prop::sample::subsequence(PATTERNS, 0..3),
        limit in 0..120_usize,
    ) {
        let redactor = Redactor::new(patterns).unwrap();
        let passage = Passage { text: redactor.redact(&text).into(), signature: None, full_bytes: None };
        let mut blocks = [Block::Text(passage)];
        cap::blocks(&mut blocks, limit, Some(&redactor));
        let once = blocks[0].as_text().unwrap().as_str();
        prop_assert!(once.len() <= limit);
        prop_assert_eq!(redactor.redact(&once), once);
    }

    #[test]
    fn a_key_is_replaced_whatever_surrounds_it(noise in prop::array::uniform2(r#"(\\u00e9|\\u|\\+|n|"|é|😀|TOKEN=|key:|://a:|@| |\n){0,12}"#)) {
        let text = format!("{} ghp_{BODY} {}", noise[0], noise[1]);
        prop_assert!(!Redactor::new(["é."]).unwrap().redact(&text).contains(BODY));
    }
}
