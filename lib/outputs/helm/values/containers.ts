/** The values of one container. */
import { listAt, objectsAt, setKey, type JsonObject } from '../../../base/json';
import { formatImage, parseImage } from '../../../kube/images/image-reference';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { ChartDraft, DraftForm } from '../draft';
import { quoted } from '../template/marks';
import { Action, Block, when } from '../template/tree';
import { extendList, itemsOf, replaceable, sharedDefault } from './fields';
import { listOf, SCALAR, type Section } from './values';

export interface ContainerForm {
  readonly form: DraftForm;
  readonly container: JsonObject;
}

/** @param label what tells this container from all others, in the name of a template */
export function addContainerValues(
  chart: ChartDraft,
  section: Section,
  forms: readonly ContainerForm[],
  label: string,
): void {
  const { helpers } = chart;
  const containers = forms.map(({ container }) => container);
  addImage(chart, section, containers);
  replaceable(chart, section, containers, 'resources', {
    key: 'resources',
    about: "The container's requests and limits.",
  });
  replaceable(chart, section, containers, 'mapping', {
    key: 'securityContext',
    about: "The container's security context.",
  });

  const args = section.add('extraArgs', {
    about: "Arguments to add after the container's own.",
    default: [],
    schema: { type: ['array', 'null'], items: SCALAR },
  });
  extendList(containers, 'args', args, when(`range ${args}`, new Action(helpers.call('quote'))));
  const mounts = section.add('volumeMounts', {
    about: "Mounts to add to the container's own.",
    default: [],
    schema: listOf('name', 'mountPath'),
  });
  extendList(containers, 'volumeMounts', mounts, itemsOf(chart, mounts));
  const sources = section.add('envFrom', {
    about: "ConfigMaps and Secrets to take variables from, after the container's own.",
    default: [],
    schema: listOf(),
  });
  extendList(containers, 'envFrom', sources, itemsOf(chart, sources));
  // Of init containers, only a sidecar may have probes.
  const runs = ({ form, container }: ContainerForm): boolean =>
    container.restartPolicy === 'Always' || listAt(podSpecOf(form.tree), 'containers').includes(container);
  for (const probe of forms.every(runs) ? ['liveness', 'readiness', 'startup'] : []) {
    replaceable(chart, section, containers, 'mapping', {
      key: `${probe}Probe`,
      about: `The container's ${probe} probe.`,
    });
  }

  const variable = {
    type: 'object',
    required: ['name'],
    additionalProperties: false,
    properties: { name: { type: 'string' }, value: SCALAR, valueFrom: { type: 'object' } },
  };
  const about =
    'Variables to add, each with a name and a value or valueFrom. One that the container has already is replaced.';
  const extra = section.add('extraEnv', { about, default: [], schema: { type: ['array', 'null'], items: variable } });
  const define = `${chart.name}.${label}.env`;
  const hasOwn = containers.some((container) => listAt(container, 'env').length > 0);
  const merged = helpers.call('env', `(dict ${hasOwn ? `"own" (include ${quoted(define)} .) ` : ''}"extra" ${extra})`);
  for (const { form, container } of forms) {
    const own = listAt(container, 'env');
    if (hasOwn) setKey(form.defines, define, { env: own });
    container.env = when(`with ${merged}`, new Block('.'), own.length > 0 ? undefined : container.env);
  }
}

function addImage(chart: ChartDraft, parent: Section, containers: readonly JsonObject[]): void {
  const section = parent.section('image');
  const shared = sharedDefault(containers, 'image', chart.marks);
  const text = typeof shared === 'string' ? shared : '';
  const { host, path, tag = '', digest = '' } = parseImage(text) ?? { path: text };
  const isAppVersion = parent === chart.values && tag === chart.appVersion;
  const mentions = containers.flatMap((container) => mentionsOf(text, container));
  const following = mentions.length > 0 ? ' Variables and arguments that name this image follow it.' : '';
  const repository = section.add('repository', {
    about: text
      ? `The image, without tag or digest.${following}`
      : "The image, without tag or digest. While this is empty, the template's own image is used.",
    default: formatImage({ host, path }),
    schema: { type: 'string', ...(text ? { minLength: 1 } : {}) },
    required: true,
  });
  section.add('registry', {
    about: "A registry to use in place of the repository's own, such as a mirror.",
    default: '',
    schema: { type: ['string', 'null'] },
  });
  section.add('tag', {
    about: isAppVersion ? "The image's tag. Empty means the chart's appVersion." : "The image's tag.",
    default: isAppVersion ? '' : tag,
    schema: { type: ['string', 'integer'] },
    required: true,
  });
  section.add('digest', {
    about: `A digest such as sha256:..., which pins the image.${digest ? ' This one is left out when the tag is changed.' : ''}`,
    default: digest,
    schema: { type: 'string' },
    required: true,
  });
  const built = `"tag" ${isAppVersion ? '.Chart.AppVersion' : quoted(tag)}${digest ? ` "digest" ${quoted(digest)}` : ''}`;
  const imageAfter = (flag: string): Action =>
    new Action(
      chart.helpers.call('image', `(dict "image" ${section.expression} ${built}${flag && ` "flag" ${quoted(flag)}`})`),
    );
  const image = imageAfter('');
  for (const container of containers) container.image = text ? image : when(`if ${repository}`, image, container.image);
  for (const { flag, set } of mentions) set(imageAfter(flag));
  replaceable(chart, section, containers, 'text', {
    key: 'pullPolicy',
    field: 'imagePullPolicy',
    about: 'Always, IfNotPresent or Never. Empty leaves it to Kubernetes.',
  });
}

/** Where a container is told its own image, with which an operator starts helpers that must be of its own version. */
function mentionsOf(image: string, container: JsonObject): { flag: string; set: (action: Action) => void }[] {
  // A bare name, such as `manager`, may mean anything.
  if (!/[/:]/.test(image)) return [];
  const variables = objectsAt(container, 'env')
    .filter(({ value }) => value === image)
    .map((variable) => ({ flag: '', set: (action: Action): void => void (variable.value = action) }));
  const words = [listAt(container, 'command'), listAt(container, 'args')].flatMap((list) =>
    list.flatMap((word, index) => {
      const flag = /^-[\w.-]+=/.exec(String(word))?.[0] ?? '';
      return word === flag + image ? [{ flag, set: (action: Action): void => void (list[index] = action) }] : [];
    }),
  );
  return [...variables, ...words];
}
