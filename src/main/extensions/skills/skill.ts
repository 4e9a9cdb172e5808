import path from 'node:path'
import type { ExtensionProblem, Origin, SkillView } from '#contract/extensions'
import type { Effort } from '#contract/messages'
import { parseEffort } from '#contract/model-options'
import { areUsableGlobs } from '../../settings/front-matter'
import { isRuleFor } from '../../settings/settings'
import { byShortName, type Definition, firstBy } from '../definitions'
import { Fields } from '../fields'
import { type Hook, parseHooks } from '../hooks/hook'
import type { Plugin } from '../plugins/plugin'
import { fillVariables } from '../words'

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
    hooks: parseHooks(fields.raw('hooks'), origin, variables, problems),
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
