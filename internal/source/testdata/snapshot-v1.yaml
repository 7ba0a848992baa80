# Frozen: every later release must read this file whole.
apiVersion: v1
items:
- apiVersion: whypending/v1
  kind: Snapshot
  takenAt: "2026-03-04T05:06:07Z"
  unreadable:
    PodDisruptionBudget: no permission to list poddisruptionbudgets.policy
  writtenBy: v0.1.0
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata:
    name: spot
- apiVersion: v1
  kind: Pod
  metadata:
    name: p
    namespace: a
kind: List
