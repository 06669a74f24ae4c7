import { parseAllDocuments, visit } from 'yaml';

const HIDDEN = '[value]';
const NOT_SECRET = /^(true|false|null|.{0,2})$/is;

function scalarsOf(text: string): string[] {
  const scalars: string[] = [];
  for (const document of parseAllDocuments(text, { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' })) {
    visit(document, {
      Scalar(key, node) {
        if (key !== 'key') scalars.push(String(node.value));
      },
    });
  }
  return scalars;
}

/** The ways in which templates and Go's errors spell a value. */
function spellings(value: string): string[] {
  const quoted = JSON.stringify(value).slice(1, -1);
  const htmlSafe = quoted.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  const lines = value.split('\n').map((line) => line.trim());
  return [
    value,
    quoted,
    htmlSafe,
    JSON.stringify(quoted).slice(1, -1),
    Buffer.from(value).toString('base64'),
    ...lines,
  ];
}

/** Takes the scalars of `valuesTexts` out of a message from Helm or the API server, either of which may quote them. */
export function redact(message: string, valuesTexts: string[]): string {
  const lower = message.toLowerCase();
  const secrets = valuesTexts
    .flatMap(scalarsOf)
    .filter((value) => !NOT_SECRET.test(value))
    .flatMap(spellings)
    .filter((spelling) => !NOT_SECRET.test(spelling) && lower.includes(spelling.toLowerCase()))
    .sort((a, b) => b.length - a.length);
  // A short value is hidden only as a whole word, or "app" would garble "apply".
  const patterns = [...new Set(secrets)].map((secret) => {
    const literal = secret.replace(/[^\w\s]/g, '\\$&');
    return secret.length < 6 ? `(?<![a-z0-9])${literal}(?![a-z0-9])` : literal;
  });
  const hidden = patterns.length === 0 ? message : message.replace(new RegExp(patterns.join('|'), 'gi'), HIDDEN);
  // These quote what a template made of a value, which no list of spellings can foresee.
  return hidden
    .replace(/((?:Invalid|Unsupported|Duplicate) value: )"(?:[^"\\]|\\.)*"/g, `$1"${HIDDEN}"`)
    .replace(/(cannot unmarshal !!\w+ )`[^`]*`/g, `$1${HIDDEN}`);
}
