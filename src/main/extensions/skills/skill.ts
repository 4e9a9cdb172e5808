import path from 'node:path'
import type { ExtensionProblem, Origin, SkillView } from '#contract/extensions'
import type { Effort } from '#contract/messages'
import { parseEffort } from '#contract/model-options'
import { areUsableGlobs } from '../../settings/front-matter'
import { isRuleFor } from '../../settings/settings'
import { quoteForShell } from '../../system/shell/quote'
import { byShortName, type Definition, Fields, firstBy } from '../definitions'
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

function parseSkill(definition: Definition, plugins: readonly Plugin[], problems: ExtensionProblem[]): Skill {
  const { origin, body, kind, pathName } = definition
  const fields = new Fields(definition, problems)
  const prefix = origin.plugin ? `${origin.plugin}:` : ''
  const variables = plugins.find(({ name }) => name === origin.plugin)?.variables ?? {}
  const stated = kind === 'skills' ? fields.text('name') : undefined
  const folder = path.dirname(origin.file)
  const rules = (fields.list('allowed-tools') ?? []).map((rule) =>
    fillVariables(rule, { ...variables, CLAUDE_SKILL_DIR: folder }),
  )
  if (!rules.every((rule) => isRuleFor('allow', rule))) fields.reject('allowed-tools')
  // A skill whose limits cannot be read does not run.
  const disallowedTools = fields.disallowedTools()
  const paths = fields.list('paths') ?? []
  const opening = body.split(/\n\s*\n/)[0]?.replace(/^#+\s*/, '')
  return {
    name: prefix + (stated && !/\s/.test(stated) ? stated : pathName),
    alias: prefix + pathName,
    description: [fields.text('description') ?? opening, fields.text('when_to_use')]
      .join(' ')
      .replace(/\s+/g, ' ')
      .trim(),
    hint: fields.text('argument-hint') ?? '',
    origin,
    isForUser: disallowedTools !== null && (fields.flag('user-invocable') ?? true),
    // A value that cannot be read was still meant to keep the skill from the model.
    isForModel:
      disallowedTools !== null &&
      (fields.raw('disable-model-invocation') === undefined ||
        fields.flag('disable-model-invocation') === false),
    folder,
    body,
    argumentNames: fields.list('arguments') ?? [],
    allowedTools: rules.filter((rule) => isRuleFor('allow', rule)),
    disallowedTools: disallowedTools ?? [],
    agent: fields.text('context') === 'fork' ? (fields.text('agent') ?? 'general-purpose') : null,
    model: fields.text('model'),
    effort: parseEffort(fields.text('effort') ?? ''),
    hooks: parseHooks(fields.raw('hooks'), { origin, variables }, problems),
    paths: areUsableGlobs(paths) ? paths : (fields.reject('paths') ?? []),
    variables,
  }
}

/** Where names clash, the broader scope wins, and a skill beats a command. */
export function parseSkills(
  definitions: readonly Definition[],
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Skill[] {
  const rank = ({ kind, origin }: Definition): number =>
    SCOPE_ORDER.indexOf(origin.scope) + (kind === 'commands' ? SCOPE_ORDER.length : 0)
  const ranked = definitions
    .filter(({ kind }) => kind !== 'agents')
    .sort((one, other) => rank(one) - rank(other))
  const skills = ranked.map((definition) => parseSkill(definition, plugins, problems))
  return firstBy(skills, ({ name }) => name)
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

const INLINE_COMMAND = /^```!\s*\n([\s\S]*?)\n```[ \t]*$|(?<![^\s(])!`([^`\n]+)`/gm
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$(\d+)(?![.,]\d)|\$([A-Za-z_]\w*)/g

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
    return text.replace(PLACEHOLDER, (whole, indexed?: string, short?: string, name?: string, offset = 0) => {
      const index = name === undefined ? Number(indexed ?? short) : argumentNames.indexOf(name)
      // `$5` may well be a price or a script's own parameter.
      if (name !== 'ARGUMENTS' && (index < 0 || (short !== undefined && index >= words.length))) return whole
      isUsed = true
      const values = name === 'ARGUMENTS' ? words : words.slice(index, index + 1)
      if (isCommand) return quoteArguments(values, text.slice(0, Number(offset)))
      return name === 'ARGUMENTS' ? args : values.join('')
    })
  }

  let text = ''
  let done = 0
  for (const { 0: whole, 1: block, 2: inline, index } of body.matchAll(INLINE_COMMAND)) {
    text += filled(body.slice(done, index), false) + (await run(filled(block ?? inline ?? '', true)))
    done = index + whole.length
  }
  text += filled(body.slice(done), false)
  return args && !isUsed ? `${text}\n\nARGUMENTS: ${args}` : text
}
