import type { RunOptions } from '#contract/launch'
import type { RunSettings, SessionDetails } from '#contract/program-commands'
import { describeExtensionProblem, describeSettingsProblem } from '#contract/problem-text'
import { parseRule } from '#contract/rule-syntax'

const MAX_NAMED_ITEMS = 5

function listTrustWarnings({ isTrusted, untrusted }: RunSettings): string[] {
  const named = untrusted.slice(0, MAX_NAMED_ITEMS).map(({ file, text }) => `  ${file}: ${text}`)
  const more = untrusted.length > named.length ? [`  and ${untrusted.length - named.length} more`] : []
  const ignored = [...named, ...more]
  if (!isTrusted) {
    const also = ignored.length > 0 ? ' These of its settings are ignored:' : ''
    return [
      `This folder is not trusted, so Coppice runs no git with its configuration. Pass --trust to trust it.${also}`,
      ...ignored,
    ]
  }
  if (ignored.length === 0) return []
  return [
    'These settings are new since you trusted this folder, so they are ignored. Pass --trust to use them:',
    ...ignored,
  ]
}

/** What a `-p` run was given and will not use. */
export function listRunWarnings(
  settings: RunSettings,
  options: RunOptions,
  { tools, damagedLog }: SessionDetails,
): string[] {
  const { allowedTools = [], permissionMode } = options
  const unknown = allowedTools
    .map((rule) => parseRule(rule)?.tool ?? rule)
    .filter((tool) => !tools.some(({ name }) => name === tool) && !/^(mcp__|WebSearch$)/.test(tool))
  return [
    ...unknown.map((tool) => `--allowedTools: there is no tool ${tool}, so it is ignored.`),
    ...(settings.managedRulesOnly && allowedTools.length > 0
      ? ['--allowedTools is ignored: your organisation allows only its own rules.']
      : []),
    ...(permissionMode && settings.disabledModes.includes(permissionMode)
      ? [`The settings disable ${permissionMode} mode, so this runs in ${settings.defaultMode} mode.`]
      : []),
    ...settings.problems
      .filter(({ isBlocking }) => !isBlocking)
      .map((problem) => `Ignored: ${describeSettingsProblem(problem)}`),
    ...listTrustWarnings(settings),
    ...(damagedLog
      ? [
          `Part of ${damagedLog} is damaged. The rest is used. Changes recorded in that part cannot be undone.`,
        ]
      : []),
  ]
}

/** The extensions that a `-p` run cannot use. */
export function listExtensionWarnings({
  extensionProblems,
  failedServers,
  serverWarnings,
}: SessionDetails): string[] {
  return [
    ...extensionProblems
      .filter(({ kind }) => kind !== 'ignored')
      .map((problem) => `Ignored: ${describeExtensionProblem(problem)}`),
    ...failedServers.map(({ name, failure }) => `The MCP server ${name} is not connected: ${failure}`),
    ...serverWarnings,
  ]
}
