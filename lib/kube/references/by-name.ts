/** Words of a program's settings that are the name of a known object, where what stands around them says what they mean. */
import { groupOf, isKind, type Manifest } from '../object/manifest';
import { isCommandLine, isVariable, settingOf } from '../object/text';
import { isBuiltInGroup } from '../schema/resources';
import { kindsNamedBy } from './in-text';
import type { Match, StringField } from './match';

const WORD = /(?<![\w-])[a-z][a-z0-9-]*(?![\w-])/g;
const NOT_SETTINGS = /^(apiVersion|kind|metadata|labels|\w*[sS]elector|description|message|summary|image)$/;
const HOST_SETTING = /dns|host|addr|endpoint|url|server|common[-_]?name/i;
/** How much of a text, on each side of a word, is looked at. */
const REACH = 80;

interface Word {
  readonly before: string;
  readonly after: string;
  /** The key, flag or variable whose value it is, or one of whose values. Undefined for a part of a longer value. */
  readonly setting?: string;
}

function isSetting(object: Manifest, { path }: StringField): boolean {
  if (isCommandLine(path) || isVariable(path)) return true;
  if (isKind(object, 'ConfigMap', 'Secret')) return path[0] === (object.kind === 'Secret' ? 'stringData' : 'data');
  return !isBuiltInGroup(groupOf(object)) && !path.some((step) => NOT_SETTINGS.test(String(step)));
}

function wordAt({ text, path, parent }: StringField, start: number, end: number): Word {
  const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(end, end + REACH)];
  if (!/^(["'\s,;}\]]|$)/.test(after)) return { before, after };
  const key = /([\w.-]+)["']?[ \t]*(?:=|: |:")[ \t]*["']?(?:[^\s,=]+,)*$|(?:^|\s)(--[\w.-]+) $/.exec(before);
  const own = settingOf(path, parent);
  const whole =
    own === 'name' ? `${String(path.findLast((step) => step !== own && typeof step === 'string'))}.name` : own;
  return { before, after, setting: key?.[1] ?? key?.[2] ?? (/^([^\s,]+,)*$/.test(before) ? whole : undefined) };
}

function isHost({ before, after, setting }: Word, { metadata }: Manifest): boolean {
  if (/(?<!\/)\/$|\.$/.test(before) && !/(\*|-\d+)\.$/.test(before)) return false;
  const namespace = /^\.([a-z0-9-]+)(?![\w-]|\.\w)/.exec(after)?.[1];
  return (
    (namespace !== undefined && namespace === metadata.namespace) ||
    /^\.\$[({]\w*(namespace|ns)[)}]|^:(\d{2,5}(?![\w.-])|\$[({])/i.test(after) ||
    (/(:\/\/|@)$/.test(before) && !/^\.\w/.test(after)) ||
    HOST_SETTING.test(setting ?? '')
  );
}

function means(word: Word, target: Manifest): boolean {
  const { before, after, setting = '' } = word;
  const qualifier = /(?<![\w./-])([a-z0-9-]+|\$[({]\w+[)}])\/$/.exec(before)?.[1];
  const qualified =
    qualifier !== undefined && (qualifier === target.metadata.namespace || /^\$.*namespace/i.test(qualifier));
  return (
    (isKind(target, 'Service') && isHost(word, target)) ||
    (qualified && /^(["'\s,]|$)/.test(after)) ||
    kindsNamedBy(setting).includes(target.kind) ||
    setting
      .replace(/[-_.]|(ref)?\.?(name)?s?$/gi, '')
      .toLowerCase()
      .endsWith(target.kind.toLowerCase()) ||
    (/Refs?\.name$/.test(setting) && !isBuiltInGroup(groupOf(target)))
  );
}

export function byName(object: Manifest, site: StringField, named: (name: string) => readonly Manifest[]): Match[] {
  if (!isSetting(object, site)) return [];
  return [...site.text.matchAll(WORD)].flatMap(({ 0: text, index }): Match[] => {
    const match = (target: Manifest, certainty: Match['certainty']): Match[] => {
      const { name, namespace } = target.metadata;
      const span = [index, index + name.length] as const;
      return [{ kind: target.kind, group: groupOf(target), namespace, span, optional: true, certainty }];
    };
    // A StatefulSet's pod, in a host name.
    const set = /-\d+$/.test(text) && named(text.replace(/-\d+$/, '')).find(({ kind }) => kind === 'StatefulSet');
    if (set && site.text[index + text.length] === '.') return match(set, 'likely');
    const targets = named(text).filter((one) => !isKind(one, 'Namespace'));
    if (targets.length === 0) return [];
    const word = wordAt(site, index, index + text.length);
    const meant = targets.find((target) => means(word, target));
    if (meant) return match(meant, 'likely');
    const isOpen =
      word.setting && kindsNamedBy(word.setting).length === 0 && !/namespace|^command$/i.test(word.setting);
    return isOpen && text !== 'default' ? match(targets[0]!, 'possible') : [];
  });
}
