-- The views that users query. `stored.*` has one view for each table in tables.py, and `files.*`
-- holds what the project's files say now. `stored.replacing` has at least those traces that replace
-- another. Views in `resolved` are internal.

-- Replacements and retries are rare, so joining against them alone is much cheaper than
-- picking the latest row of every key. Each is passed through a list, which DuckDB takes to be
-- short. Otherwise it may guess that they are the larger side, and hold every verdict in memory.
CREATE VIEW resolved.replacements AS
SELECT unnest(list(latest), recursive := true) FROM (
    SELECT trace_id, max(revision) AS revision, arg_max(content_hash, revision) AS content_hash
    FROM stored.replacing WHERE revision > 0 GROUP BY trace_id
) latest;

-- As `Criterion.spelling`.
CREATE MACRO resolved.spelling(category) AS regexp_replace(lower(trim(category)), '[\s_-]+', '-', 'g');

-- As `note_with_sides`.
CREATE MACRO resolved.with_sides(note, a) AS note || coalesce(' (A is output ' || a || '.)', '');

CREATE VIEW resolved.resets AS SELECT version, max("until") AS "until" FROM stored.resets GROUP BY version;

-- A surplus verdict was paid for after another writer had stored its own. Only `calls` and `runs` count it.
CREATE VIEW resolved.history AS SELECT * EXCLUDE (surplus) FROM stored.verdicts WHERE surplus IS NOT TRUE;

CREATE VIEW resolved.reusable AS
SELECT v.* FROM resolved.history v ANTI JOIN resolved.resets r ON r.version = v.version AND v.graded_at <= r."until";

CREATE VIEW resolved.retries AS
SELECT unnest(list(latest), recursive := true) FROM (
    SELECT grader, version, trace_id, content_hash, max(attempt) AS attempt
    FROM resolved.reusable WHERE attempt > 0 GROUP BY ALL
) latest;

CREATE VIEW resolved.traces AS
SELECT t.* REPLACE (t.messages::JSON AS messages, t.state::JSON AS state, t.metadata::JSON AS metadata)
FROM stored.traces t
ANTI JOIN stored.forgotten USING (trace_id)
ANTI JOIN resolved.replacements r ON r.trace_id = t.trace_id AND r.revision > t.revision;

-- The last attempt at each content that a trace has had.
CREATE VIEW resolved.attempts AS
SELECT v.* FROM resolved.reusable v
ANTI JOIN resolved.retries r
    ON (r.grader, r.version, r.trace_id, r.content_hash) = (v.grader, v.version, v.trace_id, v.content_hash)
    AND r.attempt > v.attempt;

CREATE VIEW resolved.verdicts AS
SELECT v.* FROM resolved.attempts v
ANTI JOIN resolved.replacements r ON r.trace_id = v.trace_id AND r.content_hash <> v.content_hash;

-- Each annotator's last word on a trace's present content, under each rule. It may be a withdrawal.
CREATE VIEW resolved.last_words AS
SELECT l.* FROM stored.labels l
ANTI JOIN stored.forgotten USING (trace_id)
ANTI JOIN resolved.replacements r ON r.trace_id = l.trace_id AND r.content_hash <> l.content_hash
QUALIFY row_number() OVER (
    PARTITION BY l.trace_id, l.criterion, l.rule_hash, l.annotator
    ORDER BY l.labelled_at DESC, l.stored_at DESC, l.label_id
) = 1;

CREATE VIEW resolved.votes AS FROM resolved.last_words WHERE outcome IS NOT NULL;

-- The last adjudication, else the majority. A tie has no row.
CREATE VIEW resolved.labels AS
WITH deciding AS (
    SELECT * FROM resolved.votes
    QUALIFY NOT bool_or(adjudicated) OVER (PARTITION BY trace_id, criterion, rule_hash)
        OR row_number() OVER (
            PARTITION BY trace_id, criterion, rule_hash ORDER BY adjudicated DESC, labelled_at DESC, label_id
        ) = 1
), sides AS (
    SELECT trace_id, content_hash, criterion, rule_hash, outcome,
        count(*) AS votes,
        count(category) AS categorised,
        mode(category) AS commonest,
        list(category) AS categories,
        string_agg(resolved.with_sides(note, shown_as_a), chr(10) ORDER BY annotator) AS note,
        list(annotator ORDER BY annotator) AS annotators,
        list(label_id ORDER BY label_id) AS label_ids,
        arg_min(sampling, labelled_at) AS sampling,
        arg_min("sample", labelled_at) AS "sample",
        coalesce(bool_or(saw_verdict), false) AS saw_verdict,
        min(labelled_at) AS labelled_at,
        min(first_wrong_step) AS first_wrong_step,
        max(stored_at) AS stored_at
    FROM deciding GROUP BY ALL
)
SELECT * EXCLUDE (votes, categorised, commonest, categories),
    CASE WHEN 2 * len(list_filter(categories, lambda c: c = commonest)) > categorised THEN commonest END AS category
