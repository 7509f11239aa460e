import { ApiObject, type ApiObjectMetadata } from 'cdk8s';
import type { IApiEndpoint, IApiResource } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { clone, objectAt, type JsonObject } from '../../base/json';
import { didYouMean } from '../../base/words';
import { pluralOf } from '../../kube/schema/resources';
import { validateOwned } from '../construct/owner';
import { checkPath, type Hook } from '../webhook/options';
import { jsonOf, type Schema } from './schema';

/** A column of `kubectl get`. */
export interface PrinterColumn {
  readonly name: string;
  /** The field to show, such as `.status.phase`. It must be in the schema. */
  readonly jsonPath: string;
  /** @default - the field's type */
  readonly type?: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  /** @default - none */
  readonly description?: string;
  /**
   * Above 0, the column shows only with `-o wide`.
   * @default 0
   */
  readonly priority?: number;
}

export interface CrdVersion {
  /** Such as `v1` or `v1alpha1`. */
  readonly name: string;
  /** @default - there is no `spec` */
  readonly spec?: Schema<unknown, boolean>;
  /** @default - there is no `status` */
  readonly status?: Schema<unknown, boolean>;
  /**
   * Whether the status is written through `/status`.
   * @default - true when there is a `status`
   */
  readonly statusSubresource?: boolean;
  /**
   * The fields behind `/scale`.
   * @default - it cannot be scaled
   */
  readonly scale?: {
    readonly specReplicasPath: string;
    readonly statusReplicasPath: string;
    readonly labelSelectorPath?: string;
  };
  /** @default - kubectl shows the name and the age */
  readonly columns?: readonly PrinterColumn[];
  /** @default true */
  readonly served?: boolean;
  /**
   * Whether objects are stored in this version. Of several versions, exactly one says so.
   * @default - true for the only version
   */
  readonly storage?: boolean;
  /**
   * Marks the version as deprecated, with the warning that its clients get.
   * @default - not deprecated
   */
  readonly deprecated?: string;
}

export interface CrdConversion {
  /** The path at which the manager converts objects. kubebuilder's is `/convert`. */
  readonly path: string;
}

export interface CrdProps {
  /** The API group, such as `example.com`. */
  readonly group: string;
  readonly kind: string;
  readonly versions: readonly CrdVersion[];
  /** @default - none */
  readonly description?: string;
  /** @default - the English plural of the kind, in lower case */
  readonly plural?: string;
  /** @default - none */
  readonly shortNames?: readonly string[];
  /** @default - none */
  readonly categories?: readonly string[];
  /** @default "Namespaced" */
  readonly scope?: 'Namespaced' | 'Cluster';
  /**
   * Has the manager convert between the versions. The operator gains the Service, the certificate and the CA injection for that.
   * @default - the API server changes only `apiVersion`
   */
  readonly conversion?: CrdConversion;
  /** @default - none */
  readonly metadata?: Pick<ApiObjectMetadata, 'labels' | 'annotations'>;
}

type Fail = (cause: string, remedy: string) => never;

const LABEL = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const GROUP = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$/;

/** A CustomResourceDefinition, written as typed schemas. It works alone in a chart, or as a part of an `Operator`. */
export class Crd extends ApiObject implements IApiResource, IApiEndpoint {
  /** The group that it defines, and not that of CustomResourceDefinition. */
  public override readonly apiGroup: string;
  /** The plural of its kind. */
  public readonly resourceType: string;
  /** @internal */
  public readonly storageVersion: string;
  private readonly conversion?: CrdConversion;

  /**
   * Stands for `instanceof`, which cdk8s makes true for every ApiObject.
   * @internal
   */
  public static isCrd(value: unknown): value is Crd {
    return Object.prototype.isPrototypeOf.call(Crd.prototype, value as object);
  }

  constructor(scope: Construct, id: string, props: CrdProps) {
    const fail: Fail = (cause, remedy) => {
      throw new OpsynthError([scope.node.path, id].filter(Boolean).join('/'), cause, remedy);
    };
    super(scope, id, definitionOf(props, fail));
    this.apiGroup = props.group;
    this.resourceType = this.name.split('.')[0]!;
    this.storageVersion = (props.versions.find(({ storage }) => storage) ?? props.versions[0]!).name;
    this.conversion = props.conversion;
    if (!props.conversion) return;
    checkPath(props.conversion.path, this.node.path);
    validateOwned(this, "a Crd with 'conversion'");
  }

  public asApiResource(): IApiResource {
    return this;
  }

  public asNonApiResource(): undefined {
    return undefined;
  }

  /** @internal */
  public hooks(): Hook[] {
    return this.conversion ? [{ type: 'conversion', crd: this.name, path: this.conversion.path }] : [];
  }

