# Each "hunter2" must be gone from a snapshot, and each "kept-N" must stay.
apiVersion: v1
kind: Pod
metadata:
  name: p
  labels: {app: kept-1}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: hunter2
    example.com/token: hunter2
    whypending.io/avoid: kept-2
  managedFields: [{manager: hunter2}]
spec: &spec
  initContainers: [{name: init, command: [hunter2]}]
  ephemeralContainers: [{name: debug, args: [hunter2]}]
  containers:
  - name: app
    image: kept-3
    command: [hunter2]
    args: [hunter2]
    env: [{name: PASSWORD, value: hunter2}]
    livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: hunter2}]}}
    lifecycle: {preStop: {exec: {command: [hunter2]}}}
  volumes: [{name: inline, csi: {driver: kept-4, volumeAttributes: {password: hunter2}}}]
status:
  containerStatuses: [{name: app, lastState: {terminated: {message: hunter2}}}]
---
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: a}
  spec: &owner
    template:
      metadata: {annotations: {checksum: hunter2}}
      spec: {containers: [{name: app, env: [{name: PASSWORD, value: hunter2}]}]}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}, spec: *owner}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: *owner}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: *owner}
- {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: *owner}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: *owner}}}
- {apiVersion: v1, kind: ReplicationController, metadata: {name: a}, spec: *owner}
- {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: hunter2}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system}, data: {status: kept-5}}
- {apiVersion: v1, kind: Event, metadata: {name: a}, type: Warning, reason: FailedPostStartHook, message: hunter2}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {mountOptions: [password=hunter2]}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, parameters: {restuserkey: hunter2}}
