{{- /* The settings file: .Values.settings, and the values that have a place of their own. */}}
{{- define "whypending.settings" -}}
{{- $v := .Values }}
{{- $settings := deepCopy ($v.settings | default dict) }}
{{- $elsewhere := dict
  "cluster.name" "cluster.name" "cluster.context" "cluster.context" "slack.channel" "slack.channel"
  "slack.bot_token" "slack.existingSecret" "slack.app_token" "slack.existingSecret" "slack.signing_secret" "slack.existingSecret"
  "nats.url" "nats.url" "nats.replicas" "nats.replicas" "nats.password" "nats.existingSecret" "nats.token" "nats.existingSecret" }}
{{- range $key, $value := $elsewhere }}
  {{- $path := splitList "." $key }}
  {{- if or (get $settings $key) (get (get $settings (first $path) | default dict) (last $path)) }}
    {{- fail (printf "settings.%s can't be set there: use the value %s" $key $value) }}
  {{- end }}
{{- end }}
{{- if dig "http" "addr" "" $settings }}
  {{- fail "settings.http.addr can't be set: the probes and the Service expect port 8080" }}
{{- end }}
{{- if contains "@" $v.nats.url }}
  {{- fail "nats.url holds a password or token: put it in a Secret, and name that in nats.existingSecret" }}
{{- end }}
{{- if and $v.slack.existingSecret (not $v.slack.channel) }}
  {{- fail "set slack.channel to the channel for alerts, such as C0123ABCD" }}
{{- end }}
{{- if and $v.slack.channel (not $v.slack.existingSecret) }}
  {{- fail "set slack.existingSecret to a Secret with the key bot-token, and app-token or signing-secret" }}
{{- end }}
{{- $own := dict "cluster" $v.cluster "slack" (dict "channel" $v.slack.channel) }}
{{- if $v.nats.url }}
  {{- $_ := set $own "nats" (pick $v.nats "url" "replicas") }}
{{- end }}
{{- toYaml (mergeOverwrite $settings $own) }}
{{- end }}
