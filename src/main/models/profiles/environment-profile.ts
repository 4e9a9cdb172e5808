import { MIN_CONTEXT_WINDOW } from '#contract/model-options'
import { CommandError, TurnError, type TurnFailure } from '#contract/errors'
import { OPENAI_ADDRESS, parseAddress, parseKey } from './endpoint'

/** What the environment says about the model. Each text is empty where it says nothing usable. */
export interface EnvironmentProfile {
  baseUrl: string
  key: string
  model: string
  /** `OPENAI_BASE_URL` is set, as opposed to implied by a key. */
  namesAddress: boolean
  /** A variable that is set but cannot be used. */
  problem: TurnFailure | null
}

export function readContextWindow(environment: NodeJS.ProcessEnv): number | undefined {
  const text = environment.COPPICE_CONTEXT_WINDOW?.trim()
  if (!text) return undefined
  if (/^\d{1,9}$/.test(text) && Number(text) >= MIN_CONTEXT_WINDOW) return Number(text)
  const detail = `COPPICE_CONTEXT_WINDOW cannot be used. Give a whole number of tokens, at least ${MIN_CONTEXT_WINDOW}, such as 128000.`
  throw new TurnError({ kind: 'no-model', detail })
}

export function readEnvironment(environment: NodeJS.ProcessEnv): EnvironmentProfile {
  const address = environment.OPENAI_BASE_URL?.trim() ?? ''
  const key = environment.OPENAI_API_KEY?.trim() ?? ''
  const model = environment.OPENAI_MODEL?.trim() ?? ''
  const profile: EnvironmentProfile = { baseUrl: '', key: '', model, namesAddress: !!address, problem: null }
  if (!address && !key) return profile

  try {
    // The key is taken only after its address, so a bad address can never send it elsewhere.
    profile.baseUrl = parseAddress(address || OPENAI_ADDRESS)
    profile.key = parseKey(key)
  } catch (error) {
    if (!(error instanceof CommandError)) throw error
    profile.problem =
      error.code === 'bad-key'
        ? { kind: 'auth', detail: `OPENAI_API_KEY cannot be used. ${error.detail}` }
        : { kind: 'no-model', detail: `OPENAI_BASE_URL cannot be used. ${error.detail}` }
  }
  return profile
}