FROM sides
QUALIFY 2 * votes > sum(votes) OVER (PARTITION BY trace_id, criterion, rule_hash);

CREATE VIEW traces AS
SELECT trace_id, dataset, "time", "group", input, output, reference, messages, state, metadata,
    output_1, output_2, system_1, system_2, content_hash, source, ingested_at
FROM resolved.traces;

CREATE VIEW steps AS
SELECT trace_id, step, s.role, s.kind, s.content, s.tool_name, s.tool_arguments, s.tool_call_id, s.is_error
FROM (SELECT trace_id, generate_subscripts(steps, 1) AS step, unnest(steps) AS s FROM resolved.traces);

-- The label under the present rule or, where nobody has answered under it, the latest one.
CREATE VIEW resolved.worked_out_labels AS
SELECT l.trace_id, l.criterion, l.outcome, l.category, l.note, s.split, l.annotators, l.sampling, l."sample",
    l.rule_hash, coalesce(l.rule_hash = f.rule_hash, false) AS rule_is_current, l.labelled_at, l.saw_verdict,
    l.first_wrong_step, l.content_hash, l.label_ids
FROM resolved.labels l
LEFT JOIN stored.splits s USING (trace_id)
LEFT JOIN files.rules f USING (criterion)
WHERE l.rule_hash = f.rule_hash OR NOT EXISTS (
    SELECT 1 FROM resolved.votes v
    WHERE (v.trace_id, v.criterion) = (l.trace_id, l.criterion) AND v.rule_hash = f.rule_hash
)
QUALIFY row_number() OVER (PARTITION BY l.trace_id, l.criterion ORDER BY l.stored_at DESC) = 1;

-- A snapshot may point this at a table that holds the same rows.
CREATE VIEW resolved.standing_labels AS FROM resolved.worked_out_labels;

CREATE VIEW labels AS SELECT * EXCLUDE (content_hash, label_ids) FROM resolved.standing_labels;

CREATE VIEW splits AS FROM stored.splits;

CREATE VIEW label_history AS
SELECT l.trace_id, l.criterion, l.outcome, l.category, l.note, s.split, l.annotator,
    l.labelled_at AS "time", l.adjudicated, l.sampling, l."sample", l.rule_hash, l.content_hash, l.source,
    l.label_id, l.carried_from, coalesce(l.saw_verdict, false) AS saw_verdict, l.first_wrong_step, l.shown_as_a
FROM stored.labels l LEFT JOIN stored.splits s USING (trace_id);

CREATE VIEW notes AS
SELECT n.* FROM stored.notes n
ANTI JOIN stored.forgotten USING (trace_id)
ANTI JOIN resolved.replacements r ON r.trace_id = n.trace_id AND r.content_hash <> n.content_hash
QUALIFY row_number() OVER (PARTITION BY n.trace_id, n.annotator ORDER BY n.noted_at DESC) = 1;

CREATE VIEW rules AS
SELECT r.criterion, r.rule_hash, r.rule, r.categories::JSON AS categories,
    coalesce(r.rule_hash = f.rule_hash, false) AS is_current, r.created_at
FROM stored.rules r LEFT JOIN files.rules f USING (criterion);

CREATE VIEW graders AS
SELECT g.grader, g.version, g.kind, g.criterion,
    g.parts ->> 'prompt' AS prompt_hash, g.parts ->> 'schema' AS schema_hash, g.model,
    g.parts ->> 'rule' AS rule_hash, coalesce(g.version = f.version, false) AS is_current,
    g.definition::JSON AS definition, g.created_at
FROM stored.graders g LEFT JOIN files.versions f USING (grader);

CREATE VIEW verdicts AS
SELECT v.trace_id, v.grader, v.version, g.prompt_hash, g.schema_hash, g.model, g.rule_hash,
    v.status, v.outcome, v.category, v.evidence, v.score, v.error, v.cost_usd, v.run_id, v.graded_at,
    g.is_current, v.error_cause, v.details::JSON AS details, v.reply, v.answered_by, v.request_id,
    v.input_tokens, v.output_tokens, v.latency_ms
