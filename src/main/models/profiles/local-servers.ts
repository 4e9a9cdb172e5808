import type { LocalServer } from '#contract/model-commands'
import { PRESETS } from '#contract/providers'
import { detectServerKind, fetchModelList } from '../catalogue/server-facts'
import { addressOrNull } from './endpoint'

const WAIT_MS = 1500
const OLLAMA_PORT = 11434
const CANNOT_CHAT = /embed|rerank|whisper/i

/** Ollama takes a host, a port or both, and its users often name the address that means "listen on all". */
function ollamaAddress(named: string): string {
  const hasScheme = named.includes('://')
  const url = URL.parse(hasScheme ? named : `http://${named.replace(/^:/, '127.0.0.1:')}`)
  if (!url) return named
  if (!hasScheme && !/:\d+(\/|$)/.test(named)) url.port = String(OLLAMA_PORT)
  if (url.hostname === '0.0.0.0' || url.hostname === '[::]') url.hostname = '127.0.0.1'
  return `${url.origin}${url.pathname.replace(/\/(v1\/?)?$/, '')}/v1`
}

/** Where to look: `COPPICE_LOCAL_SERVERS` alone if it is set, and else `OLLAMA_HOST` and the usual ports. */
export function addressesToTry(environment: NodeJS.ProcessEnv): string[] {
  const chosen = environment.COPPICE_LOCAL_SERVERS?.trim()
  if (chosen?.toLowerCase() === 'off') return []
  const ollama = environment.OLLAMA_HOST?.trim()
  const usual = PRESETS.flatMap(({ isLocal, addresses }) => (isLocal ? addresses : []))
  const named = chosen ? chosen.split(/[\s,]+/) : [...(ollama ? [ollamaAddress(ollama)] : []), ...usual]
  const addresses = named.flatMap((address) => addressOrNull(address) ?? [])
  return [...new Set(addresses.map((address) => address.replace('//localhost:', '//127.0.0.1:')))]
}

/** The servers that list their models without a key. None is sent one. */
export async function findServers(
  environment: NodeJS.ProcessEnv,
  send: typeof fetch,
): Promise<LocalServer[]> {
  const signal = AbortSignal.timeout(WAIT_MS)
  const found = addressesToTry(environment).map(async (baseUrl): Promise<LocalServer[]> => {
    const list = await fetchModelList({ endpoint: { baseUrl, key: '' }, fetch: send, signal })
    if (!list) return []
    const kind = detectServerKind(baseUrl, list)
    const models = list.flatMap(({ id }) => (id && !CANNOT_CHAT.test(id) ? id : []))
    if (!kind && models.length === 0) return []
    return [{ name: PRESETS.find(({ id }) => id === kind)?.name ?? null, baseUrl, models }]
  })
  return (await Promise.all(found)).flat()
}
