import type { SettingsProblem } from '#contract/permissions'
import { FailureError } from '#contract/problems'
import type { Settings } from './settings'

const CAUSES: Record<SettingsProblem['kind'], (detail: string) => string> = {
  unreadable: (cause) => `it cannot be read (${cause})`,
  syntax: (code) => `it is not valid JSON (${code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()})`,
  value: (key) => `${key} has a wrong value`,
  rule: (text) => `${text} is not a rule of the form Tool or Tool(specifier)`,
}

export function problemText({ file, line, kind, detail }: SettingsProblem): string {
  return `${file}${line === null ? '' : `:${line}`}: ${CAUSES[kind](detail)}`
}

/** With nobody to ask, a run stops while its deny rules are unknown. */
export function requireReadable({ problems }: Settings): void {
  const blocking = problems.filter(({ isBlocking }) => isBlocking)
  if (blocking.length > 0)
    throw new FailureError({ kind: 'settings', detail: blocking.map(problemText).join('\n') })
}
