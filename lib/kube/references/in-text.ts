/** The names that stand inside text: host names, user names, and the values of flags and variables. */
import { isCommandLine, isVariable, settingOf } from '../object/text';
import type { Match, StringField } from './match';

/** Forms that can mean nothing else. */
const FORMS = [
  {
    sign: '.svc',
    pattern: /(?<![\w-])(?<name>[a-z][a-z0-9-]{0,62})\.(?<namespace>[a-z0-9-]{1,63})\.svc(?![\w-])/dg,
    kind: 'Service',
  },
  {
    sign: 'system:serviceaccount:',
    pattern: /system:serviceaccount:(?<namespace>[\w-]+):(?<name>[\w.-]+)/dg,
    kind: 'ServiceAccount',
  },
];

/** Annotations whose value is `namespace/name`. */
const QUALIFIED = new Map([
  ['cert-manager.io/inject-ca-from', 'Certificate'],
  ['cert-manager.io/inject-ca-from-secret', 'Secret'],
]);

/** What a flag or a variable is called when its value is the name of an object of some kind. */
const SETTINGS: readonly (readonly [RegExp, ...kinds: string[]])[] = [
  [/service[-_]?account/i, 'ServiceAccount'],
  [/service(?![-_]?account)|svc/i, 'Service'],
  [/secret/i, 'Secret'],
  [/config/i, 'ConfigMap'],
  [/role[-_]?binding/i, 'ClusterRoleBinding', 'RoleBinding'],
  [/role/i, 'ClusterRole', 'Role'],
  [/webhook([-_]?config)?/i, 'ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'],
  [/deployment/i, 'Deployment'],
  [/daemon[-_]?set/i, 'DaemonSet'],
  [/stateful[-_]?set/i, 'StatefulSet'],
  [/issuer/i, 'Issuer', 'ClusterIssuer'],
  [/priority[-_]?class/i, 'PriorityClass'],
  [/ingress[-_]?class/i, 'IngressClass'],
  [/storage[-_]?class/i, 'StorageClass'],
];

export function inText(site: StringField): Match[] {
  const { text, path } = site;
  const kind = QUALIFIED.get(String(path.at(-1)));
  const slash = text.indexOf('/');
  if (kind && slash > 0) return [{ kind, namespaceSpan: [0, slash], span: [slash + 1, text.length] }];
  const forms = FORMS.filter(({ sign }) => text.includes(sign)).flatMap(({ pattern, kind }) =>
    [...text.matchAll(pattern)].map(({ indices }) => ({
      kind,
      span: indices!.groups!.name,
      namespaceSpan: indices!.groups!.namespace,
      optional: true,
    })),
  );
  return forms.length > 0 ? forms : inSetting(site);
}

function inSetting({ text, path, parent }: StringField): Match[] {
  if (!isCommandLine(path) && !isVariable(path)) return [];
  const [, flag = '', name] = /^(-[^=]*=)?([a-z0-9][\w.:-]*)$/.exec(text) ?? [];
  if (name === undefined) return [];
  const span = [flag.length, text.length] as const;
  return kindsNamedBy(flag || settingOf(path, parent)).map((kind) => ({
    kind,
    span,
    optional: true,
    certainty: 'likely',
  }));
}

/** The last word counts: `--webhook-secret` names a Secret. */
export function kindsNamedBy(setting: string): string[] {
  const ends = SETTINGS.map(([pattern]) => {
    const found = pattern.exec(setting);
    return found ? found.index + found[0].length : 0;
  });
  const last = Math.max(1, ...ends);
  return SETTINGS.flatMap(([, ...kinds], index) => (ends[index] === last ? kinds : []));
}
