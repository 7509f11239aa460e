apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: porter-operator-mongodb
  namespace: {{ .Release.Namespace | quote }}
  {{- if .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list)) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    app.kubernetes.io/name: porter-operator-mongodb
    app.kubernetes.io/part-of: porter-operator
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "app.kubernetes.io/name" "app.kubernetes.io/part-of" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
spec:
  {{- if not (kindIs "invalid" (index .Values.statefulSets "porter-operator-mongodb").replicaCount) }}
  replicas: {{ int (index .Values.statefulSets "porter-operator-mongodb").replicaCount }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: porter-operator-mongodb
  serviceName: porter-operator-mongodb
  template:
    metadata:
      {{- if (index .Values.statefulSets "porter-operator-mongodb").podAnnotations }}
      annotations:
        {{- with include "porter-operator.textMap" (index .Values.statefulSets "porter-operator-mongodb").podAnnotations }}
        {{- . | nindent 8 }}
        {{- end }}
      {{- end }}
      labels:
        app.kubernetes.io/name: porter-operator-mongodb
        {{- with include "porter-operator.textMap" (omit (default dict (index .Values.statefulSets "porter-operator-mongodb").podLabels) "app.kubernetes.io/name") }}
        {{- . | nindent 8 }}
        {{- end }}
        {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/name") "extra" (index .Values.statefulSets "porter-operator-mongodb").podLabels) }}
        {{- . | nindent 8 }}
        {{- end }}
    spec:
      {{- with (index .Values.statefulSets "porter-operator-mongodb").affinity }}
      affinity:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      automountServiceAccountToken: false
      containers:
      - name: mongodb
        args:
        - --bind_ip_all
        - --dbpath=/data/db
        - --nounixsocket
        - --quiet
        - --wiredTigerCacheSizeGB=0.25
        {{- range (index .Values.statefulSets "porter-operator-mongodb").extraArgs }}
        - {{ include "porter-operator.quote" . }}
        {{- end }}
        command:
        - mongod
        {{- with include "porter-operator.env" (dict "extra" (index .Values.statefulSets "porter-operator-mongodb").extraEnv) }}
        env:
          {{- . | nindent 10 }}
        {{- end }}
        {{- if (index .Values.statefulSets "porter-operator-mongodb").envFrom }}
        envFrom:
        {{- with (index .Values.statefulSets "porter-operator-mongodb").envFrom }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
        {{- end }}
        image: {{ include "porter-operator.image" (dict "image" (index .Values.statefulSets "porter-operator-mongodb").image "tag" "7.0.41") }}
        {{- with (index .Values.statefulSets "porter-operator-mongodb").image.pullPolicy }}
        imagePullPolicy: {{ include "porter-operator.quote" . }}
        {{- end }}
        {{- with (index .Values.statefulSets "porter-operator-mongodb").livenessProbe }}
        livenessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        ports:
        - name: mongodb
          containerPort: 27017
          protocol: TCP
        {{- with (index .Values.statefulSets "porter-operator-mongodb").readinessProbe }}
        readinessProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.statefulSets "porter-operator-mongodb").resources }}
        resources:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.statefulSets "porter-operator-mongodb").securityContext }}
        securityContext:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        {{- with (index .Values.statefulSets "porter-operator-mongodb").startupProbe }}
        startupProbe:
          {{- include "porter-operator.toYaml" . | nindent 10 }}
        {{- end }}
        volumeMounts:
        - name: data
          mountPath: /data/db
        - name: tmp
          mountPath: /tmp
        {{- with (index .Values.statefulSets "porter-operator-mongodb").volumeMounts }}
        {{- include "porter-operator.toYaml" . | nindent 8 }}
        {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").dnsConfig }}
      dnsConfig:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").dnsPolicy }}
      dnsPolicy: {{ include "porter-operator.quote" . }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").imagePullSecrets }}
      imagePullSecrets:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").nodeSelector }}
      nodeSelector:
        {{- include "porter-operator.textMap" . | nindent 8 }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").priorityClassName }}
      priorityClassName: {{ include "porter-operator.quote" . }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").podSecurityContext }}
      securityContext:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- if (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name }}
      serviceAccountName: {{ default "default" (index .Values.statefulSets "porter-operator-mongodb").serviceAccount.name | quote }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").tolerations }}
      tolerations:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- include "porter-operator.toYaml" . | nindent 8 }}
      {{- end }}
      volumes:
      - name: tmp
        emptyDir: {}
      {{- with (index .Values.statefulSets "porter-operator-mongodb").volumes }}
      {{- include "porter-operator.toYaml" . | nindent 6 }}
      {{- end }}
  {{- with (index .Values.statefulSets "porter-operator-mongodb").updateStrategy }}
  updateStrategy:
    {{- include "porter-operator.strategy" . | nindent 4 }}
  {{- end }}
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 2Gi
      volumeMode: Filesystem
    status:
      phase: Pending
