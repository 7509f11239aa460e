{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: installationoutputs.getporter.org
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
    kind: InstallationOutput
    listKind: InstallationOutputList
    plural: installationoutputs
    singular: installationoutput
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Porter Name
      type: string
    - jsonPath: .spec.namespace
      name: Porter Namespace
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.outputNames
      name: Output Names
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: An installation's outputs, as the manager first read them.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              name:
                description: The installation's name in Porter's store.
                type: string
              namespace:
                description: The installation's namespace in Porter's store.
                type: string
            type: object
          status:
            properties:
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
              outputNames:
                description: The outputs' names, joined by commas.
                type: string
              outputs:
                description: What the gRPC server reported.
                items:
                  properties:
                    name:
                      description: As the bundle calls it.
                      type: string
                    sensitive:
                      description: Whether the bundle marks it as secret. Its value is shown here either way.
                      type: boolean
                    type:
                      description: Its JSON Schema type.
                      type: string
                    value:
                      description: Its content.
                      type: string
                  required:
                  - name
                  - sensitive
                  - type
                  - value
                  type: object
                type: array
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
