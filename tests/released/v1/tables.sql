\set ON_ERROR_STOP on
SET client_encoding = 'UTF8';
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessum'));
  IF substring(obj_description(to_regclass('sessions'), 'pg_class') FROM '^sessum tables, version (\d+)')::int > 1 THEN
    RAISE 'these tables are from a later release of sessum';
  END IF;
  IF to_regclass('sessions') IS NOT NULL AND NOT EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = to_regclass('sessions') AND attname = 'harness_session_id'
  ) THEN
    RAISE 'the table sessions is not one that sessum made' USING HINT = 'Load into a schema of its own.';
  END IF;
END $$;
CREATE TABLE IF NOT EXISTS sessions (
  "id" text NOT NULL,
  "schema_version" bigint NOT NULL,
  "harness" text NOT NULL,
  "harness_variant" text,
  "harness_session_id" text NOT NULL,
  "harness_version" text,
  "harness_status" text,
  "title" text,
  "cwd" text,
  "project" text,
  "git_branch" text,
  "git_remote" text,
  "started_at" timestamptz,
  "ended_at" timestamptz,
  "parent_id" text,
  "parent_relation" text,
  "parent_harness" text,
  "parent_harness_session_id" text,
  "org_id" text,
  "auth_subject" text,
  "label" text NOT NULL,
  "status" text NOT NULL,
  "status_rule" text NOT NULL,
  "model" text,
  "duration_ms" bigint,
  "active_ms" bigint,
  "prompts" bigint NOT NULL,
  "llm_calls" bigint NOT NULL,
  "tool_calls" bigint NOT NULL,
  "tool_errors" bigint NOT NULL,
  "tool_refusals" bigint NOT NULL,
  "subagents" bigint NOT NULL,
  "compactions" bigint NOT NULL,
  "git_commits" bigint NOT NULL,
  "git_pushes" bigint NOT NULL,
  "fresh_input_tokens" bigint,
  "cache_read_tokens" bigint,
  "cache_write_tokens" bigint,
  "output_tokens" bigint,
  "reasoning_tokens" bigint,
  "cache_write_1h_tokens" bigint,
  "cost_usd" double precision,
  "unpriced_calls" bigint NOT NULL,
  "price_table" text,
  "missing_parent" boolean NOT NULL,
  "models" text NOT NULL,
  "subagent_runs" text NOT NULL,
  "content_level" text,
  "sources" text NOT NULL,
  "lineage" text,
  "kept_records" bigint NOT NULL,
  "repeated_records" bigint NOT NULL,
  "native" text,
  PRIMARY KEY (id)
);
CREATE TEMP TABLE sessum_new_sessions (LIKE sessions INCLUDING DEFAULTS) ON COMMIT DROP;
CREATE TABLE IF NOT EXISTS spans (
  "session_id" text NOT NULL,
  "id" text NOT NULL,
  "harness" text NOT NULL,
  "project" text,
  "auth_subject" text,
  "trace_id" text NOT NULL,
  "parent_id" text,
  "seq" bigint NOT NULL,
  "thread_id" text,
  "kind" text NOT NULL,
  "name" text,
  "started_at" timestamptz,
  "ended_at" timestamptz,
  "inherited" boolean NOT NULL,
  "abandoned" boolean NOT NULL,
  "harness_thread_id" text,
  "origin" text,
  "purpose" text,
  "model" text,
  "provider" text,
  "response_id" text,
  "stop_reason" text,
  "aggregate" boolean,
  "fresh_input_tokens" bigint,
  "cache_read_tokens" bigint,
  "cache_write_tokens" bigint,
  "output_tokens" bigint,
  "reasoning_tokens" bigint,
  "cache_write_1h_tokens" bigint,
  "cost_usd" double precision,
  "recorded_cost_usd" double precision,
  "computed_cost_usd" double precision,
  "priced_as" text,
  "inherited_usage" text,
  "category" text,
  "call_id" text,
  "outcome" text,
  "command" text,
  "input" text,
  "text" text,
  "content" text,
  "replaced_first" text,
  "replaced_last" text,
  "replaced_count" bigint,
  "proof_verdict" text,
  "proof_evidence" text,
  "key" text,
  "copy_of" text,
  "source_file" text,
  "source_record" bigint,
  "native" text,
  PRIMARY KEY (id)
);
CREATE TEMP TABLE sessum_new_spans (LIKE spans INCLUDING DEFAULTS) ON COMMIT DROP;
CREATE TABLE IF NOT EXISTS findings (
  "session_id" text NOT NULL,
  "seq" bigint NOT NULL,
  "harness" text NOT NULL,
  "code" text NOT NULL,
  "severity" text NOT NULL,
  "message" text NOT NULL,
  "file" text,
  "record" bigint,
  "offset" bigint,
  "count" bigint NOT NULL,
  PRIMARY KEY (session_id, seq)
);
CREATE TEMP TABLE sessum_new_findings (LIKE findings INCLUDING DEFAULTS) ON COMMIT DROP;
COPY sessum_new_spans ("session_id", "id", "harness", "project", "auth_subject", "trace_id", "parent_id", "seq", "thread_id", "kind", "name", "started_at", "ended_at", "inherited", "abandoned", "harness_thread_id", "origin", "purpose", "model", "provider", "response_id", "stop_reason", "aggregate", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "recorded_cost_usd", "computed_cost_usd", "priced_as", "inherited_usage", "category", "call_id", "outcome", "command", "input", "text", "content", "replaced_first", "replaced_last", "replaced_count", "proof_verdict", "proof_evidence", "key", "copy_of", "source_file", "source_record", "native") FROM STDIN;
5bfa0172b65da7f189d81299bca29dfc	b251fa44821da50b	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	\N	0	\N	agent	main	2026-03-02T10:00:01.000Z	2026-03-02T10:00:14.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
5bfa0172b65da7f189d81299bca29dfc	969c60940eb86551	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	b251fa44821da50b	1	\N	prompt	\N	2026-03-02T10:00:01.000Z	2026-03-02T10:00:01.000Z	false	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Check the ovens.	[{"type":"text","text":"Check the ovens."}]	\N	\N	\N	\N	\N	773250f254a27609	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	1	\N
5bfa0172b65da7f189d81299bca29dfc	0f7c8dadc855ee06	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	b251fa44821da50b	2	\N	llm	\N	2026-03-02T10:00:02.000Z	2026-03-02T10:00:04.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_p1	\N	false	10	300	20	8	\N	\N	0.000315	\N	0.000315	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	\N	[]	\N	\N	\N	\N	\N	f23db9f82bcf2e23	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	2	\N
5bfa0172b65da7f189d81299bca29dfc	4ac390e997b0fd72	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	0f7c8dadc855ee06	3	\N	tool	Task	2026-03-02T10:00:02.000Z	2026-03-02T10:00:11.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	agent	tp1	ok	\N	{"prompt":"Check oven 1."}	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	6bdfb0094a01b5ef	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	2	\N
5bfa0172b65da7f189d81299bca29dfc	d42f405c48f223d8	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	4ac390e997b0fd72	4	d42f405c48f223d8	agent	subagent	2026-03-02T10:00:05.000Z	2026-03-02T10:00:11.000Z	false	false	p1	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	46c1825b80d69287	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	5	\N
5bfa0172b65da7f189d81299bca29dfc	7ce0bca27ddef5bf	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	d42f405c48f223d8	5	d42f405c48f223d8	prompt	\N	2026-03-02T10:00:05.000Z	2026-03-02T10:00:05.000Z	false	false	\N	agent	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Check oven 1.	[{"type":"text","text":"Check oven 1."}]	\N	\N	\N	\N	\N	f3d13e8acd3d6b00	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	5	\N
5bfa0172b65da7f189d81299bca29dfc	64c32959760f10fa	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	d42f405c48f223d8	6	d42f405c48f223d8	llm	\N	2026-03-02T10:00:07.000Z	2026-03-02T10:00:07.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_p1a	\N	false	21	300	20	5	\N	\N	0.000303	\N	0.000303	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	\N	[]	\N	\N	\N	\N	\N	588eba6a80851c71	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	6	\N
5bfa0172b65da7f189d81299bca29dfc	f16b59d0a9498400	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	64c32959760f10fa	7	d42f405c48f223d8	tool	Read	2026-03-02T10:00:07.000Z	2026-03-02T10:00:08.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	read	tp1r	ok	\N	{"file_path":"oven"}	220	[{"type":"text","text":"220"}]	\N	\N	\N	\N	\N	b403e46411bda1e5	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	6	\N
5bfa0172b65da7f189d81299bca29dfc	f535721bc0d8cd1b	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	d42f405c48f223d8	8	d42f405c48f223d8	llm	\N	2026-03-02T10:00:11.000Z	2026-03-02T10:00:11.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	\N	\N	false	31	300	20	44	\N	\N	0.000918	\N	0.000918	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	d44ec82a9383b66a	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	11	\N
5bfa0172b65da7f189d81299bca29dfc	50219f07b3d166e7	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	0f7c8dadc855ee06	9	\N	tool	Task	2026-03-02T10:00:03.000Z	2026-03-02T10:00:12.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	agent	tp2	ok	\N	{"prompt":"Check oven 2."}	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	14cdd7e41c7942b0	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	3	\N
5bfa0172b65da7f189d81299bca29dfc	59c23492dadfaed8	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	50219f07b3d166e7	10	59c23492dadfaed8	agent	subagent	2026-03-02T10:00:08.000Z	2026-03-02T10:00:12.000Z	false	false	p2	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	a5a0c9211bae7735	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	8	\N
5bfa0172b65da7f189d81299bca29dfc	a1620070af5f711b	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	59c23492dadfaed8	11	59c23492dadfaed8	prompt	\N	2026-03-02T10:00:08.000Z	2026-03-02T10:00:08.000Z	false	false	\N	agent	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Check oven 2.	[{"type":"text","text":"Check oven 2."}]	\N	\N	\N	\N	\N	d87b059a0bc9b7d8	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000/subagents/agent-p2.jsonl	1	\N
5bfa0172b65da7f189d81299bca29dfc	19ef04cb3dfbb749	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	59c23492dadfaed8	12	59c23492dadfaed8	llm	\N	2026-03-02T10:00:09.000Z	2026-03-02T10:00:10.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_p2a	\N	false	22	300	20	5	\N	\N	0.000306	\N	0.000306	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Reading.	[{"type":"text","text":"Reading."}]	\N	\N	\N	\N	\N	2f1492106b412fcd	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000/subagents/agent-p2.jsonl	2	\N
5bfa0172b65da7f189d81299bca29dfc	28b61b927cbe033d	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	19ef04cb3dfbb749	13	59c23492dadfaed8	tool	Read	2026-03-02T10:00:10.000Z	2026-03-02T10:00:11.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	read	tp2r	ok	\N	{"file_path":"oven"}	220	[{"type":"text","text":"220"}]	\N	\N	\N	\N	\N	909998908ede4a47	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000/subagents/agent-p2.jsonl	3	\N
5bfa0172b65da7f189d81299bca29dfc	ed5c8809606190c5	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	59c23492dadfaed8	14	59c23492dadfaed8	llm	\N	2026-03-02T10:00:12.000Z	2026-03-02T10:00:12.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	\N	\N	false	32	300	20	44	\N	\N	0.000921	\N	0.000921	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	8fd7823ba16bec30	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	12	\N
5bfa0172b65da7f189d81299bca29dfc	19120e0a1d4220a8	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	0f7c8dadc855ee06	15	\N	tool	Task	2026-03-02T10:00:04.000Z	2026-03-02T10:00:13.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	agent	tp3	ok	\N	{"prompt":"Check oven 3."}	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	c8d06dc7ba7de138	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	4	\N
5bfa0172b65da7f189d81299bca29dfc	172e1dd567217b8f	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	19120e0a1d4220a8	16	172e1dd567217b8f	agent	subagent	2026-03-02T10:00:13.000Z	2026-03-02T10:00:13.000Z	false	false	p3	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	445769292aec3c5b	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	13	\N
5bfa0172b65da7f189d81299bca29dfc	a8026841f6d51f05	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	172e1dd567217b8f	17	172e1dd567217b8f	prompt	\N	\N	\N	false	false	\N	agent	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Check oven 3.	[{"type":"text","text":"Check oven 3."}]	\N	\N	\N	\N	\N	b777d19ecfd58383	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	13	\N
5bfa0172b65da7f189d81299bca29dfc	9133e5d87c0ab9c1	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	172e1dd567217b8f	18	172e1dd567217b8f	llm	\N	2026-03-02T10:00:13.000Z	2026-03-02T10:00:13.000Z	false	false	\N	\N	conversation	\N	\N	\N	\N	false	33	300	20	44	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Hot.	[{"type":"text","text":"Hot."}]	\N	\N	\N	\N	\N	e0f0540e9c35118e	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	13	\N
5bfa0172b65da7f189d81299bca29dfc	9593cdcfa0dfbbcc	claude-code	bakery	\N	9022ac59310404a2f5d3a9ca6d816c41	b251fa44821da50b	19	\N	llm	\N	2026-03-02T10:00:14.000Z	2026-03-02T10:00:14.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_p2	\N	false	40	300	20	3	\N	\N	0.00033	\N	0.00033	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	All hot.	[{"type":"text","text":"All hot."}]	\N	\N	\N	\N	\N	e366fd4c4f45bd37	\N	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	14	\N
92a5ed4bd151309cf51fc101ca9050f4	13f8cf47022f5f80	claude-code	bakery	\N	8b4bb39a5e52c46f1559048d0fea72eb	\N	0	\N	agent	main	2026-03-02T10:00:01.000Z	2026-03-02T10:00:02.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
92a5ed4bd151309cf51fc101ca9050f4	b4561686e4a9bc45	claude-code	bakery	\N	8b4bb39a5e52c46f1559048d0fea72eb	13f8cf47022f5f80	1	\N	prompt	\N	2026-03-02T10:00:01.000Z	2026-03-02T10:00:01.000Z	false	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a bread.	[{"type":"text","text":"Name a bread."}]	\N	\N	\N	\N	\N	0792ca17de1ee21b	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	1	\N
92a5ed4bd151309cf51fc101ca9050f4	fdb50c92bf185e93	claude-code	bakery	\N	8b4bb39a5e52c46f1559048d0fea72eb	13f8cf47022f5f80	2	\N	llm	\N	2026-03-02T10:00:02.000Z	2026-03-02T10:00:02.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r1	\N	false	10	300	20	2	\N	\N	0.000225	\N	0.000225	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Rye.	[{"type":"text","text":"Rye."}]	\N	\N	\N	\N	\N	1318514749e3470a	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	2	\N
92a5ed4bd151309cf51fc101ca9050f4	f19c74d507fa01c2	claude-code	bakery	\N	e8414948e16a4f06f6c8e6da76263b74	\N	3	\N	agent	main	2026-03-02T10:00:03.000Z	2026-03-02T10:00:04.000Z	false	true	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
92a5ed4bd151309cf51fc101ca9050f4	ce3e12dbedcef1d6	claude-code	bakery	\N	e8414948e16a4f06f6c8e6da76263b74	f19c74d507fa01c2	4	\N	prompt	\N	2026-03-02T10:00:03.000Z	2026-03-02T10:00:03.000Z	false	true	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a cake.	[{"type":"text","text":"Name a cake."}]	\N	\N	\N	\N	\N	6ce266bbc5756a48	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	3	\N
92a5ed4bd151309cf51fc101ca9050f4	5594ffcac5cdaa8d	claude-code	bakery	\N	e8414948e16a4f06f6c8e6da76263b74	f19c74d507fa01c2	5	\N	llm	\N	2026-03-02T10:00:04.000Z	2026-03-02T10:00:04.000Z	false	true	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r2	\N	false	11	300	20	2	\N	\N	0.000228	\N	0.000228	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Sponge.	[{"type":"text","text":"Sponge."}]	\N	\N	\N	\N	\N	2345461ac73dea27	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	4	\N
92a5ed4bd151309cf51fc101ca9050f4	9a2471881f5a1be9	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	\N	6	\N	agent	main	2026-03-02T10:00:05.000Z	2026-03-02T10:00:11.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
92a5ed4bd151309cf51fc101ca9050f4	96cfc677db5b27db	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	9a2471881f5a1be9	7	\N	prompt	\N	2026-03-02T10:00:05.000Z	2026-03-02T10:00:05.000Z	false	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a bun.	[{"type":"text","text":"Name a bun."}]	\N	\N	\N	\N	\N	a19174c22b9d317e	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	5	\N
92a5ed4bd151309cf51fc101ca9050f4	a065005e855a59e6	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	9a2471881f5a1be9	8	\N	llm	\N	2026-03-02T10:00:06.000Z	2026-03-02T10:00:06.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r3	\N	false	12	300	20	2	\N	\N	0.000231	\N	0.000231	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Iced.	[{"type":"text","text":"Iced."}]	\N	\N	\N	\N	\N	bfc8c66c4936fe84	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	6	\N
92a5ed4bd151309cf51fc101ca9050f4	eda76ee186c95536	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	9a2471881f5a1be9	9	\N	llm	\N	2026-03-02T10:00:07.000Z	2026-03-02T10:00:09.000Z	false	false	\N	\N	compaction	claude-sonnet-4-5	\N	\N	end_turn	false	500	300	20	50	\N	\N	0.002415	\N	0.002415	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	\N	[]	\N	\N	\N	\N	\N	1d941983a348ea3b	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000/subagents/model-calls/calls.jsonl.record	1	{"source":"compact","sent":{"model":"claude-sonnet-4-5"},"came":{"stop_reason":"end_turn","usage":{"input_tokens":500,"cache_creation_input_tokens":20,"cache_read_input_tokens":300,"output_tokens":50}}}
92a5ed4bd151309cf51fc101ca9050f4	859e089a3843643d	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	9a2471881f5a1be9	10	\N	event	compaction	2026-03-02T10:00:10.000Z	2026-03-02T10:00:10.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	[]	b4561686e4a9bc45	96cfc677db5b27db	5	\N	\N	3e6c6b3c285a1670	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	7	{"subtype":"compact_boundary","logicalParentUuid":"r6","compactMetadata":{"trigger":"auto","preservedSegment":{"headUuid":"r6","anchorUuid":"r8"}}}
92a5ed4bd151309cf51fc101ca9050f4	c5795158b687e3c9	claude-code	bakery	\N	169591b45104ab259045ca398c98383c	9a2471881f5a1be9	11	\N	prompt	\N	2026-03-02T10:00:11.000Z	2026-03-02T10:00:11.000Z	false	false	\N	harness	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Breads were named.	[{"type":"text","text":"Breads were named."}]	\N	\N	\N	\N	\N	7f7619093f0b706f	\N	/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl	8	\N
821e399ae93b8271b9eed97bc9b42ed7	8f0b22f8ec1e7a8e	claude-code	bakery	\N	bd7ed3c1306e60703e4ddf8c31970844	\N	0	\N	agent	main	2026-03-02T10:00:06.000Z	2026-03-02T10:00:11.000Z	true	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
821e399ae93b8271b9eed97bc9b42ed7	22fb28e9e56158d2	claude-code	bakery	\N	bd7ed3c1306e60703e4ddf8c31970844	8f0b22f8ec1e7a8e	1	\N	event	compaction	2026-03-02T10:00:10.000Z	2026-03-02T10:00:10.000Z	true	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	[]	\N	\N	\N	\N	\N	3e6c6b3c285a1670	\N	/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl	2	{"subtype":"compact_boundary","logicalParentUuid":"r6","compactMetadata":{"trigger":"auto","preservedSegment":{"headUuid":"r6","anchorUuid":"r8"}}}
821e399ae93b8271b9eed97bc9b42ed7	e80731b3e3a41961	claude-code	bakery	\N	bd7ed3c1306e60703e4ddf8c31970844	8f0b22f8ec1e7a8e	2	\N	prompt	\N	2026-03-02T10:00:11.000Z	2026-03-02T10:00:11.000Z	true	false	\N	harness	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Breads were named.	[{"type":"text","text":"Breads were named."}]	\N	\N	\N	\N	\N	7f7619093f0b706f	\N	/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl	3	\N
821e399ae93b8271b9eed97bc9b42ed7	a34bc84b00a5b890	claude-code	bakery	\N	bd7ed3c1306e60703e4ddf8c31970844	8f0b22f8ec1e7a8e	3	\N	llm	\N	2026-03-02T10:00:06.000Z	2026-03-02T10:00:06.000Z	true	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r3	\N	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Iced.	[{"type":"text","text":"Iced."}]	\N	\N	\N	\N	\N	bfc8c66c4936fe84	\N	/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl	4	{"requestSessionId":"0000000a-0000-4000-8000-000000000000"}
821e399ae93b8271b9eed97bc9b42ed7	1f3e958b37009f0a	claude-code	bakery	\N	ae060366ae346d0d3809b1c3ad66caa6	\N	4	\N	agent	main	2026-03-02T10:01:41.000Z	2026-03-02T10:01:42.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
821e399ae93b8271b9eed97bc9b42ed7	95a5a22d86b7651b	claude-code	bakery	\N	ae060366ae346d0d3809b1c3ad66caa6	1f3e958b37009f0a	5	\N	prompt	\N	2026-03-02T10:01:41.000Z	2026-03-02T10:01:41.000Z	false	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a pie.	[{"type":"text","text":"Name a pie."}]	\N	\N	\N	\N	\N	7c392795555d221f	\N	/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl	5	\N
821e399ae93b8271b9eed97bc9b42ed7	52ef57041c3a1225	claude-code	bakery	\N	ae060366ae346d0d3809b1c3ad66caa6	1f3e958b37009f0a	6	\N	llm	\N	2026-03-02T10:01:42.000Z	2026-03-02T10:01:42.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r4	\N	false	13	300	20	2	\N	\N	0.000234	\N	0.000234	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Apple.	[{"type":"text","text":"Apple."}]	\N	\N	\N	\N	\N	a5ce46a3b6ebf19a	\N	/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl	6	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	8fcb542815352dce	claude-code	bakery	\N	2ea1ffd5211778d9b99af3222928a7ce	\N	0	\N	agent	main	2026-03-02T10:00:06.000Z	2026-03-02T10:00:11.000Z	true	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	1caf7f888724f151	claude-code	bakery	\N	2ea1ffd5211778d9b99af3222928a7ce	8fcb542815352dce	1	\N	event	compaction	2026-03-02T10:00:10.000Z	2026-03-02T10:00:10.000Z	true	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	[]	\N	\N	\N	\N	\N	3e6c6b3c285a1670	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	1	{"subtype":"compact_boundary","logicalParentUuid":"r6","compactMetadata":{"trigger":"auto","preservedSegment":{"headUuid":"r6","anchorUuid":"r8"}},"forkedFrom":{"sessionId":"0000000b-0000-4000-8000-000000000000"}}
bfd51a1391ad01c5c2f347b9c2af1c5d	082e3b740298692b	claude-code	bakery	\N	2ea1ffd5211778d9b99af3222928a7ce	8fcb542815352dce	2	\N	prompt	\N	2026-03-02T10:00:11.000Z	2026-03-02T10:00:11.000Z	true	false	\N	harness	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Breads were named.	[{"type":"text","text":"Breads were named."}]	\N	\N	\N	\N	\N	7f7619093f0b706f	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	2	{"forkedFrom":{"sessionId":"0000000b-0000-4000-8000-000000000000"}}
bfd51a1391ad01c5c2f347b9c2af1c5d	c9d66aade4cc8c55	claude-code	bakery	\N	2ea1ffd5211778d9b99af3222928a7ce	8fcb542815352dce	3	\N	llm	\N	2026-03-02T10:00:06.000Z	2026-03-02T10:00:06.000Z	true	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r3	\N	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Iced.	[{"type":"text","text":"Iced."}]	\N	\N	\N	\N	\N	bfc8c66c4936fe84	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	3	{"requestSessionId":"0000000a-0000-4000-8000-000000000000","forkedFrom":{"sessionId":"0000000b-0000-4000-8000-000000000000"}}
bfd51a1391ad01c5c2f347b9c2af1c5d	ec98d921a0eba086	claude-code	bakery	\N	9ed16c59334aa583432d0405032977ac	\N	4	\N	agent	main	2026-03-02T10:01:41.000Z	2026-03-02T10:01:42.000Z	true	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	c0562c58be66b22b	claude-code	bakery	\N	9ed16c59334aa583432d0405032977ac	ec98d921a0eba086	5	\N	prompt	\N	2026-03-02T10:01:41.000Z	2026-03-02T10:01:41.000Z	true	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a pie.	[{"type":"text","text":"Name a pie."}]	\N	\N	\N	\N	\N	7c392795555d221f	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	4	{"forkedFrom":{"sessionId":"0000000b-0000-4000-8000-000000000000"}}
bfd51a1391ad01c5c2f347b9c2af1c5d	c81a611bae294470	claude-code	bakery	\N	9ed16c59334aa583432d0405032977ac	ec98d921a0eba086	6	\N	llm	\N	2026-03-02T10:01:42.000Z	2026-03-02T10:01:42.000Z	true	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r4	\N	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	anthropic/claude-sonnet-4-5	{"usage":{"fresh_input":13,"cache_read":300,"cache_write":20,"output":2},"cost_usd":0.000234,"computed_cost_usd":0.000234}	\N	\N	\N	\N	\N	Apple.	[{"type":"text","text":"Apple."}]	\N	\N	\N	\N	\N	a5ce46a3b6ebf19a	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	5	{"forkedFrom":{"sessionId":"0000000b-0000-4000-8000-000000000000"}}
bfd51a1391ad01c5c2f347b9c2af1c5d	36eab0763e3e971c	claude-code	bakery	\N	7554abc94d8ba46d9e90f627431b213b	\N	7	\N	agent	main	2026-03-02T10:03:21.000Z	2026-03-02T10:03:22.000Z	false	false	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	f154d8343c2e245d	claude-code	bakery	\N	7554abc94d8ba46d9e90f627431b213b	36eab0763e3e971c	8	\N	prompt	\N	2026-03-02T10:03:21.000Z	2026-03-02T10:03:21.000Z	false	false	\N	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	Name a tart.	[{"type":"text","text":"Name a tart."}]	\N	\N	\N	\N	\N	47a7b1a056d17285	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	6	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	810544f1d5eeae08	claude-code	bakery	\N	7554abc94d8ba46d9e90f627431b213b	36eab0763e3e971c	9	\N	llm	\N	2026-03-02T10:03:22.000Z	2026-03-02T10:03:22.000Z	false	false	\N	\N	conversation	claude-sonnet-4-5	\N	msg_r5	\N	false	14	300	20	2	\N	\N	0.000237	\N	0.000237	anthropic/claude-sonnet-4-5	\N	\N	\N	\N	\N	\N	Lemon.	[{"type":"text","text":"Lemon."}]	\N	\N	\N	\N	\N	cec77ce175a2140b	\N	/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl	7	\N
\.
COPY sessum_new_sessions ("id", "schema_version", "harness", "harness_variant", "harness_session_id", "harness_version", "harness_status", "title", "cwd", "project", "git_branch", "git_remote", "started_at", "ended_at", "parent_id", "parent_relation", "parent_harness", "parent_harness_session_id", "org_id", "auth_subject", "label", "status", "status_rule", "model", "duration_ms", "active_ms", "prompts", "llm_calls", "tool_calls", "tool_errors", "tool_refusals", "subagents", "compactions", "git_commits", "git_pushes", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "unpriced_calls", "price_table", "missing_parent", "models", "subagent_runs", "content_level", "sources", "lineage", "kept_records", "repeated_records", "native") FROM STDIN;
5bfa0172b65da7f189d81299bca29dfc	1	claude-code	\N	00000009-0000-4000-8000-000000000000	2.1.30	\N	\N	/w/bakery	bakery	\N	\N	2026-03-02T10:00:01.000Z	2026-03-02T10:00:14.000Z	\N	\N	\N	\N	\N	\N	Check the ovens.	completed	final_reply	claude-sonnet-4.5	13000	13000	1	7	5	0	0	3	0	0	0	189	2100	140	153	\N	\N	0.003093	1	genai-prices 0.2.1	false	[{"model":"claude-sonnet-4.5","llm_calls":6,"usage":{"fresh_input":156,"cache_read":1800,"cache_write":120,"output":109},"cost_usd":0.003093,"unpriced_calls":0},{"llm_calls":1,"usage":{"fresh_input":33,"cache_read":300,"cache_write":20,"output":44},"unpriced_calls":1}]	[{"thread_id":"d42f405c48f223d8","name":"subagent","tool_calls":1,"own":{"llm_calls":2,"usage":{"fresh_input":52,"cache_read":600,"cache_write":40,"output":49},"cost_usd":0.001221,"unpriced_calls":0},"total":{"llm_calls":2,"usage":{"fresh_input":52,"cache_read":600,"cache_write":40,"output":49},"cost_usd":0.001221,"unpriced_calls":0}},{"thread_id":"59c23492dadfaed8","name":"subagent","tool_calls":1,"own":{"llm_calls":2,"usage":{"fresh_input":54,"cache_read":600,"cache_write":40,"output":49},"cost_usd":0.001227,"unpriced_calls":0},"total":{"llm_calls":2,"usage":{"fresh_input":54,"cache_read":600,"cache_write":40,"output":49},"cost_usd":0.001227,"unpriced_calls":0}},{"thread_id":"172e1dd567217b8f","name":"subagent","tool_calls":0,"own":{"llm_calls":1,"usage":{"fresh_input":33,"cache_read":300,"cache_write":20,"output":44},"unpriced_calls":1},"total":{"llm_calls":1,"usage":{"fresh_input":33,"cache_read":300,"cache_write":20,"output":44},"unpriced_calls":1}}]	\N	["/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl","/srv/histories/progress/00000009-0000-4000-8000-000000000000/subagents/agent-p2.jsonl"]	{"age":"2026-03-02T10:00:01.000Z","links":["450f66fe28551991","cc49fdcc510be364","f31713669581534e"]}	0	2	\N
92a5ed4bd151309cf51fc101ca9050f4	1	claude-code	\N	0000000a-0000-4000-8000-000000000000	2.1.300	\N	\N	/w/bakery	bakery	\N	\N	2026-03-02T10:00:01.000Z	2026-03-02T10:00:11.000Z	\N	\N	\N	\N	\N	\N	Name a bread.	completed	final_reply	claude-sonnet-4.5	10000	8000	3	4	0	0	0	0	1	0	0	533	1200	80	56	\N	\N	0.003099	0	genai-prices 0.2.1	false	[{"model":"claude-sonnet-4.5","llm_calls":4,"usage":{"fresh_input":533,"cache_read":1200,"cache_write":80,"output":56},"cost_usd":0.003099,"unpriced_calls":0}]	[]	\N	["/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000.jsonl","/srv/histories/rewind-and-forks/0000000a-0000-4000-8000-000000000000/subagents/model-calls/calls.jsonl.record"]	{"age":"2026-03-02T10:00:01.000Z","links":["149b9f24053096f5","4af063f394845ecc","c082ff223c116753"]}	1	0	{"records":[{"file":"calls.jsonl.record","record":2,"value":{"parentUuid":"model-calls-1","isSidechain":true,"type":"user","uuid":"model-calls-2","timestamp":"2026-03-02T10:00:08.000Z","sessionId":"0000000a-0000-4000-8000-000000000000","cwd":"/w/bakery","version":"2.1.300","agentId":"model-calls","message":{"role":"user","content":"Summarise."},"isMeta":true}}]}
821e399ae93b8271b9eed97bc9b42ed7	1	claude-code	\N	0000000b-0000-4000-8000-000000000000	2.1.300	\N	\N	/w/bakery	bakery	\N	\N	2026-03-02T10:01:41.000Z	2026-03-02T10:01:42.000Z	92a5ed4bd151309cf51fc101ca9050f4	fork	claude-code	0000000a-0000-4000-8000-000000000000	\N	\N	Name a pie.	completed	final_reply	claude-sonnet-4.5	1000	1000	1	1	0	0	0	0	0	0	0	13	300	20	2	\N	\N	0.000234	0	genai-prices 0.2.1	false	[{"model":"claude-sonnet-4.5","llm_calls":1,"usage":{"fresh_input":13,"cache_read":300,"cache_write":20,"output":2},"cost_usd":0.000234,"unpriced_calls":0}]	[]	\N	["/srv/histories/rewind-and-forks/0000000b-0000-4000-8000-000000000000.jsonl"]	{"age":"2026-03-02T10:01:41.000Z","links":["149b9f24053096f5","4af063f394845ecc","72b37fbfa4018672","7f84947d3f71a422"]}	0	1	\N
bfd51a1391ad01c5c2f347b9c2af1c5d	1	claude-code	\N	0000000c-0000-4000-8000-000000000000	2.1.300	\N	\N	/w/bakery	bakery	\N	\N	2026-03-02T10:03:21.000Z	2026-03-02T10:03:22.000Z	821e399ae93b8271b9eed97bc9b42ed7	fork	claude-code	0000000b-0000-4000-8000-000000000000	\N	\N	Name a tart.	completed	final_reply	claude-sonnet-4.5	1000	1000	1	1	0	0	0	0	0	0	0	14	300	20	2	\N	\N	0.000237	0	genai-prices 0.2.1	false	[{"model":"claude-sonnet-4.5","llm_calls":1,"usage":{"fresh_input":14,"cache_read":300,"cache_write":20,"output":2},"cost_usd":0.000237,"unpriced_calls":0}]	[]	\N	["/srv/histories/rewind-and-forks/0000000c-0000-4000-8000-000000000000.jsonl"]	{"age":"2026-03-02T10:03:21.000Z","links":["0e38c910a02dea68","149b9f24053096f5","4af063f394845ecc","72b37fbfa4018672","7f84947d3f71a422"]}	0	0	\N
\.
COPY sessum_new_findings ("session_id", "seq", "harness", "code", "severity", "message", "file", "record", "offset", "count") FROM STDIN;
5bfa0172b65da7f189d81299bca29dfc	0	claude-code	not-recorded	info	a sub-agent is known only by its last call	/srv/histories/progress/00000009-0000-4000-8000-000000000000.jsonl	13	\N	1
\.
CREATE INDEX IF NOT EXISTS spans_session_id ON spans (session_id, seq);
COMMENT ON TABLE sessions IS 'sessum tables, version 1';
CREATE TEMP TABLE sessum_replaced ON COMMIT DROP AS
  SELECT id FROM sessum_new_sessions UNION SELECT unnest('{}'::text[]);
