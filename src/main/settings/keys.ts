// Every key that a file may hold: those of the settings, and those that Coppice knows but does not act on.
import { z } from 'zod'
import type { Key } from './entries'
import { enabling } from './extension-settings'
import type { Place } from './places'
import { POLICY } from './rows'
import { CHECKS, MEMORY_FOLDER, SETTINGS } from './settings'

function unsupported(names: string, scopes?: Key['scopes']): Key[] {
  const key = { schema: z.unknown(), needsTrust: () => null, isUnsupported: true, scopes }
  return names.split(' ').map((name) => ({ ...key, name }))
}

const KEYS: Key[] = [
  ...new Set(SETTINGS.keys),
  MEMORY_FOLDER,
  ...unsupported('agent sandbox.network.httpProxyPort sandbox.network.socksProxyPort'),
  ...unsupported('policyHelper forceRemoteSettingsRefresh wslInheritsWindowsSettings', POLICY),
  ...unsupported('forceLoginMethod forceLoginOrgUUID forceLoginGatewayUrl', POLICY),
  // Nothing acts on these keys. They are read so that the trust dialog shows and covers them.
  ...[
    ...['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'otelHeadersHelper'].map((name) =>
      enabling(name),
    ),
    ...['statusLine', 'fileSuggestion', 'enableAllProjectMcpServers'].map((name) => enabling(name)),
    enabling('enabledMcpjsonServers', 'list'),
  ].map((key) => ({ ...key, isUnused: true })),
]

/** The keys that count in a file. */
export function findKeys({ format, scope }: Place): Key[] {
  if (format === 'checks') return [CHECKS]
  return KEYS.filter((key) => (key.format ?? 'settings') === format && (key.scopes?.includes(scope) ?? true))
}
