import { readdir } from 'node:fs/promises'
import path from 'node:path'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { PluginOption } from '#contract/plugins'
import { languageServerSchema } from '../../settings/extension-settings'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import { resolveExisting, tryReaddir } from '../../system/fs/probe'
import type { JsonFiles } from '../json-files'
import { DESCRIPTIVE_FIELDS, fillVariables } from '../words'
import { readOptions } from './options'

export const MANIFEST = path.join('.claude-plugin', 'plugin.json')
const PART_FIELDS = ['skills', 'commands', 'agents', 'hooks', 'mcpServers', 'lspServers']
const OTHER_FIELDS = ['userConfig', 'defaultEnabled', 'source', 'strict', 'relevance']
/** What Claude Code finds in a plugin's folder without a manifest, and Coppice does not use. */
const UNUSED_PARTS = ['output-styles', 'workflows', 'themes', 'monitors', 'settings.json', '.gitmodules']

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
  version: string
  root: string
  /** Whether installing turns it on. */
  startsOn: boolean
  options: PluginOption[]
  /** `CLAUDE_PLUGIN_ROOT`, `CLAUDE_PLUGIN_DATA` and the options, for its hooks and servers. */
  variables: Record<string, string>
  /** The same without the sensitive options, for what the model reads. */
  textVariables: Record<string, string>
  /** Folders, or single definitions. */
  skills: string[]
  commands: string[]
  agents: string[]
  programs: string[]
  hooks: Declared[]
  mcpServers: Declared[]
  languageServers: Declared[]
}

export interface PluginFolder {
  id: string
  root: string
  dataFolder: string
  /** Its entry in a marketplace, which may declare parts too. */
  entry?: Record<string, unknown>
  /** What its download had to leave out. */
  leftOut?: string[]
  /** The values of its options in the settings. */
  options?: unknown
  readSecret: (key: string) => Promise<string | null>
}

type Manifest = Record<string, unknown>

/** An entry adds parts to the manifest's. With `strict: false`, only the entry's count. */
function mergeManifests(own: Manifest, entry: Manifest, ignore: (part: string) => void): Manifest {
  const parts = PART_FIELDS.map((field): [string, unknown[]] => {
    const isOverruled = entry.strict === false && field in own
    if (isOverruled) ignore(`${field} (strict: false)`)
    return [field, [(isOverruled ? null : own[field]) ?? [], entry[field] ?? []].flat()]
  })
  return {
    ...entry,
    ...own,
    ...Object.fromEntries(parts),
    defaultEnabled: entry.defaultEnabled ?? own.defaultEnabled,
  }
}

function listUnusedFields(manifest: Manifest): string[] {
  return Object.entries(manifest).flatMap(([field, value]) => {
    if (DESCRIPTIVE_FIELDS.has(field) || [...PART_FIELDS, ...OTHER_FIELDS].includes(field)) return []
    if (field === 'experimental' && isRecord(value))
      return Object.keys(value).map((name) => `${field}.${name}`)
    if (field !== 'dependencies' || !Array.isArray(value)) return field
    // The user has to install these.
    return value.map((one) => `${field}: ${String(isRecord(one) ? one.name : one)}`)
  })
}

