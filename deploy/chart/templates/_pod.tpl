{{- /* Takes the Secret, a map of variables to its keys, and the one key that must exist. */}}
{{- define "whypending.secretEnv" -}}
{{- range $variable, $key := .keys }}
- name: {{ $variable }}
  valueFrom:
    secretKeyRef:
      name: {{ $.secret | quote }}
      key: {{ $key }}
      optional: {{ ne $key ($.required | default "") }}
{{- end }}
{{- end }}

{{- /* Takes the root context and a component. */}}
{{- define "whypending.pod" -}}
{{- $root := .root }}
{{- $v := $root.Values }}
{{- $name := include "whypending.name" $root }}
{{- /* Each is a volume's name, its Secret, and the variables that point at its files. */}}
{{- $files := list }}
{{- if $v.nats.url }}
  {{- with $v.nats.credentialsSecret }}
    {{- $files = append $files (dict "name" "nats-credentials" "secret" . "keys" (dict "WHYPENDING_NATS_CREDENTIALS_FILE" "nats.creds")) }}
  {{- end }}
  {{- with $v.nats.tls.caSecret }}
    {{- $files = append $files (dict "name" "nats-ca" "secret" . "keys" (dict "WHYPENDING_NATS_TLS_CA_FILE" "ca.crt")) }}
  {{- end }}
  {{- with $v.nats.tls.clientSecret }}
    {{- $files = append $files (dict "name" "nats-client" "secret" . "keys" (dict "WHYPENDING_NATS_TLS_CERT_FILE" "tls.crt" "WHYPENDING_NATS_TLS_KEY_FILE" "tls.key")) }}
  {{- end }}
{{- end -}}
serviceAccountName: {{ $name }}-{{ .component }}
enableServiceLinks: false
{{- with include "whypending.priorityClass" $root }}
priorityClassName: {{ . }}
{{- end }}
securityContext:
  {{- toYaml $v.podSecurityContext | nindent 2 }}
{{- with $v.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $v $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- if and $v.nats.url (eq .component "bot") }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "whypending.selector" $root | nindent 8 }}
        app.kubernetes.io/component: bot
  {{- end }}
{{- end }}
containers:
  - name: {{ .component }}
    image: {{ printf "%s:%s" $v.image.repository ($v.image.tag | default $root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $v.image.pullPolicy }}
    command: [{{ .component }}]
    env:
      - name: WHYPENDING_CONFIG
        value: /etc/whypending/config.yaml
      {{- if not $v.nats.url }}
      - name: WHYPENDING_NATS_STORE_DIR
        value: /var/lib/whypending
      {{- else if $v.nats.existingSecret }}
      {{- include "whypending.secretEnv" (dict "secret" $v.nats.existingSecret "keys" (dict "WHYPENDING_NATS_USER" "user" "WHYPENDING_NATS_PASSWORD" "password" "WHYPENDING_NATS_TOKEN" "token")) | trim | nindent 6 }}
      {{- end }}
      {{- range $file := $files }}
      {{- range $variable, $key := $file.keys }}
      - name: {{ $variable }}
        value: /etc/{{ $file.name }}/{{ $key }}
      {{- end }}
      {{- end }}
      {{- if and $v.slack.existingSecret (eq .component "bot") }}
      {{- include "whypending.secretEnv" (dict "secret" $v.slack.existingSecret "required" "bot-token" "keys" (dict "WHYPENDING_SLACK_BOT_TOKEN" "bot-token" "WHYPENDING_SLACK_APP_TOKEN" "app-token" "WHYPENDING_SLACK_SIGNING_SECRET" "signing-secret")) | trim | nindent 6 }}
      {{- end }}
      {{- with $v.extraEnv }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    ports:
      - name: http
        containerPort: 8080
    livenessProbe:
      httpGet: {path: /healthz, port: http}
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: http}
      periodSeconds: 5
      timeoutSeconds: 5
    resources:
      {{- toYaml (get $v .component).resources | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - {name: settings, mountPath: /etc/whypending, readOnly: true}
      - {name: tmp, mountPath: /tmp}
      {{- if not $v.nats.url }}
      - {name: data, mountPath: /var/lib/whypending}
      {{- end }}
      {{- range $files }}
      - {name: {{ .name }}, mountPath: /etc/{{ .name }}, readOnly: true}
      {{- end }}
volumes:
  - name: settings
    configMap: {name: {{ $name }}}
  {{- /* Cluster Autoscaler won't remove a node with an emptyDir, unless that is in memory. */}}
  - name: tmp
    emptyDir: {medium: Memory, sizeLimit: 16Mi}
  {{- if not $v.nats.url }}
  - name: data
    {{- if $v.persistence.enabled }}
    persistentVolumeClaim: {claimName: {{ $v.persistence.existingClaim | default $name | quote }}}
    {{- else }}
    emptyDir: {}
    {{- end }}
  {{- end }}
  {{- range $files }}
  - name: {{ .name }}
    secret:
      secretName: {{ .secret | quote }}
      items:
        {{- range .keys }}
        - {key: {{ . }}, path: {{ . }}}
        {{- end }}
  {{- end }}
{{- end }}
