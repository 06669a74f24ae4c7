const READ_BUFFER_BYTES = 4096;

/**
 * Helm 4.0 to 4.2 drop a values file's last line if it fills their read buffer and no line break ends it. A shorter
 * line is left alone, because Helm 3 and Tiller would read the added break as part of a final block scalar.
 */
export function withLastLineEnded(text: string): string {
  return Buffer.byteLength(text.slice(text.lastIndexOf('\n') + 1)) >= READ_BUFFER_BYTES ? `${text}\n` : text;
}
