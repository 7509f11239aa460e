/** Finds and moves the mentions of a namespace inside text: arguments, variables, configuration files. */
import { escapeRegExp } from '../../../kube/object/text';

/** What the package owns in its namespace, by name. */
export interface Owned {
  readonly services: ReadonlySet<string>;
  readonly accounts: ReadonlySet<string>;
  readonly objects: ReadonlySet<string>;
}

export interface TextMove {
  readonly from: string;
  readonly to: string;
  /** Whether other packages live there too, so that only references to what this one owns may move. */
  readonly shared: boolean;
  readonly owned: Owned;
}

/** A name that holds 'namespace' or ends in 'ns', then '=', ':' or a space, then a list of words. */
const SETTING =
  /(?<![\w.-])((?=[\w.-]{0,100}(?:namespace|[-_.]ns\b))[\w.-]+)(["']?[ \t]*(?:=~?|:)[ \t]*["']?| +["']?)(\w[\w,-]*)(?![\w,-]|\.\w|\/)/gi;

/** Whether a flag, variable or key is named as one that holds namespaces. */
export function namesNamespace(name: string): boolean {
  return /namespace|(^|[-_.])ns$/i.test(name);
}

/** What settings are called that mean the operator's own namespace, and not a neighbour's such as `--coredns-namespace`. */
const OWN_SETTING =
  /^-*(namespaces?|ns)?$|own|self|my|pod|current|operator|controller|manager|system|install|release|leader|election|lease|watch|webhook|service|cert|secret|^olm\./i;

/** Moves the namespace in `a,b,c`. A list of namespaces to leave alone keeps a shared one, and gains ours. */
export function moveList(list: string, setting: string, { from, to, shared }: TextMove): string {
  const excludes = shared && /exempt|exclude|ignore|deny|skip/i.test(setting);
  const items = list.split(',');
  if (excludes) return items.includes(from) && !items.includes(to) ? `${list},${to}` : list;
  // A 'metrics namespace' is usually a prefix for their names.
  if (/metrics?[-_]?namespace/i.test(setting) || (shared && !OWN_SETTING.test(setting))) return list;
  return items.map((item) => (item.trim() === from ? item.replace(from, to) : item)).join(',');
}

/** Moves what can only be a reference: a Service's DNS name, an account's user name, `namespace/name` of an owned object. */
export function moveNames(text: string, move: TextMove): string {
  const { from, to, shared, owned } = move;
  if (!text.includes(from)) return text;
  const namespace = escapeRegExp(from);
  return text
    .replace(
      new RegExp(`(?<![\\w-])([\\w*-]{1,63}|\\$\\(\\w{1,63}\\))\\.${namespace}(\\.svc)?(?![\\w-])(?=(\\.\\w)?)`, 'g'),
      (whole, service: string, svc = '', more?: string) =>
        (svc ? !shared || owned.services.has(service) : owned.services.has(service) && !more)
          ? `${service}.${to}${svc as string}`
          : whole,
    )
    .replace(new RegExp(`system:serviceaccount:${namespace}:([\\w.-]+)`, 'g'), (whole, account: string) =>
      owned.accounts.has(account) ? `system:serviceaccount:${to}:${account}` : whole,
    )
    .replace(new RegExp(`system:serviceaccounts:${namespace}(?![\\w-])`, 'g'), (whole) =>
      shared ? whole : `system:serviceaccounts:${to}`,
    );
}

/** Moves `namespace/name`, alone or as the value of a flag or of a key in a file, where the package owns that name or a CA is taken from it. */
export function moveQualifiedName(text: string, setting: string, { from, to, shared, owned }: TextMove): string {
  const pattern = `(?<=^|(?<![\\w.-])([\\w.-]{1,100})["']?(?:=|: ?)["']?)${escapeRegExp(from)}/([\\w.-]+)(?=["',\\s]|$)`;
  return text.replace(new RegExp(pattern, 'g'), (whole, key: string | undefined, name: string) => {
    const ours = owned.objects.has(name) || (!shared && setting.includes('inject-ca-from'));
    return ours && !/image|repo/i.test(key ?? setting) ? `${to}/${name}` : whole;
  });
}

/** Moves `--some-namespace=ns` and `--some-namespace ns` wherever they stand, and `someNamespace: ns` where the namespace is ours alone. */
export function moveSettings(text: string, move: TextMove): string {
  if (!text.includes(move.from)) return text;
  return text.replace(SETTING, (whole, name: string, between: string, list: string) => {
    const counts = namesNamespace(name) && (name.startsWith('-') || (!move.shared && /[=:]/.test(between)));
    return counts ? `${name}${between}${moveList(list, name, move)}` : whole;
  });
}

/** Whether text seems to mention the namespace, and not an API group, path or image that happens to hold its name. */
export function mentions(text: string, key: string, from: string): boolean {
  if (!text.includes(from)) return false;
  const word = new RegExp(
    `(?:(?<![\\w/-])|(?<=namespaces/))${escapeRegExp(from)}(?![\\w-])(?!\\.(?!svc|pod)[\\w$]|:v?\\d+\\.)`,
  );
  // In a label selector such as 'app=name', it is the operator's name.
  if (from !== 'default') {
    return word.test(text.replace(/\b(name|app|instance|managed-by|part-of|job)=~?"?[\w.-]+/g, ''));
  }
  // 'default' is a common word, so it counts only where a namespace is expected.
  return (
    /\.default\.svc|[=\s]default\/|^default\/|serviceaccounts?:default\b/.test(
      text.replaceAll('kubernetes.default', ''),
    ) ||
    (namesNamespace(key + text.split('=')[0]!) && word.test(text))
  );
}
