# The first generation of a small operator. Its image does not exist: the examples beside this folder use it as a source.
apiVersion: v1
kind: Namespace
metadata:
  name: gadget-v1-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.gadgets.example.com
spec:
  group: gadgets.example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gadget-v1, namespace: gadget-v1-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gadget-v1}
rules:
  - apiGroups: [gadgets.example.com]
    resources: [gadgets]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gadget-v1}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gadget-v1}
subjects:
  - {kind: ServiceAccount, name: gadget-v1, namespace: gadget-v1-system}
---
apiVersion: v1
kind: Service
metadata:
  name: gadget-v1-webhook
  namespace: gadget-v1-system
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: gadget-v1-cert
spec:
  selector: {app: gadget-v1}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gadget-v1, namespace: gadget-v1-system}
spec:
  selector:
    matchLabels: {app: gadget-v1}
  template:
    metadata:
      labels: {app: gadget-v1}
    spec:
      serviceAccountName: gadget-v1
      containers:
        - name: manager
          image: example.com/gadget/manager:1.8.0
          volumeMounts:
            - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}
      volumes:
        - name: cert
          secret: {secretName: gadget-v1-cert}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gadget-v1
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  - name: validate.gadgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: gadget-v1-webhook, namespace: gadget-v1-system, path: /validate}
    rules:
      - {apiGroups: [gadgets.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gadgets]}
