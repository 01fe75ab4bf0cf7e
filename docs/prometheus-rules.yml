# Example alert rules. Scrape each process's PAGEBELL_LISTEN under the job name `pagebell`.
# Schedulers and notifiers all report the same fleet-wide figures, hence the `max`.
groups:
  - name: pagebell
    rules:
      - alert: PagebellProcessDown
        expr: up{job="pagebell"} == 0 or pagebell_healthy == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot use its store or broker; its /healthz says why."
      - alert: PagebellRoleMissing
        expr: max(pagebell_silent_roles) > 0
        for: 2m
        annotations:
          summary: A role has no live process. `pagebell status` names it.
      - alert: PagebellBehind
        expr: max(pagebell_overdue_checks) > 0 or max(pagebell_lag_p95_seconds) > 60
        for: 10m
        annotations:
          summary: Checks start late. See Backlog in the runbook.
      - alert: PagebellChecksFailing
        expr: max(pagebell_error_ratio) > 0.25
        for: 30m
        annotations:
          summary: More than a quarter of the checks fail.
      - alert: PagebellAlertsPilingUp
        expr: max(pagebell_waiting_alerts) > 100
        for: 15m
        annotations:
          summary: Alerts are raised faster than they are sent.
      - alert: PagebellTargetFailing
        expr: max(pagebell_failing_targets) > 0 and max(pagebell_target_failing_seconds) > 300
        annotations:
          summary: A target is refusing alerts. `pagebell status` names it, with its last error.
      - alert: PagebellDeadLetters
        expr: max(pagebell_dead_letters) > 0
        annotations:
          summary: Review them with `pagebell dead-letters list`.
