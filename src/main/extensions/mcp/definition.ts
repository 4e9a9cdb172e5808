import path from 'node:path'
import { z } from 'zod'
import type { ExtensionProblem, Origin } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { ServerWarning } from '#contract/mcp'
import { matchesWildcards } from '../../permissions/rules/wildcards'
import type { ServerPattern } from '../../settings/extension-settings'
import type { Settings } from '../../settings/settings'
import type { Checkouts } from '../../settings/places'
import type { StoragePaths } from '../../system/storage/paths'
import type { Agent } from '../agents/agent'
import { isFromAllowedSource } from '../restrictions'
import type { JsonFiles } from '../json-files'
import type { Plugin } from '../plugins/plugin'

const texts = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String))
  .default({})
/** In milliseconds. A number below the range was meant as seconds for another client, and is ignored. */
const TIMEOUT_MS = { least: 1000, most: 24 * 60 * 60_000 }
const timeout = z.coerce
  .number()
  .transform((ms) => (ms < TIMEOUT_MS.least ? undefined : Math.min(ms, TIMEOUT_MS.most)))
const common = z.object({ timeout: timeout.optional(), alwaysLoad: z.boolean().optional() })
const localSchema = common.extend({
  type: z.literal('stdio').default('stdio'),
  command: z.string().min(1),
  args: z.array(z.coerce.string()).default([]),
  env: texts,
  cwd: z.string().optional(),
})
const oauthSchema = z.object({
  clientId: z.string().optional(),
  clientSecret: z.string().optional(),
  clientMetadataUrl: z.string().optional(),
  authServerMetadataUrl: z.string().optional(),
  callbackPort: z.coerce.number().int().min(0).max(65_535).optional(),
  scopes: z.union([z.string(), z.array(z.string()).transform((names) => names.join(' '))]).optional(),
})
const remoteSchema = common.extend({
  type: z.enum(['http', 'streamable-http', 'sse', 'ws']).default('http'),
  url: z.string().min(1),
  headers: texts,
  headersHelper: z.string().optional(),
  oauth: oauthSchema.default({}),
})
export type RemoteServer = z.infer<typeof remoteSchema>

export type ServerDefinition = (z.infer<typeof localSchema> | RemoteServer) & {
  /** As used in the names of the server's tools. */
  name: string
  origin: Origin
  /** The server's key in its file. */
  key: string
  /** Its entry there. */
  written: Record<string, unknown>
  variables: Record<string, string>
  /** Set where only one subagent has the server. */
  agent?: string
}

interface ServerSources extends Checkouts {
  storage: StoragePaths
  settings: Settings
  json: JsonFiles
  plugins: readonly Plugin[]
  agents: readonly Agent[]
  /** An editor's own servers. */
  given?: Record<string, unknown>
}

export function safeName(name: string): string {
  return name.replace(/[^\w-]/g, '_')
}

export function sharedServersFile(root: string): string {
  return path.join(root, '.mcp.json')
}

/** Where CSC and Claude Code keep personal servers, CoStrict's first. A moved folder holds its own. */
export function stateFiles({ userHome }: StoragePaths, homes: readonly string[]): string[] {
  return homes.map((home, index) => {
    const family = index === 0 ? '.costrict' : '.claude'
    return path.join(home === path.join(userHome, family) ? userHome : home, `${family}.json`)
  })
}

function parseServers(
  written: unknown,
  origin: Origin,
  problems: ExtensionProblem[],
  { agent, variables = {} }: Partial<ServerDefinition> = {},
): ServerDefinition[] {
  return Object.entries(isRecord(written) ? written : {}).flatMap(([key, value]) => {
    if (isRecord(value) && value.disabled === true) return []
    const parsed = (isRecord(value) && 'url' in value ? remoteSchema : localSchema).safeParse(value)
    const name = safeName(origin.plugin ? `plugin_${origin.plugin}_${key}` : key)
    if (parsed.success && isRecord(value))
      return { ...parsed.data, name, key, written: value, origin, agent, variables }
    const detail = ['mcpServers', key, ...(parsed.error?.issues[0]?.path ?? [])].join('.')
    // Plugins leave the address empty for a service that has no server yet.
    const isPlaceholder = origin.plugin && isRecord(value) && value.url === ''
    problems.push({
      file: origin.file ?? '',
      kind: isPlaceholder ? 'ignored' : 'value',
      detail: isPlaceholder ? `${detail}: ""` : detail,
    })
    return []
  })
}

