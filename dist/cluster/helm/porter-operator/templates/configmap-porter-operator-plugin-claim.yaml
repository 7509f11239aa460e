{{- if eq .Values.scope "namespaced" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: porter-operator-plugin-claim
  namespace: {{ .Release.Namespace | quote }}
  {{- if .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list)) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
data:
  claim.mjs: |
    // Keeps the claim that Porter's manager installs plugins on, so that it needs no rights on PersistentVolumes.
    import { createHash } from 'node:crypto';
    import { readFileSync } from 'node:fs';
    import { request } from 'node:https';
    import { json } from 'node:stream/consumers';
    import { setTimeout } from 'node:timers/promises';

    const { CLAIM_NAMESPACE: namespace, CLAIM_SPEC, PLUGINS, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
    const md5 = (text) => createHash('md5').update(text).digest('hex');
    const read = (file) => readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/' + file, 'utf8').trim();
    const name = 'porter-' + md5(PLUGINS + namespace);
    const claims = '/api/v1/namespaces/' + namespace + '/persistentvolumeclaims';

    async function call(method, path, body) {
      const headers = { authorization: 'Bearer ' + read('token'), 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
      const options = { host, port, method, path, headers, ca: read('ca.crt'), signal: AbortSignal.timeout(10000) };
      const response = await new Promise((done, fail) => request(options, done).on('error', fail).end(JSON.stringify(body)));
      const answer = await json(response);
      if (response.statusCode < 300) return answer;
      if (response.statusCode !== 409 && !(response.statusCode === 404 && method === 'GET')) throw new Error(answer.message);
    }

    async function tend() {
      const claim = await call('GET', claims + '/' + name);
      const labels = { 'getporter.org/managed': 'true', 'getporter.org/plugins-hash': md5(PLUGINS) };
      if (!claim) return call('POST', claims, { metadata: { name, labels }, spec: JSON.parse(CLAIM_SPEC) });
      const { resourceVersion, ownerReferences: [owner] = [] } = claim.metadata;
      if (owner?.kind !== 'AgentConfig') return;
      // Once the plugins are installed, the manager makes their AgentConfig an owner of the claim. It goes on to mark that one
      // ready only when a claim that it controls changes. And it would read the volume on deleting an owner, so none stays.
      const config = await call('GET', '/apis/getporter.org/v1/namespaces/' + namespace + '/agentconfigs/' + owner.name);
      const waiting = config?.status?.phase === 'Succeeded' && !config.status.ready;
      const ownerReferences = [...(waiting && !owner.controller ? [{ ...owner, controller: true }] : []), ...claim.metadata.ownerReferences.slice(1)];
      return call('PATCH', claims + '/' + name, { metadata: { resourceVersion, ownerReferences } });
    }

    if (process.argv[2] === 'once') await tend();
    else for (process.on('SIGTERM', () => process.exit()); ; await setTimeout(3000)) await tend().catch((error) => console.error(error.message));
{{- end }}
