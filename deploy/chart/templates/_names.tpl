{{- /* Short enough for "-watcher" to follow within 63 characters. */}}
{{- define "whypending.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- /* The services that run, with spaces between them. */}}
{{- define "whypending.components" -}}
bot{{ if .Values.nats.url }} watcher{{ end }}
{{- end }}

{{- define "whypending.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "whypending.labels" -}}
{{ include "whypending.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "whypending.priorityClass" -}}
{{ .Values.priorityClass.name | default (.Values.priorityClass.create | ternary (include "whypending.name" .) "") }}
{{- end }}