ANALYZE sessum_replaced;
DELETE FROM sessions WHERE id IN (SELECT id FROM sessum_replaced);
DELETE FROM spans WHERE session_id IN (SELECT id FROM sessum_replaced);
DELETE FROM findings WHERE session_id IN (SELECT id FROM sessum_replaced);
DO $$ DECLARE doubles bigint; BEGIN
  SELECT count(*) INTO doubles FROM sessum_new_spans fresh JOIN spans kept USING (key, output_tokens)
  WHERE fresh.started_at IS NOT DISTINCT FROM kept.started_at AND fresh.ended_at IS NOT DISTINCT FROM kept.ended_at;
  IF doubles > 0 THEN
    RAISE WARNING '% model calls are also stored under sessions that this load lacks, and so count twice', doubles
    USING HINT = 'Load from a sessum database, which remembers deleted sessions.';
  END IF;
END $$;
INSERT INTO sessions ("id", "schema_version", "harness", "harness_variant", "harness_session_id", "harness_version", "harness_status", "title", "cwd", "project", "git_branch", "git_remote", "started_at", "ended_at", "parent_id", "parent_relation", "parent_harness", "parent_harness_session_id", "org_id", "auth_subject", "label", "status", "status_rule", "model", "duration_ms", "active_ms", "prompts", "llm_calls", "tool_calls", "tool_errors", "tool_refusals", "subagents", "compactions", "git_commits", "git_pushes", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "unpriced_calls", "price_table", "missing_parent", "models", "subagent_runs", "content_level", "sources", "lineage", "kept_records", "repeated_records", "native") SELECT "id", "schema_version", "harness", "harness_variant", "harness_session_id", "harness_version", "harness_status", "title", "cwd", "project", "git_branch", "git_remote", "started_at", "ended_at", "parent_id", "parent_relation", "parent_harness", "parent_harness_session_id", "org_id", "auth_subject", "label", "status", "status_rule", "model", "duration_ms", "active_ms", "prompts", "llm_calls", "tool_calls", "tool_errors", "tool_refusals", "subagents", "compactions", "git_commits", "git_pushes", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "unpriced_calls", "price_table", "missing_parent", "models", "subagent_runs", "content_level", "sources", "lineage", "kept_records", "repeated_records", "native" FROM sessum_new_sessions ON CONFLICT DO NOTHING;
INSERT INTO spans ("session_id", "id", "harness", "project", "auth_subject", "trace_id", "parent_id", "seq", "thread_id", "kind", "name", "started_at", "ended_at", "inherited", "abandoned", "harness_thread_id", "origin", "purpose", "model", "provider", "response_id", "stop_reason", "aggregate", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "recorded_cost_usd", "computed_cost_usd", "priced_as", "inherited_usage", "category", "call_id", "outcome", "command", "input", "text", "content", "replaced_first", "replaced_last", "replaced_count", "proof_verdict", "proof_evidence", "key", "copy_of", "source_file", "source_record", "native") SELECT "session_id", "id", "harness", "project", "auth_subject", "trace_id", "parent_id", "seq", "thread_id", "kind", "name", "started_at", "ended_at", "inherited", "abandoned", "harness_thread_id", "origin", "purpose", "model", "provider", "response_id", "stop_reason", "aggregate", "fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "cache_write_1h_tokens", "cost_usd", "recorded_cost_usd", "computed_cost_usd", "priced_as", "inherited_usage", "category", "call_id", "outcome", "command", "input", "text", "content", "replaced_first", "replaced_last", "replaced_count", "proof_verdict", "proof_evidence", "key", "copy_of", "source_file", "source_record", "native" FROM sessum_new_spans ON CONFLICT DO NOTHING;
INSERT INTO findings ("session_id", "seq", "harness", "code", "severity", "message", "file", "record", "offset", "count") SELECT "session_id", "seq", "harness", "code", "severity", "message", "file", "record", "offset", "count" FROM sessum_new_findings ON CONFLICT DO NOTHING;
COMMIT;
