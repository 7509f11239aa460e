import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { inApp, object } from '../review/fixtures';
import { scratch } from '../support/files';
import { WIDGET } from '../support/operators';
import { waitFor } from '../support/processes';
import { opsynth } from '../support/tools';
import { converting, definition, resource, served, workload } from '../verify/fixtures';
import { assets, COMMAND, describeVerify, outputFiles, verified } from '../verify/support';

describeVerify()('it reaches nothing but its own processes', () => {
  test('no webhook, APIService, endpoint, kubeconfig or proxy that names a listener is followed', async () => {
    let calls = 0;
    const listener = createServer((socket) => socket.destroy(void calls++)).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    const { port } = listener.address() as any;
    const url = `https://127.0.0.1:${port}`;
    const rules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
    const hooks = (name) =>
      ['Mutating', 'Validating'].map((kind) =>
        object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, name, {
          webhooks: [
            {
              name: 'all.example.com',
              admissionReviewVersions: ['v1'],
              sideEffects: 'None',
              rules,
              clientConfig: { url },
            },
          ],
        }),
      );
    const objects = [
      ...hooks('own'),
      definition('Widget', [served('v1', {}), served('v2', {})], converting(url)),
      inApp('v1', 'Service', 'outside', { spec: { type: 'ExternalName', externalName: 'localhost' } }),
      object('apiregistration.k8s.io/v1', 'APIService', 'v1.outside.example.com', {
        spec: {
          group: 'outside.example.com',
          version: 'v1',
          groupPriorityMinimum: 1,
          versionPriority: 1,
          insecureSkipTLSVerify: true,
          service: { namespace: 'app', name: 'outside', port },
        },
      }),
      resource('Widget', 'shipped', {}, 'v2'),
      workload('a'),
    ];
    const cwd = scratch({
      ...outputFiles('dist', objects),
      ...outputFiles('needs', hooks('prerequisite')),
      'mine.yaml': toYamlStream([...hooks('mine'), resource('Widget', 'mine', {}, 'v2')]),
      kubeconfig: JSON.stringify({
        'current-context': 'a',
        clusters: [{ name: 'a', cluster: { server: url } }],
        contexts: [{ name: 'a', context: { cluster: 'a' } }],
      }),
    });
    const proxy = `http://127.0.0.1:${port}`;
    const env = {
      KUBECONFIG: join(cwd, 'kubeconfig'),
      HTTPS_PROXY: proxy,
      HTTP_PROXY: proxy,
      NO_PROXY: '',
      ETCD_DISCOVERY: proxy,
    };

    const result = await verified(['dist', '--upgrade-from=dist', '--with=needs', '--resources=mine.yaml'], {
      cwd,
      env,
    }).finally(() => listener.close());

    expect(calls).toBe(0);
    expect(result.of('apply-refused')).toEqual([]);
    expect(Object.keys(result.said('not-checked'))).toEqual(['mine', 'shipped']);
  });
});

/** Those that run in the folder or name it. */
function processesIn(folder: string) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return (
        /^\d+$/.test(pid) && (readlinkSync(`/proc/${pid}/cwd`) + readFileSync(`/proc/${pid}/cmdline`)).includes(folder)
      );
    } catch {
      return false;
    }
  });
}

(process.platform === 'linux' ? describeVerify() : describe.skip)('it leaves no process and no file behind', () => {
  function start() {
    const TMPDIR = scratch();
    const child = spawn(process.execPath, [COMMAND, 'verify', WIDGET], {
      env: { ...process.env, TMPDIR, KUBEBUILDER_ASSETS: assets() },
      stdio: 'ignore',
    });
    return { TMPDIR, child, ended: once(child, 'exit'), left: () => [...readdirSync(TMPDIR), ...processesIn(TMPDIR)] };
  }

  test('when it is done, and its folder is private meanwhile', async () => {
    const { TMPDIR, ended, left } = start();
    const folder = await waitFor('the folder', () => readdirSync(TMPDIR)[0]);

    expect(statSync(join(TMPDIR, folder)).mode & 0o777).toBe(0o700);
    expect(await ended).toEqual([0, null]);
    expect(left()).toEqual([]);
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'] as const)('after %s', async (signal) => {
    const { TMPDIR, child, ended, left } = start();
    await waitFor('etcd, the API server and the watchdog', () => processesIn(TMPDIR).length === 3);

    child.kill(signal);

    expect(await ended).toEqual([null, signal]);
    if (signal === 'SIGKILL') await waitFor('the watchdog to clean up', () => left().length === 0, 20);
    expect(left()).toEqual([]);
  });
});

describe('it exits 2', () => {
  test('without the programs, and tells how to install them', () => {
    const { status, stdout, stderr } = opsynth(['verify', WIDGET], {
      env: { PATH: scratch(), KUBEBUILDER_ASSETS: '' },
    });

    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
    expect(stderr).toMatch(/etcd and kube-apiserver.*setup-envtest.*micromamba create/);
  });

  test('with the last words of a program that stops', () => {
    const TMPDIR = scratch();
    const folder = scratch({ etcd: '#!/bin/sh\necho wrong architecture >&2\nexit 1', 'kube-apiserver': '#!/bin/sh' });
    for (const name of readdirSync(folder)) chmodSync(join(folder, name), 0o755);

    const { status, stderr } = opsynth(['verify', WIDGET], { env: { KUBEBUILDER_ASSETS: folder, TMPDIR } });

    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(/etcd: .*wrong architecture/) });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});
