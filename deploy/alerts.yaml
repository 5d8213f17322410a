# Prometheus alert rules for lakecomb serve. They expect a scrape job named lakecomb.
groups:
  - name: lakecomb
    rules:
      - alert: LakecombIsDown
        expr: up{job="lakecomb"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The service does not answer. Read its log, and start it again.
      - alert: LakecombHasStalled
        expr: increase(lakecomb_rounds_total[1h]) == 0
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: No round of checks has ended for an hour. See whether the store answers.
      - alert: LakecombCannotListTables
        expr: lakecomb_listing_failed == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The warehouse cannot be listed. The overview page has the error.
      - alert: LakecombTableIsBroken
        expr: lakecomb_table_state{state=~"unreadable|missing"} == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} is {{ $labels.state }}. Its page has the cause and the next step."
      - alert: LakecombTableKeepsFailing
        expr: lakecomb_table_failures >= 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has failed {{ $value }} times in a row. Its page has the cause and the next step."
      - alert: LakecombTableIsBehind
        expr: lakecomb_table_last_success_age_seconds > 86400 unless on (instance, table) lakecomb_table_state{state="paused"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has had work waiting for a day. Its page says what it waits for."
      - alert: LakecombManySortedRuns
        expr: lakecomb_table_sorted_runs > 20
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A read of {{ $labels.table }} merges {{ $value }} sorted runs. See why it is not compacted."
      - alert: LakecombLogsPileUp
        expr: lakecomb_table_log_bytes > lakecomb_table_bytes / 2
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The log files of {{ $labels.table }} are over half of its size. See why it is not compacted."
      - alert: LakecombDeletionIsHeld
        expr: lakecomb_unmatched_rules{protects="true"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A rule that protects tables matches none, so nothing is deleted. Correct it, and reload the policy.
      - alert: LakecombPolicyWasNotReloaded
        expr: lakecomb_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: The new policy has a mistake, and the old one still holds. The overview page names the line.
