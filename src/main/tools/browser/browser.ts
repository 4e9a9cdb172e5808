import type { Entry } from '#contract/entries'
import { type ImagePart, imagesOf } from '#contract/messages'
import { errorMessage } from '#contract/errors'
import { BLANK_PAGE } from '#contract/preview'
import description from '#resources/prompts/tools/Browser.md?raw'
import type { Effect } from '../../permissions/effects'
import { waitFor } from '../../system/waiting'
import { pageAddress } from '../../browser/addresses'
import type { BrowserPage } from '../../browser/page'
import type { OwnServers } from '../../browser/servers'
import { withRemarks } from '../pipeline/remarks'
import type { Tool, ToolContext, ToolOutput } from '../pipeline/tool'
import { type BrowserInput, browserInput, required } from './input'
import { Origins } from './origins'

const LIMIT_MS = 120_000
const MAX_NEW_PROBLEMS = 5

export interface BrowserOptions {
  page(): Promise<BrowserPage>
  servers: OwnServers
  path(): readonly Entry[]
}

async function designOf(
  { design = '' }: BrowserInput,
  path: readonly Entry[],
  { workspace }: ToolContext,
): Promise<string | ImagePart> {
  if (!/^\d*$/.test(design)) return workspace.files.resolve(design)
  const images = path.flatMap((entry) =>
    entry.type === 'user' || entry.type === 'context' ? imagesOf(entry.parts) : [],
  )
  const image = images.at(design ? Number(design) - 1 : -1)
  if (!image)
    throw new Error(
      `The user has given ${images.length} images. Give an image file as design, or ask for one.`,
    )
  return image
}

/** Hot reloading may lag behind an edit, and a plain file has none. Otherwise a page keeps its state. */
function isStale(page: BrowserPage, { action }: BrowserInput, path: readonly Entry[]): boolean {
  const isPlainLook = page.state.url.startsWith('file:') && (action === 'screenshot' || action === 'tree')
  const last = path.findLast(({ type }) => type === 'changes' || type === 'restore-end')
  return (action === 'compare' || isPlainLook) && last !== undefined && last.at >= page.loadedAt
}

function remarksOn(page: BrowserPage): string[] {
  const refused = page.takeRefused()
  const documents = refused.filter(({ isDocument }) => isDocument).map(({ url }) => url)
  const parts = new Set(refused.filter(({ isDocument }) => !isDocument).map(({ url }) => new URL(url).origin))
  const problems = page.takeNewProblems()
  return [
    ...[...new Set(documents)].map(
      (url) => `The page was kept from going to ${url}. To go there, navigate to it.`,
    ),
    ...(parts.size > 0
      ? [
          `Requests to ${[...parts].join(', ')} were blocked, since no rule allows them. If the page needs one, navigate to that origin once, which asks the user, and then come back.`,
        ]
      : []),
    ...(problems.length > 0
      ? [`New in the console (${problems.length}):\n${problems.slice(0, MAX_NEW_PROBLEMS).join('\n')}`]
      : []),
  ]
}

export function browserTool(options: BrowserOptions): Tool<BrowserInput> {
  const origins = new Origins(options.servers)
  return {
    name: 'Browser',
    description,
    input: browserInput,
    async prepare(input, context) {
      const { action } = input
      const { signal, workspace } = context
      const page = await options.page()
      const move = action === 'navigate' ? required(input.url, 'url').trim() : null
      const step = (['back', 'forward', 'reload'] as const).find((name) => name === move)
      const goal = move !== null && !step ? pageAddress(move, workspace.root) : null
      if (!goal && page.state.url === BLANK_PAGE) throw new Error('No page is open. Navigate to one first.')
      const url = goal ?? new URL(page.state.url)
      const design = action === 'compare' ? await designOf(input, options.path(), context) : null
      const effects: Effect[] = [
        ...(await origins.effectsOf(url, goal !== null, context)),
        ...(typeof design === 'string' ? [{ kind: 'read' as const, path: design }] : []),
        ...(action === 'click' || action === 'type' ? [{ kind: 'page-input' as const }] : []),
      ]

      async function act(): Promise<string | ToolOutput> {
        const { ACTIONS, arrival } = await import('./actions')
        if (goal) page.load(goal.href)
        else if (step) page.go(step)
        if (action === 'navigate') return arrival(page, signal)
        const reloads = isStale(page, input, options.path())
        if (reloads) page.go('reload')
        if (reloads || design) await arrival(page, signal)
        const output =
          action === 'compare'
            ? await (
                await import('./comparing')
              ).comparing(page, required(design ?? undefined, 'design'), input, context)
            : await ACTIONS[action](page, input, context)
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
              'The page does not respond. Its script may be in an endless loop. Mend that, then navigate.',
            )
          const output = await acting
          return withRemarks(typeof output === 'string' ? { content: output } : output, remarksOn(page))
        },
      }
    },
  }
}
