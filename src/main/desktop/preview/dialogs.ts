import type { DialogAnswer, PageDialog } from '#contract/preview'

const MAX_TEXT = 10_000

type Question = Pick<PageDialog, 'kind' | 'url'> & Partial<Pick<PageDialog, 'message' | 'defaultText'>>
type Reply = Omit<DialogAnswer, 'id'>

let lastId = 0

/** A tab's open dialogs, of which the first is shown. The user or the agent answers it. */
export class Dialogs {
  #open: { dialog: PageDialog; reply(answer: Reply): void }[] = []

  constructor(private readonly onChange: () => void) {}

  get first(): PageDialog | null {
    return this.#open[0]?.dialog ?? null
  }

  ask({ kind, url, message = '', defaultText = '' }: Question): Promise<Reply> {
    return new Promise((reply) => {
      const dialog = { id: ++lastId, kind, url, message: message.slice(0, MAX_TEXT), defaultText }
      this.#open.push({ dialog, reply })
      this.onChange()
    })
  }

  answer(answer: DialogAnswer): void {
    const { first } = this
    if (first?.id !== answer.id) return
    // Each request that a server refuses asks by itself, and one sign-in serves them all.
    const isSameSignIn = ({ kind, url, message }: PageDialog): boolean =>
      kind === 'sign-in' && kind === first.kind && url === first.url && message === first.message
    this.#close((dialog) => dialog === first || isSameSignIn(dialog), answer)
  }

  cancel(kinds?: readonly PageDialog['kind'][]): void {
    this.#close(({ kind }) => kinds?.includes(kind) ?? true, { accept: false })
  }

  #close(matches: (dialog: PageDialog) => boolean, answer: Reply): void {
    const closed = this.#open.filter(({ dialog }) => matches(dialog))
    if (closed.length === 0) return
    this.#open = this.#open.filter((one) => !closed.includes(one))
    for (const one of closed) one.reply(answer)
    this.onChange()
  }
}
