import { built, changed, crdOf, modesOf, podOf, unwatched, widget, withConversions } from './support';

const TARGETS = { fieldRef: { fieldPath: "metadata.annotations['olm.targetNamespaces']" } };

describe('install modes', () => {
  const converting = () => [...widget(), ...withConversions([crdOf('Gear', 'parts.example.com', 0, ['v1', 'v2'])])];
  const [OWN, SINGLE, MULTI, ALL] = ['OwnNamespace', 'SingleNamespace', 'MultiNamespace', 'AllNamespaces'];

  test.each([
    ['a watch variable', widget(), {}, [OWN, SINGLE, ALL]],
    [
      'a variable for several',
      changed(({ container }) => (container.env[0].name = 'WATCH_NAMESPACES')),
      {},
      [OWN, SINGLE, MULTI, ALL],
    ],
    ['no watch setting', changed(unwatched), {}, [ALL]],
    ['no watch setting, in namespaced scope', changed(unwatched), { scope: 'namespaced' }, [OWN]],
    ['a flag that the options name', changed(unwatched), { watch: { arg: '--namespace' } }, [OWN, SINGLE, ALL]],
    ['the proxy', changed(unwatched), { watch: { proxy: true } }, [OWN, SINGLE]],
    ['namespaced scope', widget(), { scope: 'namespaced' }, [OWN, SINGLE]],
    ['several watched namespaces', widget(), { watch: { namespaces: ['a', 'b'] } }, [OWN, SINGLE, MULTI]],
    ['a conversion webhook', converting(), {}, [ALL]],
  ])('with %s', (_, objects, props, modes) => {
    expect(modesOf(built(objects, {}, props).csv)).toEqual(modes);
  });

  test('a watch flag reads olm.targetNamespaces', () => {
    const { args, env } = podOf(built(changed(unwatched), {}, { watch: { arg: '--namespace' } })).containers[0];

    expect(args).toContain('--namespace=$(OLM_TARGET_NAMESPACES)');
    expect(env).toContainEqual({ name: 'OLM_TARGET_NAMESPACES', valueFrom: TARGETS });
  });

  test.each([[['--watch-namespace=widget-system']], [['--watch-namespace', 'widget-system']]])(
    'the flag %j is replaced',
    (flag) => {
      const { args } = podOf(
        built(
          changed((parts) => (unwatched(parts), (parts.container.args = [...flag, '--other']))),
          {},
          { scope: 'namespaced' },
        ),
      ).containers[0];
      expect(args).toEqual(['--watch-namespace=$(OLM_TARGET_NAMESPACES)', '--other']);
    },
  );

  test('the options can claim one, which wires the variable', () => {
    const output = built(changed(unwatched), { installModes: [OWN] });

    expect(modesOf(output.csv)).toEqual([OWN]);
    expect(podOf(output).containers[0].env).toContainEqual({ name: 'WATCH_NAMESPACE', valueFrom: TARGETS });
    expect(output.documents('install/v0.k8s.yaml')[2].spec).toEqual({ targetNamespaces: ['widget-system'] });
  });

  test('the options cannot claim one that OLM refuses', () => {
    expect(() => built(converting(), { installModes: [OWN, ALL] })).toThrow(
      /only for a bundle whose one mode is AllNamespaces/,
    );
  });
});
