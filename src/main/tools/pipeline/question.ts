import type { EntryOf } from '#contract/entries'
import type { SaveScope } from '#contract/permissions'
import type { PermissionAnswer, PermissionQuestion, Proposal } from '#contract/questions'
import type { Verdict } from '../../agent/judge'
import type { DescribedCall } from '../../permissions/effects'
import { logged } from '../../system/log'
import type { Access, Clearance } from './clearance'

export type PermissionRequest = Omit<PermissionQuestion, 'kind' | 'id'>

export interface ProposedCall extends DescribedCall {
  id: string
  proposal: Proposal | undefined
  /** A hook's decision. `allow` works like a broad allow rule, and never overrides a deny or ask rule. */
  byHook?: 'allow' | 'ask'
}

/** Asks the user until `signal` aborts. If `accept` rejects an answer, the question stays open. */
export type Ask = (
  request: PermissionRequest,
  signal: AbortSignal,
  accept: (answer: PermissionAnswer) => Promise<void>,
) => Promise<PermissionAnswer>

export interface ApprovalOptions {
  access(): Promise<Access>
  /** Calls `listener` whenever `access` may have changed, until the returned function is called. */
  onChange(listener: () => void): () => void
  /** `null` where there is nobody to ask. */
  ask: Ask | null
  judge(call: ProposedCall, access: Access, signal: AbortSignal): Promise<Verdict>
  /** The first path that the call would destroy and that undo could not restore. */
  findUnkeepable(call: DescribedCall, clearance: Clearance): Promise<string | null>
  saveRules(scope: SaveScope, rules: readonly string[]): Promise<void>
  saveHost(scope: SaveScope, host: string): Promise<void>
  record(body: Omit<EntryOf<'approval'>, 'id' | 'parent' | 'at'>): Promise<void>
}

export interface OpenQuestion {
  request: PermissionRequest
  /** Whether the rules or the mode have changed so that the question no longer applies. */
  isOutdated: () => Promise<boolean>
  /** Saves what an answer allows for later calls. If it rejects, the question stays open. */
  save: (answer: PermissionAnswer) => Promise<void>
}

/** Asks the user for permission. Gives `null` if the question became outdated and was withdrawn. */
export async function askPermission(
  ask: Ask,
  options: Pick<ApprovalOptions, 'onChange'>,
  { request, isOutdated, save }: OpenQuestion,
  signal: AbortSignal,
): Promise<PermissionAnswer | null> {
  const withdrawal = new AbortController()
  let isSaving = false
  const review = (): void =>
    void isOutdated()
      // Saving the answer changes the rules too, which must not withdraw this question.
      .then((outdated) => outdated && !isSaving && withdrawal.abort())
      .catch(logged('review an open question'))
  const accept = async (answer: PermissionAnswer): Promise<void> => {
    isSaving = true
    await save(answer).catch((error: unknown) => {
      isSaving = false
      throw error
    })
  }

  const stopListening = options.onChange(review)
  try {
    review()
    return await ask(request, AbortSignal.any([signal, withdrawal.signal]), accept)
  } catch (error) {
    if (withdrawal.signal.aborted) return null
    throw error
  } finally {
    stopListening()
  }
}
