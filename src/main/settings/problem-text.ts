import type { SettingsProblem } from '#contract/permissions'
import { TurnError } from '#contract/errors'
import type { Settings } from './settings'

const CAUSES: Record<SettingsProblem['kind'], (detail: string) => string> = {
  unreadable: (cause) => `it cannot be read (${cause})`,
  syntax: (code) => `it is not valid JSON (${code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()})`,
  value: (key) => `${key} has a wrong value`,
  rule: (text) => `${text} is not a rule of the form Tool or Tool(specifier)`,
  tool: (text) => `${text} names no tool. For a command, write a rule such as Bash(rm *)`,
  unsupported: (key) => `Coppice cannot obey ${key}. Remove that setting, or ask whoever set it`,
}

export function problemText({ file, line, kind, detail }: SettingsProblem): string {
  return `${file}${line === null ? '' : `:${line}`}: ${CAUSES[kind](detail)}`
}

/** With nobody to ask, a run stops while its deny rules are unknown. */
export function requireReadable({ problems }: Settings): void {
  const blocking = problems.filter(({ isBlocking }) => isBlocking)
  if (blocking.length > 0)
    throw new TurnError({ kind: 'settings', detail: blocking.map(problemText).join('\n') })
}

/** A name in `availableModels` may be a family, such as `sonnet`, or the start of an id. */
export function requireAvailable(model: string, { availableModels }: Settings): void {
  const words = (id: string): string => `-${id.toLowerCase().replaceAll('/', '-')}-`
  if (!availableModels || availableModels.some((name) => words(model).includes(words(name)))) return
  const others = availableModels.join(', ') || 'none'
  const detail = `availableModels in the settings does not list ${model}. Choose a model that it lists: ${others}.`
  throw new TurnError({ kind: 'settings', detail })
}
