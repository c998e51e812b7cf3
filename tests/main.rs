//! End-to-end tests, in one binary. `UPDATE_EXPECT=1 cargo test` rewrites the expected files.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

// What the tests share. These have none of their own.
mod archive;
mod claude;
mod invariants;
mod mutation;
mod sandbox;

mod activity;
mod adapter_choice;
mod aider;
mod archive_model;
mod asf;
mod backups;
mod branches;
mod chat_export;
mod claude_guesses;
mod cline_classic;
mod cline_sdk;
mod codex;
mod command_line;
mod config;
mod conformance;
mod crush;
mod databases;
mod destinations;
#[cfg(target_os = "linux")]
mod disks;
mod edited_histories;
mod edits;
mod edits_table;
mod exports;
mod filters;
mod findings;
mod generated;
#[cfg(target_os = "linux")]
mod guide;
mod incremental;
mod input_counts;
mod joined;
mod keeping;
mod library;
mod limits;
mod manual;
mod mcp;
mod mcphost_export;
mod opencode;
mod otlp;
mod otlp_delivery;
mod otlp_transport;
mod overview;
mod partial;
mod pi;
mod pipes;
mod pitfalls;
mod plugins;
mod prices;
mod privacy;
mod promises;
mod recounting;
mod released;
mod remembering;
mod report;
mod requests;
mod requests_cline_sdk;
mod resume;
mod search;
mod since;
mod snapshots;
mod summaries;
mod syncing;
mod tables;
mod trajectories;
mod transcripts;
mod unread;
mod validate;
mod walk;
mod zones;
