import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { namesNoTool, parseRule } from '#contract/rule-syntax'

/** Programs that run whatever they are given. */
const RUNNER =
  /^(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd|python[\d.]*|py|node|deno|bun|tsx|ruby|perl|php|lua|osascript|eval|exec|env|xargs|sudo|doas|ssh|npx|bunx|uvx|(?:npm|pnpm|yarn) (?:exec|dlx)|(?:uv|deno) run)(?:\.exe)?$/
const EVERY_PATH = /^(?:\/\/|~\/)\*{0,2}(?:\/\*)?$/

/** Whether allowing this rule allows almost everything that its tool can do. */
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

export function isMalformed(text: string): boolean {
  return text.trim() !== '' && parseRule(text) === null
}

/** What is wrong or risky in the rules that the user has typed. */
export function RuleAdvice({ typed, allows }: { typed: string[]; allows: boolean }): ReactNode {
  const { t } = useTranslation()
  const isWrong = typed.some(isMalformed)
  if (!isWrong && !(allows && typed.some(isBlanket))) return null
  return (
    <p className={isWrong ? 'small-print bad' : 'small-print needs-you'} role="status">
      {t(typed.some(namesNoTool) ? 'rules.noTool' : isWrong ? 'rules.malformed' : 'rules.blanket')}
    </p>
  )
}
