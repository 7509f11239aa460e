import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { pullImage } from '../../lib/registry/pull';
import { readTree, scratch } from '../support/files';
import { CATALOG_LABEL, pushImage, pushManifest, tarOf, useRegistry } from '../support/registry';
import { describeWith } from '../support/tools';
import { expectNothingUnpacked, FILES, pull, pulled } from './fixtures';

describeWith('crane')('a registry without login', () => {
  const registry = useRegistry();
  let count = 0;
  const pushed = async (layers, options = {}) => {
    const image = `${registry.host}/layers:${count++}`;
    await pushImage(image, layers, options);
    return image;
  };

  /** One frame with one raw block, which is the simplest valid zstd. */
  const zstd = (content) =>
    Buffer.concat([
      Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x50]),
      Buffer.from(new Uint32Array([(content.length << 3) | 1]).buffer, 0, 3),
      content,
    ]);

  test.each([
    ['OCI with gzip', [FILES], {}],
    ['Docker', [FILES], { docker: true }],
    ['no compression', [tarOf(FILES)], {}],
    ['zstd', [zstd(tarOf(FILES))], {}],
    ['empty layers', [{}, FILES, gzipSync('')], {}],
    [
      'absolute and dotted names',
      [
        {
          './': '',
          '/manifests/csv.yaml': FILES['manifests/csv.yaml'],
          './metadata/annotations.yaml': FILES['metadata/annotations.yaml'],
        },
      ],
      {},
    ],
    [
      'a base image with links',
      [{ 'etc/passwd': 'root', 'etc/mtab': { symlink: '/proc/mounts' }, bin: { symlink: '../../usr/bin' } }, FILES],
      {},
    ],
    ['a file replaced', [{ 'manifests/csv.yaml': 'old' }, FILES], {}],
    [
      'whiteouts',
      [
        { ...FILES, 'manifests/old.yaml': '', 'manifests/sub/a': '' },
        { 'manifests/.wh.old.yaml': '', 'manifests/.wh.sub': '' },
      ],
      {},
    ],
    [
      'whiteouts after the files of their own layer',
      [{ 'manifests/old.yaml': '' }, { ...FILES, 'manifests/.wh..wh..opq': '', '.wh.metadata': '' }],
      {},
    ],
    [
      'an opaque folder in place of a link',
      [
        { ...FILES, other: { symlink: 'manifests' } },
        { 'other/': '', 'other/.wh..wh..opq': '' },
      ],
      {},
    ],
    [
      'links within the image',
      [
        {
          'data/m/x': FILES['manifests/csv.yaml'],
          'data/m/csv.yaml': { hardlink: 'data/m/x' },
          'data/a': FILES['metadata/annotations.yaml'],
        },
        {
          manifests: { symlink: '/data/m' },
          'data/m/.wh.x': '',
          'metadata/annotations.yaml': { symlink: '../data/a' },
        },
      ],
      {},
    ],
  ])('unpacks %s', async (_name, layers, options) => {
    expect(await pulled(await pushed(layers, options))).toEqual(FILES);
  });

  test.each([
    [
      'a path that climbs out',
      [{ ...FILES, 'manifests/../../escaped': 'x' }],
      "the path 'manifests/../../escaped' points outside the image",
    ],
    [
      'a hard link that climbs out',
      [{ ...FILES, 'manifests/a': { hardlink: '../outside' } }],
      'points outside the image',
    ],
    [
      'a link to nothing',
      [{ ...FILES, 'manifests/a': { symlink: '../../../absent' } }],
      "the link 'manifests/a' points outside the image",
    ],
    ['a link in a circle', [{ ...FILES, 'manifests/a': { symlink: '.' } }], 'in a circle'],
    ['a file past the limit', [{ ...FILES, zeros: Buffer.alloc(2 << 20) }], 'unpacks to more than the limit of 1 MiB'],
    [
      'layers past the limit together',
      [{ a: Buffer.alloc(600_000) }, { b: Buffer.alloc(600_000) }],
      'unpacks to more than the limit',
    ],
    [
      'links past the limit',
      [{ 'manifests/a': Buffer.alloc(600_000), 'manifests/b': { symlink: 'a' } }],
      'unpacks to more than the limit',
    ],
    ['a layer compressed twice', [gzipSync(gzipSync(tarOf(FILES)))], 'is not a tar archive'],
    ['a layer that is no archive', [Buffer.from('text '.repeat(500))], 'is not a tar archive'],
    [
      'an archive cut short',
      [tarOf({ 'manifests/a': Buffer.alloc(5000, 1) }).subarray(0, 2000)],
      'is not a tar archive',
    ],
    ['gzip cut short', [gzipSync(tarOf(FILES)).subarray(0, 60)], 'is not a tar archive'],
    ["an operator's own image", [{ manager: 'x' }], 'the image is not a bundle'],
  ])('refuses %s', async (_name, layers, message) => {
    await expect(pull(await pushed(layers))).rejects.toThrow(message);
    expectNothingUnpacked();
  });

  test('neither writes nor reads through a link to a folder of this machine', async () => {
    const outside = scratch({ 'secret.yaml': 'secret' });
    const image = await pushed([{ manifests: { symlink: outside } }, FILES]);
    expect(await pulled(image)).toEqual(FILES);
    expect(readdirSync(outside)).toEqual(['secret.yaml']);
    await expect(
      pull(await pushed([{ ...FILES, 'manifests/a': { symlink: join(outside, 'secret.yaml') } }])),
    ).rejects.toThrow('points outside');
  });

  test('takes a catalog from the folder that its label names, and tells a catalog from a bundle', async () => {
    const image = await pushed([{ 'bin/opm': 'x', 'fbc/widget/c.json': '{}', 'configs/no.json': '{}' }], {
      labels: { [CATALOG_LABEL]: '/fbc' },
    });
    expect(await pulled(image, { kind: 'catalog' })).toEqual({ 'widget/c.json': '{}' });
    await expect(pull(image)).rejects.toThrow('the image is a catalog, not a bundle');
    await expect(pull(await pushed([FILES]), { kind: 'catalog' })).rejects.toThrow('the image is not a catalog');
  });

  test.each([
    ['application/vnd.oci.image.index.v1+json', ['unknown/unknown', 'linux/arm64', 'linux/amd64'], 'linux/amd64'],
    ['application/vnd.docker.distribution.manifest.list.v2+json', ['windows/amd64', 'linux/s390x'], 'linux/s390x'],
  ])('of %s with %j takes %s, and pins the index', async (mediaType, platforms, expected) => {
    const manifests = [];
    for (const platform of platforms) {
      const { layers: _layers, ...descriptor } = await pushImage(`${registry.host}/multi:part`, [
        { 'manifests/a': platform },
      ]);
      manifests.push({ ...descriptor, platform: { os: platform.split('/')[0], architecture: platform.split('/')[1] } });
    }
    const index = await pushManifest(`${registry.host}/multi:1`, { mediaType, manifests });
    const { digest, folder } = await pull(`${registry.host}/multi:1`);
    expect([digest, readTree(folder)]).toEqual([index.digest, { 'manifests/a': expected }]);
    await pushManifest(`${registry.host}/multi:2`, { mediaType, manifests: manifests.slice(0, 1) });
    await expect(pull(`${registry.host}/multi:2`)).rejects.toThrow('the index has no Linux image');
  });

  test('pulls synchronously, from a mirror, and reports errors the same way', async () => {
    await pushImage(`${registry.host}/copy/team/widget:1`, [FILES]);
    const mirrors = { '127.0.0.1:1': `${registry.host}/wrong`, '127.0.0.1:1/acme': `${registry.host}/copy/team` };
    expect(
      readTree((await pullImage('oci://127.0.0.1:1/acme/widget:1', 'bundle', { pull: { mirrors } })).folder),
    ).toEqual(FILES);
    await expect(() => pullImage(`oci://${registry.host}/absent:1`, 'bundle', {})).rejects.toThrow(
      /absent:1: there is no such image/,
    );
    await expect(() => pullImage(`oci://${registry.host}/widget@sha256:abc`, 'bundle', {})).rejects.toThrow(
      'this is not an image reference',
    );
  });
});
