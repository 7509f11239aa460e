import { inApp, podTemplate } from '../review/fixtures';
import { scratch } from '../support/files';
import { namespace, workload } from '../verify/fixtures';
import { describeVerify, outputFiles, verified } from '../verify/support';

describeVerify()('verify', () => {
  test("finds a changed Job, a hook too, and a probe's missing port, which the API server accepts", async () => {
    const hook = { 'helm.sh/hook': 'pre-upgrade', 'kustomize.toolkit.fluxcd.io/force': 'enabled' };
    const job = (name, tag, annotations?) =>
      inApp('batch/v1', 'Job', name, {
        metadata: { annotations },
        spec: { template: podTemplate({ image: `example.com/a:${tag}` }, { restartPolicy: 'Never' }) },
      });
    const unready: any = workload('unready');
    unready.spec.template.spec.containers[0].readinessProbe = { httpGet: { port: 'health' } };
    const side = (folder, tag) =>
      outputFiles(folder, [namespace('app'), job('plain', tag), job('hook', tag, hook), unready]);

    const { findings } = await verified(['new', '--upgrade-from=old'], {
      cwd: scratch({ ...side('old', 1), ...side('new', 2) }),
    });

    expect(findings.map(({ severity, rule, object }) => `${severity} ${rule} ${object}`)).toEqual([
      'breaking probe-port-missing Deployment/app/unready',
      'breaking update-refused Job/app/plain',
      'risky update-refused Job/app/hook',
    ]);
  });
});
