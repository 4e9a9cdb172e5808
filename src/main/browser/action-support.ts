import { setTimeout as sleep } from 'node:timers/promises'
import type { PageStep } from '#contract/browser'
import type { Part } from '#contract/messages'
import type { Workspace } from '../workspace/workspace'
import type { BrowserPage, UploadedFile } from './page'

const LOAD_MS = 30_000
const POLL_MS = 50
/** Time for a click to start a navigation or a request. */
export const REACTION_MS = 100

export type ActionInput = Partial<
  Record<'target' | 'to' | 'text' | 'key', string> &
    Record<'x' | 'y' | 'width' | 'height' | 'ms' | 'scale' | 'id', number> &
    Record<'full_page' | 'mobile' | 'accept', boolean>
>

export interface ActionContext {
  workspace: Workspace
  /** Also aborted when a dialog interrupts the action. */
  signal: AbortSignal
  uploads: UploadedFile[]
  /**
   * Called just before the page gets input, with a sentence for the model and the step for the user. They are the
   * result if the input opens a dialog. Throws if the action has been interrupted.
   */
  begin: (sentence: string, step?: PageStep) => void
}

/** Gives the text that follows the sentence of `begin`, or else the whole result. */
export type Action = (
  page: BrowserPage,
  input: ActionInput,
  context: ActionContext,
) => Promise<string | Part[]>

export function required<Value>(value: Value | undefined, name: string): Value {
  if (value === undefined) throw new Error(`This action needs ${name}.`)
  return value
}

export function cut(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit)}… (${text.length - limit} more characters)` : text
}

export async function until(
  check: () => Promise<boolean> | boolean,
  limitMs: number,
  signal: AbortSignal,
): Promise<boolean> {
  for (const end = Date.now() + limitMs; !(await check()); await sleep(POLL_MS, undefined, { signal }))
    if (Date.now() > end) return false
  return true
}

/** Waits for any navigation that an action started, and describes the resulting page. */
export async function waitForArrival(page: BrowserPage, signal: AbortSignal): Promise<string> {
  const waitForLoad = async (): Promise<boolean> => {
    await sleep(REACTION_MS, undefined, { signal })
    return until(() => !page.state.isLoading, LOAD_MS, signal)
  }
  // A pop-up often closes itself, or goes on, as soon as it has loaded.
  const isLoaded = (await waitForLoad()) && (page.state.tabs.length <= 1 || (await waitForLoad()))
  const { url, title, failure } = page.state
  if (failure === 'CLOSED') return `The page at ${url} has closed itself. Navigate to open one again.`
  if (failure === 'ERR_BLOCKED_BY_CLIENT') throw new Error(`${url} may not be opened.`)
  if (failure)
    throw new Error(`${url} did not load: ${failure}. If it is a dev server, check its output and port.`)
  return `The page is ${isLoaded ? 'at' : 'still loading'} ${url}: ${JSON.stringify(title)}`
}
