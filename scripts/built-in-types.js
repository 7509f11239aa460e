/**
 * Writes imports/built-in-types.ts, or the file given: the fields of every built-in kind, as kube-apiserver knows them.
 * Its OpenAPI documents give the types and the keys of lists. They do not say which zero values it drops, so it is asked.
 */
const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { isDeepStrictEqual } = require('node:util');
const { ControlPlane } = require('../build/lib/verify/server/control-plane');
const { findPrograms } = require('../build/lib/verify/server/programs');

const LEAVES = { Quantity: 'quantity', IntOrString: 'intOrString', Time: 'time', MicroTime: 'time' };
const ZEROS = { string: '', bytes: '', boolean: false, integer: 0, number: 0 };

/** `io.k8s.api.apps.v1.Deployment` is `apps.v1.Deployment`. */
const shortName = (name) => name.split('.').slice(-3).join('.');

function typeOf(schema, schemas) {
  const name = (schema.allOf?.[0] ?? schema).$ref?.split('/').at(-1);
  if (schema.type === 'array') return `[]${typeOf(schema.items, schemas)}`;
  if (schema.additionalProperties) return `{}${typeOf(schema.additionalProperties, schemas)}`;
  if (!name) return schema.format === 'byte' ? 'bytes' : schema.type;
  if (/PropsOr(Array|Bool)$/.test(name)) return `${shortName(name).replace(/Or\w+$/, '')}?`;
  return LEAVES[name.split('.').at(-1)] ?? (schemas[name].properties ? shortName(name) : 'any');
}

function flagsOf(name, field, owner) {
  const strategy = field['x-kubernetes-patch-strategy'] ?? '';
  const keys = field['x-kubernetes-list-map-keys'];
  const mergeKey = field['x-kubernetes-patch-merge-key'];
  const choices = (field.items ?? field).enum;
  return [
    owner.required?.includes(name) && 'required',
    keys && `keys=${keys.join('+')}`,
    field['x-kubernetes-list-type'] === 'set' && 'set',
    strategy.includes('merge') && (mergeKey ? `merge=${mergeKey}` : 'merge'),
    strategy.includes('retainKeys') && 'retainKeys',
    choices && `choices=${choices.map(encodeURIComponent).join('+')}`,
    typeof field.default === 'string' && /^\w+$/.test(field.default) && `default=${field.default}`,
  ].filter(Boolean);
}

/** The kinds that can be created, and every type that they hold outside their status. */
async function readTypes(server) {
  const [kinds, types] = [[], new Map()];
  const paths = Object.keys((await server.get('/openapi/v3')).paths).filter((path) => /^apis?\/(.+\/)?v\d/.test(path));
  for (const path of paths.sort()) {
    const { schemas } = (await server.get(`/openapi/v3/${path}`)).components;
    const byName = new Map(Object.entries(schemas).map(([name, schema]) => [shortName(name), schema]));
    const read = (type) => {
      const schema = byName.get(type);
      if (!schema || types.has(type)) return;
      types.set(type, {});
      for (const [name, field] of Object.entries(schema.properties)) {
        const isStatus = name === 'status' && 'metadata' in schema.properties;
        const inner = isStatus ? 'any' : typeOf(field, schemas);
        types.get(type)[name] = { type: inner, flags: flagsOf(name, field, schema) };
        read(inner.replace(/[[\]{}?]/g, ''));
      }
    };
    const { groupVersion, resources } = await server.get(`/${path}`);
    for (const { name, kind, namespaced, verbs } of resources) {
      if (name.includes('/') || !verbs.includes('create') || !verbs.includes('get')) continue;
      const [type] = [...byName].find(([, schema]) =>
        schema['x-kubernetes-group-version-kind']?.some((one) => one.kind === kind),
      );
      kinds.push({
        apiVersion: groupVersion,
        kind,
        type,
        url: `/${path}${namespaced ? '/namespaces/default' : ''}/${name}`,
      });
      read(type);
    }
  }
  return { kinds, types };
}

