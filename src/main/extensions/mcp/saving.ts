import type { NewServer } from '#contract/mcp'
import { isRecord } from '#contract/json'
import { CommandError } from '#contract/errors'
import type { JsonText } from '../../settings/json-edits'
import { type Checkouts, settingsPlace } from '../../settings/places'
import { editSettings } from '../../settings/write-settings'
import type { Move } from '../../system/fs/moves'
import type { StoragePaths } from '../../system/storage/paths'
import { JsonFiles } from '../json-files'
import { splitWords } from '../words'
import { type ServerDefinition, sharedServersFile, stateFiles } from './definition'

export interface ServerLocation extends Checkouts {
  storage: StoragePaths
}

function buildEntry({ type, target, values }: NewServer): object {
  const pairs = values
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .map((line): [string, string] => {
      const [, name, value = ''] = /^\s*([\w.-]+)\s*[=:]\s*(.*?)\s*$/.exec(line) ?? []
      if (!name) throw new CommandError('bad-server', '')
      return [name, value]
    })
  const given = pairs.length > 0 ? Object.fromEntries(pairs) : undefined
  const [command, ...args] = splitWords(target)
  if (type === 'stdio') return { command, args, env: given }
  if (!/^https?:\/\/\S+$/i.test(target)) throw new CommandError('bad-server', target)
  return { type, url: target, headers: given }
}

export function serverFile(scope: NewServer['scope'], { root, storage }: ServerLocation): string {
  return scope === 'project' ? sharedServersFile(root) : (stateFiles(storage, [storage.home])[0] ?? '')
}

function edit(
  scope: NewServer['scope'],
  where: ServerLocation,
  change: (json: JsonText, keys: string[]) => void,
): Promise<void> {
  const keys = scope === 'local' ? ['projects', where.origin, 'mcpServers'] : ['mcpServers']
  const place = settingsPlace(scope === 'project' ? scope : 'user', serverFile(scope, where), where.root)
  return editSettings({ ...place, format: 'servers' }, where, (json) => change(json, keys))
}

export function addServer(server: NewServer, where: ServerLocation): Promise<void> {
  const entry = buildEntry(server)
  return edit(server.scope, where, (json, keys) => json.set([...keys, server.name], entry))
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
export function removeServer({ key, origin }: ServerDefinition, where: ServerLocation): Promise<void> {
  const { scope, file } = origin
  if ((scope !== 'local' && scope !== 'project' && scope !== 'user') || file !== serverFile(scope, where))
    throw new CommandError('not-ours', file ?? key)
  return edit(scope, where, (json, keys) => json.delete([...keys, key]))
}
