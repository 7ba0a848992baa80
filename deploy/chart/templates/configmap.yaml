apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "whypending.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "whypending.settings" . | nindent 4 }}
