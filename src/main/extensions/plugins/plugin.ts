import { readdir } from 'node:fs/promises'
import path from 'node:path'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import { languageServerSchema } from '../../settings/extension-settings'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import type { JsonFiles } from '../json-files'
import { fillVariables } from '../words'

export const MANIFEST = path.join('.claude-plugin', 'plugin.json')

/** Hooks or servers as a plugin's file holds them. */
interface Declared {
  file: string
  /** Hook groups by event, or definitions by name. They are validated where they are used. */
  value: Record<string, unknown>
}

/** All paths are absolute. */
export interface Plugin {
  name: string
  description: string
  root: string
  /** `CLAUDE_PLUGIN_ROOT`, `CLAUDE_PLUGIN_DATA` and `user_config.KEY`, for `${…}` in its texts. */
  variables: Record<string, string>
  /** Folders, or single definitions. */
  skills: string[]
  commands: string[]
  agents: string[]
  programs: string[]
  hooks: Declared[]
  mcpServers: Declared[]
  languageServers: Declared[]
}

interface PluginFolder {
  root: string
  /** The name of a plugin that has no manifest. */
  name: string
  dataFolder: string
  /** Its entry in a marketplace, which may declare parts too. */
  entry: Record<string, unknown>
  options: unknown
}

function buildVariables(folder: PluginFolder, declared: unknown): Record<string, string> {
  const { root, dataFolder, options } = folder
  const defaults = Object.entries(isRecord(declared) ? declared : {}).map(([key, option]) => [
    key,
    isRecord(option) ? option.default : undefined,
  ])
  const given = [...defaults, ...Object.entries(isRecord(options) ? options : {})].filter(([, value]) =>
    ['string', 'number', 'boolean'].includes(typeof value),
  )
  return {
    CLAUDE_PLUGIN_ROOT: root,
    CLAUDE_PLUGIN_DATA: dataFolder,
    ...Object.fromEntries(given.map(([key, value]) => [`user_config.${String(key)}`, String(value)])),
  }
}

/** `null` where the folder has gone. */
export async function readPlugin(
  folder: PluginFolder,
  json: JsonFiles,
  problems: ExtensionProblem[],
): Promise<Plugin | null> {
  const { root } = folder
  const names = await readdir(root).catch(() => null)
  if (!names) {
    problems.push({ file: root, kind: 'unreadable', detail: 'there is no such folder' })
    return null
  }
  const file = path.join(root, MANIFEST)
  const manifest = { ...folder.entry, ...(await json.read(file, problems)) }
  const usual = (name: string): string[] =>
    names.includes(name.split('/')[0] ?? '') ? [path.join(root, name)] : []
  const inside = (field: string, stated: unknown): string[] => {
    if (typeof stated === 'string' && isInside(root, path.resolve(root, stated)))
      return [path.resolve(root, stated)]
    problems.push({ file, kind: 'value', detail: field })
    return []
  }
  const folders = (field: string): string[] =>
    manifest[field] === undefined
      ? usual(field)
      : [manifest[field]].flat().flatMap((stated) => inside(field, stated))
  const declared = async (field: string, usualFile: string): Promise<Declared[]> => {
    const stated = [manifest[field] ?? []].flat()
    const files = new Set([
      ...usual(usualFile),
      ...stated.flatMap((one) => (isRecord(one) ? [] : inside(field, one))),
    ])
    const read = await Promise.all(
      [...files].map(async (one) => ({ file: one, value: await json.read(one, problems) })),
    )
    const found = [...read, ...stated.map((value) => ({ file, value }))]
    return found.flatMap(({ file, value }) =>
      isRecord(value) ? { file, value: isRecord(value[field]) ? value[field] : value } : [],
    )
  }
  return {
    name: (typeof manifest.name === 'string' && manifest.name.replace(/\s/g, '-')) || folder.name,
    description: typeof manifest.description === 'string' ? manifest.description : '',
    root,
    variables: buildVariables(folder, manifest.userConfig),
    skills: folders('skills'),
    commands: folders('commands'),
    agents: folders('agents'),
    programs: usual('bin'),
    hooks: await declared('hooks', 'hooks/hooks.json'),
    mcpServers: await declared('mcpServers', '.mcp.json'),
    languageServers: await declared('lspServers', '.lsp.json'),
  }
}

export function readLanguageServers(plugin: Plugin, problems: ExtensionProblem[]): LanguageServerSettings[] {
  const fill = (text: string): string => fillVariables(text, plugin.variables)
  return plugin.languageServers.flatMap(({ file, value }) =>
    Object.entries(value).flatMap(([name, written]) => {
      const server = languageServerSchema.safeParse(written).data
      if (!server) {
        problems.push({ file, kind: 'value', detail: `lspServers.${name}` })
        return []
      }
      const env = Object.fromEntries(Object.entries(server.env ?? {}).map(([key, text]) => [key, fill(text)]))
      return { ...server, name, command: fill(server.command), args: server.args?.map(fill), env }
    }),
  )
}
