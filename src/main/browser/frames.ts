import { z } from 'zod'
import { waitFor } from '../system/waiting'
import { isHere } from './addresses'
import type { BrowserPage } from './page'

/** A frame with a process of its own can hang alone. */
const ANSWER_MS = 3000

/** A document of the current tab. */
export interface Frame {
  id: string
  url: string
  /** The DevTools session, unless it is the tab's own. */
  session?: string
  parent?: Frame
}

const frameTreeSchema = z.object({
  frame: z.object({ id: z.string(), parentId: z.string().optional(), url: z.string() }),
  get childFrames() {
    return z.array(frameTreeSchema).optional()
  },
})
type FrameTree = z.infer<typeof frameTreeSchema>
type ListedFrame = FrameTree['frame'] & Pick<Frame, 'session'>

async function readFrameTree(page: BrowserPage, session?: string): Promise<FrameTree> {
  return z.object({ frameTree: frameTreeSchema }).parse(await page.send('Page.getFrameTree', {}, session))
    .frameTree
}

function flatten({ frame, childFrames = [] }: FrameTree, session?: string): ListedFrame[] {
  return [{ ...frame, session }, ...childFrames.flatMap((child) => flatten(child, session))]
}

export async function findMainFrame(page: BrowserPage): Promise<Frame> {
  return (await readFrameTree(page)).frame
}

/** The main frame comes first, and each other frame after its parent. Frames that go away or hang are left out. */
export async function listFrames(page: BrowserPage): Promise<[Frame, ...Frame[]]> {
  const [tree, sessions] = await Promise.all([readFrameTree(page), page.listFrameSessions()])
  const listed = flatten(tree)
  const reading = sessions.map(async (session) =>
    listed.push(...flatten(await readFrameTree(page, session), session)),
  )
  await waitFor(Promise.allSettled(reading), ANSWER_MS)
  const listInside = (parent: Frame): Frame[] =>
    listed
      .filter(({ parentId }) => parentId === parent.id)
      .map((child) => ({ ...child, parent }))
      .flatMap((child) => [child, ...listInside(child)])
  return [tree.frame, ...listInside(tree.frame)]
}

/** A page that the user has opened may hold frames from origins that nobody has approved for the agent. */
export function isInReach(page: BrowserPage, { url, parent }: Frame): boolean {
  const address = URL.parse(url)
  return !parent || ((!address || page.isInReach(address)) && isInReach(page, parent))
}

/** A page that the agent wrote could frame any service on this machine, and a picture would show what is in it. */
export async function requireLocalFramesInReach(page: BrowserPage): Promise<void> {
  for (const { url, parent } of await listFrames(page)) {
    const address = URL.parse(url)
    if (parent && address && isHere(address) && !page.isInReach(address))
      throw new Error(
        `No picture was taken, since the page has a frame from ${address.origin}, which is not approved. Use allow with that url, or reload to leave the frame out.`,
      )
  }
}

/** The node of the `<iframe>` that shows a frame. It belongs to the parent's session. */
export async function findOwnerNode(page: BrowserPage, { id, parent }: Frame): Promise<number> {
  return z
    .object({ backendNodeId: z.number() })
    .parse(await page.send('DOM.getFrameOwner', { frameId: id }, parent?.session)).backendNodeId
}

const frameNumbers = new WeakMap<BrowserPage, Map<string, number>>()

/**
 * What the refs of a frame start with. Each process numbers its nodes by itself, so a number alone could mean an
 * element of another frame or tab.
 */
export function refPrefix(page: BrowserPage, { id, parent }: Frame): string {
  const { tab, tabs } = page.state
  if (!parent && tab === (tabs[0]?.id ?? tab)) return ''
  const numbers = frameNumbers.get(page) ?? new Map<string, number>()
  frameNumbers.set(page, numbers)
  if (!numbers.has(id)) numbers.set(id, numbers.size + 1)
  return `f${numbers.get(id)}`
}
