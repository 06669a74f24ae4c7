// The built program under V8's profiler, which runs from one SIGUSR2 to the next and saves to the lab's folder.
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { PROGRAM } from '../lab/tools.ts';

async function profileBetweenSignals(): Promise<void> {
  const session = new Session();
  session.connect();
  await once(process, 'SIGUSR2');
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  await once(process, 'SIGUSR2');
  const { profile } = await session.post('Profiler.stop');
  const path = join(homedir(), 'profile.json');
  writeFileSync(`${path}.part`, JSON.stringify(profile));
  renameSync(`${path}.part`, path);
}

await Promise.all([profileBetweenSignals(), import(PROGRAM)]);
