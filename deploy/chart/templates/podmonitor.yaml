{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "whypending.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "whypending.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
{{- end }}
