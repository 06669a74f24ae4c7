import { unicodeEscapes } from '../api/json.ts';

/** Control characters, and those that are invisible or turn the direction of text round. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Tenants' text in a message: on one line, and of bounded length. */
export function quote(text: string): string {
  return printable(JSON.stringify(text.length > 100 ? `${startOf(text, 100)}...` : text));
}

/** Spells out the characters that could make a message read as something else. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, unicodeEscapes);
}

/** At most `length` UTF-16 units. Half of a surrogate pair would not read back from the API server as it was written. */
export function startOf(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
}

/** The first few, and how many more there are. */
export function listOf(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
