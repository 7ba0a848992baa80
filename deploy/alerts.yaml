# Prometheus rules for the bot's own health. Send them somewhere other than the bot.
# They expect job="whypending", as the chart's PodMonitor sets it. For the Prometheus operator,
# this file is the spec of a PrometheusRule. Where one Prometheus sees several clusters, sum by
# your cluster label.
groups:
  - name: whypending
    rules:
      - alert: WhypendingNotPosting
        expr: sum(whypending_leader) == 0 or absent(whypending_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No whypending bot is posting, so stuck pods go unannounced.
          description: Check that a bot runs and that it reaches NATS.

      - alert: WhypendingDown
        expr: up{job="whypending"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer."

      - alert: WhypendingNotReady
        expr: whypending_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails its {{ $labels.check }} check."
          description: Its /readyz page says why.

      - alert: WhypendingSlackErrors
        expr: sum by (method, code) (rate(whypending_slack_errors_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Slack keeps answering {{ $labels.method }} with {{ $labels.code }}."
          description: Run "bot check" in the bot's pod.

      - alert: WhypendingAlertsLate
        expr: histogram_quantile(0.9, sum by (le) (rate(whypending_post_delay_seconds_bucket[30m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Alerts go out more than a minute after their grace time.

      - alert: WhypendingConsumerBehind
        expr: max(whypending_consumer_lag) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} signals wait for a bot."

      - alert: WhypendingAnalysisFails
        expr: sum(increase(whypending_analysis_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An analysis failed. The bot's log names the workload.

      - alert: WhypendingDisagreesWithScheduler
        expr: sum(increase(whypending_scheduler_disagreements_total[1h])) > 5
        labels: {severity: info}
        annotations:
          summary: The analysis often differs from the scheduler's.
          description: The scheduler may run plugins that whypending doesn't model.
