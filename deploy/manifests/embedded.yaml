# Rendered from deploy/chart by scripts/manifests. docs/setup.md says what to change.
---
# Source: whypending/templates/priorityclass.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: whypending
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
value: 1000000
description: Keeps whypending running when the cluster is full.

---
# Source: whypending/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whypending-bot
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
spec:
  # Keeps one of several bots up, and never lets a single one block a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: whypending
      app.kubernetes.io/instance: "whypending"
      app.kubernetes.io/component: bot

---
# Source: whypending/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: whypending-bot
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
---
# Source: whypending/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: whypending
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    cluster:
      context: ""
      name: cluster
    log:
      format: json
    slack:
      channel: '#alerts'

---
# Source: whypending/templates/claim.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: whypending
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi

---
# Source: whypending/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whypending-bot
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, replicationcontrollers, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status", cluster-autoscaler-priority-expander]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinepools, machines, machinesets]
    verbs: [list, watch]
---
# Source: whypending/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: whypending-bot
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whypending-bot}
subjects:
  - {kind: ServiceAccount, name: whypending-bot, namespace: "whypending"}

---
# Source: whypending/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: whypending-bot
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
spec:
  # A bot that has lost NATS or the API server is unready, and still answers commands.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/component: bot
  ports:
    - {name: http, port: 80, targetPort: http}

---
# Source: whypending/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: whypending-bot
  namespace: "whypending"
  labels:
    app.kubernetes.io/name: whypending
    app.kubernetes.io/instance: "whypending"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: bot
spec:
  replicas: 1
  strategy:
    # Two embedded servers must not share the volume.
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: whypending
      app.kubernetes.io/instance: "whypending"
      app.kubernetes.io/component: bot
  template:
    metadata:
      labels:
        app.kubernetes.io/name: whypending
        app.kubernetes.io/instance: "whypending"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/component: bot
      annotations:
        checksum/settings: "cc17c0e0a1cb2a0fb1391b7d355978e81adecd6426ef541eede32dc8d15db306"
    spec:
      serviceAccountName: whypending-bot
      enableServiceLinks: false
      priorityClassName: whypending
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bot
          image: "whypending:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [bot]
          env:
            - name: WHYPENDING_CONFIG
              value: /etc/whypending/config.yaml
            - name: WHYPENDING_NATS_STORE_DIR
              value: /var/lib/whypending
            - name: WHYPENDING_SLACK_APP_TOKEN
              valueFrom:
                secretKeyRef:
                  name: "whypending-slack"
                  key: app-token
                  optional: true
            - name: WHYPENDING_SLACK_BOT_TOKEN
              valueFrom:
                secretKeyRef:
                  name: "whypending-slack"
                  key: bot-token
                  optional: false
            - name: WHYPENDING_SLACK_SIGNING_SECRET
              valueFrom:
                secretKeyRef:
                  name: "whypending-slack"
                  key: signing-secret
                  optional: true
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
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/whypending, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/whypending}
      volumes:
        - name: settings
          configMap: {name: whypending}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: data
          persistentVolumeClaim: {claimName: "whypending"}
