import path from 'node:path'
import { parseHost } from '../../system/network/addresses'

/** Where a remote repository is. Two spellings of one place have the same `key`. */
export type Address =
  | { kind: 'local'; key: string; path: string }
  | { kind: 'http'; key: string; host: string; port: number }
  | { kind: 'ssh'; key: string; host: string; port: number | null; destination: string; path: string }

const SSH_URL = /^(?:git\+)?ssh:\/\/([^/]+?)(?::(\d+))?(\/.*)$/
const SCP_STYLE = /^([^/:]+):(?!\/\/|:)(.+)$/
/** Never an option of `ssh`, and nothing that a shell would read. */
const DESTINATION = /^(?:\w[\w.+-]*@)?(\w[\w.-]*)$/

/** `null` for any other kind of address, such as `ext::`, which runs a program. */
export function parseAddress(text: string, folder: string): Address | null {
  if (/^https?:\/\//i.test(text)) {
    if (!URL.canParse(text) || /\s/.test(text)) return null
    const url = new URL(text)
    const key = url.origin + url.pathname.replace(/\/+$/, '')
    const port = Number(url.port) || (url.protocol === 'http:' ? 80 : 443)
    return { kind: 'http', key, host: parseHost(url), port }
  }
  const [, inUrl, port, urlPath] = SSH_URL.exec(text) ?? []
  const [, destination = inUrl, remotePath = urlPath?.replace(/^\/~/, '~')] = SCP_STYLE.exec(text) ?? []
  if (destination && remotePath) {
    const host = DESTINATION.exec(destination)?.[1]
    if (!host || remotePath.startsWith('-')) return null
    const key = `ssh://${destination}${port ? `:${port}` : ''}/${remotePath.replace(/^\/+|\/+$/g, '')}`
    return { kind: 'ssh', key, host, port: port ? Number(port) : null, destination, path: remotePath }
  }
  if (/^[^/]*:/.test(text) && !text.startsWith('file://')) return null
  const local = path.resolve(folder, text.replace(/^file:\/\//, ''))
  return { kind: 'local', key: local, path: local }
}

/** The values of the keys that match. */
export function valuesMatching(config: ReadonlyMap<string, string[]>, pattern: RegExp): string[] {
  return [...config].flatMap(([key, values]) => (pattern.test(key) ? values : []))
}

/** An address as it is written, and as each `insteadOf` setting would rewrite it. */
export function withRewrites(text: string, config: ReadonlyMap<string, string[]>): string[] {
  const rewritten = [...config].flatMap(([key, prefixes]) => {
    const base = /^url\.(.+)\.(?:push)?insteadof$/.exec(key)?.[1]
    return base
      ? prefixes.flatMap((prefix) => (text.startsWith(prefix) ? base + text.slice(prefix.length) : []))
      : []
  })
  return [text, ...rewritten]
}

export const REMOTE_KEY = /^(remote\..+\.(push)?url|submodule\..+\.url)$/

/** A submodule's address may be relative to its parent's remote. */
export function resolveSubmodule(text: string, parent: string): string {
  if (!/^\.\.?\//.test(text)) return text
  const [, start = '', rest = ''] = /^(\w+:\/\/[^/]*|[^/]+:|)(.*)$/.exec(parent) ?? []
  return start + path.posix.join(rest, text)
}
