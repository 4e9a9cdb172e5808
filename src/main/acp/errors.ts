import { RequestError } from '@agentclientprotocol/sdk'
import { COMMAND_ERROR_TEXT } from '#contract/command-error-text'
import { CommandError } from '#contract/errors'
import { describeError, UsageError } from '../cli/messages'

const INVALID_PARAMS = -32602
const INTERNAL_ERROR = -32603

const SESSION_HELD =
  'This session is open in another Coppice process, such as the window. Show another session there, then try again.'

/** Coppice's own hints show what to give `coppice -p`. In an editor the same text is typed as a message. */
export function forEditor(hint: string): string {
  return hint.replace(/coppice -p (-c )?/g, '')
}

export function describeForEditor(error: unknown): string {
  if (error instanceof RequestError) return error.message
  if (!(error instanceof CommandError) || error.failureKind) return forEditor(describeError(error))
  if (error.code === 'session-held') return SESSION_HELD
  return `${COMMAND_ERROR_TEXT[error.code]} ${error.detail}`.trimEnd()
}

/** Editors show an error's message and rarely its data, so the message holds the cause and the next step. */
export function withNextStep<Value>(work: Promise<Value>): Promise<Value> {
  return work.catch((error: unknown) => {
    if (error instanceof RequestError) throw error
    throw new RequestError(
      error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR,
      describeForEditor(error),
    )
  })
}
