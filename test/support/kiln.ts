/** An operator that is written in constructs: a CRD, a manager, a gRPC server with TLS, and a webhook. */
import { App, Chart } from 'cdk8s';
import * as kplus from 'cdk8s-plus-28';
import { Crd, GrpcServer, Operator, Schema, Webhook, type OperatorProps } from '../../lib/api';

export const spec = Schema.object({
  cone: Schema.integer({ minimum: 1 }).required(),
  glaze: Schema.enum('ash', 'salt'),
});

export function kiln(outdir: string, props: OperatorProps = {}) {
  const app = new App({ outdir });
  const chart = new Chart(app, 'kiln');
  const operator = new Operator(chart, 'Kiln', {
    name: 'kiln',
    scope: 'namespaced',
    manager: { image: 'example.com/kiln:1.0.0', healthPort: 8081, resources: { requests: { memory: '64Mi' } } },
    ...props,
  });
  const firings = new Crd(operator, 'Firing', {
    group: 'pottery.example.com',
    kind: 'Firing',
    versions: [{ name: 'v1', spec }],
  });
  operator.reconciles(firings);
  operator.allow(['get', 'create'], kplus.ApiResource.CONFIG_MAPS);

  const api = new GrpcServer(operator, 'Api', {
    image: 'example.com/kiln-api:1.0.0',
    placement: 'deployment',
    tls: true,
  });
  operator.addEnv('API_ADDRESS', api.address);
  new Webhook(operator, 'Check', { type: 'validating', resources: [firings], path: '/validate' });
  return { app, chart, operator, firings, api };
}