  /** cdk8s gives every object its chart's namespace, and a CRD has none. */
  public override toJson(): Record<string, unknown> {
    const json = super.toJson() as { metadata: JsonObject };
    delete json.metadata.namespace;
    return json;
  }
}

function definitionOf(
  props: CrdProps,
  fail: Fail,
): { apiVersion: string; kind: string; metadata: ApiObjectMetadata; spec: JsonObject } {
  const { group, kind, versions = [], shortNames, categories } = props;
  if (!GROUP.test(group ?? '')) {
    fail(`'${group}' is not an API group`, "use a lower-case domain name with a dot, such as 'example.com'");
  }
  if (!/^[A-Z][A-Za-z0-9]{0,58}$/.test(kind ?? '')) {
    fail(`'${kind}' is not a kind`, "use letters and digits, starting with a capital, such as 'Widget'");
  }
  const singular = kind.toLowerCase();
  const plural = props.plural ?? pluralOf(singular);
  const names = versions.map(({ name }) => name);
  for (const name of [plural, ...names, ...(shortNames ?? []), ...(categories ?? [])]) {
    if (!LABEL.test(name ?? '')) {
      fail(
        `the API server refuses the name '${name}'`,
        'use lower-case letters, digits and dashes, starting with a letter',
      );
    }
  }
  if (new Set(names).size < names.length) fail('two versions have one name', 'remove one of them');
  const stored = versions.filter(({ storage }) => storage ?? versions.length === 1);
  if (stored.length !== 1) {
    fail(
      `${stored.length} of its ${versions.length} versions are for storage`,
      "set 'storage: true' on exactly one version",
    );
  }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { ...props.metadata, name: `${plural}.${group}` },
    spec: clone({
      group,
      names: { kind, listKind: `${kind}List`, plural, singular, shortNames, categories },
      scope: props.scope ?? 'Namespaced',
      versions: versions.map((version) => ({ ...versionOf(version, props, fail), storage: version === stored[0] })),
    }),
  };
}

function versionOf(version: CrdVersion, { kind, description }: CrdProps, fail: Fail): JsonObject {
  const { name, spec, status, scale, columns, deprecated } = version;
  const required = [...(spec?.isRequired ? ['spec'] : []), ...(status?.isRequired ? ['status'] : [])];
  const root = clone({
    type: 'object',
    description,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: spec && jsonOf(spec, `${kind} ${name}: spec`),
      status: status && jsonOf(status, `${kind} ${name}: status`),
    },
    required: required.length > 0 ? required : undefined,
  });
  for (const path of Object.values(scale ?? {})) if (path !== undefined) fieldAt(root, path, fail);
  const hasStatus = version.statusSubresource ?? status !== undefined;
  return {
    name,
    served: version.served ?? true,
    deprecated: deprecated === undefined ? undefined : true,
    deprecationWarning: deprecated || undefined,
    schema: { openAPIV3Schema: root },
    subresources: hasStatus || scale ? { status: hasStatus ? {} : undefined, scale } : undefined,
    additionalPrinterColumns: columns?.length ? columns.map((column) => columnOf(column, root, fail)) : undefined,
  };
}

function columnOf(column: PrinterColumn, root: JsonObject, fail: Fail): JsonObject {
  const field = fieldAt(root, column.jsonPath, fail);
  const isDate = field?.format === 'date-time' || /^\.metadata\.\w+Timestamp$/.test(column.jsonPath);
  const inferred = isDate ? 'date' : column.jsonPath === '.metadata.generation' ? 'integer' : String(field?.type);
  return {
    ...column,
    type: column.type ?? (['date', 'integer', 'number', 'boolean'].includes(inferred) ? inferred : 'string'),
  };
}

/** The schema at a JSONPath; undefined where the schema does not say. The server takes a misspelt path, and shows an empty column. */
function fieldAt(root: JsonObject, jsonPath: string, fail: Fail): JsonObject | undefined {
  if (!jsonPath?.startsWith('.')) {
    fail(`the path '${jsonPath}' does not start with a dot`, "write it as '.status.phase'");
  }
  if (jsonPath.startsWith('.metadata.')) return undefined;
  let schema: JsonObject | undefined = root;
  for (const step of jsonPath.match(/\[[^\]]*\]|(?:\\.|[^.[])+/g) ?? []) {
    if (!schema || schema['x-kubernetes-preserve-unknown-fields'] || step === '*' || /^\[['"]/.test(step)) {
      return undefined;
    }
    const next: JsonObject | undefined = step.startsWith('[')
      ? objectAt(schema, 'items')
      : (objectAt(schema, 'properties', step) ?? objectAt(schema, 'additionalProperties'));
    if (!next) {
      fail(
        `the schema has no '${step}' on the path '${jsonPath}'`,
        didYouMean(step, Object.keys(objectAt(schema, 'properties') ?? {})) ?? 'correct the path, or add the field',
      );
    }
    schema = next;
  }
  return schema;
}
