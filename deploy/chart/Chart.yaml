apiVersion: v2
name: whypending
description: A Slack bot that explains why a pod is Pending, and what will fix it
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [scheduling, autoscaling, slack]
