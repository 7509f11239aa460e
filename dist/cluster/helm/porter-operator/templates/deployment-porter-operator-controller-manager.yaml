apiVersion: apps/v1
kind: Deployment
metadata:
  name: porter-operator-controller-manager
  namespace: {{ .Release.Namespace | quote }}
  {{- if .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list)) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    app.kubernetes.io/name: porter-operator
    control-plane: controller-manager
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "app.kubernetes.io/name" "control-plane" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
spec:
  {{- if not (kindIs "invalid" .Values.replicaCount) }}
  replicas: {{ int .Values.replicaCount }}
  {{- end }}
  selector:
    matchLabels:
      control-plane: controller-manager
  {{- with .Values.strategy }}
  strategy:
    {{- include "porter-operator.strategy" . | nindent 4 }}
  {{- end }}
  template:
    metadata:
      annotations:
        {{- if not (hasKey (default dict .Values.podAnnotations) "checksum/grpc-server-config") }}
        checksum/grpc-server-config: "272991ac01983f65d0983669fa8558d7c15d1ef07e8aa27a98d8dc95c747b178"
        {{- end }}
        {{- if eq .Values.scope "namespaced" }}
        {{- if not (hasKey (default dict .Values.podAnnotations) "checksum/watch-proxy") }}
        checksum/watch-proxy: sha256-35f577381a80cb45
        {{- end }}
        {{- end }}
        {{- if not (hasKey (default dict .Values.podAnnotations) "kubectl.kubernetes.io/default-container") }}
        kubectl.kubernetes.io/default-container: manager
        {{- end }}
        {{- with include "porter-operator.textMap" .Values.podAnnotations }}
        {{- . | nindent 8 }}
        {{- end }}
      labels:
        app.kubernetes.io/name: porter-operator
        control-plane: controller-manager
        {{- with include "porter-operator.textMap" (omit (default dict .Values.podLabels) "app.kubernetes.io/name" "control-plane") }}
        {{- . | nindent 8 }}
        {{- end }}
        {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/name" "control-plane") "extra" .Values.podLabels) }}
        {{- . | nindent 8 }}
        {{- end }}
    spec:
      {{- with .Values.affinity }}
      affinity:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      automountServiceAccountToken: true
      containers:
      - name: manager
        args:
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8080
        - --leader-elect
        {{- range .Values.extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        command:
        - /app/manager
        {{- with include "porter-operator.env" (dict "own" (include "porter-operator.manager.env" .) "extra" .Values.extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        {{- if .Values.envFrom }}
        envFrom:
        {{- with .Values.envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" .Values.image "tag" "v1.1.0") }}
        {{- with .Values.image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with .Values.livenessProbe }}
        livenessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        ports:
        - name: metrics
          containerPort: 8080
          protocol: TCP
        - name: health
          containerPort: 8081
          protocol: TCP
        {{- with .Values.readinessProbe }}
        readinessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.startupProbe }}
        startupProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- if eq .Values.scope "cluster" }}
        {{- if .Values.volumeMounts }}
        volumeMounts:
        {{- with .Values.volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
        {{- else }}
        volumeMounts:
        - name: watch-proxy
          mountPath: /etc/watch-proxy
          readOnly: true
        {{- with .Values.volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
      - name: grpc-server
        args:
        - api-server
        - run
        {{- range .Values.grpcServer.extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        command:
        - /app/.porter/porter
        {{- with include "porter-operator.env" (dict "own" (include "porter-operator.grpcServer.env" .) "extra" .Values.grpcServer.extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        envFrom:
        - secretRef:
            name: porter-env
            optional: true
        {{- with .Values.grpcServer.envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" .Values.grpcServer.image "tag" "v1.1.0") }}
        {{- with .Values.grpcServer.image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with .Values.grpcServer.livenessProbe }}
        livenessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        ports:
        - name: grpc
          containerPort: 3001
          protocol: TCP
        - name: grpc-metrics
          containerPort: 9092
          protocol: TCP
        {{- with .Values.grpcServer.readinessProbe }}
        readinessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.grpcServer.resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.grpcServer.securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with .Values.grpcServer.startupProbe }}
        startupProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        volumeMounts:
        - name: grpc-server-config
          mountPath: /porter-config
          readOnly: true
        - name: porter-home
          mountPath: /porter-home
        - name: porter-tmp
          mountPath: /tmp
        - name: grpc-server-config
          mountPath: /porter-home/config.yaml
          readOnly: true
          subPath: config.yaml
        {{- with .Values.grpcServer.volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
      {{- with .Values.dnsConfig }}
      dnsConfig:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- with .Values.dnsPolicy }}
      dnsPolicy: {{ include "porter-operator.quote" . }}
      {{- end }}
      enableServiceLinks: false
      hostAliases:
      - hostnames:
        - porter-grpc-service
        ip: "127.0.0.1"
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      initContainers:
      {{- if eq .Values.scope "namespaced" }}
      - name: plugin-claim
        {{- if (index .Values.containers "plugin-claim").extraArgs }}
        args:
        {{- range (index .Values.containers "plugin-claim").extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- end }}
        command:
        - node
        - /etc/plugin-claim/claim.mjs
        {{- with include "porter-operator.env" (dict "own" (include "porter-operator.manager.plugin-claim.env" .) "extra" (index .Values.containers "plugin-claim").extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        {{- if (index .Values.containers "plugin-claim").envFrom }}
        envFrom:
        {{- with (index .Values.containers "plugin-claim").envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" (index .Values.containers "plugin-claim").image "tag" "24.21.0-alpine3.24") }}
        {{- with (index .Values.containers "plugin-claim").image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with (index .Values.containers "plugin-claim").livenessProbe }}
        livenessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "plugin-claim").readinessProbe }}
        readinessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "plugin-claim").resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        restartPolicy: Always
        {{- with (index .Values.containers "plugin-claim").securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "plugin-claim").startupProbe }}
        startupProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        volumeMounts:
        - name: plugin-claim
          mountPath: /etc/plugin-claim
          readOnly: true
        {{- with (index .Values.containers "plugin-claim").volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
      - name: watch-proxy
        {{- if (index .Values.containers "watch-proxy").extraArgs }}
        args:
        {{- range (index .Values.containers "watch-proxy").extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- end }}
        command:
        - node
        - --max-semi-space-size=2
        - /etc/watch-proxy/proxy.mjs
        - serve
        - "18001"
        - /var/run/secrets/kubernetes.io/serviceaccount
        {{- with include "porter-operator.env" (dict "own" (include "porter-operator.manager.watch-proxy.env" .) "extra" (index .Values.containers "watch-proxy").extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        {{- if (index .Values.containers "watch-proxy").envFrom }}
        envFrom:
        {{- with (index .Values.containers "watch-proxy").envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" (index .Values.containers "watch-proxy").image "tag" "24.21.0-alpine3.24") }}
        {{- with (index .Values.containers "watch-proxy").image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with (index .Values.containers "watch-proxy").livenessProbe }}
        livenessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "watch-proxy").readinessProbe }}
        readinessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "watch-proxy").resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        restartPolicy: Always
        {{- with (index .Values.containers "watch-proxy").securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "watch-proxy").startupProbe }}
        startupProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        volumeMounts:
        - name: watch-proxy
          mountPath: /etc/watch-proxy
          readOnly: true
        {{- with (index .Values.containers "watch-proxy").volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
      {{- end }}
      - name: install-kubernetes-plugin
        args:
        - plugins
        - install
        - kubernetes
        - --version=v1.0.4
        {{- range (index .Values.containers "install-kubernetes-plugin").extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        command:
        - /app/.porter/porter
        {{- with include "porter-operator.env" (dict "own" (include "porter-operator.manager.install-kubernetes-plugin.env" .) "extra" (index .Values.containers "install-kubernetes-plugin").extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        envFrom:
        - secretRef:
            name: porter-env
            optional: true
        {{- with (index .Values.containers "install-kubernetes-plugin").envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" (index .Values.containers "install-kubernetes-plugin").image "tag" "v1.1.0") }}
        {{- with (index .Values.containers "install-kubernetes-plugin").image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with (index .Values.containers "install-kubernetes-plugin").resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.containers "install-kubernetes-plugin").securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        volumeMounts:
        - name: porter-home
          mountPath: /porter-home
        - name: porter-tmp
          mountPath: /tmp
        {{- with (index .Values.containers "install-kubernetes-plugin").volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "porter-operator.textMap" . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ include "porter-operator.quote" . }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      serviceAccountName: {{ default "porter-operator-controller-manager" .Values.serviceAccount.name | quote }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      volumes:
      {{- if eq .Values.scope "namespaced" }}
      - name: plugin-claim
        configMap:
          name: porter-operator-plugin-claim
      - name: watch-proxy
        configMap:
          name: porter-operator-controller-manager-watch-proxy
      {{- end }}
      - name: grpc-server-config
        configMap:
          name: porter-grpc-server
      - name: porter-home
        emptyDir: {}
      - name: porter-tmp
        emptyDir: {}
      {{- with .Values.volumes }}
      {{- include "porter-operator.toYaml" . | nindent 6 }}
      {{- end }}

{{ define "porter-operator.manager.env" }}
env:
- name: RELATED_IMAGE_AGENT
  value: ghcr.io/getporter/porter-agent:v1.1.0
{{- if eq .Values.scope "namespaced" }}
- name: KUBECONFIG
  value: /etc/watch-proxy/kubeconfig
{{- end }}
{{ end }}

{{ define "porter-operator.grpcServer.env" }}
env:
- name: PORTER_HOME
  value: /porter-home
{{ end }}

{{ define "porter-operator.manager.install-kubernetes-plugin.env" }}
env:
- name: PORTER_HOME
  value: /porter-home
{{ end }}

{{ define "porter-operator.manager.plugin-claim.env" }}
env:
- name: CLAIM_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
- name: CLAIM_SPEC
  value: "{\"accessModes\":[\"ReadWriteOnce\"],\"resources\":{\"requests\":{\"storage\":\"256Mi\"}}}"
- name: PLUGINS
  value: kubernetes_v1.0.4
- name: SCRIPT_CHECKSUM
  value: sha256-682dd2b4b043dc96
{{ end }}

{{ define "porter-operator.manager.watch-proxy.env" }}
env:
- name: WATCH_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
{{ end }}
