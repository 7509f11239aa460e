import { crd, deployment, instance, namespace, operator, platform, yamlOf } from '../build/platform/fixtures';
import { describeVerify, verified } from '../verify/support';

describeVerify()('a platform', () => {
  const withAccount = (name, serviceAccountName) => {
    const made: any = deployment(name, 'app');
    made.spec.template.spec.serviceAccountName = serviceAccountName;
    return made;
  };
  // By its name, app would be installed before the operator whose kind it uses.
  const made = platform(
    {
      operators: { app: { source: 'app.yaml' }, store: { source: 'store.yaml' } },
      environments: {
        dev: {},
        prod: {
          operators: {
            store: { patches: [{ target: { kind: 'Deployment' }, patch: { spec: { minReadySeconds: -1 } } }] },
          },
        },
        staging: {},
      },
      gitops: {
        flux: { sourceRef: { name: 'platform' }, path: 'dist' },
        argocd: { repoURL: 'https://git.example.com/a.git', path: 'dist' },
      },
    },
    {
      'app.yaml': yamlOf(
        namespace('app'),
        namespace('both'),
        withAccount('app', 'missing'),
        instance('store.example.com', 'Bucket', 'app'),
      ),
      'store.yaml': operator('store', namespace('both'), crd('store.example.com', 'Bucket')),
    },
  );
  const found = ({ findings }) => findings.map(({ rule, object, folders }) => `${rule} ${object} ${folders}`).sort();
  beforeAll(() => made.build());

  test('is installed in order and without its GitOps objects, and a finding of several environments is shown once', async () => {
    expect(found(await verified(['dist'], { cwd: made.folder }))).toEqual([
      'apply-refused Deployment/store/store prod/store',
      'manager-forbidden Deployment/store/store dev/store,staging/store',
      'pod-not-admitted Deployment/app/app dev/app,prod/app,staging/app',
    ]);
  });

  test('has one environment verified alone, from its project file, as an upgrade of its output', async () => {
    const result = await verified(['--env=dev', '--upgrade-from=dist'], { cwd: made.folder });

    expect(found(result)).toEqual([
      'manager-forbidden Deployment/store/store dev/store',
      'pod-not-admitted Deployment/app/app dev/app',
    ]);
    await expect(verified(['--env=prd'], { cwd: made.folder })).rejects.toThrow(
      /exited with 2[^]*no environment 'prd'/,
    );
  });
});
