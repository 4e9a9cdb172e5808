import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '#contract/problems'
import type { Answer, Choice, PermissionAnswer, Question } from '#contract/questions'
import type { PermissionRequest } from '../tools/approval'

interface Pending {
  question: Question
  resolve: (answer: Answer) => void
}

/** What a session is waiting to hear from the user. It lives in main, so a window reload strands nothing. */
export class Questions {
  readonly #pending = new Map<string, Pending>()
  readonly #onChange: () => void

  constructor(onChange: () => void) {
    this.#onChange = onChange
  }

  get open(): Question[] {
    return [...this.#pending.values()].map(({ question }) => question)
  }

  async askPermission(request: PermissionRequest, signal: AbortSignal): Promise<PermissionAnswer> {
    const answer = await this.#ask({ kind: 'permission', id: randomUUID(), ...request }, signal)
    return answer.kind === 'permission' ? answer : { kind: 'permission', decision: 'deny' }
  }

  async askChoices(callId: string, choices: Choice[], signal: AbortSignal): Promise<Record<string, string>> {
    const answer = await this.#ask({ kind: 'choice', id: randomUUID(), callId, choices }, signal)
    return answer.kind === 'choice' ? answer.answers : {}
  }

  /** An answer to a question that is no longer open is dropped: it lost a race with Stop. */
  answer(questionId: string, answer: Answer): void {
    const asked = this.#pending.get(questionId)?.question
    if (!asked) return
    if (asked.kind !== answer.kind) throw new Refusal('bad-request', `expected a ${asked.kind} answer`)

    const isGrant = answer.kind === 'permission' && answer.decision === 'session'
    const grant = isGrant && asked.kind === 'permission' ? asked.grant : null
    for (const { question, resolve } of this.#pending.values()) {
      const isCovered = grant && question.kind === 'permission' && isDeepStrictEqual(question.grant, grant)
      if (question === asked || isCovered) resolve(answer)
    }
  }

  async #ask(question: Question, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted()
    const asking = new AbortController()
    try {
      return await new Promise<Answer>((resolve, reject) => {
        signal.addEventListener('abort', () => reject(new Error('cancelled')), { signal: asking.signal })
        this.#pending.set(question.id, { question, resolve })
        this.#onChange()
      })
    } finally {
      asking.abort()
      this.#pending.delete(question.id)
      this.#onChange()
    }
  }
}
