{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentconfigs.getporter.org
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
    kind: AgentConfig
    listKind: AgentConfigList
    plural: agentconfigs
    singular: agentconfig
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: How agents' Jobs are run. The one called default applies to its whole namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              installationServiceAccount:
                description: The account that bundles run as. Its first pull secret is also used to fetch them.
                type: string
              pluginConfigFile:
                description: Plugins to put on a volume that every agent mounts.
                properties:
                  plugins:
                    additionalProperties:
                      properties:
                        feedURL:
                          description: An Atom feed that lists its releases.
                          type: string
                        mirror:
                          description: A copy of Porter's download site.
                          type: string
                        url:
                          description: A folder on the web that holds its releases, in place of a feed.
                          type: string
                        version:
                          description: The release to install; the newest unless set.
                          type: string
                      type: object
                    description: The plugins, by name.
                    type: object
                  schemaVersion:
                    description: Which revision of Porter's plugin file this follows.
                    type: string
                required:
                - schemaVersion
                type: object
              porterRepository:
                description: The agent's image, without a tag.
                type: string
              porterVersion:
                description: The tag or digest of the agent's image.
                type: string
              pullPolicy:
                description: The imagePullPolicy of the agent's container.
                type: string
              retryLimit:
                description: The backoffLimit of the agents' Jobs.
                format: int32
                type: integer
              serviceAccount:
                description: The account that agents run as.
                type: string
              storageClassName:
                description: The class of the agents' volumes.
                type: string
              ttlSecondsAfterFinished:
                default: 600
                description: How long a finished Job is kept.
                format: int32
                type: integer
              volumeSize:
                description: The size of each volume, 64Mi unless set. It must hold a bundle's inputs and outputs, or the plugins.
                type: string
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
              ready:
                default: false
                description: Whether its plugins are in place. No agent starts before.
                type: boolean
            required:
            - ready
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