FROM resolved.verdicts v JOIN graders g USING (grader, version);

-- A skipped check has no verdict of its own, so it can still be run alone.
CREATE VIEW stack_checks AS
SELECT s.trace_id, s.stack, s.version, s.is_current, m.stage, m.grader AS check_name, m.version AS check_version,
    CASE WHEN s.said IN ('pass', 'fail') THEN 'ok' ELSE s.said END AS status,
    CASE WHEN s.said IN ('pass', 'fail') THEN s.said END AS outcome,
    v.score, v.evidence, v.error, v.category
FROM (
    SELECT *, (details -> 'checks') ->> m.grader AS said
    FROM (
        SELECT v.trace_id, v.grader AS stack, v.version, coalesce(v.version = f.version, false) AS is_current,
            v.details, unnest(g.members) AS m
        FROM resolved.verdicts v JOIN stored.graders g USING (grader, version) LEFT JOIN files.versions f USING (grader)
        WHERE g.kind IN ('stack', 'panel') AND v.details IS NOT NULL
    )
) s
LEFT JOIN resolved.verdicts v
    ON (v.trace_id, v.grader, v.version) = (s.trace_id, s.m.grader, s.m.version) AND s.said <> 'skipped';

CREATE VIEW rubric_items AS
SELECT trace_id, grader, version, is_current, i.name AS item, i.outcome, i.unsure, i.evidence
FROM (
    SELECT v.trace_id, v.grader, v.version, g.is_current, unnest(from_json(
        v.details -> 'items', '[{"name": "VARCHAR", "outcome": "VARCHAR", "unsure": "BOOLEAN", "evidence": "VARCHAR"}]'
    )) AS i
    FROM resolved.verdicts v JOIN graders g USING (grader, version) WHERE g.kind = 'rubric'
);

CREATE VIEW verdict_history AS
SELECT v.* EXCLUDE (calls) REPLACE (details::JSON AS details),
    coalesce(v.graded_at <= r."until", false) AS before_judge_changed
FROM resolved.history v LEFT JOIN resolved.resets r USING (version);

-- A transcript is stored as the verdict of a grader that has no row in `graders`.
CREATE VIEW transcripts AS
SELECT trace_id, transcriber, version, utterance, u.recording, u.speaker, u.start, u."end", u.text, transcribed_at
FROM (
    SELECT *, generate_subscripts(speech, 1) AS utterance, unnest(speech) AS u FROM (
        SELECT trace_id, split_part(grader, '/', 2) AS transcriber, version, graded_at AS transcribed_at, from_json(
            details -> 'speech',
            '[{"recording": "INT", "speaker": "VARCHAR", "start": "DOUBLE", "end": "DOUBLE", "text": "VARCHAR"}]'
        ) AS speech
        FROM resolved.verdicts WHERE grader ^@ 'transcribers/' AND status = 'ok'
    )
);

CREATE VIEW recordings AS
SELECT trace_id, name, opened ->> 'media_type' AS media_type, replace(opened ->> 'stored_as', ':', '/') AS file
FROM (
    SELECT trace_id, unnest(json_keys(files)) AS name, unnest(json_extract(files, '$.*')) AS opened FROM resolved.traces
) WHERE file NOT NULL;

CREATE VIEW samples AS
SELECT * EXCLUDE (traces, for_certificate, only_column, only_value, compares), unnest(traces, recursive := true),
    coalesce(for_certificate, false) AS for_certificate, only_column, only_value
FROM stored.samples;

CREATE VIEW drift_checks AS
SELECT * EXCLUDE (trace_ids) REPLACE (details::JSON AS details), len(trace_ids) AS fresh_labels
FROM stored.drift_checks;

CREATE VIEW settlements AS
FROM stored.settlements
QUALIFY row_number() OVER (PARTITION BY trace_id, version ORDER BY recorded_at DESC) = 1 AND choice <> 'undone';

CREATE VIEW forgotten AS FROM stored.forgotten;

CREATE VIEW findings AS SELECT * REPLACE (result::JSON AS result) FROM stored.findings;

-- The assistant's calls belong to no trace and no grader.
CREATE VIEW calls AS
SELECT run_id, trace_id, grader, version, graded_at, unnest(calls, recursive := true) FROM stored.verdicts
UNION ALL SELECT run_id, NULL, NULL, NULL, asked_at, unnest(calls, recursive := true) FROM stored.consultations;

