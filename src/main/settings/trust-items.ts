import path from 'node:path'
import type { TrustItem } from '#contract/permissions'
import { sha256 } from '../system/storage/blobs'
import { movedInto, shownPath } from '../system/fs/paths'
import { contentOf, type Entry } from './layer'
import type { Locations } from './locations'
import { checkoutOf, type Checkouts, isProjects } from './places'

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
/** Any other variable's value may be a secret. These decide what runs or where it connects. */
const STEERING_VARIABLE =
  /^(\w*PATH|\w*_PROXY|\w*_OPT(ION)?S|(LD|DYLD)_\w+|(BASH_|NODE_)?ENV|SHELL|HOME|ZDOTDIR|PROMPT_COMMAND|\w*(EDITOR|PAGER|ASKPASS)|GIT_(SSH\w*|DIR|EXTERNAL_DIFF|CONFIG_(GLOBAL|SYSTEM))|PYTHON(STARTUP|HOME)|(PERL5|RUBY)(OPT|LIB))$/i

/** The entry as something to trust, or `null` if it needs none. `firstPath` keeps its id through a move. */
export function createTrustItem(
  entry: Entry,
  checkouts: Checkouts,
  locations: Locations,
  firstPath = checkouts.origin,
): TrustItem | null {
  const kind = isProjects(entry.place) ? entry.key.loosens(entry.value) : null
  if (!kind) return null
  const file = shownPath(checkoutOf(entry.place, checkouts), entry.place.file)
  // Where a path leads is part of what was trusted, since a link can be pointed elsewhere.
  const location = locations.get(entry)
  const leadsTo = location && path.join(location.base, location.pattern)
  const { root, origin } = checkouts
  const approvedAs = leadsTo && movedInto(firstPath, origin, movedInto(origin, root, leadsTo))
  const id = sha256(JSON.stringify([file, contentOf(entry), approvedAs]))
  return { id, kind, file, text: sanitizeForDisplay(describe(entry, kind, leadsTo)) }
}

/** A command line or address, fit to show. */
export function sanitizeForDisplay(text: string): string {
  return visible(withoutSecrets(text))
}

/** A field of a skill's or an agent's front matter, as something to trust. */
export function createFieldTrustItem(
  file: string,
  kind: TrustItem['kind'],
  name: string,
  value: unknown,
): TrustItem {
  const id = sha256(JSON.stringify([file, name, value]))
  return { id, kind, file, text: sanitizeForDisplay(plain(value)) }
}

function describe({ key, name, value }: Entry, kind: TrustItem['kind'], leadsTo: string | undefined): string {
  if (kind === 'allow' || kind === 'mode' || kind === 'folder') return leadsTo ?? String(value)
  if (kind === 'env') return variable(name, value)
  if (kind === 'server') return `${name}: ${program(value)}`
  if (kind === 'hook') {
    const { matcher, ...handler } = fieldsOf(value)
    return `${name}${matcher ? ` (${plain(matcher)})` : ''}: ${program(handler)}`
  }
  return `${key.name}${name && `.${name}`}: ${leadsTo ?? (fieldsOf(value).command ? program(value) : plain(value))}`
}

/** Everything that a hook or server would run or reach, whichever type it claims to be. */
function program(definition: unknown): string {
  const { command, args, url, prompt, server, tool, env, headers, headersHelper, cwd } = fieldsOf(definition)
  const headerNames = Object.keys(fieldsOf(headers))
  const parts = [
    ...Object.entries(fieldsOf(env)).map(([name, value]) => variable(name, value)),
    ...[command, args, url, prompt, server, tool].flat().filter((part) => part !== undefined),
    ...(headerNames.length > 0 ? [`(headers ${headerNames.join(', ')})`] : []),
    ...(headersHelper ? [`(headersHelper ${plain(headersHelper)})`] : []),
    ...(cwd ? [`(cwd ${plain(cwd)})`] : []),
  ]
  return parts.map(plain).join(' ')
}

function variable(name: string, value: unknown): string {
  return `${name}=${STEERING_VARIABLE.test(name) ? plain(value) : HIDDEN}`
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? { ...value } : {}
}

function plain(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

function withoutSecrets(text: string): string {
  return SECRETS.reduce((shown, secret) => shown.replace(secret, `$1${HIDDEN}`), text)
}

/** Line breaks, padding and marks that reorder text could all keep a command out of sight. */
function visible(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (mark) =>
      mark === '\n' ? '\\n' : mark === '\t' ? ' ' : `\\u{${mark.codePointAt(0)?.toString(16)}}`,
    )
    .replace(/\s{2,}/g, ' ')
}
