import { randomUUID } from 'node:crypto'
import { CommandError } from '#contract/errors'
import type { Answer, Question } from '#contract/questions'

type Kind = Question['kind']
type AnswerTo<Of extends Kind> = Extract<Answer, { kind: Of }>
type Unnumbered<Asked> = Asked extends Question ? Omit<Asked, 'id'> : never

interface Pending {
  question: Question
  take(answer: Answer): Promise<void>
}

/** The questions that wait for the user's answer. They are kept in the engine, so a window reload loses none. */
export class Questions {
  readonly #pending = new Map<string, Pending>()
  #waitedMs = 0
  #countedUntil = 0

  constructor(private readonly onChange: () => void) {}

  get open(): Question[] {
    return [...this.#pending.values()].map(({ question }) => question)
  }

  /** For how long a question has been open, since the last `takeWaitedMs`. */
  get waitedMs(): number {
    return this.#waitedMs + (this.#pending.size > 0 ? Date.now() - this.#countedUntil : 0)
  }

  takeWaitedMs(): number {
    const { waitedMs } = this
    this.#count(0)
    return waitedMs
  }

  #count(waitedMs = this.waitedMs): void {
    this.#waitedMs = waitedMs
    this.#countedUntil = Date.now()
  }

  /** Rejects when the signal aborts. While `accept` rejects an answer, the question stays open. */
  async ask<Of extends Kind>(
    asked: Unnumbered<Question> & { kind: Of },
    signal: AbortSignal,
    accept?: (answer: AnswerTo<Of>) => Promise<void>,
  ): Promise<AnswerTo<Of>> {
    signal.throwIfAborted()
    const question: Question = { ...asked, id: randomUUID() }
    const fits = (answer: Answer): answer is AnswerTo<Of> => answer.kind === asked.kind
    const asking = new AbortController()
    try {
      return await new Promise<AnswerTo<Of>>((resolve, reject) => {
        const take = async (answer: Answer): Promise<void> => {
          if (!fits(answer)) throw new CommandError('bad-request', `expected a ${asked.kind} answer`)
          await accept?.(answer)
          resolve(answer)
        }
        signal.addEventListener('abort', () => reject(new Error('cancelled')), { signal: asking.signal })
        this.#count()
        this.#pending.set(question.id, { question, take })
        this.onChange()
      })
    } finally {
      asking.abort()
      this.#count()
      this.#pending.delete(question.id)
      this.onChange()
    }
  }

  /** An answer to a question that is no longer open is dropped: it lost a race with Stop. */
  async answer(questionId: string, answer: Answer): Promise<void> {
    await this.#pending.get(questionId)?.take(answer)
  }
}
