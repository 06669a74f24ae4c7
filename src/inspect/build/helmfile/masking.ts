/** Stands for what a template would write. It is a plain YAML scalar, and `isUnresolved` knows it. */
export const HIDDEN = '<TEMPLATE>';

/** A Go template made into YAML without being run. Every line keeps its number. */
export interface Masked {
  text: string;
  /** For each line, the branch of an `if`, `with`, `range` or `define` that it is in, or 0 for none. */
  branches: number[];
  /** The lines at which an action may write whole releases, or files to include. */
  insertions: number[];
  /** Whether any action stands on a line of its own, so that the text need not be valid YAML. */
  hasStructure: boolean;
}

const ACTION = /\{\{(?:-?\s*\/\*.*?(?:\*\/\s*-?\}\}|$)|(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|[^"`{])*?\}\})/gs;
/** The actions that write nothing themselves: keywords, comments and assignments. */
const CONTROL = /^\{\{-?\s*(?:(if|with|range|define|block|else|end|break|continue|fail)\b|\/\*|\$\w*\s*:?=)/;
/** Takes an action's place until its line is masked. No text that was read has a NUL. */
const MARK = '\0';
const MAX_INDENT = 256;
const LISTS = ['releases', 'helmfiles', 'bases'];

export function maskTemplate(template: string): Masked {
  const actions = (template.match(ACTION) ?? []).values();
  const masked: Masked = { text: '', branches: [0], insertions: [], hasStructure: false };
  const open: number[] = [];
  const outline = new Outline();
  for (const marked of template.replace(ACTION, MARK).split('\n')) {
    const number = masked.branches.length;
    const [start = '', ...pieces] = marked.split(MARK);
    const own = pieces.map(() => actions.next().value ?? '');
    let [line, branch] = [start, open.at(-1) ?? 0];
    for (const [index, action] of own.entries()) {
      const [isControl, keyword = ''] = CONTROL.exec(action) ?? [];
      const opens = /^(if|with|range|define|block|else)$/.test(keyword);
      if (keyword === 'end' || keyword === 'else') open.pop();
      if (opens) open.push(number);
      if (isControl && line.trim() === '') [branch, masked.hasStructure] = [open.at(-1) ?? 0, true];
      // A branch that starts inside a line makes the value there uncertain.
      else if (!isControl || opens) line += HIDDEN;
      line += pieces[index];
    }
    if (line.trimStart().startsWith(HIDDEN) && /^\s*(#|$)/.test(line.replaceAll(HIDDEN, ''))) {
      masked.hasStructure = true;
      const indent = Math.min(Number(/indent\s+(\d+)/.exec(own.join())?.[1] ?? line.indexOf(HIDDEN)), MAX_INDENT);
      const writes = outline.writtenAt(indent);
      if (writes === 'items') masked.insertions.push(number);
      line = writes === 'fields' ? `${' '.repeat(indent)}${HIDDEN}: ${HIDDEN}` : '';
    }
    outline.add(line);
    for (const text of [line, ...own.join().split('\n').slice(1).fill('')]) {
      masked.text += `${text}\n`;
      masked.branches.push(branch);
    }
  }
  return masked;
}

/** The keys and list items that are open at a line, told by indentation alone. */
class Outline {
  #open: { indent: number; key: string }[] = [];

  add(line: string): void {
    const [, spaces = '', dash = '', key] = /^( *)(- +|-$)?([^\s#:]+)?/.exec(line) ?? [];
    // A list may be indented no further than its key, and is still inside it.
    if (dash !== '') this.#enter(spaces.length + 0.5, '-');
    if (key !== undefined) this.#enter(spaces.length + dash.length, key);
  }

  /** What an action on a line of its own may write at this indentation, if it bears on any release's name. */
  writtenAt(indent: number): 'items' | 'fields' | undefined {
    const [top, ...inner] = this.#open.filter((it) => it.indent < indent).map(({ key }) => key);
    if (top === undefined || (inner.length === 0 && LISTS.includes(top))) return 'items';
    const inRelease = inner.length === 1 && (top === 'releases' || top === 'templates');
    return inRelease || (inner.length === 0 && top === 'helmDefaults') ? 'fields' : undefined;
  }

  #enter(indent: number, key: string): void {
    this.#open = [...this.#open.filter((it) => it.indent < indent), { indent, key }];
  }
}
