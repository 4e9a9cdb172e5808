import { z } from 'zod'
import type { ExtensionProblem, Origin } from '#contract/extensions'
import { isRecord } from '#contract/json'
import { parseRule } from '#contract/rule-syntax'
import type { ExtensionSettings } from '../../settings/settings'
import { toolFacts, realToolName } from '#contract/tools'
import type { Plugin } from '../plugins/plugin'
import { DESCRIPTIVE_FIELDS } from '../words'

const MAX_SECONDS = 24 * 60 * 60

const eventSchema = z.enum([
  'SessionStart',
  'SessionEnd',
  'UserPromptSubmit',
  'UserPromptExpansion',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'PostToolBatch',
  'ConfigChange',
  'Stop',
  'SubagentStart',
  'SubagentStop',
  'PreCompact',
  'PostCompact',
  'Notification',
  'Elicitation',
  'ElicitationResult',
])
export type HookEvent = z.infer<typeof eventSchema>

const common = z.object({
  matcher: z.string().nullish(),
  /** In seconds. People write milliseconds too, which would overflow a timer. */
  timeout: z.coerce
    .number()
    .positive()
    .transform((seconds) => Math.min(seconds, MAX_SECONDS))
    .optional(),
  if: z.string().refine(parseRule).optional(),
  once: z.boolean().optional(),
})
const handlerSchema = z.discriminatedUnion('type', [
  common.extend({
    type: z.literal('command'),
    command: z.string().min(1),
    args: z.array(z.string()).optional(),
    async: z.boolean().optional(),
    /** Like `async`, and exit code 2 wakes the agent. The two texts are for the model and for the user. */
    asyncRewake: z.boolean().optional(),
    rewakeMessage: z.string().optional(),
    rewakeSummary: z.string().optional(),
    shell: z.enum(['bash', 'powershell']).optional(),
  }),
  common.extend({
    type: z.literal('http'),
    url: z.url({ protocol: /^https?$/ }),
    headers: z.record(z.string(), z.string()).optional(),
    allowedEnvVars: z.array(z.string()).optional(),
  }),
  common.extend({ type: z.literal('prompt'), prompt: z.string().min(1), model: z.string().optional() }),
])

/** Replaces a hook that cannot be run, and blocks what that hook could have blocked. */
type Unusable = z.infer<typeof common> & { type: 'unusable'; cause: string }

/** A `PermissionRequest` hook is not listed, because the user is asked when that hook cannot run. */
const BLOCKING_EVENTS: HookEvent[] = [
  'UserPromptSubmit',
  'UserPromptExpansion',
  'PreToolUse',
  'PostToolUse',
  'PostToolBatch',
  'ConfigChange',
  'Stop',
  'SubagentStop',
  'Elicitation',
  'ElicitationResult',
]

type Written = Record<string, unknown>

interface Owner {
  origin: Origin
  /** The plugin's variables, or the variables that name the hook's own folder. */
  variables: Record<string, string>
}

export type Hook = (z.infer<typeof handlerSchema> | Unusable) &
  Owner & { event: HookEvent; ignored: string[] }

/** Plain words are a list of exact names, and anything else is a pattern. Throws for an invalid pattern. */
export function matches({ matcher }: Pick<Hook, 'matcher'>, subject: string): boolean {
  if (!matcher || matcher === '*') return true
  // `Task` is the old name of `Agent`.
  const names = [subject, ...(subject === 'Agent' ? ['Task'] : (toolFacts(subject).coveredBy ?? []))]
  return names.some((name) =>
    /^[\w|, -]+$/.test(matcher)
      ? matcher.split(/[|,]/).some((word) => [word.trim(), realToolName(word)].includes(name))
      : new RegExp(matcher).test(name),
  )
}

export function describeHook(hook: Hook): string {
  if (hook.type === 'unusable') return hook.cause
  if (hook.type === 'command') return [hook.command, ...(hook.args ?? [])].join(' ')
  return hook.type === 'http' ? hook.url : hook.prompt
}

