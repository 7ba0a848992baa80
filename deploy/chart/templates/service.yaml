apiVersion: v1
kind: Service
metadata:
  name: {{ include "whypending.name" . }}-bot
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "whypending.labels" . | nindent 4 }}
spec:
  # A bot that has lost NATS or the API server is unready, and still answers commands.
  publishNotReadyAddresses: true
  selector:
    {{- include "whypending.selector" . | nindent 4 }}
    app.kubernetes.io/component: bot
  ports:
    - {name: http, port: 80, targetPort: http}
