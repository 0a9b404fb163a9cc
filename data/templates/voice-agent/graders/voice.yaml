kind: stack
description: Timing needs no transcript, so it goes first. Only a call that passes every check costs a judge's call.
stages:
  - name: timing
    checks: [timing]
  - name: words
    checks: [says-recorded, reads-back]
  - name: manner
    checks: [polite]
