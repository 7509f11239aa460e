import { chmodSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parseImage, qualified } from '../../lib/kube/images/image-reference';
import { findCredentials } from '../../lib/registry/auth/credentials';
import { requestFor } from '../../lib/registry/request';
import { scratch } from '../support/files';
import { describeDockerRegistry, makeCertificate, pushImage, startDockerRegistry, USER } from '../support/registry';
import {
  basic,
  expectNothingUnpacked,
  FILES,
  kept,
  logIn,
  pull,
  pulled,
  startProxy,
  startTokenServer,
} from './fixtures';

test.each(['index.docker.io', 'registry-1.docker.io'])('%s is Docker Hub, for logins and for mirrors', (name) => {
  logIn({ auths: { 'https://index.docker.io/v1/': { auth: basic() } } });
  const { host, path } = qualified(parseImage(`${name}/acme/kiln`));
  expect(findCredentials(host, path, 'chart').basic).toBe(basic());
  const mirrored = (image, key) => requestFor(image, 'chart', { pull: { mirrors: { [key]: 'example.com' } } }).image;
  expect([mirrored(`${name}/a/b`, 'docker.io'), mirrored('a/b', name)]).toEqual(['example.com/a/b', 'example.com/a/b']);
});

describeDockerRegistry()('docker-registry', () => {
  let storage, tls;
  beforeAll(async () => {
    [storage, tls] = [scratch(), makeCertificate()];
    const open = await startDockerRegistry(storage);
    await pushImage(`${open.host}/team/widget:1`, [FILES]).finally(open.stop);
  });

  /** Puts docker-credential-test on PATH. It knows one server. */
  function installHelper(server, Username, Secret) {
    const script = `#!/bin/sh\n[ "$1 $(cat)" = 'get ${server}' ] || { echo 'credentials not found in native keychain'; exit 1; }\necho '${JSON.stringify({ Username, Secret })}'\n`;
    const folder = scratch({ 'docker-credential-test': script });
    chmodSync(join(folder, 'docker-credential-test'), 0o755);
    process.env.PATH = [folder, process.env.PATH].join(delimiter);
  }

  test('with basic login takes credentials from each place, and never shows them', async () => {
    const { host } = await kept(startDockerRegistry(storage, { basic: true }));
    const image = `${host}/team/widget:1`;
    await expect(pull(image)).rejects.toThrow(
      `access is denied, and there are no credentials: ${host} answered 401; run 'docker login ${host}'`,
    );
    logIn({ credsStore: 'absent' });
    await expect(pull(image)).rejects.toThrow('docker-credential-absent is not on PATH');
    const wrong = { [host]: { auth: basic('hunter2') } };
    logIn({ auths: wrong });
    const { message } = await pull(image).catch((error) => error);
    expect(message).toMatch(/access is denied with the credentials from .*config\.json/);
    expect(message).not.toMatch(new RegExp(`hunter2|${basic('hunter2')}`));
    expectNothingUnpacked();
    installHelper(host, USER.name, USER.password);
    for (const config of [
      { auths: { [host]: { auth: basic() } } },
      { auths: { [`https://${host}/v2/`]: { username: USER.name, password: USER.password } } },
      { auths: { ...wrong, [`${host}/team`]: { auth: basic() } } },
      { auths: wrong, credsStore: 'test' },
      { auths: wrong, credsStore: 'absent', credHelpers: { [host]: 'test' } },
    ]) {
      logIn(config);
      expect(await pulled(image)).toEqual(FILES);
    }
    logIn({});
    process.env.REGISTRY_AUTH_FILE = join(
      scratch({ auth: JSON.stringify({ auths: { [host]: { auth: basic() } } }) }),
      'auth',
    );
    expect(await pulled(image)).toEqual(FILES);
  });

  test('with token login takes a password or an identity token', async () => {
    const { tokens, token } = await startTokenServer(tls);
    const { host } = await kept(startDockerRegistry(storage, { token }));
    const image = `${host}/team/widget:1`;
    logIn({ auths: { [host]: { auth: basic('hunter2') } } });
    await expect(pull(image)).rejects.toThrow('access is denied with the credentials from');
    logIn({ auths: { [host]: { auth: basic() } } });
    expect(await pulled(image)).toEqual(FILES);
    expect(tokens.requests).toHaveLength(2);
    installHelper(host, '<token>', 'identity');
    logIn({ credsStore: 'test' });
    expect(await pulled(image)).toEqual(FILES);
  });

  test('with a private authority needs its certificate, directly and through a proxy', async () => {
    const { host, port } = await kept(startDockerRegistry(storage, { tls }));
    await expect(pull(`${host}/team/widget:1`)).rejects.toThrow(/is not trusted.*pull\.caFile/);
    await expect(pull(`${host}/team/widget:1`, { caFile: tls.key })).rejects.toThrow('the file holds no certificate');
    expect(await pulled(`${host}/team/widget:1`, { caFile: tls.certificate })).toEqual(FILES);
    const tunnels = await startProxy(port);
    process.env.SSL_CERT_FILE = tls.certificate;
    expect(await pulled('registry.test/team/widget:1')).toEqual(FILES);
    expect(tunnels[0]).toEqual(['registry.test:443', `Basic ${btoa('me:secret')}`]);
    await expect(pull('impostor.test/team/widget:1')).rejects.toThrow(
      /is for another name.*use a name that the certificate has/,
    );
  });
});

test("Docker Hub's credentials are found under their old key, and a broken file is not quoted", () => {
  logIn({ auths: { 'https://index.docker.io/v1/': { auth: basic() } } });
  expect([findCredentials('docker.io', 'library/a').basic, findCredentials('docker.io.test', 'a').basic]).toEqual([
    basic(),
    undefined,
  ]);
  writeFileSync(join(process.env.DOCKER_CONFIG, 'config.json'), '{"auths": hunter2');
  expect(() => findCredentials('docker.io', 'a')).toThrow(
    /config\.json: the file is not valid JSON; correct it, or remove it and run 'docker login' again$/,
  );
});
