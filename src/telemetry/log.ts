import { type DestinationStream, type Logger, pino } from 'pino';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

let stamped = { at: 0, text: '' };

/** Formatting the date is a third of what a line costs, and under load several lines share a millisecond. */
function timestamp(): string {
  const at = Date.now();
  if (at !== stamped.at) stamped = { at, text: pino.stdTimeFunctions.isoTime() };
  return stamped.text;
}

/** JSON lines. Log errors by their message only: a serialised error can carry a request body. */
export function createLogger(component: string, level: LogLevel, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: { component },
      timestamp,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination,
  );
}
