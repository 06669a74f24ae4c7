import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeHolder } from '../../naming/holder.ts';
import { listOf } from '../../naming/quote.ts';
import type { Finding, Place, Problem, Report, Skip } from '../report.ts';

export type Format = 'text' | 'json' | 'sarif';

export function exitCodeOf({ objects, findings, problems, skipped }: Report, strict = false): 0 | 1 | 2 {
  if (problems.length > 0) return 2;
  return findings.length > 0 || (strict && (skipped.length > 0 || objects === 0)) ? 1 : 0;
}

export function formatReport(report: Report, format: Format, version: string): string {
  if (format === 'text') return asText(report);
  return JSON.stringify(format === 'json' ? report : asSarif(report, version), null, 2);
}

function sentence({ object, message, entryPoints }: Pick<Finding, 'object' | 'message' | 'entryPoints'>): string {
  const where = entryPoints ? ` Found in ${listOf(entryPoints, 3)}.` : '';
  return `${object === undefined ? '' : `${describeHolder(object)}: `}${message}${where}`;
}

function asText({ objects, entryPoints = [], findings, problems, skipped }: Report): string {
  const at = ({ file, line }: Partial<Place>): string =>
    file === undefined ? '' : `${file}${line ? `:${line}` : ''}: `;
  const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? '' : 's'}`;
  const unread = problems.length === 0 ? '' : `, ${count(problems.length, 'unusable input')}`;
  const unjudged = skipped.length === 0 ? '' : `, ${skipped.length} skipped`;
  const where = entryPoints.length > 1 ? ` in ${entryPoints.length} entry points` : '';
  const lines = [
    ...skipped.map((skip) => `${at(skip)}skipped: ${sentence(skip)} [${skip.reason}]`),
    ...findings.map((finding) => `${at(finding)}${finding.level}: ${sentence(finding)} [${finding.reason}]`),
    ...problems.map((problem) => `${at(problem)}unusable: ${problem.message}`),
    `${count(objects, 'object')} checked${where}: ${count(findings.length, 'finding')}${unread}${unjudged}.`,
  ];
  // Names come from other people's files, and must not move the cursor or start a line of their own.
  return lines.map((line) => line.replace(/\p{Cc}/gu, '?')).join('\n');
}

function asSarif({ findings, problems, skipped }: Report, version: string): object {
  const locations = ({ file, line }: Partial<Place> = {}): object[] | undefined => {
    if (file === undefined) return undefined;
    const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split('/').map(encodeURIComponent).join('/');
    return [{ physicalLocation: { artifactLocation: { uri }, region: line && { startLine: line } } }];
  };
  const rules = [...new Set(findings.map(({ reason }) => reason))].map((id) => ({ id }));
  const notification = (level: string, it: Problem | Skip): object => ({
    level,
    message: { text: sentence(it) },
    locations: locations(it),
  });
  const toolExecutionNotifications = [
    ...problems.map((it) => notification('error', it)),
    ...skipped.map((it) => notification('warning', it)),
  ];
  const results = findings.map((finding) => ({
    ruleId: finding.reason,
    level: finding.level,
    message: { text: sentence(finding) },
    locations: locations(finding),
    relatedLocations: locations(finding.holder),
  }));
  const run = {
    tool: { driver: { name: 'helm-tenancy', version, rules } },
    invocations: [{ executionSuccessful: problems.length === 0, toolExecutionNotifications }],
    results,
  };
  return { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
}
