import { CommandError } from '#contract/errors'
import { PROTOCOLS } from '#contract/model-options'

export interface Endpoint {
  /** As `parseAddress` gives it. */
  baseUrl: string
  /** Empty for a server that needs none. */
  key: string
  /** On a host, where `key` is empty: the only way to this endpoint. */
  relay?: { target: string; fetch: typeof fetch }
}

/** Where a key that comes without an address belongs. */
export const OPENAI_ADDRESS = 'https://api.openai.com/v1'
const EXAMPLE = 'such as https://api.openai.com/v1 or localhost:11434'
/** OpenAI, Ollama and LM Studio, which serve nothing useful at their root. */
const SERVES_UNDER_V1 = /^api\.openai\.com$|:(11434|1234)$/
const CREDENTIAL_PARAMETER = /key|token|secret|pass|auth|^sig|^code$/i

/** Turns an address as people type it into a base URL. An error never repeats the text, which may be a pasted key. */
export function parseAddress(typed: string): string {
  const text = typed.trim()
  const hasScheme = /^[a-z][a-z\d+.-]*:\//i.test(text)
  const url = URL.parse(hasScheme ? text : `http://${text}`)
  const namesHost = hasScheme || /^(localhost(\/|$)|[^/]*[.:])/i.test(text)
  if (!url || !namesHost || /\s/.test(text) || !/^https?:$/.test(url.protocol)) {
    throw new CommandError('bad-endpoint', `The address must be an http or https one, ${EXAMPLE}.`)
  }
  // The address is stored and shown as plain text.
  const namesCredential = [...url.searchParams.keys()].some((name) => CREDENTIAL_PARAMETER.test(name))
  if (url.username || url.password || namesCredential) {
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
  const route = Object.values(PROTOCOLS).find(({ path }) => typedPath.endsWith(path))?.path ?? ''
  return origin + (needsVersion ? '/v1' : typedPath.slice(0, typedPath.length - route.length)) + url.search
}

/** For an address that was found and not typed, where a bad address is skipped. */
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

/** A key is bound to an origin. */
export function parseOrigin(baseUrl: string): string {
  return new URL(baseUrl).origin
}

const AZURE = /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/
const LOCAL =
  /^([^.]+|.+\.(local|localhost|lan|internal)|(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+)$/

type Provider = 'openai' | 'azure' | 'openrouter' | 'anthropic' | 'other'

/** The providers whose requests differ from the start. All others are learnt from their errors. */
export function providerAt(address: string): Provider {
  const { hostname } = new URL(address)
  if (/(^|\.)api\.openai\.com$/.test(hostname)) return 'openai'
  if (AZURE.test(hostname)) return 'azure'
  if (/(^|\.)openrouter\.ai$/.test(hostname)) return 'openrouter'
  return hostname === 'api.anthropic.com' ? 'anthropic' : 'other'
}

/** On this machine or its own network. */
export function isLocalHost(hostname: string): boolean {
  return LOCAL.test(hostname)
}

/** Azure's older kind of address, which names one deployment and has no Responses route. */
export function isAzureDeployment(address: string): boolean {
  return providerAt(address) === 'azure' && new URL(address).pathname.startsWith('/openai/deployments/')
}
