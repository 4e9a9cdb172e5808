import { CommandError } from '#contract/errors'
import { isAzureDeployment, isLocalHost, providerAt } from './hosts'

export interface Endpoint {
  /** As `parseAddress` gives it. */
  baseUrl: string
  /** Empty for a server that needs none. */
  key: string
}

/** Where a key that comes without an address belongs. */
export const OPENAI_ADDRESS = 'https://api.openai.com/v1'
const EXAMPLE = 'such as https://api.openai.com/v1 or localhost:11434'
/** OpenAI, Ollama and LM Studio, which serve nothing useful at their root. */
const SERVES_UNDER_V1 = /^api\.openai\.com$|:(11434|1234)$/
const CREDENTIAL_PARAMETER = /key|token|secret|pass|auth|^sig|^code$/i

/** Turns an address as people type it into a base URL. A refusal never repeats it: it may be a pasted key. */
export function parseAddress(typed: string): string {
  const text = typed.trim()
  const hasScheme = /^[a-z][a-z\d+.-]*:\//i.test(text)
  const url = URL.parse(hasScheme ? text : `http://${text}`)
  const namesHost = hasScheme || /^(localhost(\/|$)|[^/]*[.:])/i.test(text)
  if (!url || !namesHost || /\s/.test(text) || !/^https?:$/.test(url.protocol)) {
    throw new CommandError('bad-endpoint', `The address must be an http or https one, ${EXAMPLE}.`)
  }
  // The address is stored and shown as plain text.
  if (
    url.username ||
    url.password ||
    [...url.searchParams.keys()].some((n) => CREDENTIAL_PARAMETER.test(n))
  ) {
    throw new CommandError(
      'bad-endpoint',
      'The address must not hold a password or key. Give the key by itself.',
    )
  }

  const origin = hasScheme || isLocalHost(url.hostname) ? url.origin : new URL(`https://${text}`).origin
  const typedPath = url.pathname.replace(/\/+$/, '')
  // Azure's portal shows several addresses for one resource, and all of them serve this one.
  const isAzureResource = providerAt(origin) === 'azure' && /^(\/openai(\/.*)?)?$/.test(typedPath)
  if (isAzureResource && !isAzureDeployment(url.href)) return `${origin}/openai/v1`
  const needsVersion = typedPath === '' && (!hasScheme || SERVES_UNDER_V1.test(url.host))
  return (
    origin + (needsVersion ? '/v1' : typedPath.replace(/\/(chat\/completions|responses)$/, '')) + url.search
  )
}

/** For an address that was found and not typed, where a bad one is passed over. */
export function addressOrNull(found: string): string | null {
  try {
    return parseAddress(found)
  } catch (error) {
    if (error instanceof CommandError) return null
    throw error
  }
}

export function parseKey(typed: string): string {
  const key = typed.trim().replace(/^Bearer\s+/i, '')
  if (/[^ -~]/.test(key)) {
    throw new CommandError('bad-key', 'The key holds a line break or a character that is not plain ASCII.')
  }
  return key
}

/** What a key is bound to. */
export function originOf(baseUrl: string): string {
  return new URL(baseUrl).origin
}

export function hostOf(baseUrl: string): string {
  return new URL(baseUrl).host
}
