/** The programs of the node: what it takes to run them, and how they get into .tools/node. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installFromConda, KUBERNETES_SERVER, onPath, ROOT, runOk } from '../tools';

/** One folder holds them all, so that one mount gives them to the node, whose ids may be unable to read the clone. */
export const PROGRAMS = join(ROOT, '.tools/node');

const CONDA = [...KUBERNETES_SERVER, 'coredns=1.8.4', 'crane=0.21.6'];
/** conda-forge has no containerd. These are unpacked and not installed, since an install would start containerd on the host. */
const DEBIAN = [
  ...['containerd', 'runc', 'containernetworking-plugins', 'busybox-static', 'iptables', 'conntrack', 'ipset'],
  ...['libxtables12', 'libip4tc2', 'libip6tc2', 'libnftnl11', 'libnetfilter-conntrack3', 'libnfnetlink0', 'libipset13'],
];
const RECORD = join(PROGRAMS, 'packages.txt');
const WANTED = [...CONDA, ...DEBIAN].join('\n');

/** The user and group ids that a node's own ids stand for on the host. They own nothing there. */
export const ID_COUNT = 65536;
export const FIRST_ID = 1_000_000_000 + (process.pid % 10_000) * ID_COUNT;

/** Installs the programs, if this machine can run them. If it cannot, the result says why. */
export function prepareNode(): string | undefined {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'they need Linux on amd64';
  if (process.getuid() !== 0) return 'only root can give the node a range of ids of its own';
  const lacking = (...programs: string[]) => programs.filter((program) => !onPath(program)).join(', ');
  const basics = lacking('unshare', 'nsenter', 'ip', 'openssl', 'tar', 'ldd');
  if (basics) return `${basics} must be on PATH`;
  const trial = 'mount -t tmpfs none /run && ip link add trial type bridge && test -d /proc/sys/net/bridge';
  const flags = ['--map-root-user', '--mount', '--net', '--pid', '--fork', '--mount-proc'];
  if (spawnSync('unshare', [...flags, 'sh', '-c', trial], { uid: FIRST_ID, gid: FIRST_ID }).status !== 0) {
    return 'this machine allows no user namespace with mounts, a bridge and br_netfilter';
  }
  if (existsSync(RECORD) && readFileSync(RECORD, 'utf8') === WANTED) return undefined;
  const installers = lacking('micromamba', 'apt-get', 'dpkg-deb');
  if (installers) return `${installers} must be on PATH, to install the node's programs`;
  install();
  return undefined;
}

function install() {
  const debian = join(PROGRAMS, 'debian');
  const umask = process.umask(0o022);
  rmSync(PROGRAMS, { recursive: true, force: true });
  if (!installFromConda('node', CONDA)) throw new Error("micromamba could not install the node's programs");
  mkdirSync(debian);
  runOk('apt-get', ['update', '-qq']);
  runOk('apt-get', ['download', '-qq', ...DEBIAN], { cwd: debian });
  for (const archive of readdirSync(debian)) {
    runOk('dpkg-deb', ['--extract', archive, '.'], { cwd: debian });
    rmSync(join(debian, archive));
  }
  writeFileSync(RECORD, WANTED);
  process.umask(umask);
}
