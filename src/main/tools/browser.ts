import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import type { Entry } from '#contract/entries'
import { errorMessage } from '#contract/errors'
import { BLANK_PAGE, BROWSER_ACTIONS } from '#contract/preview'
import type { Effect } from '../permissions/effects'
import { waitFor } from '../system/waiting'
import { isElsewhere, findLocalPort, pageAddress } from '../browser/addresses'
import type { BrowserPage, Gate } from '../browser/page'
import type { OwnServers } from '../browser/servers'
import { parseHost } from '../system/network/addresses'
import { isInside } from '../system/fs/paths'
import { type Tool, type ToolContext, type ToolOutput, withRemarks } from './pipeline/tool'
import { prepareComparison } from './browser-compare'
import type { Clearance } from './pipeline/clearance'

const LIMIT_MS = 120_000
const MAX_NEW_PROBLEMS = 5

const browserInput = z.object({
  action: z.enum(BROWSER_ACTIONS),
  url: z.string().optional(),
  target: z.string().optional().describe('A ref such as e12, or a CSS selector'),
  text: z.string().optional(),
  key: z.string().optional(),
  y: z.number().optional(),
  width: z.number().optional(),
  height: z.number().optional(),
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

/**
 * Whether to reload. Hot reloading may lag behind an edit, and a plain file has none. Otherwise the page keeps its
 * state.
 */
function isStale(page: BrowserPage, { action }: BrowserInput, path: readonly Entry[]): boolean {
  const isPlainLook = page.state.url.startsWith('file:') && (action === 'screenshot' || action === 'tree')
  const last = path.findLast(({ type }) => type === 'changes' || type === 'restore-end')
  return isPlainLook && last !== undefined && last.at >= page.loadedAt
}

function takeRemarks(page: BrowserPage): string[] {
  const refused = page.takeRefused()
  const documents = refused.filter(({ isDocument }) => isDocument).map(({ url }) => url)
  const parts = new Set(refused.filter(({ isDocument }) => !isDocument).map(({ url }) => new URL(url).origin))
  const problems = page.takeNewProblems()
  const remarks = [...new Set(documents)].map(
    (url) => `Navigation to ${url} was blocked. To go there, navigate to it.`,
  )
  if (parts.size > 0)
    remarks.push(
      `Requests to ${[...parts].join(', ')} were blocked, since no rule allows them. If the page needs one, navigate to that origin once, which asks the user, and then come back.`,
    )
  if (problems.length > 0)
    remarks.push(
      `New in the console (${problems.length}):\n${problems.slice(0, MAX_NEW_PROBLEMS).join('\n')}`,
    )
  return remarks
}

export function browserTool(options: BrowserOptions): Tool<BrowserInput> {
  const origins = new Origins(options.servers)
  return {
    name: 'Browser',
    description: `Drives the page in the user's Preview panel. Start a dev server with Bash in the background first. Actions:
- navigate: url is an address, an HTML file, back or reload
- tree: the accessibility tree, with refs
- click target; type text into target (or choose that option), then press key
- scroll to target, or by y; resize to width and height; wait for text or target, or ms
- screenshot: the view, a target, or full_page
- console: errors and failed requests
- compare: the page with a design, at its size. By default that is the user's latest image. Gives the share of pixels that differ, and the elements there. To match a design: compare, edit, compare again`,
    input: browserInput,
    async prepare(input, context) {
      const { action } = input
      const { signal, workspace } = context
      const page = await options.page()
      const move = action === 'navigate' ? input.url?.trim() : null
      if (move === undefined) throw new Error('This action needs url.')
      const step = (['back', 'forward', 'reload'] as const).find((name) => name === move)
      const goal = move !== null && !step ? pageAddress(move, workspace.root) : null
      if (!goal && page.state.url === BLANK_PAGE) throw new Error('No page is open. Navigate to one first.')
      const url = goal ?? new URL(page.state.url)
      const comparison = action === 'compare' ? await prepareComparison(input, options.path(), context) : null
      const effects: Effect[] = [
        ...(await origins.listEffects(url, goal !== null, context)),
        ...(comparison?.effects ?? []),
        ...(action === 'click' || action === 'type' ? [{ kind: 'page-input' as const }] : []),
      ]

      async function act(): Promise<ToolOutput> {
        if (comparison) return comparison.run(page)
        const { ACTIONS, waitForArrival } = await import('../browser/actions')
        if (goal) page.load(goal.href)
        else if (step) page.go(step)
        if (action === 'navigate') return { content: await waitForArrival(page, signal) }
        const reloads = isStale(page, input, options.path())
        if (reloads) page.go('reload')
        if (reloads) await waitForArrival(page, signal)
        const output = await ACTIONS[action as keyof typeof ACTIONS](page, input, context)
        return withRemarks(
          typeof output === 'string' ? { content: output } : output,
          reloads ? ['The page was reloaded first, since files had changed.'] : [],
        )
      }

      return {
        effects,
        proposal: effects[0]?.kind === 'domain' ? { kind: 'address', url: url.href } : undefined,
        async run(clearance) {
          // The user can browse while a question is open.
          if (!goal && new URL(page.state.url).origin !== url.origin)
            throw new Error(`The page has moved to ${page.state.url}. Call again.`)
          page.steer(origins.gateAt(url, clearance, () => page.state.url))
          const acting = act().catch((error: unknown): ToolOutput => ({
            status: 'error',
            content: errorMessage(error),
          }))
          const ending = await waitFor(acting, LIMIT_MS, signal)
          signal.throwIfAborted()
          if (ending === 'timeout')
            throw new Error(
              'The page does not respond. Its script may be in an endless loop. Fix the script, then navigate.',
            )
          return withRemarks(await acting, takeRemarks(page))
        },
      }
    },
  }
}

/** A server that started this recently may not be listening yet, so navigation waits for it. */
const STARTING_JOB_MS = 20_000
const SERVER_POLL_MS = 150

/** A page's WebSocket counts as part of its origin. */
function toSite({ origin }: URL): string {
  return origin.replace(/^ws/, 'http')
}

/** The origins that one session's agent may visit. */
class Origins {
  /** The origins that the agent was allowed to navigate to. */
  readonly #approved = new Set<string>()
  #ports: number[] = []

  constructor(private readonly servers: OwnServers) {}

  /** The effects of going to an address, or of working on the page that is there. */
  async listEffects(url: URL, isGoingThere: boolean, { workspace, signal }: ToolContext): Promise<Effect[]> {
    this.#ports = await this.servers.ports()
    if (url.protocol === 'file:') {
      const spelled = fileURLToPath(url)
      const path = await workspace.files.resolve(spelled)
      if (!isInside(workspace.root, path))
        throw new Error('The browser opens no files outside the workspace.')
      return [{ kind: 'read', path, link: spelled }]
    }
    if (!/^https?:$/.test(url.protocol) || (!isGoingThere && this.#approved.has(toSite(url)))) return []
    const isStarting = (): boolean =>
      workspace.jobs
        .list()
        .some(({ status, startedAt }) => status === 'running' && Date.now() - startedAt < STARTING_JOB_MS)
    while (isGoingThere && findLocalPort(url) !== null && this.#ports.length === 0 && isStarting()) {
      await sleep(SERVER_POLL_MS, undefined, { signal })
      this.#ports = await this.servers.ports()
    }
    return this.#isOwn(url) ? [] : [{ kind: 'domain', host: parseHost(url) }]
  }

  /** Decides on the page's requests, once a call at `url` has been approved. */
  gateAt(url: URL, clearance: Clearance, pageUrl: () => string): Gate {
    if (clearance.ruleOnHost?.(parseHost(url)) === 'deny' && !this.#isOwn(url) && url.protocol !== 'file:')
      throw new Error(`A permission rule denies ${url.host}.`)
    if (!this.#isOwn(url)) this.#approved.add(toSite(url))
    return (wanted, isDocument) => {
      if (!/^(http|ws)s?:$/.test(wanted.protocol) || this.#isOwn(wanted)) return true
      const rule = clearance.ruleOnHost?.(parseHost(wanted))
      if (rule === 'deny') return false
      if (rule === 'allow' || this.#approved.has(toSite(wanted))) return true
      // An approved site may load its own resources. A page that the agent can write must not leak data that way.
      return !isDocument && rule !== 'ask' && isElsewhere(new URL(pageUrl())) && isElsewhere(wanted)
    }
  }

  #isOwn(url: URL): boolean {
    return this.#ports.includes(findLocalPort(url) ?? 0)
  }
}
