# A small operator that needs another one's kind. Its image does not exist.
apiVersion: v1
kind: Namespace
metadata:
  name: dashboard
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
  namespace: dashboard
spec:
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      containers:
        - name: manager
          image: example.com/dashboard:2.0.0
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: front-page
  namespace: dashboard
spec:
  size: 1