/** A value that holds every mapping of a type, and with `zeros` the zero of every other field. */
function sample(type, types, zeros, parents = []) {
  const name = type.replace(/^\[\]|\?$/g, '');
  if (!types.has(name)) return zeros ? ZEROS[type] : undefined;
  if (parents.includes(name)) return undefined;
  const fields = Object.entries(types.get(name)).map(([key, field]) => [
    key,
    sample(field.type, types, zeros, [...parents, name]),
  ]);
  return type.startsWith('[]') ? [Object.fromEntries(fields)] : Object.fromEntries(fields);
}

/** Records for each zero that was sent whether the server read it as it reads no value, and not as that zero. */
function compare(type, sent, withZeros, without, types) {
  const fields = types.get(type.replace(/^\[\]|\?$/g, ''));
  if (!fields || !sent || !withZeros || !without) return;
  if (type.startsWith('[]')) return compare(type.slice(2), sent[0], withZeros[0], without[0], types);
  for (const [key, field] of Object.entries(fields)) {
    if (field.type in ZEROS) {
      const dropped = withZeros[key] !== sent[key] && isDeepStrictEqual(withZeros[key], without[key]);
      field.dropsZero = dropped && field.dropsZero !== false;
    } else {
      compare(field.type, sent[key], withZeros[key], without[key], types);
    }
  }
}

/** The audit log holds each request as the server decoded it, before it is refused as invalid. */
async function findDroppedZeros(server, kinds, types) {
  for (const { apiVersion, kind, type, url } of kinds) {
    const bodies = [true, false].map((zeros) => ({ ...sample(type, types, zeros), apiVersion, kind }));
    const decoded = [];
    for (const body of bodies) decoded.push(await server.decoded(`${url}?dryRun=All`, body));
    if (decoded.includes(undefined)) throw new Error(`the server did not decode a ${kind} of ${apiVersion}`);
    compare(type, bodies[0], ...decoded, types);
  }
}

function format(version, kinds, types) {
  const spell = ([name, { type, flags, dropsZero }]) =>
    [name, type, ...flags, ...(dropsZero ? ['dropsZero'] : [])].join(':');
  const lines = (entries) => entries.map(([key, value]) => `  '${key}': '${value}',`).sort();
  return [
    `// Generated by 'npm run built-in-types' from kube-apiserver ${version} (Apache-2.0). Do not edit.`,
    '// lib/kube/schema/built-in-types.ts reads this, and says what each flag means.',
    `export const BUILT_IN_VERSION = '${version}';`,
    'export const KIND_TYPES: Readonly<Record<string, string>> = {',
    ...lines(kinds.map(({ apiVersion, kind, type }) => [`${apiVersion} ${kind}`, type])),
    '};',
    'export const TYPE_FIELDS: Readonly<Record<string, string>> = {',
    ...lines([...types].map(([name, fields]) => [name, Object.entries(fields).map(spell).join(' ')])),
    '};',
    '',
  ].join('\n');
}

async function main(file) {
  const rules = [{ level: 'Request', users: ['root'], verbs: ['create'] }];
  const plane = new ControlPlane(findPrograms(), {
    files: {
      'audit.json': JSON.stringify({
        apiVersion: 'audit.k8s.io/v1',
        kind: 'Policy',
        omitStages: ['RequestReceived'],
        rules,
      }),
    },
    flags: [
      '--audit-policy-file=audit.json',
      '--audit-log-path=audit.log',
      '--runtime-config=api/all=true',
      '--feature-gates=AllAlpha=true,AllBeta=true',
    ],
  });
  const server = {
    async get(path) {
      const { body } = await plane.request('GET', path);
      return typeof body === 'string' ? JSON.parse(body) : body;
    },
    async decoded(path, body) {
      const id = (await plane.request('POST', path, body)).headers['audit-id'];
      const logged = () =>
        readFileSync(join(plane.folder, 'audit.log'), 'utf8')
          .split('\n')
          .slice(0, -1)
          .find((line) => line.includes(id));
      await plane.until('the audit log', logged);
      return JSON.parse(logged()).requestObject;
    },
  };
  try {
    await plane.start();
    const { kinds, types } = await readTypes(server);
    await findDroppedZeros(server, kinds, types);
    const { major, minor } = await server.get('/version');
    writeFileSync(file, format(`${major}.${parseInt(minor)}`, kinds, types));
  } finally {
    await plane.stop();
  }
}

void main(process.argv[2] ?? join(__dirname, '../imports/built-in-types.ts'));
