import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import type { Entry } from '#contract/entries'
import { waitForArrival } from './action-support'
import { describeLoad } from './compare-in-page'
import { requireLocalFramesInReach } from './frames'
import type { BrowserPage } from './page'
import { runInPage } from './scripts'

const loadSchema = z.object({ loadedAt: z.number(), isUsed: z.boolean(), isCached: z.boolean() })

/** What could have changed the page since it was loaded. */
export interface Sources {
  root: string
  /** By relative path. Absent where the files cannot be listed. */
  files: ReadonlyMap<string, { changedAt: number }> | undefined
  entries: readonly Entry[]
}

async function hasChangedSince(time: number, { root, files, entries }: Sources): Promise<boolean> {
  // A command may have built ignored files, or changed the server's data.
  const isWork = (entry: Entry): boolean =>
    ['changes', 'restore-end', 'job-end'].includes(entry.type) ||
    (entry.type === 'result' && entry.details?.kind === 'command')
  if (!files || entries.some((entry) => entry.at >= time && isWork(entry))) return true
  if ([...files.values()].some(({ changedAt }) => changedAt >= time)) return true
  // Only its folder tells of a file that was deleted.
  for (const folder of new Set(['.', ...Array.from(files.keys(), (file) => path.dirname(file))])) {
    const stats = await lstat(path.join(root, folder)).catch(() => null)
    if (!stats || stats.mtimeMs >= time) return true
  }
  return false
}

async function bypassCaches(page: BrowserPage, bypass: boolean): Promise<void> {
  await page.send('Network.setCacheDisabled', { cacheDisabled: bypass })
  await page.send('Network.setBypassServiceWorker', { bypass })
}

/**
 * Runs `work` on the page as its files are now, past the cache and any service worker. A page that was clicked or
 * typed in keeps that state if it is known to be current. `remark` tells the model what became of such a state.
 */
export async function withCurrentPage<Value>(
  page: BrowserPage,
  sources: Sources,
  signal: AbortSignal,
  work: () => Promise<Value>,
): Promise<{ value: Value; remark?: string }> {
  // A page that failed to load or has crashed cannot be asked.
  const load = page.state.failure ? null : await runInPage(page, describeLoad, loadSchema).catch(() => null)
  if (load?.isUsed && !load.isCached && !(await hasChangedSince(load.loadedAt, sources))) {
    await requireLocalFramesInReach(page)
    return {
      value: await work(),
      remark: 'The page was not reloaded, so it is as clicks and typing have left it.',
    }
  }
  try {
    if (load) await bypassCaches(page, true)
    page.go('reload')
    await waitForArrival(page, signal)
    const remark =
      'The page was reloaded first. If the design shows a state that needs a click, click and compare again.'
    return { value: await work(), remark: load?.isUsed ? remark : undefined }
  } finally {
    // Not awaited, since a page that hangs never answers. One that has closed has nothing to reset.
    bypassCaches(page, false).catch(() => undefined)
  }
}
