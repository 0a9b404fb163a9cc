# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: stack
description: Cheapest first. Only traces that get past every code check reach the judge.
stages:
  - {name: gates, checks: [finished, arguments-valid, no-forbidden-tool, no-internal-markers]}
  - {name: outcome, checks: [goal-state, no-collateral]}
  - {name: process, checks: [identity-first, call-budget]}
  - {name: quality, checks: [quality]}
