import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heap for the machine, and would let a process that keeps little grow to several times what it needs.
 * Set here rather than in the manifests, so that it holds however the program is started.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  // These compilers' threads never give back what they allocate. Hot JavaScript is still optimised, by TurboFan.
  setFlagsFromString('--no-maglev');
  setFlagsFromString('--no-wasm-dynamic-tiering');
  setFlagsFromString('--no-wasm-tier-up');
}
