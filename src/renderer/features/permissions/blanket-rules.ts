import { parseRule } from '#contract/rule-syntax'

/** Programs that run whatever they are given. */
const RUNNER =
  /^(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd|python[\d.]*|py|node|deno|bun|tsx|ruby|perl|php|lua|osascript|eval|exec|env|xargs|sudo|doas|ssh|npx|bunx|uvx|(?:npm|pnpm|yarn) (?:exec|dlx)|(?:uv|deno) run)(?:\.exe)?$/
const EVERY_PATH = /^(?:\/\/|~\/)\*{0,2}(?:\/\*)?$/

/** Whether allowing this rule allows next to everything that its tool can do. */
export function isBlanket(text: string): boolean {
  const rule = parseRule(text)
  if (!rule) return false
  const { tool, specifier } = rule
  if (specifier === null) return /^(?:Bash|Read|Edit|Write|WebFetch)$/.test(tool)
  if (tool !== 'Bash') return EVERY_PATH.test(specifier) || specifier === 'domain:*'
  if (!specifier.includes('*')) return false

  const start = specifier.slice(0, specifier.indexOf('*')).replace(/[:'"]$/, '')
  const words = start.split(/\s+/).filter((word) => word && !word.startsWith('-'))
  return words.length === 0 || RUNNER.test(words.join(' ').replace(/^\S*[/\\]/, ''))
}
