import { pathWith } from '../sources/chart/fixtures';
import { GIT, kustomization, release, repository } from '../sources/expansion/fixtures';
import { describeVerify, verified } from '../verify/support';

describeVerify()('a Flux repository', () => {
  test('has what its releases install verified, and no stand-in held against it', async () => {
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'gate', namespace: 'shop' },
      spec: { type: 'LoadBalancer', externalIPs: ['${ADDRESS}'], ports: [{ port: 80 }] },
    };
    const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'absent' }] };
    const { cwd } = repository({
      'cluster/sync.yaml': [GIT, kustomization('apps', './apps', { postBuild })],
      'apps/kiln.yaml': release({ values: { replicas: -1 } }),
      'apps/gate.yaml': service,
      'apps/port.yaml': {
        ...service,
        metadata: { name: 'port', namespace: 'shop' },
        spec: { ports: [{ port: '${PORT}' }] },
      },
    });

    const { findings, stderr } = await verified(['cluster'], { cwd, env: { PATH: pathWith('helm4') } });

    expect(findings.filter(({ severity }) => severity === 'breaking')).toMatchObject([
      { rule: 'apply-refused', object: 'Deployment/flux-system/kiln', file: 'apps/kiln.yaml' },
    ]);
    expect(stderr).toMatch(/Not checked, .* not in git: Service\/shop\/gate/);
  });
});
