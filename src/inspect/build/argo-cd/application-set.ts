import { isRecord } from '../../../api/object.ts';
import { messageOf } from '../../../kube/errors.ts';
import { parseLikeGo } from '../../../manifest/go-yaml.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import type { Entry } from '../../read/documents.ts';
import type { Follower } from '../context.ts';
import { merged } from '../merged.ts';
import { Generators, optionsOf } from './generators.ts';
import { type Parameters, render, renderText } from './parameters.ts';

export const APPLICATION_SET: Follower = {
  type: 'argoproj.io/ApplicationSet',
  leadsOn: () => true,
  // No Secret has an empty name, so a set waits for everything else, which may register clusters.
  needs: () => [{ type: 'Secret', namespace: undefined, name: '' }],
  follow(set, context) {
    const { spec } = set.value;
    const goTemplate = valueAt(spec, 'goTemplate') === true;
    const generators = new Generators(set, goTemplate, context);
    const application = (template: unknown, parameters: Parameters): Entry[] => {
      const rendered = render(template, parameters, goTemplate);
      try {
        const patched = merged(rendered, patchOf(textAt(spec, 'templatePatch'), parameters, goTemplate));
        const metadata = { namespace: textAt(set.value, 'metadata', 'namespace') };
        const value = merged(patched, { apiVersion: set.value['apiVersion'], kind: 'Application', metadata });
        return [{ value, place: set.place }];
      } catch (error) {
        context.skip('Template', `its templatePatch cannot be rendered: ${messageOf(error)}.`);
        return [];
      }
    };
    return listAt(spec, 'generators').flatMap((generator) => {
      // In a generator's template, the CRD requires fields that people leave empty.
      const own = withoutEmpty(valueAt(optionsOf(generator), 'template'));
      const template = merged(valueAt(spec, 'template'), own);
      return generators.run(generator).flatMap((parameters) => application(template, parameters));
    });
  },
};

function patchOf(template: string | undefined, parameters: Parameters, goTemplate: boolean): unknown {
  if (template === undefined) return {};
  const parsed = parseLikeGo(renderText(template, parameters, goTemplate));
  if (parsed === undefined) throw new Error('the result is not YAML');
  return parsed.value;
}

function withoutEmpty(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const filled = Object.entries(value).filter(([, item]) => item !== '');
  return Object.fromEntries(filled.map(([key, item]) => [key, withoutEmpty(item)]));
}
