# The second generation of a small operator. Its image does not exist: the examples beside this folder use it as a source.
apiVersion: v1
kind: Namespace
metadata:
  name: gadget-v2-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gears.parts.example.com
spec:
  group: parts.example.com
  names: {kind: Gear, plural: gears}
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
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assemblies.builds.example.com
spec:
  group: builds.example.com
  names: {kind: Assembly, plural: assemblies}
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
metadata: {name: gadget-v2, namespace: gadget-v2-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gadget-v2}
rules:
  - apiGroups: [parts.example.com, builds.example.com]
    resources: [gears, assemblies]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gadget-v2}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gadget-v2}
subjects:
  - {kind: ServiceAccount, name: gadget-v2, namespace: gadget-v2-system}
---
apiVersion: v1
kind: Service
metadata:
  name: gadget-v2-webhook
  namespace: gadget-v2-system
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: gadget-v2-cert
spec:
  selector: {app: gadget-v2}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gadget-v2, namespace: gadget-v2-system}
spec:
  selector:
    matchLabels: {app: gadget-v2}
  template:
    metadata:
      labels: {app: gadget-v2}
    spec:
      serviceAccountName: gadget-v2
      containers:
        - name: manager
          image: example.com/gadget/manager:2.0.0
          volumeMounts:
            - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}
      volumes:
        - name: cert
          secret: {secretName: gadget-v2-cert}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gadget-v2
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  - name: validate.parts.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: gadget-v2-webhook, namespace: gadget-v2-system, path: /validate}
    rules:
      - {apiGroups: [parts.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gears]}
