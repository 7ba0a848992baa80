{{- if .Values.priorityClass.create }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "whypending.priorityClass" . }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
value: {{ int .Values.priorityClass.value }}
description: Keeps whypending running when the cluster is full.
{{- end }}
