import { isDeepStrictEqual } from 'node:util'
import { type ServerForm, serverScopeSchema } from '#contract/mcp'
import { isRecord } from '#contract/json'
import { CommandError } from '#contract/errors'
import type { JsonText } from '../../settings/json-edits'
import { type Checkouts, settingsPlace } from '../../settings/places'
import { editSettings } from '../../settings/write-settings'
import type { Move } from '../../system/fs/moves'
import type { StoragePaths } from '../../system/storage/paths'
import { JsonFiles } from '../json-files'
import { type ServerDefinition, sharedServersFile, stateFiles } from './definition'

export interface ServerLocation extends Checkouts {
  storage: StoragePaths
}

export function serverFile(scope: ServerForm['scope'], { root, storage }: ServerLocation): string {
  return scope === 'project' ? sharedServersFile(root) : (stateFiles(storage, [storage.home])[0] ?? '')
}

function edit(
  scope: ServerForm['scope'],
  where: ServerLocation,
  change: (json: JsonText, keys: string[]) => void,
): Promise<void> {
  const keys = scope === 'local' ? ['projects', where.origin, 'mcpServers'] : ['mcpServers']
  const place = settingsPlace(scope === 'project' ? scope : 'user', serverFile(scope, where), where.root)
  return editSettings({ ...place, format: 'servers' }, where, (json) => change(json, keys))
}

/** The scope of a server that the user can edit: one that no policy, plugin or subagent defines. */
export function findEditableScope({ origin, agent }: ServerDefinition): ServerForm['scope'] | undefined {
  return agent ? undefined : serverScopeSchema.safeParse(origin.scope).data
}

export function isInOwnFile(server: ServerDefinition, where: ServerLocation): boolean {
  const scope = findEditableScope(server)
  return scope !== undefined && server.origin.file === serverFile(scope, where)
}

/** Saves an entry in place of `before`. In the same place only the changed fields are written, so comments stay. */
export async function saveServer(
  { name, scope }: ServerForm,
  entry: Record<string, unknown>,
  where: ServerLocation,
  before?: ServerDefinition,
): Promise<void> {
  const own = before && isInOwnFile(before, where) ? before : undefined
  if (own?.key !== name || own.origin.scope !== scope) {
    await edit(scope, where, (json, keys) => json.set([...keys, name], entry))
    return own && removeServer(own, where)
  }
  await edit(scope, where, (json, keys) => {
    for (const field of new Set([...Object.keys(own.written), ...Object.keys(entry)])) {
      const value = entry[field]
      if (isDeepStrictEqual(value, own.written[field])) continue
      if (typeof value === 'string' || (value && typeof value === 'object'))
        json.set([...keys, name, field], value)
      else json.delete([...keys, name, field])
    }
  })
}

/** The servers that the user added for one project alone follow that project to its new path. */
export async function moveLocalServers(storage: StoragePaths, projects: readonly Move[]): Promise<void> {
  for (const { from, to } of projects) {
    const where = { root: to, origin: to, storage }
    const stored = (await new JsonFiles().read(serverFile('local', where), []))?.projects
    const project = isRecord(stored) ? stored[from] : null
    if (!isRecord(project) || !isRecord(project.mcpServers)) continue
    const servers = Object.entries(project.mcpServers)
    await edit('local', where, (json, keys) => {
      for (const [name, server] of servers) if (isRecord(server)) json.set([...keys, name], server)
      json.delete(['projects', from, 'mcpServers'])
    })
  }
}

/** Only from the files that Coppice writes. */
export function removeServer(server: ServerDefinition, where: ServerLocation): Promise<void> {
  const scope = findEditableScope(server)
  if (!scope || !isInOwnFile(server, where))
    throw new CommandError('not-ours', server.origin.file ?? server.key)
  return edit(scope, where, (json, keys) => json.delete([...keys, server.key]))
}
