import type { Skip } from '../report.ts';

interface Tool {
  /** Worded to follow "the releases of". */
  name: string;
  files: RegExp;
  /** All must be in the text. The first is where the releases are. */
  signs: RegExp[];
}

const YAML = /\.(ya?ml|json|gotmpl|tmpl|tpl)$|^<stdin>$/;
const key = (name: string, indent = '[ \\t-]*'): RegExp => new RegExp(`^${indent}["']?(${name})["']? *:`, 'm');

/** Tools that install Helm releases from files which are not followed. */
const TOOLS: Tool[] = [
  { name: "Terraform's helm_release", files: /\.(tf|tofu)$/, signs: [/^[ \t]*resource\s+"?helm_release\b/m] },
  { name: "Terraform's helm_release", files: /\.(tf|tofu)\.json$/, signs: [/"helm_release"\s*:/] },
  { name: 'Skaffold', files: YAML, signs: [key('releases'), /apiVersion["']?: *["']?skaffold\//] },
  { name: 'Helmsman', files: YAML, signs: [key('apps', ''), key('namespaces|helmRepos', ''), key('chart')] },
  { name: 'Helmsman', files: /\.toml$/, signs: [/^[ \t]*\[apps[.\]]/m, /^[ \t]*chart *=/m] },
  { name: 'Helmwave', files: /(^|\/)helmwave[^/]*$/, signs: [key('releases', '')] },
  { name: 'DevSpace', files: /(^|\/)devspace[^/]*$/, signs: [key('helm'), key('deployments', '')] },
  { name: "Ansible's helm module", files: YAML, signs: [key('chart_ref'), key('[\\w.]*helm')] },
  { name: 'Tilt', files: /(^|\/)Tiltfile$/, signs: [/^[ \t]*helm_(resource|remote)\(/m] },
];

export function otherToolSkips(file: string, text: string): Skip[] {
  return TOOLS.filter(({ files, signs }) => files.test(file) && signs.every((sign) => sign.test(text))).map(
    ({ name, signs: [first = /^/] }) => ({
      file,
      line: text.slice(0, text.search(first)).split(/\r\n?|\n/).length,
      reason: 'NotFollowed',
      message: `the releases of ${name} are not judged.`,
    }),
  );
}
