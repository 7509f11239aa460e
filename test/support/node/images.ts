/** Images made from programs and files on this machine, since no published one can be pulled. */
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { scratch } from '../files';
import { pushImage, sha256Of } from '../registry';
import { run, runOk } from '../tools';
import { PROGRAMS } from './programs';

export interface Image {
  /** A folder whose content becomes the image's root. */
  folder?: string;
  /** The content of files, by their path in the image. */
  files?: Record<string, string | Buffer>;
  /** Programs of this machine, by their path in the image. Each brings the libraries that it is linked to. */
  programs?: Record<string, string>;
  /** Whether /bin has a shell and its usual commands. Of those, only nslookup can look up a name. */
  shell?: boolean;
  /** The owner of `folder`, `files` and `programs`, as `UID:GID`, and their mode. Default root, and readable by all. */
  owner?: string;
  mode?: string;
  entrypoint?: string[];
  cmd?: string[];
  user?: string;
  env?: Record<string, string>;
  workdir?: string;
}

/** What stands for an image of Node.js: this one. */
export const NODE_JS: Image = { programs: { '/usr/local/bin/node': process.execPath }, entrypoint: ['node'] };

/** An image that runs a CommonJS script, given as text, as user 65532. The container's `args` are the script's. */
export function scriptImage(script: string, more: Image = {}): Image {
  const files = { '/app/main.js': script, ...more.files };
  return { ...NODE_JS, entrypoint: ['node', '/app/main.js'], user: '65532', ...more, files };
}

/** Pushes an image under its repository and tag, whatever its host. Layers are not compressed, which would take seconds. */
export function pushTo(registry: string, reference: string, image: Image) {
  const { folder, files, programs, shell, owner = '0:0', mode = 'a+rX' } = image;
  const [uid, gid] = owner.split(':');
  const own = [`--owner=+${uid}`, `--group=+${gid}`, `--mode=${mode}`];
  const layers = [
    ...(shell ? [archive(shellFolder())] : []),
    ...(programs ? [archive(linked(librariesOf(Object.values(programs))), '--dereference')] : []),
    ...(programs ? [archive(linked(programs), '--dereference', ...own)] : []),
    ...(folder ? [archive(folder, ...own)] : []),
    ...(files ? [archive(scratch(files), ...own)] : []),
  ];
  const env = { PATH: '/usr/local/bin:/usr/bin:/bin', ...image.env };
  const config = {
    config: {
      Entrypoint: image.entrypoint,
      Cmd: image.cmd,
      User: image.user,
      WorkingDir: image.workdir,
      Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
    },
    rootfs: {
      type: 'layers',
      diff_ids: layers.map(sha256Of),
    },
  };
  const path = reference.includes('/') ? reference.replace(/^[^/]*[.:][^/]*\//, '') : `library/${reference}`;
  return pushImage(`${registry}/${path}`, layers, { config });
}

/** The same files give the same bytes, so that the node unpacks a layer once. */
function archive(folder: string, ...flags: string[]) {
  const file = join(scratch(), 'layer.tar');
  const fixed = ['--sort=name', '--mtime=@0', '--hard-dereference', '--numeric-owner', '--mode=a+rX'];
  runOk('tar', ['--create', `--file=${file}`, `--directory=${folder}`, ...fixed, ...flags, '.']);
  const bytes = readFileSync(file);
  rmSync(file);
  return bytes;
}

/** A folder of links, from the target of each by its path. */
function linked(targets: Record<string, string>, folder = scratch()) {
  for (const [path, target] of Object.entries(targets)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
  return folder;
}

/** The loader stays at its path, and the libraries go where it looks by default. */
function librariesOf(programs: readonly string[]) {
  const listed = programs.map((program) => run('ldd', [realpathSync(program)]).stdout).join('');
  return Object.fromEntries(
    [...listed.matchAll(/(=> )?(\/\S+) \(0x/g)].map(([, named, path]) => [
      named ? `/usr/lib/${basename(path)}` : path,
      path,
    ]),
  );
}

function shellFolder() {
  const busybox = ['bin', 'usr/bin'].map((folder) => join(PROGRAMS, 'debian', folder, 'busybox')).find(existsSync);
  const folder = scratch({ 'bin/busybox': readFileSync(busybox) });
  chmodSync(join(folder, 'bin/busybox'), 0o755);
  const names = runOk(busybox, ['--list']).split('\n');
  const commands = names.filter((name) => name && name !== 'busybox');
  return linked(Object.fromEntries(commands.map((name) => [`bin/${name}`, 'busybox'])), folder);
}
