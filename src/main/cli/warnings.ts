import { parseRule } from '#contract/rule-syntax'
import { describeExtensionProblem, describeSettingsProblem } from '#contract/problem-text'
import type { RunOptions } from '#contract/launch'
import type { Project } from '../projects/project'
import type { Settings } from '../settings/settings'

const MAX_NAMED_ITEMS = 5

function trustWarnings({ isTrusted, untrusted }: Settings): string[] {
  const named = untrusted.slice(0, MAX_NAMED_ITEMS).map(({ file, text }) => `  ${file}: ${text}`)
  const more = untrusted.length > named.length ? [`  and ${untrusted.length - named.length} more`] : []
  const ignored = untrusted.length > 0 ? [...named, ...more] : []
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
export function warningsOf(settings: Settings, options: RunOptions, toolNames: readonly string[]): string[] {
  const { allowedTools = [], permissionMode } = options
  const unknown = allowedTools
    .map((rule) => parseRule(rule)?.tool ?? rule)
    .filter((tool) => !toolNames.includes(tool) && !/^(mcp__|WebSearch$)/.test(tool))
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
    ...trustWarnings(settings),
  ]
}

/** The extensions that a `-p` run goes without. */
export async function extensionWarnings({ extensions, mcp }: Project): Promise<string[]> {
  const problems = Object.values((await extensions.latest()).problems).flat()
  return [
    ...problems.map((problem) => `Ignored: ${describeExtensionProblem(problem)}`),
    ...mcp.all.flatMap(({ definition, failure }) =>
      failure ? `The MCP server ${definition.name} is not connected: ${failure}` : [],
    ),
  ]
}
