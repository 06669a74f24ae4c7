import { quote } from '../../../naming/quote.ts';
import { FUNCTIONS, fieldOf, isTruthy } from './template-functions.ts';

/** Go's text/template, as far as ApplicationSets use it. Anything else throws, so that no name is guessed. */
export function renderGoTemplate(template: string, data: unknown): string {
  const parts = template.split(ACTION).map((part, index, all): Part => {
    if (index % 2 === 1) return /^-?\s*\/\*/.test(part) ? '' : (part.replace(/^-\s|\s-$/g, '').match(TOKEN) ?? []);
    const text = /^-\s/.test(all[index + 1] ?? '') ? part.trimEnd() : part;
    return /\s-$/.test(all[index - 1] ?? '') ? text.trimStart() : text;
  });
  const body = parseBody(parts);
  if (parts.length > 0) throw new Error('an end or else has no block');
  return body({ dot: data, variables: new Map([['$', { value: data }]]) });
}

const ACTION = /\{\{((?:"(?:[^"\\]|\\.)*"|`[^`]*`|[^"`])*?)\}\}/s;
const TOKEN = /"(?:[^"\\]|\\.)*"|`[^`]*`|:=|\)(?:\.\w+)*|[(|,=]|[^\s(|,=):]+/g;

/** Literal text, or the tokens of an action. */
type Part = string | string[];
/** A block copies the map and shares the variables, so `:=` ends with the block and `=` outlasts it. */
type Scope = { dot: unknown; variables: Map<string, { value: unknown }> };
type Render = (scope: Scope) => string;

/** Takes parts from the front, up to the `else` or `end` of the enclosing block. */
function parseBody(parts: Part[]): Render {
  const steps: Render[] = [];
  for (let part = parts[0]; part !== undefined; part = parts[0]) {
    if (typeof part !== 'string' && (part[0] === 'else' || part[0] === 'end')) break;
    parts.shift();
    steps.push(parseStep(part, parts));
  }
  return (scope) => steps.map((step) => step(scope)).join('');
}

function parseStep(part: Part, parts: Part[]): Render {
  if (typeof part === 'string') return () => part;
  const [first = '', second, ...rest] = part;
  if (['if', 'with', 'range'].includes(first)) return parseBlock(part, parts);
  if (second !== ':=' && second !== '=') return (scope) => print(evaluate([...part], scope));
  return (scope) => {
    const value = evaluate([...rest], scope);
    if (second === ':=') scope.variables.set(first, { value });
    else variableOf(first, scope).value = value;
    return '';
  };
}

function variableOf(name: string, { variables }: Scope): { value: unknown } {
  const variable = variables.get(name);
  if (variable === undefined) throw new Error(`the variable ${quote(name)} is not defined`);
  return variable;
}

function parseBlock([keyword, ...head]: string[], parts: Part[]): Render {
  const body = parseBody(parts);
  const otherwise = parseElse(parts);
  const declaration = head.indexOf(':=');
  const [valueName = '', keyName = ''] = head
    .slice(0, Math.max(declaration, 0))
    .filter((it) => it !== ',')
    .reverse();
  return (scope) => {
    const value = evaluate(head.slice(declaration + 1), scope);
    const variablesWith = (item: unknown, key?: unknown): Scope['variables'] =>
      new Map(scope.variables).set(valueName, { value: item }).set(keyName, { value: key });
    const enter = (item: unknown, key?: unknown): string =>
      body({ dot: keyword === 'if' ? scope.dot : item, variables: variablesWith(item, key) });
    if (!isTruthy(value)) return otherwise({ dot: scope.dot, variables: variablesWith(value) });
    if (keyword !== 'range') return enter(value);
    if (Array.isArray(value)) return value.map(enter).join('');
    if (typeof value !== 'object' || value === null) throw new Error('range needs a list or a map');
    return Object.keys(value)
      .sort()
      .map((key) => enter(fieldOf(value, key), key))
      .join('');
  };
}

function parseElse(parts: Part[]): Render {
  const [keyword, ...chained] = parts.shift() ?? [];
  if (keyword === 'end') return () => '';
  if (keyword === 'else' && chained.length > 0) return parseBlock(chained, parts);
  const body = parseBody(parts);
  if (parts.shift()?.[0] !== 'end') throw new Error('a block has no end');
  return body;
}

/** Takes a pipeline's tokens from the front, up to the parenthesis that closes it. */
function evaluate(tokens: string[], scope: Scope, piped: unknown[] = []): unknown {
  const name = Object.hasOwn(FUNCTIONS, tokens[0] ?? '') ? tokens.shift() : undefined;
  const args: unknown[] = [];
  while (tokens[0] !== undefined && tokens[0] !== '|' && !tokens[0].startsWith(')')) args.push(operand(tokens, scope));
  args.push(...piped);
  if (name === undefined && args.length !== 1) throw new Error('an action has no function');
  const result = name === undefined ? args[0] : FUNCTIONS[name]?.(...args);
  if (tokens[0] !== '|') return result;
  tokens.shift();
  return evaluate(tokens, scope, [result]);
}

function operand(tokens: string[], scope: Scope): unknown {
  const token = tokens.shift() ?? '';
  const fieldsOf = (value: unknown, chain: string): unknown => {
    if (!/^[$)]?\w*(\.\w+)*$/.test(chain)) throw new Error(`${quote(chain)} is not a field`);
    return chain.split('.').slice(1).reduce(fieldOf, value);
  };
  if (token === '(') return fieldsOf(evaluate(tokens, scope), tokens.shift() ?? '');
  if (token === '.') return scope.dot;
  if (token.startsWith('.')) return fieldsOf(scope.dot, token);
  if (token.startsWith('$')) return fieldsOf(variableOf(token.replace(/\..*/, ''), scope).value, token);
  if (token.startsWith('`')) return token.slice(1, -1);
  if (/^("|-?\d|true$|false$)/.test(token)) return JSON.parse(token);
  throw new Error(`the function ${quote(token)} is not supported`);
}

function print(value: unknown): string {
  if (value === undefined || value === null) return '<no value>';
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return String(value);
  throw new Error('a list or a map cannot be printed');
}