/** `null` where the folder has gone. */
export async function readPlugin(
  folder: PluginFolder,
  json: JsonFiles,
  problems: ExtensionProblem[],
): Promise<Plugin | null> {
  const { id, root, dataFolder, entry = {}, leftOut = [] } = folder
  const names = await readdir(root).catch(() => null)
  if (!names) {
    problems.push({ file: root, kind: 'unreadable', detail: 'there is no such folder' })
    return null
  }
  const file = path.join(root, MANIFEST)
  const ignore = (detail: string): void => void problems.push({ file: root, kind: 'ignored', detail })
  const manifest = mergeManifests((await json.read(file, problems)) ?? {}, entry, ignore)
  const unusedParts = UNUSED_PARTS.filter((name) => names.includes(name))
  for (const detail of [...listUnusedFields(manifest), ...unusedParts, ...leftOut]) ignore(detail)

  const text = (field: string): string => (typeof manifest[field] === 'string' ? manifest[field] : '')
  const usual = (name: string): string[] =>
    names.includes(name.split('/')[0] ?? '') ? [path.join(root, name)] : []
  const findPaths = async (field: string, stated = [manifest[field]].flat()): Promise<string[]> => {
    const found: string[] = []
    for (const one of stated) {
      const target =
        typeof one === 'string' ? path.resolve(root, fillVariables(one, { CLAUDE_PLUGIN_ROOT: root })) : ''
      if (/\.(mcpb|dxt)$/.test(target)) ignore(`${field}: ${String(one)}`)
      else if (target && isInside(root, target) && (await resolveExisting(target))) found.push(target)
      else
        problems.push({ file, kind: 'value', detail: typeof one === 'string' ? `${field}: ${one}` : field })
    }
    return found
  }
  const replacing = async (field: string): Promise<string[]> => {
    const stated = await findPaths(field)
    if (stated.length === 0) return usual(field)
    const isLeftOut = usual(field).some((own) => !stated.some((one) => isInside(own, one)))
    if (isLeftOut) ignore(`${field}/ (the manifest's ${field} replaces it)`)
    return stated
  }
  const declared = async (field: string, usualFile: string): Promise<Declared[]> => {
    const stated = [manifest[field]].flat()
    const files = new Set([
      ...usual(usualFile),
      ...(await findPaths(
        field,
        stated.filter((one) => !isRecord(one)),
      )),
    ])
    const read = await Promise.all(
      [...files].map(async (one) => ({ file: one, value: await json.read(one, problems) })),
    )
    const found = [...read, ...stated.map((value) => ({ file, value }))]
    return found.flatMap(({ file, value }) =>
      isRecord(value) ? { file, value: isRecord(value[field]) ? value[field] : value } : [],
    )
  }

  const statedSkills = await findPaths('skills')
  // Entries that share the marketplace's own folder each name their skills in it.
  const isShared = statedSkills.length > 0 && typeof entry.source === 'string' && /^\.\/?$/.test(entry.source)
  const skills = [...(isShared ? [] : usual('skills')), ...statedSkills]
  const { options, open, secret, ignored } = await readOptions(
    manifest.userConfig,
    folder.options,
    folder.readSecret,
  )
  for (const detail of ignored) ignore(detail)
  const hooks = await declared('hooks', 'hooks/hooks.json')
  // Some collections describe hooks in Markdown, which nothing runs.
  const described =
    hooks.length === 0 && names.includes('hooks') ? await tryReaddir(path.join(root, 'hooks')) : []
  if (described.some(({ name }) => /(?<!^readme)\.md$/i.test(name))) ignore('hooks/*.md')
  const textVariables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: dataFolder, ...open }
  return {
    name:
      (entry.strict === false && typeof entry.name === 'string' && entry.name) ||
      text('name').replace(/\s/g, '-') ||
      id.replace(/@[^@]*$/, ''),
    description: text('description'),
    version: text('version'),
    root,
    startsOn: manifest.defaultEnabled !== false,
    options,
    variables: { ...textVariables, ...secret },
    textVariables,
    skills: !isShared && names.some((name) => name.toUpperCase() === 'SKILL.MD') ? [...skills, root] : skills,
    commands: await replacing('commands'),
    agents: await replacing('agents'),
    programs: usual('bin'),
    hooks,
    mcpServers: await declared('mcpServers', '.mcp.json'),
    languageServers: await declared('lspServers', '.lsp.json'),
  }
}

export function readLanguageServers(
  plugin: Plugin,
  root: string,
  problems: ExtensionProblem[],
): LanguageServerSettings[] {
  const variables = { ...plugin.variables, CLAUDE_PROJECT_DIR: root }
  const fill = (text: string): string => fillVariables(text, variables)
  return plugin.languageServers.flatMap(({ file, value }) =>
    Object.entries(value).flatMap(([name, written]) => {
      const server = languageServerSchema.safeParse(written).data
      if (!server || !isRecord(written)) {
        problems.push({ file, kind: 'value', detail: `lspServers.${name}` })
        return []
      }
      for (const field of Object.keys(written).filter((one) => !(one in server) && written[one] !== 'stdio'))
        problems.push({ file, kind: 'ignored', detail: `lspServers.${name}.${field}` })
      const { command, args, env = {}, workspaceFolder } = server
      return {
        ...server,
        name,
        command: fill(command),
        args: args?.map(fill),
        env: {
          ...variables,
          ...Object.fromEntries(Object.entries(env).map(([key, text]) => [key, fill(text)])),
        },
        workspaceFolder: workspaceFolder && fill(workspaceFolder),
      }
    }),
  )
}
