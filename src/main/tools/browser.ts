import { z } from 'zod'
import { BROWSER_ACTIONS, type BrowserAction, PAGE_MOVES, type PageStep } from '#contract/browser'
import type { Entry } from '#contract/entries'
import { errorMessage } from '#contract/errors'
import { BLANK_PAGE, BLANK_STATE } from '#contract/preview'
import type { Proposal } from '#contract/questions'
import { type ActionContext, required, until, waitForArrival } from '../browser/action-support'
import { pageAddress } from '../browser/addresses'
import { waitUnlessDialog } from '../browser/interruptions'
import type { BrowserPage } from '../browser/page'
import { takeRemarks } from '../browser/remarks'
import { findRequest } from '../browser/requests'
import type { OwnServers } from '../browser/servers'
import type { Effect } from '../permissions/effects'
import { prepareComparison } from './browser-compare'
import { collectDownloads, prepareUploads } from './browser-files'
import { Origins } from './browser-origins'
import { type Tool, type ToolContext, type ToolOutput, withRemarks } from './pipeline/tool'

const DOWNLOAD_MS = 10_000

const browserInput = z.object({
  action: z.enum(BROWSER_ACTIONS),
  url: z.string().optional(),
  target: z.string().optional().describe('A ref such as e12, a CSS selector, or text=Words'),
  to: z.string().optional(),
  text: z.string().optional(),
  key: z.string().optional(),
  files: z.array(z.string()).optional(),
  accept: z.boolean().optional(),
  id: z.number().optional(),
  x: z.number().optional(),
  y: z.number().optional(),
  width: z.number().optional(),
  height: z.number().optional(),
  mobile: z.boolean().optional(),
  ms: z.number().optional(),
  full_page: z.boolean().optional(),
  design: z.string().optional().describe("An image file, or the number of one of the user's images"),
  scale: z.number().min(1).max(3).optional().describe('2 for a 2x design. Guessed if absent'),
})
type BrowserInput = z.infer<typeof browserInput>

export interface BrowserOptions {
  page(): Promise<BrowserPage>
  servers: OwnServers
  path(): readonly Entry[]
}

interface ActionFacts {
  /** Plan mode denies it. */
  isInput?: true
  /** From then on the page loads only what the agent may reach. A mere look leaves the user's page as it is. */
  drives?: true
  /** It needs nothing from the page's script, which a dialog stops. */
  passesDialog?: true
  /** It is about the tabs and not about what they show, so no origin needs approval. */
  isAboutTabs?: true
}

const FACTS: Record<BrowserAction, ActionFacts> = {
  navigate: { drives: true, passesDialog: true },
  tree: {},
  click: { drives: true, isInput: true },
  type: { drives: true, isInput: true },
  hover: { drives: true },
  drag: { drives: true, isInput: true },
  upload: { drives: true, isInput: true },
  dialog: { drives: true, passesDialog: true },
  scroll: {},
  resize: {},
  wait: {},
  screenshot: {},
  console: { passesDialog: true },
  network: {},
  tabs: { isAboutTabs: true, passesDialog: true },
  close_tab: { isAboutTabs: true, passesDialog: true, isInput: true },
  allow: { passesDialog: true },
  compare: { drives: true },
}

/** Whether to reload a plain file, which has no hot reloading. Otherwise the page keeps its state. */
function isStale(page: BrowserPage, action: BrowserAction, path: readonly Entry[]): boolean {
  const isPlainLook = page.state.url.startsWith('file:') && (action === 'screenshot' || action === 'tree')
  const last = path.findLast(({ type }) => type === 'changes' || type === 'restore-end')
  return isPlainLook && last !== undefined && last.at >= page.loadedAt
}

/** The address that a call is about, where that is not the current page. */
async function findGoal(page: BrowserPage, input: BrowserInput, root: string): Promise<URL | null> {
  const { action, id } = input
  if (action === 'network' && id) return new URL((await findRequest(page, id)).url)
  if (action !== 'navigate' && action !== 'allow') return null
  const address = required(input.url?.trim() || undefined, 'url')
  return action === 'navigate' && PAGE_MOVES.some((move) => move === address)
    ? null
    : pageAddress(address, root)
}

function propose({ action, files }: BrowserInput, url: URL, effects: Effect[]): Proposal | undefined {
  if (action === 'upload')
    return { kind: 'call', tool: 'Browser', input: JSON.stringify({ upload: files, to: url.href }, null, 2) }
  return effects[0]?.kind === 'domain' ? { kind: 'address', url: url.href } : undefined
}

type Work = (context: Pick<ActionContext, 'signal' | 'begin'>) => Promise<ToolOutput>

/** Runs an action until it ends or a dialog stops it. An action that was stopped does not go on later. */
async function perform(
  page: BrowserPage,
  work: Work,
  { passesDialog }: ActionFacts,
  { signal: stop }: ToolContext,
): Promise<ToolOutput & { step?: PageStep }> {
  const { dialog } = page.state
  if (dialog && !passesDialog) throw new Error('Nothing was done, since a dialog is open.')
  const ending = new AbortController()
  const signal = AbortSignal.any([stop, ending.signal])
  const begun: { sentence?: string; step?: PageStep } = {}
  const working = work({
    signal,
    begin(sentence, step) {
      signal.throwIfAborted()
      Object.assign(begun, { sentence, step })
    },
  })
  const outcome = await waitUnlessDialog(page, working, dialog?.id, stop).finally(() => ending.abort())
  const { sentence, step } = begun
  if (outcome === 'dialog' && sentence === undefined)
    throw new Error('A dialog opened before the action was done.')
  const output: ToolOutput = outcome === 'done' ? await working : { content: 'The page waits for an answer.' }
  const { content } = output
  return {
    ...output,
    step,
    content: sentence && typeof content === 'string' ? `${sentence} ${content}`.trim() : content,
  }
}