function parseHook(name: string, written: Written, owner: Owner, problems: ExtensionProblem[]): Hook[] {
  const file = owner.origin.file ?? '--settings'
  const event = eventSchema.options.find((known) => known.toLowerCase() === name.toLowerCase())
  const matcher = typeof written.matcher === 'string' && isMatcher(written.matcher) ? written.matcher : null
  const report = (kind: ExtensionProblem['kind'], detail: string): void => {
    if (!problems.some((other) => other.file === file && other.detail === detail))
      problems.push({ file, kind, detail })
  }
  const refuse = (kind: ExtensionProblem['kind'], detail: string): Hook[] => {
    report(kind, detail)
    const isInBackground = written.async === true || written.asyncRewake === true
    if (!event || !BLOCKING_EVENTS.includes(event) || isInBackground) return []
    const reason = kind === 'value' ? `${detail} has a wrong value` : `Coppice does not support ${detail}`
    const cause = `A hook in ${file} cannot run, so it blocks: ${reason}. The user has to change or remove it.`
    const condition = common.shape.if.safeParse(written.if).data
    return [{ type: 'unusable', cause, matcher, if: condition, event, ignored: [], ...owner }]
  }
  if (!event) return refuse('unsupported', `hooks.${name}`)
  if (written.type === 'agent' || written.type === 'mcp_tool')
    return refuse('unsupported', `hooks.${name}.type: ${written.type}`)
  const handler = handlerSchema.safeParse({ type: 'command', ...written })
  if (!handler.success)
    return refuse('value', ['hooks', name, ...(handler.error.issues[0]?.path ?? [])].join('.'))
  if (written.matcher && matcher === null) return refuse('value', `hooks.${name}.matcher`)
  const ignored = Object.keys(written).filter(
    (field) => !(field in handler.data) && !DESCRIPTIVE_FIELDS.has(field),
  )
  for (const field of ignored) report('ignored', `hooks.${name}.${field}`)
  return [{ ...handler.data, event, ignored, ...owner }]
}

function isMatcher(matcher: string): boolean {
  try {
    matches({ matcher }, '')
    return true
  } catch {
    return false
  }
}

/** Reads groups of handlers by event, as front matter and plugins hold them. */
export function parseHooks(written: unknown, owner: Owner, problems: ExtensionProblem[]): Hook[] {
  const events = Object.entries(isRecord(written) ? written : {}).filter(
    ([name]) => !DESCRIPTIVE_FIELDS.has(name),
  )
  if (written && !isRecord(written))
    problems.push({ file: owner.origin.file ?? '', kind: 'value', detail: 'hooks' })
  return events.flatMap(([event, groups]) =>
    [groups].flat().flatMap((group) => {
      const { matcher, hooks } = isRecord(group) ? group : {}
      const handlers = [hooks].flat().map((handler) => ({ ...(isRecord(handler) && handler), matcher }))
      return handlers.flatMap((handler) => parseHook(event, handler, owner, problems))
    }),
  )
}

/** In a subagent, its own `Stop` hooks count as `SubagentStop`. */
export function inSubagent(hooks: readonly Hook[]): Hook[] {
  return hooks.map((hook) => (hook.event === 'Stop' ? { ...hook, event: 'SubagentStop' } : hook))
}

export function collectHooks(
  settings: ExtensionSettings,
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Hook[] {
  return [
    ...settings.hooks.flatMap(({ name, value, scope, file, folder }) => {
      const variables: Owner['variables'] = folder
        ? { CLAUDE_PROJECT_DIR: folder, COSTRICT_PROJECT_DIR: folder }
        : {}
      return parseHook(name, value, { origin: { scope, file }, variables }, problems)
    }),
    ...plugins.flatMap((plugin) => parsePluginHooks(plugin, problems)),
  ]
}

export function parsePluginHooks({ name, hooks, variables }: Plugin, problems: ExtensionProblem[]): Hook[] {
  return hooks.flatMap(({ file, value }) =>
    parseHooks(value, { origin: { scope: 'plugin', file, plugin: name }, variables }, problems),
  )
}

/** The hooks of an event that the settings let run. */
export function selectHooks(
  hooks: readonly Hook[],
  scopes: ExtensionSettings['hookScopes'],
  event: HookEvent,
): Hook[] {
  return hooks.filter((hook) => hook.event === event && (scopes === 'all' || scopes === hook.origin.scope))
}
