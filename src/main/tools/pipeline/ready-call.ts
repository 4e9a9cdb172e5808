import type { ResultStatus } from '#contract/results'
import type { Answer } from '../../extensions/hooks/answers'
import type { ProposedCall } from './approval'
import type { PreparedCall, ToolOutput } from './tool'

/** A call that is described, and that hooks have seen. */
export interface ReadyCall {
  prepared: PreparedCall
  call: ProposedCall
  isReadOnly: boolean
  answer: Answer
  /** What the model is told about corrections to its call. */
  notes: string[]
}

export type Outcome = Omit<ToolOutput, 'status'> & { status?: ResultStatus; durationMs?: number }

/** The steps that are left of a call. */
export type Finish = () => Promise<Outcome>

export function isBlocked({ answer }: ReadyCall): boolean {
  return answer.blocks.length > 0 || answer.halt !== undefined
}
