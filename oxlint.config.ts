import { readdirSync } from 'node:fs';
import { defineConfig } from 'oxlint';

/** A folder of src imports only from the rows below it. docs/architecture.md says what each is for. */
const ROWS = [
  ['cli'],
  ['webhook', 'reconciler', 'inspect', 'operate'],
  ['governor', 'monitor', 'reports'],
  ['keeper', 'releases'],
  ['engines', 'claims', 'records'],
  ['deployer'],
  ['plan'],
  ['manifest'],
  ['charts', 'certs', 'tiller', 'runtime', 'replicas'],
  ['policy'],
  ['naming', 'kube', 'sandbox'],
  ['api', 'async', 'telemetry'],
];

/** The webhook faces the network, so it loads nothing that runs Helm or downloads. */
const NOT_FOR_WEBHOOK = ['releases', 'engines', 'deployer', 'plan', 'charts', 'sandbox'];

/** One entry for each depth of file, since `../tiller` is another folder from `engines/` than from `engines/helm/`. */
function layerRules(folder: string) {
  const row = ROWS.findIndex((folders) => folders.includes(folder));
  if (row === -1) throw new Error(`src/${folder} has no row in oxlint.config.ts`);
  const above = [...ROWS.slice(0, row + 1).flat(), ...(folder === 'webhook' ? NOT_FOR_WEBHOOK : [])];
  const message = `src/${folder} imports only from the rows below it in oxlint.config.ts.`;
  return [0, 1, 2].map((depth) => {
    const group = above.map((other) => `${'../'.repeat(depth + 1)}${other}/**`);
    const rule: ['error', object] = ['error', { patterns: [{ group, message }] }];
    return { files: [`src/${folder}/${'*/'.repeat(depth)}*.ts`], rules: { 'no-restricted-imports': rule } };
  });
}

export default defineConfig({
  plugins: ['typescript', 'oxc', 'import', 'vitest'],
  categories: { correctness: 'error' },
  rules: {
    eqeqeq: 'error',
    'import/no-cycle': 'error',
    // An import that is only for its types must not load the module.
    'typescript/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
    'typescript/no-import-type-side-effects': 'error',
    'typescript/no-floating-promises': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    'vitest/require-to-throw-message': 'off',
    'vitest/valid-expect': ['error', { maxArgs: 2 }],
  },
  overrides: [
    {
      files: ['src/**'],
      rules: { 'typescript/no-explicit-any': 'error', 'typescript/no-non-null-assertion': 'error' },
    },
    ...readdirSync(new URL('src', import.meta.url)).flatMap(layerRules),
  ],
});
