apiVersion: v1
kind: Service
metadata:
  name: {{ include "whypending.name" . }}-bot
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "whypending.selector" . | nindent 4 }}
    app.kubernetes.io/component: bot
  ports:
    - {name: http, port: 80, targetPort: http}
