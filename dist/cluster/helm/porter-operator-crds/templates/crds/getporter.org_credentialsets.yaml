{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: credentialsets.getporter.org
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    {{- if .Values.crds.keep }}
    helm.sh/resource-policy: keep
    {{- end }}
    kustomize.toolkit.fluxcd.io/prune: disabled
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list "argocd.argoproj.io/sync-options" "helm.sh/resource-policy" "kustomize.toolkit.fluxcd.io/prune")) }}
    {{- . | nindent 4 }}
    {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
spec:
  group: getporter.org
  names:
    kind: CredentialSet
    listKind: CredentialSetList
    plural: credentialsets
    singular: credentialset
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Says where a bundle's credentials come from.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              agentConfig:
                description: An AgentConfig in this namespace, laid over the namespace's default one.
                properties:
                  name:
                    default: ""
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              credentials:
                description: One entry for each credential.
                items:
                  properties:
                    name:
                      description: As the bundle calls it.
                      type: string
                    source:
                      description: Where its value comes from.
                      properties:
                        secret:
                          description: The key to look up through the secrets plugin.
                          type: string
                      type: object
                  required:
                  - name
                  - source
                  type: object
                type: array
              name:
                description: The name under which Porter's store keeps it.
                type: string
              namespace:
                description: The namespace in Porter's store, which is not a Kubernetes namespace.
                type: string
              schemaVersion:
                description: Which revision of Porter's format for this kind of document the spec follows.
                type: string
            required:
            - credentials
            - name
            - namespace
            - schemaVersion
            type: object
          status:
            properties:
              action:
                description: The AgentAction that was started last for this object.
                properties:
                  name:
                    default: ""
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              conditions:
                description: The steps that have been reached so far.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              phase:
                description: Pending, then Running, then Succeeded or Failed. Unknown while there is no Job.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
