apiVersion: v2
name: trainguard
description: An admission webhook for Kubeflow training resources
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
