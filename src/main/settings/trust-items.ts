import path from 'node:path'
import type { TrustItem } from '#contract/permissions'
import { movedInto, shownPath } from '../system/fs/paths'
import { sha256 } from '../system/storage/blobs'
import { type Entry, type Locations, serializeEntry } from './entries'
import { type Checkouts, findCheckout, isFromProject } from './places'
import type { Inputs } from './rows'

const HIDDEN = '…'
const SECRET_NAME = String.raw`[\w-]{0,40}(?:key|token|secret|passw(?:or)?d|credential|auth|cookie)[\w-]{0,40}`
/** No shell syntax and no script's path, so that hiding a value cannot hide a command. */
const PLAIN_VALUE = String.raw`(?![.~]+/)[\w.+/=~@%:!#*^-]+`
const SECRETS = [
  new RegExp(String.raw`(\b(?:Bearer|Basic|token) +)(?=\S{6})${PLAIN_VALUE}`, 'gi'),
  new RegExp(String.raw`(\b${SECRET_NAME}\\?["']?(?:=|: *)\\?["']?)(?!Bearer |Basic )${PLAIN_VALUE}`, 'gi'),
  new RegExp(String.raw`((?<![\w-])--${SECRET_NAME} +\\?["']?)(?!-)${PLAIN_VALUE}`, 'gi'),
  /(:\/\/)[^\s/@$`;|&]+(?=@)/g,
  /((?:^| )(?:-u|--user) +["']?[\w.@-]+:)[\w.+/=~@%!#*^-]+/g,
  /\b(sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{8,}/g,
  /()(?<![A-Za-z\d])(?=[A-Za-z]*\d)[A-Za-z\d]{24,}/g,
]
/** Any other variable's value may be a secret. These variables decide what runs or where it connects. */
const SHOWN_VARIABLE =
  /^(\w*PATH|\w*_PROXY|\w*_OPT(ION)?S|(LD|DYLD)_\w+|(BASH_|NODE_)?ENV|SHELL|HOME|ZDOTDIR|PROMPT_COMMAND|\w*(EDITOR|PAGER|ASKPASS)|GIT_(SSH\w*|DIR|EXTERNAL_DIFF|CONFIG_(GLOBAL|SYSTEM))|PYTHON(STARTUP|HOME)|(PERL5|RUBY)(OPT|LIB))$/i

/** The entries that wait for the user's trust. */
export function findUntrusted(inputs: Inputs): Map<Entry, TrustItem> {
  const { layers, locations, trust, flags } = inputs
  const approved = new Set(trust.items)
  const untrusted = new Map<Entry, TrustItem>()
  for (const entry of flags.trust ? [] : layers.flatMap((layer) => layer.entries)) {
    const item = createTrustItem(entry, inputs, locations, trust.firstPath)
    if (item && !approved.has(item.id)) untrusted.set(entry, item)
  }
  return untrusted
}

/** `null` for an entry that needs no trust. `firstPath` keeps the id the same after the folder has moved. */
export function createTrustItem(
  entry: Entry,
  checkouts: Checkouts,
  locations: Locations,
  firstPath = checkouts.origin,
): TrustItem | null {
  const kind = isFromProject(entry.place) ? entry.key.needsTrust(entry.value) : null
  if (!kind) return null
  const file = shownPath(findCheckout(entry.place, checkouts), entry.place.file)
  // Where a path leads is part of what was trusted, since a link can be pointed elsewhere.
  const location = locations.get(entry)
  const target = location && path.join(location.base, location.pattern)
  const { root, origin } = checkouts
  const approvedAs = target && movedInto(firstPath, origin, movedInto(origin, root, target))
  const id = sha256(JSON.stringify([file, serializeEntry(entry), approvedAs]))
  const described = describeEntry(entry, target)
  if (typeof described === 'string') return { id, kind, file, text: sanitizeForDisplay(described) }
  const lines = described.map(sanitizeForDisplay)
  return { id, kind, file, text: `${entry.key.name}: ${lines.join('; ') || '[]'}`, lines }
}

/** A command line or address without secrets or invisible characters. */
export function sanitizeForDisplay(text: string): string {
  return escapeInvisible(SECRETS.reduce((shown, secret) => shown.replace(secret, `$1${HIDDEN}`), text))
}

function describeEntry(entry: Entry, target: string | undefined): string | string[] {
  const { key, name, value } = entry
  if (key.describe) return key.describe(entry, target)
  return `${key.name}${name && `.${name}`}: ${target ?? (asRecord(value).command ? describeProgram(value) : toText(value))}`
}

export function describeHookEntry({ name, value }: Entry): string {
  const { matcher, ...handler } = asRecord(value)
  return `${name}${matcher ? ` (${toText(matcher)})` : ''}: ${describeProgram(handler)}`
}

export function describeServerEntry({ name, value }: Pick<Entry, 'name' | 'value'>): string {
  return `${name}: ${describeProgram(value)}`
}

/** Everything that a hook or server would run or reach, whichever type it claims to be. */
function describeProgram(definition: unknown): string {
  const { command, args, url, prompt, server, tool, env, headers, headersHelper, cwd } = asRecord(definition)
  const headerNames = Object.keys(asRecord(headers))
  const parts = [
    ...Object.entries(asRecord(env)).map(([name, value]) => describeVariable(name, value)),
    ...[command, args, url, prompt, server, tool].flat().filter((part) => part !== undefined),
    ...(headerNames.length > 0 ? [`(headers ${headerNames.join(', ')})`] : []),
    ...(headersHelper ? [`(headersHelper ${toText(headersHelper)})`] : []),
    ...(cwd ? [`(cwd ${toText(cwd)})`] : []),
  ]
  return parts.map(toText).join(' ')
}

export function describeVariable(name: string, value: unknown): string {
  return `${name}=${SHOWN_VARIABLE.test(name) ? toText(value) : HIDDEN}`
}

function asRecord(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? { ...value } : {}
}

export function toText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

/** Line breaks, padding and marks that reorder text could all keep a command out of sight. */
function escapeInvisible(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (mark) =>
      mark === '\n' ? '\\n' : mark === '\t' ? ' ' : `\\u{${mark.codePointAt(0)?.toString(16)}}`,
    )
    .replace(/\s{2,}/g, ' ')
}