export function browserTool(options: BrowserOptions): Tool<BrowserInput> {
  const origins = new Origins(options.servers)
  let known = BLANK_STATE
  return {
    name: 'Browser',
    description: `Drives the page in the user's Preview panel, and its frames. Start a dev server with Bash in the background first. Actions:
- navigate: url is an address, an HTML file, back or reload
- tree: the accessibility tree, with refs
- click or hover target; type text into target (or choose that option), then press key
- drag target to another, or by x and y; upload files to target, or drop them on to
- dialog: accept or not, with text for a prompt
- scroll to target, or by y; resize to width and height; wait for text or target, or ms
- screenshot: the view, a target, or full_page
- console: errors; network: requests, or with id one's body
- tabs: list, or switch to id; close_tab
- allow url: ask for a blocked origin
- compare: reloads and compares the page with a design, at its size. By default that is the user's latest image. Gives the regions that differ, with their elements. To match a design: compare, edit, compare again`,
    short: {
      description:
        "Drives the user's Preview panel. target is a ref from tree, or CSS. compare uses their design. ToolSearch gives the other inputs.",
      fields: ['action', 'url', 'target', 'text'],
    },
    input: browserInput,
    async prepare(input, context) {
      const { action, files = [] } = input
      const { workspace } = context
      const facts = FACTS[action]
      if (action === 'upload') required(files[0], 'files')
      const page = await options.page()
      const { dialog, tabs } = page.state
      const goal = await findGoal(page, input, workspace.root)
      if (!goal && page.state.url === BLANK_PAGE && tabs.length <= 1)
        throw new Error('No page is open. Navigate to one first.')
      if (action === 'allow' && goal?.protocol === 'file:')
        throw new Error('Only a web address can be allowed. The Read rules decide on files.')
      // A blob belongs to the site that made it.
      const url = goal ?? new URL(page.state.url.replace(/^blob:(?=http)/, ''))
      const isAsked = goal !== null && action !== 'network'
      const comparison = action === 'compare' ? await prepareComparison(input, options.path(), context) : null
      const uploads = await prepareUploads(action === 'upload' ? files : [], workspace)
      // Plan mode may get a dialog out of the way, but not agree to it.
      const isInput = facts.isInput ?? (action === 'dialog' && input.accept && dialog?.kind !== 'alert')
      const effects: Effect[] = [
        ...(facts.isAboutTabs ? [] : await origins.listEffects(url, isAsked, context)),
        ...(comparison?.effects ?? []),
        ...uploads.effects,
        ...(isInput ? [{ kind: 'page-input' as const }] : []),
      ]

      const createWork =
        (reloads: boolean): Work =>
        async ({ signal, begin }) => {
          if (comparison) return comparison.run(page)
          if (action === 'allow') return { content: `${url.origin} is allowed. Try again what was blocked.` }
          if (action === 'navigate') {
            const move = PAGE_MOVES.find((name) => name === input.url?.trim())
            begin('')
            if (move) page.go(move)
            else page.load(url.href)
            return { content: await waitForArrival(page, signal) }
          }
          if (reloads) {
            page.go('reload')
            await waitForArrival(page, signal)
          }
          const { ACTIONS } = await import('../browser/actions')
          const content = await ACTIONS[action as keyof typeof ACTIONS](page, input, {
            workspace,
            signal,
            begin,
            uploads: await uploads.read(),
          })
          return withRemarks(
            { content },
            reloads ? ['The page was reloaded first, since files had changed.'] : [],
          )
        }

      return {
        effects,
        proposal: propose(input, url, effects),
        async run(clearance) {
          // The user can browse while a question is open.
          if (!goal && !facts.isAboutTabs && new URL(page.state.url).origin !== url.origin)
            throw new Error(`The page has moved to ${page.state.url}. Call again.`)
          if (action === 'dialog' && page.state.dialog && page.state.dialog.id !== dialog?.id)
            throw new Error('Another dialog has opened meanwhile. Use console to read it.')
          const reloads = isStale(page, action, options.path())
          if (!facts.isAboutTabs) {
            const gate = origins.gateAt(url, clearance)
            page.setReach(gate)
            if (facts.drives ?? reloads) page.steer(gate)
          }
          const { step, ...output } = await perform(page, createWork(reloads), facts, context).catch(
            (error: unknown): ToolOutput & { step?: PageStep } => ({
              status: 'error',
              content: errorMessage(error),
            }),
          )
          context.signal.throwIfAborted()
          await until(() => !page.isDownloading, DOWNLOAD_MS, context.signal)
          const { saved, remarks } = await collectDownloads(page, workspace)
          remarks.push(...takeRemarks(page, facts.isAboutTabs ? page.state : known))
          known = page.state
          const details = step && {
            kind: 'page' as const,
            ...step,
            ...(saved.length > 0 && { downloads: saved }),
          }
          return withRemarks({ details, ...output }, remarks)
        },
      }
    },
  }
}