CREATE VIEW pushes AS
FROM stored.pushes QUALIFY row_number() OVER (PARTITION BY target, trace_id, grader ORDER BY pushed_at DESC) = 1;

CREATE VIEW tuned_labels AS FROM stored.tunings;

CREATE VIEW assigned_categories AS
FROM stored.assigned_categories ANTI JOIN stored.forgotten USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id, criterion ORDER BY assigned_at DESC) = 1 AND category IS NOT NULL;

CREATE VIEW calibrations AS
SELECT calibration_id, grader, version, criterion, rule_hash, split,
    r.n, r.tp, r.fn, r.fp, r.tn, r.errors,
    r.tpr.value AS tpr, r.tpr.low AS tpr_low, r.tpr.high AS tpr_high,
    r.tnr.value AS tnr, r.tnr.low AS tnr_low, r.tnr.high AS tnr_high,
    r.kappa.value AS kappa, r.kappa.low AS kappa_low, r.kappa.high AS kappa_high, r.kappa."on" AS kappa_on,
    gate, r.evidence, r.looks, policy::JSON AS policy, created_at, coalesce(forgotten_traces, 0) AS forgotten_traces,
    r.hand_picked, r.skipped, r.covers
FROM (
    SELECT *, from_json(result, '{
        "n": "INT", "tp": "INT", "fn": "INT", "fp": "INT", "tn": "INT", "errors": "INT",
        "tpr": {"value": "DOUBLE", "low": "DOUBLE", "high": "DOUBLE"},
        "tnr": {"value": "DOUBLE", "low": "DOUBLE", "high": "DOUBLE"},
        "kappa": {"value": "DOUBLE", "low": "DOUBLE", "high": "DOUBLE", "on": "VARCHAR"},
        "evidence": "VARCHAR", "looks": "INT", "hand_picked": "INT", "skipped": "INT",
        "covers": [{"dataset": "VARCHAR", "since": "TIMESTAMPTZ", "until": "TIMESTAMPTZ", "labels": "INT",
            "only": "VARCHAR"}]
    }') AS r
    FROM stored.calibrations
) LEFT JOIN (
    SELECT calibration_id, count(*) AS forgotten_traces
    FROM (SELECT calibration_id, unnest(used).trace_id AS trace_id FROM stored.calibrations)
    SEMI JOIN stored.forgotten USING (trace_id) GROUP BY 1
) USING (calibration_id);

CREATE VIEW calibration_items AS
SELECT calibration_id, unnest(used, recursive := true) FROM stored.calibrations;

-- A catalog file can outlive the certificates in it, so expiry is tested when the view is read.
CREATE VIEW trust AS
SELECT * EXCLUDE (expired) REPLACE (
    CASE WHEN expired THEN 'lapsed' ELSE trust END AS trust,
    CASE WHEN expired THEN 'Its certificate has expired.' ELSE reason END AS reason,
    CASE WHEN expired THEN 'judgeflow status' ELSE next END AS next
)
FROM (SELECT *, trust = 'trusted' AND expires_at <= now() AS expired FROM files.trust);

-- Train and dev only: whoever tunes a prompt on test disagreements has spent the test split.
CREATE VIEW disagreements AS
SELECT v.trace_id, v.grader, v.version, g.is_current, l.criterion, l.split,
    l.outcome AS label_outcome, l.category AS label_category, l.note,
    v.outcome, v.category, v.evidence
FROM resolved.verdicts v
JOIN graders g USING (grader, version)
JOIN labels l ON (l.trace_id, l.criterion) = (v.trace_id, g.criterion)
WHERE l.split IN ('train', 'dev') AND l.rule_is_current AND v.status = 'ok'
    AND (v.outcome <> l.outcome OR resolved.spelling(v.category) <> resolved.spelling(l.category));

-- A run is recorded when it starts and again when it ends; one that was killed stays 'started'.
CREATE VIEW runs AS
SELECT r.run_id, r.grader, r.version, r.status, r.planned,
    coalesce(v.graded, 0) AS graded, coalesce(v.errors, 0) AS errors, v.cost_usd, r.started_at,
    CASE WHEN r.status <> 'started' THEN r.recorded_at END AS ended_at
FROM stored.runs r
LEFT JOIN (
    SELECT run_id, grader, count(*) AS graded, count(*) FILTER (status = 'error') AS errors,
        sum(cost_usd) AS cost_usd
    FROM stored.verdicts GROUP BY ALL
) v USING (run_id, grader)
QUALIFY row_number() OVER (PARTITION BY r.run_id, r.grader ORDER BY r.status = 'started') = 1;
