import type { EntryBody } from '#contract/entries'
import type { AskReason, Grant, PermissionAnswer, PermissionQuestion, Proposal } from '#contract/questions'
import { type Ask, decide, type Policy } from '../permissions/decide'
import type { PreparedCall } from './tool'

export type PermissionRequest = Omit<PermissionQuestion, 'kind' | 'id'>

export interface ApprovalOptions {
  policy(): Omit<Policy, 'grants'>
  /** Rejects when the signal aborts. It is `null` where there is nobody to ask. */
  ask: ((request: PermissionRequest, signal: AbortSignal) => Promise<PermissionAnswer>) | null
  record(body: EntryBody): Promise<void>
}

const NEEDS_APPROVAL: Record<AskReason, string> = {
  edit: 'Edits need approval',
  undo: 'Undoing needs approval',
  command: 'Commands need approval',
  outside: 'Paths outside the project need approval',
  protected: 'This file can run code or grant permissions, so changing it always needs approval',
  'kill-by-name': 'Ending processes by name always needs approval (stop your own jobs with TaskStop)',
}

function proposalFor({ effect }: Ask, call: PreparedCall): Proposal {
  if (effect.kind === 'read') return { kind: 'read', path: effect.path }
  if (!call.proposal)
    throw new Error('This call cannot be shown to the user for approval, so it did not run.')
  return call.proposal
}

/** Decides whether calls may run, asks where it has to, and remembers what the user allowed. */
export class Approvals {
  readonly #options: ApprovalOptions
  /** In memory only: a resumed or forked session starts with none. */
  readonly #grants: Grant[] = []

  constructor(options: ApprovalOptions) {
    this.#options = options
  }

  get hasGrants(): boolean {
    return this.#grants.length > 0
  }

  asksFor(tool: string, call: PreparedCall): Ask[] {
    return decide(tool, call.effects, { ...this.#options.policy(), grants: this.#grants })
  }

  /** Gives `null` when the call may run, or else what to tell the model. */
  async denialOf(
    callId: string,
    tool: string,
    call: PreparedCall,
    signal: AbortSignal,
  ): Promise<string | null> {
    for (const ask of this.asksFor(tool, call)) {
      const { reason, grant } = ask
      if (!this.#options.ask) {
        return `Permission denied. ${NEEDS_APPROVAL[reason]}, and nobody can give it in this run. Do what you can without it, and say what was left undone.`
      }

      const request = { callId, tool, reason, grant, proposal: proposalFor(ask, call) }
      const answer = await this.#options.ask(request, signal)
      const note = answer.note?.trim() || undefined
      await this.#options.record({ type: 'approval', callId, decision: answer.decision, note })
      if (answer.decision === 'deny') {
        const next = note
          ? `They said: ${note}`
          : 'Do not try it again. Find another approach, or ask what they want.'
        return `The user denied this call, so it did not run. ${next}`
      }
      if (answer.decision === 'session' && grant) this.#grants.push(grant)
    }
    return null
  }
}
