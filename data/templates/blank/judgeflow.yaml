# yaml-language-server: $schema=.judgeflow/schemas/judgeflow.json
# These are the defaults.

# Shares of the labels. Allowed: 10-20, 40-45 and 40-45 percent.
split: {train: 0.15, dev: 0.425, test: 0.425}

trust:
  min_tpr: 0.85       # of the traces that people pass, the share that a grader must pass
  min_tnr: 0.85       # of the traces that people fail, the share that it must catch
  min_kappa: 0.6
  min_labels: 40      # in the test split, which takes about 95 labels in all
  min_per_class: 10
  require: point      # or confirmed: the lower bounds must clear the thresholds too
  valid_for: 90d
  max_test_looks: 5

# What `judgeflow serve` does. Each job that it starts may spend this much.
unattended_budget_usd: 5
sources: {}        # production: {path: "logs/*.jsonl", dataset: production}
schedules: []      # - {run: drift, grader: judge, dataset: production, cron: "0 6 * * 1", timezone: UTC}
notifications: []  # - {url_env: SLACK_URL}

# Applied at ingest, before anything is stored or sent to a model.
redact: {keys: false, emails: false, cards: false, patterns: {}}
