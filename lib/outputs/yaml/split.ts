/** A namespaced install in two halves: what a cluster administrator applies, and what a namespace's admin does. */
import { stringsAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import type { Reporter } from '../../diagnostics/report';
import { about } from '../../kube/object/about';
import {
  clientConfigsOf,
  groupOf,
  isKind,
  isWebhookConfiguration,
  nameOf,
  type Manifest,
} from '../../kube/object/manifest';
import { visitText } from '../../kube/object/text';
import { refusedBy } from '../../kube/ordering/admission';
import type { PolicyRule } from '../../kube/rbac/rules';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Rendering } from '../../operator/pipeline/rendering';
import { halvesOf, type Halves } from '../../operator/tenant/halves';
import { commands, paragraphs } from '../markdown';
import { manifestFile, type Files } from '../output';
import type { KustomizeBases } from './kustomize';

const ADMIN_FILE = 'split/admin.k8s.yaml';
const TENANT_FILE = 'split/tenant.k8s.yaml';

export function splitFiles(rendering: Rendering, bases: KustomizeBases, reporter: Reporter): Files {
  const halves = halvesOf(rendering);
  const granted = describeAdminHalf(halves, rendering);
  granted.forEach((lines) => reporter.detail(lines));
  for (const object of halves.admin.filter((one) => servesOneTenant(one, rendering))) {
    const cause = `every tenant's ${ADMIN_FILE} holds an object of this name, and this one refers to '${rendering.namespace}', so it serves only the tenant that was installed last`;
    reporter.warn({
      id: 'split-object-shared',
      ...about(object),
      cause,
      remedy: 'before a second tenant installs, patch it to suit both, or give each tenant an object of its own',
    });
  }
  warnOfWebhooks(halves, reporter);
  return new Map([
    [ADMIN_FILE, manifestFile(halves.admin)],
    [TENANT_FILE, manifestFile(halves.tenant)],
    ...bases.part('split/admin/', 'admin.k8s.yaml', halves.admin),
    ...bases.part('split/tenant/', 'tenant.k8s.yaml', halves.tenant),
    ['split/README.md', readmeOf(rendering, granted)],
  ]);
}

function readmeOf({ name, namespace }: Rendering, granted: readonly string[]): string {
  return paragraphs([
    `# ${name} in two parts`,
    `A cluster administrator applies the first file. Anyone with the \`admin\` role in the namespace \`${namespace}\` can then apply the second.`,
    commands([`kubectl apply --server-side -f admin.k8s.yaml`, `kubectl apply --server-side -f tenant.k8s.yaml`]),
    'The folders `admin` and `tenant` hold the same objects as kustomize bases, for overlays.',
    granted.length > 0 &&
      "Read this before you apply the first file. A namespace's admin can act as any of its ServiceAccounts, so their rights are the tenant's too.",
    ...granted.map((text) => commands(text.split('\n'))),
  ]);
}

/** What the administrator is asked for beyond cluster-scoped objects: a paragraph on rights, and one on objects. */
function describeAdminHalf({ admin, lacking }: Halves, { namespace }: Rendering): string[] {
  const rights = unique(lacking.map(({ role }) => role)).flatMap((role) => [
    nameOf(role),
    ...lacking.filter((one) => one.role === role).map(({ rule }) => `  ${describeRule(rule)}`),
  ]);
  const others = admin.filter(
    (object) => object.metadata.namespace === namespace && !isKind(object, 'Role', 'RoleBinding'),
  );
  const paragraph = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [[`${ADMIN_FILE} ${title}:`, ...lines].join('\n  ')] : [];
  return [
    ...paragraph("grants these rights, which a namespace's admin lacks", rights),
    ...paragraph("holds these objects, which a namespace's admin cannot create", others.map(nameOf)),
  ];
}

/** `get, update on pods/status, leases.coordination.k8s.io`. */
function describeRule(rule: PolicyRule): string {
  const qualified = (name: string, group: string): string =>
    name.replace(/^[^/]*/, (plural) => (group ? `${plural}.${group}` : plural));
  const resources = stringsAt(rule, 'apiGroups').flatMap((group) =>
    stringsAt(rule, 'resources').map((name) => qualified(name, group)),
  );
  const names = stringsAt(rule, 'resourceNames');
  return `${stringsAt(rule, 'verbs').join(', ')} on ${resources.join(', ')}${names.length > 0 ? ` named ${names.join(', ')}` : ''}`;
}

/** An APIService, or a CRD with a conversion webhook, has had its own warning. */
function servesOneTenant(object: Manifest, { namespace }: Rendering): boolean {
  const { name, namespace: home } = object.metadata;
  if (home === namespace || name.includes(namespace) || clientConfigsOf(object).length > 0) return false;
  let named = false;
  visitText(object, (text, path) => {
    const whole = text === namespace && path.at(-1) === 'namespace';
    named ||=
      whole || text.includes(`.${namespace}.svc`) || (path[1] === 'annotations' && text.startsWith(`${namespace}/`));
  });
  return named;
}

/** The whole install creates its webhooks last. In halves they come first, while nothing answers them. */
function warnOfWebhooks({ admin, tenant }: Halves, { warn }: Reporter): void {
  for (const configuration of admin.filter(isWebhookConfiguration)) {
    const blocked = refusedBy([configuration], tenant, admin);
    if (blocked.length === 0) continue;
    const cause = `this webhook is applied before the manager that answers it, so it refuses ${listed(blocked.map(nameOf), 3)} in ${TENANT_FILE}`;
    const stops = blocked.some((object) => isBuiltInGroup(groupOf(object)) || isKind(object, 'Certificate'));
    const remedy = stops
      ? "leave the operator's own namespace out of 'watch.namespaces', or apply this object after that file"
      : 'apply that file again once the manager is ready';
    warn({ id: 'split-webhook-blocks-tenant', stops, ...about(configuration), cause, remedy });
  }
}
