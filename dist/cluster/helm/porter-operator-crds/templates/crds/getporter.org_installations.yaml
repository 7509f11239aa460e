{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: installations.getporter.org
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
    kind: Installation
    listKind: InstallationList
    plural: installations
    singular: installation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Porter Name
      type: string
    - jsonPath: .spec.namespace
      name: Porter Namespace
      type: string
    - jsonPath: .status.action.name
      name: Last Action
      type: string
    - jsonPath: .status.phase
      name: Last Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A bundle that Porter keeps installed.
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
              bundle:
                description: The bundle to run.
                properties:
                  digest:
                    description: Picks the bundle by content.
                    type: string
                  repository:
                    description: Where the bundle is published, without a tag or digest.
                    type: string
                  tag:
                    description: Picks the bundle by tag.
                    type: string
                  version:
                    description: Picks the bundle by semantic version.
                    type: string
                required:
                - repository
                type: object
              credentialSets:
                description: Credential sets to use, by their names in Porter's store.
                items:
                  type: string
                type: array
              labels:
                additionalProperties:
                  type: string
                description: Labels for the record in Porter's store.
                type: object
              name:
                description: The name under which Porter's store keeps it.
                type: string
              namespace:
                description: The namespace in Porter's store. Keep it equal to metadata.namespace, where the manager looks for outputs.
                type: string
              parameterSets:
                description: Parameter sets to use, by their names in Porter's store.
                items:
                  type: string
                type: array
              parameters:
                description: Values for the bundle's parameters, by name. They win over those of parameter sets.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schemaVersion:
                description: Which revision of Porter's format for this kind of document the spec follows.
                type: string
              uninstalled:
                description: Set it to run the uninstall action and keep this object.
                type: boolean
            required:
            - bundle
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
