import { printable, startOf } from '../naming/quote.ts';

/** Room for a namespace and an object's name. One tenant's longer text must not widen every row. */
const MAX_CELL = 130;

/** Columns as kubectl prints them, by heading. A cell with nothing to say is a dash. */
export function table<T>(rows: T[], columns: Record<string, (row: T) => string | number | undefined>): string {
  const cellsOf = (row: T): string[] =>
    Object.values(columns).map((cell) => printable(startOf(String(cell(row) ?? '') || '-', MAX_CELL)));
  const lines = [Object.keys(columns), ...rows.map(cellsOf)];
  const widths = Object.keys(columns).map((_, at) =>
    lines.reduce((most, it) => Math.max(most, it[at]?.length ?? 0), 0),
  );
  return lines
    .map((cells) =>
      cells
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
