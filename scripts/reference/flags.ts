import type { Command } from 'commander';
import { createProgram } from '../../src/cli/program.ts';
import { code, page, plain, table } from './markdown.ts';

function sectionOf(command: Command): string[] {
  const help = command.createHelp();
  const rows = [
    ...help.visibleArguments(command).map((it) => [code(help.argumentTerm(it)), plain(help.argumentDescription(it))]),
    ...command.options.filter((it) => !it.hidden).map((it) => [code(it.flags), plain(help.optionDescription(it))]),
  ];
  return [
    `## ${command.name()}`,
    code(help.commandUsage(command)),
    plain(command.description()),
    table(['Argument or flag', 'Meaning'], rows),
  ];
}

export function flagsPage(): string {
  const intro =
    '`helm-tenancy COMMAND --help` prints the same text. Each command also runs as `kubectl tenancy COMMAND`.';
  return page('Commands and flags', 'src/cli', intro, ...createProgram('helm-tenancy').commands.flatMap(sectionOf));
}
