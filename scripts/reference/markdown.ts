/** A page of docs/reference. `source` says what to edit instead. */
export function page(title: string, source: string, ...blocks: string[]): string {
  return `${[`<!-- Generated from ${source} by \`make generate\`. Do not edit. -->`, `# ${title}`, ...blocks].join('\n\n')}\n`;
}

export function table(heads: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(heads), `|${'---|'.repeat(heads.length)}`, ...rows.map(line)].join('\n');
}

export const code = (text: string): string => `\`${text}\``;

/** For text that was written for a terminal, in which Markdown would take `<name>` for a tag and `*` for emphasis. */
export const plain = (text: string): string => text.replace(/[<*]/g, '\\$&');
