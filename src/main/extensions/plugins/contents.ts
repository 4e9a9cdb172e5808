import { readdir } from 'node:fs/promises'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { PluginContents } from '#contract/plugins'
import { describeServerEntry, sanitizeForDisplay } from '../../settings/trust-items'
import { parseAgents } from '../agents/agent'
import { listPluginFolders, readDefinitions } from '../definitions'
import { describeHook, parsePluginHooks } from '../hooks/hook'
import { findCommands, parseSkills } from '../skills/skill'
import type { Plugin } from './plugin'

type Run = PluginContents['runs'][number]

/** Reads a plugin as it would be loaded, so that the user can judge it first. `problems` are its manifest's. */
export async function readContents(
  plugin: Plugin,
  root: string,
  known: readonly ExtensionProblem[],
): Promise<PluginContents> {
  const found = await readDefinitions(listPluginFolders(plugin))
  const problems = [...known, ...found.problems]
  // Paths stay as their variables, which are shorter to read.
  const asWritten = [{ ...plugin, textVariables: {} }]
  const skills = parseSkills(found.definitions, root, asWritten, problems)
  const agents = parseAgents(found.definitions, {}, root, asWritten, problems)
  const hooks = [...parsePluginHooks(plugin, problems), ...skills.flatMap((skill) => skill.hooks)]
  const servers = (declared: Plugin['mcpServers']): string[] =>
    declared
      .flatMap(({ value }) => Object.entries(value))
      .flatMap(([name, value]) => (isRecord(value) ? describeServerEntry({ name, value }) : []))
  const programs = await Promise.all(plugin.programs.map((folder) => readdir(folder).catch(() => [])))
  const runs = (kind: Run['kind'], texts: readonly string[]): Run[] =>
    [...new Set(texts)].map((text) => ({ kind, text: sanitizeForDisplay(text) }))
  return {
    folder: plugin.root,
    skills: skills.map(({ name }) => name),
    agents: agents.flatMap(({ name, origin }) => (origin.plugin ? name : [])),
    runs: [
      ...runs(
        'hook',
        hooks.map(
          (hook) => `${hook.event}${hook.matcher ? ` (${hook.matcher})` : ''}: ${describeHook(hook)}`,
        ),
      ),
      ...runs('mcpServer', servers(plugin.mcpServers)),
      ...runs('languageServer', servers(plugin.languageServers)),
      ...runs('program', programs.flat()),
      ...runs(
        'skillCommand',
        skills.flatMap(({ name, body }) => findCommands(body).map(({ command }) => `/${name}: ${command}`)),
      ),
      ...runs(
        'allowedTools',
        skills.flatMap(({ name, allowedTools }) =>
          allowedTools.length > 0 ? `/${name}: ${allowedTools.join(', ')}` : [],
        ),
      ),
    ],
    problems,
  }
}
