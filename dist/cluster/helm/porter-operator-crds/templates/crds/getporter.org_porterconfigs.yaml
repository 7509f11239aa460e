{{- if .Values.crds.enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: porterconfigs.getporter.org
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
    kind: PorterConfig
    listKind: PorterConfigList
    plural: porterconfigs
    singular: porterconfig
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: The agents' config.yaml. Only the one called default is read.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              build-driver:
                description: What builds bundles.
                type: string
              default-secrets:
                description: The entry of secrets to use. It wins over default-secrets-plugin.
                type: string
              default-secrets-plugin:
                description: A secrets plugin to use with no settings.
                type: string
              default-storage:
                description: The entry of storage to use. It wins over default-storage-plugin.
                type: string
              default-storage-plugin:
                description: A storage plugin to use with no settings.
                type: string
              experimental:
                description: Feature flags to turn on.
                items:
                  type: string
                type: array
              namespace:
                description: The namespace in Porter's store for commands that name none.
                type: string
              secrets:
                description: Places for sensitive values.
                items:
                  properties:
                    config:
                      description: Passed to the plugin as it is.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: What the default-* keys call this entry.
                      type: string
                    plugin:
                      description: Its plugin, such as mongodb or kubernetes.secrets.
                      type: string
                  required:
                  - name
                  - plugin
                  type: object
                type: array
              storage:
                description: Places for Porter's records.
                items:
                  properties:
                    config:
                      description: Passed to the plugin as it is.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: What the default-* keys call this entry.
                      type: string
                    plugin:
                      description: Its plugin, such as mongodb or kubernetes.secrets.
                      type: string
                  required:
                  - name
                  - plugin
                  type: object
                type: array
              telemetry:
                description: OpenTelemetry tracing.
                properties:
                  certificate:
                    description: The path of a certificate to trust.
                    type: string
                  compression:
                    description: gzip, or none.
                    type: string
                  enabled:
                    description: Whether traces are sent.
                    type: boolean
                  endpoint:
                    description: The collector's address.
                    type: string
                  headers:
                    additionalProperties:
                      type: string
                    description: Sent with every export.
                    type: object
                  insecure:
                    description: Whether to do without TLS.
                    type: boolean
                  protocol:
                    description: grpc or http/protobuf.
                    type: string
                  redirect-to-file:
                    description: Whether traces go to a file in place of the collector.
                    type: string
                  start-timeout:
                    description: How long to wait for the collector at the start.
                    type: string
                  timeout:
                    description: How long an export may take.
                    type: string
                type: object
              verbosity:
                description: "How much Porter logs: debug, info, warn or error."
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
