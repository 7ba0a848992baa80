{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "whypending.name" . }}-bot
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
spec:
  # Keeps one of several bots up, and never lets a single one block a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "whypending.selector" . | nindent 6 }}
      app.kubernetes.io/component: bot
{{- end }}
