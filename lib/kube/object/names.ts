import { sha256 } from '../../base/hash';

/** The API server gives each Namespace this label, with its name. */
export const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

export function isDnsLabel(name: string): boolean {
  return name.length <= 63 && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name);
}

/** The name itself where it fits; else its start and a hash of the whole, so that long names stay distinct. */
export function fitName(name: string, most = 63): string {
  if (name.length <= most) return name;
  return `${name.slice(0, most - 9).replace(/[-.]+$/, '')}-${sha256(name).slice(0, 8)}`;
}

/** The API server takes a longer name for a StatefulSet, but refuses its pods, which have it in a label with a hash. */
const LONGEST_NAMES = new Map(Object.entries({ Service: 63, Job: 63, CronJob: 52, StatefulSet: 52 }));

/** For a built-in kind. */
export function longestNameOf(kind: string): number {
  return LONGEST_NAMES.get(kind) ?? 253;
}

/** Any text as a DNS label; empty when it has no letter or digit. */
export function toDnsLabel(text: string): string {
  return fitName(
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, ''),
  );
}

/** Whether every cluster has this namespace already, so that no one package owns it. */
export function isSharedNamespace(namespace: string): boolean {
  return ['default', 'kube-system', 'kube-public', 'kube-node-lease'].includes(namespace);
}

export function isDnsSubdomain(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(part));
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && /^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/.test(text);
}

export function isLabelKey(key: string): boolean {
  const [name = '', prefix, ...more] = key.split('/').reverse();
  return name !== '' && isLabelValue(name) && (prefix === undefined || isDnsSubdomain(prefix)) && more.length === 0;
}
