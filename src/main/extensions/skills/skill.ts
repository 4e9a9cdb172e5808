import path from 'node:path'
import type { ExtensionProblem, Origin, SkillView } from '#contract/extensions'
import type { Effort } from '#contract/messages'
import { areUsableGlobs } from '../../settings/front-matter'
import { isRuleFor } from '../../settings/settings'
import { quoteForShell } from '../../system/shell/quote'
import { byShortName, type Definition, dropOverridden, Fields } from '../definitions'
import { type Hook, parseHooks } from '../hooks/hook'
import type { Plugin } from '../plugins/plugin'
import { fillVariables, splitWords } from '../words'

const SCOPE_ORDER: Origin['scope'][] = ['managed', 'user', 'project', 'plugin']

/** A skill or a custom command. */
export interface Skill extends SkillView {
  /** The name of the skill's folder, which the front matter may override. */
  alias: string
  folder: string
  body: string
  argumentNames: string[]
  allowedTools: string[]
  disallowedTools: string[]
  /** The subagent that runs the skill, if any. */
  agent: string | null
  model?: string
  effort?: Effort | null
  hooks: Hook[]
  /** The skill is listed only once a file that matches has been touched. */
  paths: string[]
  variables: Record<string, string>
}

function parseSkill(
  definition: Definition,
  root: string,
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Skill {
  const { origin, body, kind, pathName } = definition
  const fields = new Fields(definition, problems)
  const prefix = origin.plugin ? `${origin.plugin}:` : ''
  const plugin = plugins.find(({ name }) => name === origin.plugin)
  const variables = {
    ...plugin?.textVariables,
    CLAUDE_SKILL_DIR: path.dirname(origin.file),
    CLAUDE_PROJECT_DIR: root,
  }
  const stated = kind === 'skills' ? fields.text('name') : undefined
  const rules = (fields.list('allowed-tools') ?? []).map((rule) => fillVariables(rule, variables))
  if (!rules.every((rule) => isRuleFor('allow', rule))) fields.reject('allowed-tools')
  // A skill whose limits cannot be read does not run.
  const disallowedTools = fields.disallowedTools()
  const paths = fields.list('paths') ?? []
  const opening = body.split(/\n\s*\n/)[0]?.replace(/^#+\s*/, '')
  const isForked = fields.choice('context', ['fork', 'inline']) === 'fork'
  if (fields.choice('shell', ['bash', 'powershell']) === 'powershell')
    fields.reject('shell: powershell', 'ignored')
  // A fork is always waited for.
  if (fields.flag('background')) fields.reject('background', 'ignored')
  const isForUser = fields.flag('user-invocable') ?? true
  // A value that cannot be read was still meant to keep the skill from the model.
  const isForModel =
    fields.raw('disable-model-invocation') === undefined || fields.flag('disable-model-invocation') === false
  const skill: Skill = {
    name: prefix + (stated && !/\s/.test(stated) ? stated : pathName),
    alias: prefix + pathName,
    description: [fields.text('description') ?? opening, fields.text('when_to_use')]
      .join(' ')
      .replace(/\s+/g, ' ')
      .trim(),
    hint: fields.text('argument-hint') ?? '',
    origin,
    isForUser: isForUser && disallowedTools !== null,
    isForModel: isForModel && disallowedTools !== null,
    folder: path.dirname(origin.file),
    body,
    argumentNames: fields.list('arguments') ?? [],
    allowedTools: rules.filter((rule) => isRuleFor('allow', rule)),
    disallowedTools: disallowedTools ?? [],
    agent: isForked ? (fields.text('agent') ?? 'general-purpose') : null,
    model: fields.text('model'),
    effort: fields.effort(),
    hooks: parseHooks(fields.raw('hooks'), { origin, variables: plugin?.variables ?? {} }, problems),
    paths: areUsableGlobs(paths) ? paths : (fields.reject('paths') ?? []),
    variables,
  }
  fields.reportUnread()
  return skill
}

/** Where names clash, the broader scope wins, and a skill beats a command. */
export function parseSkills(
  definitions: readonly Definition[],
  root: string,
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Skill[] {
  const rank = ({ kind, origin }: Definition): number =>
    SCOPE_ORDER.indexOf(origin.scope) + (kind === 'commands' ? SCOPE_ORDER.length : 0)
  const ranked = definitions
    .filter(({ kind }) => kind !== 'agents')
    .sort((one, other) => rank(one) - rank(other))
  const skills = ranked.map((definition) => parseSkill(definition, root, plugins, problems))
  return dropOverridden(skills, ({ body }) => body, problems)
}

/** Applies the settings' `skillOverrides`. */
export function applyOverride(skill: Skill, overrides: Record<string, string>): Skill {
  const override = overrides[skill.name] ?? overrides[skill.alias]
  if (override === 'name-only') return { ...skill, description: '' }
  if (override !== 'off' && override !== 'user-invocable-only') return skill
  return { ...skill, isForModel: false, isForUser: skill.isForUser && override !== 'off' }
}

export function findSkill(skills: readonly Skill[], name: string): Skill | undefined {
  return (
    skills.find((skill) => skill.name === name) ??
    skills.find(({ alias }) => alias === name) ??
    byShortName(skills, name)
  )
}

/** A fenced block. One that is never closed runs to the end. */
const FENCE =
  /^[ \t]*(?:(?:[-*+]|\d+[.)]) +)?(?<fence>(?<mark>[`~])\k<mark>{2,})(?<info>[^`\n]*)\n(?<block>[^]*?)(?:^[ \t]*\k<fence>\k<mark>*[ \t]*$|(?![^]))/
/** A code span that can hold backticks. */
const SPAN = /(?<!`)(?<ticks>`{2,})(?!`).*?(?<!`)\k<ticks>(?!`)/
const INLINE_COMMAND = /(?<![^\s(])!`(?<inline>[^`\n]+)`/
/** Finds the commands, and the code in which a command is only shown. */
const CODE = new RegExp([FENCE, SPAN, INLINE_COMMAND].map(({ source }) => source).join('|'), 'gm')
/** The first group is a single backslash, which makes the placeholder plain text. */
const PLACEHOLDER = /((?<!\\)\\)?\$(?:ARGUMENTS\[(\d+)\]|(\d+)|([A-Za-z_]\w*))/g

/** The commands that run when a skill is loaded, with where each stands in the body. */
export function findCommands(body: string): { command: string; start: number; end: number }[] {
  return [...body.matchAll(CODE)].flatMap(({ 0: whole, index, groups = {} }) => {
    const command = groups.info?.trim() === '!' ? groups.block?.trim() : groups.inline
    const start = index + (groups.fence ? whole.indexOf(groups.fence) : 0)
    return command ? { command, start, end: index + whole.length } : []
  })
}

interface Expansion {
  args: string
  variables: Record<string, string>
  /** Gives a command's output, or throws. */
  run: (command: string) => Promise<string>
}

/** Where the command has opened a quote, the quote is closed around the value, which could otherwise close it. */
function quoteArguments(words: readonly string[], before: string): string {
  const open = /^(?:[^"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')*(["'])?/s.exec(before)?.[1]
  return open ? open + quoteForShell(words.join(' ')) + open : words.map(quoteForShell).join(' ')
}

/** The body with its arguments and the output of its commands. Neither is searched for more commands. */
export async function expand(
  { body, argumentNames }: Pick<Skill, 'body' | 'argumentNames'>,
  { args, variables, run }: Expansion,
): Promise<string> {
  const words = splitWords(args)
  let isUsed = false
  const filled = (template: string, isCommand: boolean): string => {
    const text = fillVariables(template, variables)
    return text.replace(
      PLACEHOLDER,
      (whole, escape?: string, indexed?: string, short?: string, name?: string, offset = 0) => {
        const index = name === undefined ? Number(indexed ?? short) : argumentNames.indexOf(name)
        if (name !== 'ARGUMENTS' && index < 0) return whole
        if (escape) return whole.slice(1)
        const isPrice = short !== undefined && /^[.,]\d/.test(text.slice(Number(offset) + whole.length))
        // Without such an argument, `$5` may well be a script's own parameter.
        if (isPrice || (short !== undefined && index >= words.length)) return whole
        isUsed = true
        const values = name === 'ARGUMENTS' ? words : words.slice(index, index + 1)
        if (isCommand) return quoteArguments(values, text.slice(0, Number(offset)))
        return name === 'ARGUMENTS' ? args : values.join('')
      },
    )
  }

  let text = ''
  let done = 0
  for (const { command, start, end } of findCommands(body)) {
    text += filled(body.slice(done, start), false) + (await run(filled(command, true)))
    done = end
  }
  text += filled(body.slice(done), false)
  return args && !isUsed ? `${text}\n\nARGUMENTS: ${args}` : text
}
