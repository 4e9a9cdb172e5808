/** The first match counts. A later version of a family is taken to have at least the window of the one before. */
const USUAL_WINDOWS: [family: RegExp, tokens: number][] = [
  [/claude-/, 200_000],
  [/^gpt-([5-9]|\d\d(?!-turbo))/, 400_000],
  [/^gemini-/, 1_000_000],
  [/^qwen[\d.]*-(coder-)?(plus|flash)/, 1_000_000],
  [/^qwen(3-(max|coder|next|vl)|3\.\d|[4-9])/, 262_144],
  [/^(qwen3|qwq)-/, 131_072],
  [/^glm-(4\.[6-9]|[5-9])/, 200_000],
  [/^glm-4/, 128_000],
  [/^deepseek-v[4-9]/, 1_000_000],
  [/^deepseek-/, 128_000],
  [/^kimi-/, 262_144],
  [/^minimax-/, 204_800],
  [/^grok-([4-9]|code)/, 256_000],
  [/^(mistral-(large|medium|small)|devstral|magistral|codestral|gpt-oss)/, 128_000],
]

/** For a hosted model that is newer than the catalogue. Where the guess is too large, the first overflow corrects it. */
export function guessWindow(model: string): number | undefined {
  const bareName = model.toLowerCase().replace(/^.*\//, '')
  return USUAL_WINDOWS.find(([family]) => family.test(bareName))?.[1]
}
