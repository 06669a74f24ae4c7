/** `*` stands for any text and `?` for one character. Unlike a regular expression, no pattern makes it slow. */
export function matchesGlob(pattern: string, text: string): boolean {
  let star = -1;
  let starAt = 0;
  let step = 0;
  for (let at = 0; at < text.length; ) {
    if (pattern[step] === '*') {
      [star, starAt] = [step++, at];
    } else if (pattern[step] === '?' || pattern[step] === text[at]) {
      [step, at] = [step + 1, at + 1];
    } else if (star === -1) {
      return false;
    } else {
      [step, at] = [star + 1, ++starAt];
    }
  }
  return /^\**$/.test(pattern.slice(step));
}

export function matchesAny(patterns: string[], text: string): boolean {
  return patterns.some((pattern) => matchesGlob(pattern, text));
}
