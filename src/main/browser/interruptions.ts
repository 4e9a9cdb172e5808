import { waitFor } from '../system/waiting'
import type { BrowserPage } from './page'

const LIMIT_MS = 120_000
const POLL_MS = 25
/** Tabs may share a process, and then one's dialog stops them all. */
const OTHER_TAB_MS = 5000

/**
 * Waits for work on the page. A dialog stops the page's script, and with it the work, so a new one ends the wait.
 * `answering` is the dialog that the work itself deals with.
 */
export async function waitUnlessDialog(
  page: BrowserPage,
  work: Promise<unknown>,
  answering: number | undefined,
  signal: AbortSignal,
): Promise<'done' | 'dialog'> {
  for (let waited = 0; waited < LIMIT_MS; waited += POLL_MS) {
    const outcome = await waitFor(work, POLL_MS, signal)
    signal.throwIfAborted()
    if (outcome === 'done') return 'done'
    const { dialog, tab, tabs } = page.state
    if (dialog && dialog.id !== answering) return 'dialog'
    const other = waited > OTHER_TAB_MS && tabs.find(({ id, hasDialog }) => hasDialog && id !== tab)
    if (other)
      throw new Error(`Tab ${other.id} has a dialog, which may stop this tab too. Switch to it and answer.`)
  }
  throw new Error(
    'The page does not respond. Its script may be in an endless loop. Fix the script, then navigate.',
  )
}
