// Between the form in which the user edits a server and the server's entry in a file.
import { CommandError } from '#contract/errors'
import { isRecord } from '#contract/json'
import { HIDDEN_VALUE, type ServerForm } from '#contract/mcp'
import { isSecretVariable } from '../../system/secrets/secret-variables'
import { formatCommandLine, parseCommandLine } from './command-line'
import type { ServerDefinition } from './definition'

type Entry = Record<string, unknown>

const LOCAL_FIELDS = ['command', 'args', 'env', 'cwd']
const REMOTE_FIELDS = ['url', 'headers', 'headersHelper', 'oauth']

/** A secret stays in the engine, and so does a value that does not fit on a line. */
function showValue(name: string, value: string): string {
  const isReference = /^(\w+ )?\$\{[\w.]+\}$/.test(value)
  return /[\r\n]/.test(value) || (isSecretVariable(name, value) && !isReference) ? HIDDEN_VALUE : value
}

function readValues(server: ServerDefinition | undefined): Record<string, string> {
  return !server ? {} : server.type === 'stdio' ? server.env : server.headers
}

export function describeTarget(server: ServerDefinition): string {
  return server.type === 'stdio' ? formatCommandLine([server.command, ...server.args]) : server.url
}

export function createForm(server: ServerDefinition, scope: ServerForm['scope']): ServerForm {
  const { clientId = '', scopes = '', callbackPort = '' } = server.type === 'stdio' ? {} : server.oauth
  return {
    name: server.key,
    scope,
    type: server.type === 'stdio' || server.type === 'sse' ? server.type : 'http',
    target: describeTarget(server),
    values: Object.entries(readValues(server))
      .map(([name, value]) => `${name}=${showValue(name, value)}`)
      .join('\n'),
    clientId,
    clientSecret: '',
    scopes,
    callbackPort: String(callbackPort),
  }
}

/** A value that the user has left as it was shown keeps its saved text, also under a corrected name. */
function parseValues(lines: string, before: Record<string, string>): Record<string, string> {
  const pairs = lines
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .map((line): [string, string] => {
      const [, name, value = ''] = /^\s*(?:export\s+)?([\w.-]+)\s*[=:]\s*(.*?)\s*$/.exec(line) ?? []
      if (!name) throw new CommandError('bad-server', '')
      return [name, value]
    })
  const saved = Object.entries(before).map(([name, value]) => ({
    name,
    value,
    shown: showValue(name, value),
  }))
  const renamed = saved.filter(
    ({ name, shown }) => shown === HIDDEN_VALUE && pairs.every(([one]) => one !== name),
  )
  const resolved = pairs.map(([name, typed]): [string, string] => {
    const kept =
      saved.find((one) => one.name === name && one.shown.trim() === typed) ??
      (typed === HIDDEN_VALUE && renamed.length === 1 ? renamed[0] : undefined)
    if (!kept && typed.includes(HIDDEN_VALUE)) throw new CommandError('hidden-value', name)
    return [name, kept?.value ?? typed.replace(/^(["'])(.*)\1$/, '$2')]
  })
  return Object.fromEntries(resolved)
}

function unlessEmpty(record: Entry): Entry | undefined {
  return Object.values(record).some((value) => value !== undefined) ? record : undefined
}

/** The entry to save. The fields that the form lacks are kept from `before`. */
export function buildEntry(form: ServerForm, before?: ServerDefinition): Entry {
  const { type, target, clientId, scopes, callbackPort } = form
  if (target.includes(HIDDEN_VALUE)) throw new CommandError('hidden-value', '')
  // A secret that the user cannot see must not move into a file that others get.
  const becomesShared = form.scope === 'project' && before?.origin.scope !== 'project'
  const values = parseValues(form.values, becomesShared ? {} : readValues(before))
  const dropped = type === 'stdio' ? REMOTE_FIELDS : LOCAL_FIELDS
  const kept = Object.fromEntries(
    Object.entries(before?.written ?? {}).filter(([key]) => !dropped.includes(key)),
  )
  if (type === 'stdio') {
    const { command, args, env } = parseCommandLine(target)
    return { ...kept, type: kept.type && type, command, args, env: unlessEmpty({ ...values, ...env }) }
  }
  if (!/^((https?|wss?):\/\/|\$\{)\S+$/i.test(target)) throw new CommandError('bad-server', target)
  const oauth = {
    ...(isRecord(kept.oauth) ? kept.oauth : {}),
    ...(form.clientSecret && { clientSecret: undefined }),
    clientId: clientId || undefined,
    scopes: scopes || undefined,
    callbackPort: Number(callbackPort) || undefined,
  }
  const isSocket = /^ws/i.test(target) || (target.startsWith('$') && before?.type === 'ws')
  return {
    ...kept,
    type: isSocket ? 'ws' : type,
    url: target,
    headers: unlessEmpty(values),
    oauth: unlessEmpty(oauth),
  }
}
