{{- range $component := include "whypending.components" . | splitList " " }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "whypending.name" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  replicas: {{ if and $.Values.nats.url (eq $component "bot") }}{{ $.Values.bot.replicas }}{{ else }}1{{ end }}
  strategy:
    {{- if $.Values.nats.url }}
    type: RollingUpdate
    # With no pod allowed down, an upgrade on a full cluster would stall.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
    {{- else }}
    # Two embedded servers must not share the volume.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "whypending.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "whypending.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $.Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/settings: {{ include "whypending.settings" $ | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "whypending.pod" (dict "root" $ "component" $component) | nindent 6 }}
{{- end }}