/** What the server's entry asks for and Coppice does not do. Notes and empty values ask for nothing. */
export function listIgnoredFields({ type, written, timeout: limit }: ServerDefinition): ServerWarning[] {
  const listUnknown = (entry: unknown, { shape }: z.ZodObject): string[] =>
    Object.entries(isRecord(entry) ? entry : {})
      .filter(
        ([key]) => !Object.hasOwn(shape, key) && !/^(description|disabled|[_$]?comment|\/\/.*)$/.test(key),
      )
      .flatMap(([key, value]) => (/^(null|""|\[\]|\{\})$/.test(JSON.stringify(value)) ? [] : key))
  const unknown =
    type === 'stdio'
      ? listUnknown(written, localSchema)
      : [
          ...listUnknown(written, remoteSchema),
          ...listUnknown(written.oauth, oauthSchema).map((key) => `oauth.${key}`),
        ]
  // A WebSocket is opened without headers.
  if (type === 'ws') unknown.push(...['headers', 'headersHelper', 'oauth'].filter((key) => key in written))
  const warnings: ServerWarning[] =
    unknown.length > 0 ? [{ kind: 'unsupported', detail: unknown.join(', ') }] : []
  if (written.timeout && !limit) warnings.push({ kind: 'timeout', detail: JSON.stringify(written.timeout) })
  return warnings
}

function matchesPattern(server: ServerDefinition, pattern: ServerPattern): boolean {
  const { serverName, serverCommand, serverUrl } = pattern
  if (serverName !== undefined) return serverName === server.key
  if (server.type === 'stdio')
    return JSON.stringify(serverCommand) === JSON.stringify([server.command, ...server.args])
  return serverUrl !== undefined && matchesWildcards(serverUrl, server.url)
}

async function findServers(
  sources: ServerSources,
  problems: ExtensionProblem[],
): Promise<ServerDefinition[]> {
  const { root, origin, storage, settings, json, plugins, agents, given } = sources
  const { policyFolders, homes } = settings.instructions
  for (const file of policyFolders.map((folder) => path.join(folder, 'managed-mcp.json'))) {
    const count = problems.length
    const managed = await json.read(file, problems)
    // A policy that cannot be read still excludes all other servers.
    if (managed || problems.length > count)
      return parseServers(managed?.mcpServers, { scope: 'managed', file }, problems)
  }
  const states = await Promise.all(
    stateFiles(storage, homes).map(async (file) => ({
      file,
      state: (await json.read(file, problems)) ?? {},
    })),
  )
  const folders = [...new Set([root, origin].flatMap((folder) => [folder, folder.replaceAll('\\', '/')]))]
  const local = states.flatMap(({ file, state: { projects } }) =>
    folders.flatMap((folder) => {
      const project = isRecord(projects) ? projects[folder] : null
      return isRecord(project) ? { file, project } : []
    }),
  )
  const sharedFile = sharedServersFile(root)
  // `.mcp.json` is a settings file too, so the settings report a broken one.
  const shared = (await json.read(sharedFile, [])) ?? {}
  if (!('mcpServers' in shared) && Object.values(shared).some(isRecord))
    problems.push({ file: sharedFile, kind: 'missing', detail: 'mcpServers' })
  const { allowsSideloading } = settings.extensions
  if (given && !allowsSideloading)
    problems.push({
      file: 'acp',
      kind: 'forbidden',
      detail: 'the editor’s MCP servers (disableSideloadFlags)',
    })
  const all = [
    ...parseServers(allowsSideloading && given, { scope: 'flags', file: null }, problems),
    ...local.flatMap(({ file, project }) =>
      parseServers(project.mcpServers, { scope: 'local', file }, problems),
    ),
    ...settings.extensions.servers.flatMap(({ name, value, scope, file }) =>
      parseServers({ [name]: value }, { scope, file }, problems),
    ),
    ...states.flatMap(({ file, state }) => parseServers(state.mcpServers, { scope: 'user', file }, problems)),
    ...plugins.flatMap(({ name, mcpServers, variables }) =>
      mcpServers.flatMap(({ file, value }) =>
        parseServers(value, { scope: 'plugin', file, plugin: name }, problems, { variables }),
      ),
    ),
    ...agents.flatMap((agent) => parseServers(agent.servers, agent.origin, problems, { agent: agent.name })),
  ]
  // What one program has turned off stays off, unless the other's own file defines it.
  return all.filter(({ key, origin: from }) => {
    const name = from.plugin ? `plugin:${from.plugin}:${key}` : key
    const own = states.find(({ file }) => file === from.file)
    return !local.some(
      ({ file, project }) =>
        file === (own?.file ?? file) && [project.disabledMcpServers].flat().includes(name),
    )
  })
}

/** One server for each name, from the narrowest scope, without those that the settings forbid. */
export async function loadServers(
  sources: ServerSources,
  problems: ExtensionProblem[],
): Promise<ServerDefinition[]> {
  const { allowedServers, deniedServers } = sources.settings.extensions
  const all = await findServers(sources, problems)
  // Two subagents may each have a server of one name.
  const first = all.filter(
    (server) =>
      all.find(({ name, agent = server.agent }) => name === server.name && agent === server.agent) === server,
  )
  return first.filter((server) => {
    const names = (pattern: ServerPattern): boolean => matchesPattern(server, pattern)
    const isAllowed = !deniedServers.some(names) && (allowedServers?.some(names) ?? true)
    const detail = `${server.key} (allowedMcpServers, deniedMcpServers)`
    if (!isAllowed) problems.push({ file: server.origin.file ?? '', kind: 'forbidden', detail })
    return isAllowed && isFromAllowedSource('mcp', server, sources.settings.extensions, problems)
  })
}
