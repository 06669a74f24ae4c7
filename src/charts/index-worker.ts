import { parentPort, workerData } from 'node:worker_threads';
import { parseIndex } from './index-parser.ts';

parentPort?.postMessage(parseIndex(workerData as Uint8Array));
