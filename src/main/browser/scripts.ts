import { z } from 'zod'
import { boxSchema } from '#contract/preview'
import { findMainFrame, type Frame, isInReach, listFrames, refPrefix } from './frames'
import { choose, describe, find, isAt, isClear, reveal, buildSelector } from './in-page'
import type { BrowserPage } from './page'

const SHARED = [buildSelector, describe, choose, isAt, isClear, reveal].map(String).join('\n')

export const elementSchema = z.object({
  selector: z.string(),
  text: z.string(),
  markup: z.string(),
  box: boxSchema,
  area: boxSchema,
})

const remoteSchema = z.object({
  value: z.unknown().optional(),
  objectId: z.string().optional(),
  description: z.string().optional(),
})
const outcomeSchema = z.object({
  result: remoteSchema,
  exceptionDetails: z.object({ exception: remoteSchema.optional() }).optional(),
})
const nodeSchema = z.object({ node: z.object({ frameId: z.string().optional() }) })

/** An element of the page, for as long as its document lives. */
export class Handle {
  constructor(
    readonly objectId: string,
    readonly frame: Frame,
  ) {}
}

type Script = (...args: never[]) => unknown

/** In an isolated world, a script sees the page's elements and none of the page's own code. */
async function createIsolatedWorld(
  page: BrowserPage,
  { id, session }: Frame,
): Promise<{ executionContextId: number }> {
  return z
    .object({ executionContextId: z.number() })
    .parse(await page.send('Page.createIsolatedWorld', { frameId: id, worldName: 'coppice' }, session))
}

async function call(
  page: BrowserPage,
  frame: Frame,
  script: Script,
  args: unknown[],
  returnByValue: boolean,
): Promise<z.infer<typeof remoteSchema>> {
  const params = {
    ...(await createIsolatedWorld(page, frame)),
    functionDeclaration: `function (...args) {\n${SHARED}\nreturn (${String(script)})(...args)\n}`,
    arguments: args.map((value) => (value instanceof Handle ? { objectId: value.objectId } : { value })),
    awaitPromise: true,
    returnByValue,
  }
  const { result, exceptionDetails } = outcomeSchema.parse(
    await page.send('Runtime.callFunctionOn', params, frame.session),
  )
  if (exceptionDetails)
    throw new Error(exceptionDetails.exception?.description?.split('\n')[0] ?? 'The page could not be read.')
  return result
}

/**
 * Runs a function of `in-page.ts` in the frame of its first element, or else in the main frame. Its arguments go as
 * values, never as code.
 */
export async function runInPage<Value>(
  page: BrowserPage,
  script: Script,
  schema: z.ZodType<Value>,
  ...args: unknown[]
): Promise<Value> {
  const frame = args.find((value) => value instanceof Handle)?.frame ?? (await findMainFrame(page))
  return schema.parse((await call(page, frame, script, args, true)).value)
}

/** Runs a function that gives an element or `null`. */
export async function findInPage(
  page: BrowserPage,
  frame: Frame,
  script: Script,
  ...args: unknown[]
): Promise<Handle | null> {
  const { objectId } = await call(page, frame, script, args, false)
  return objectId ? new Handle(objectId, frame) : null
}

export async function resolveNode(page: BrowserPage, frame: Frame, backendNodeId: number): Promise<Handle> {
  const params = { ...(await createIsolatedWorld(page, frame)), backendNodeId }
  const { object } = z
    .object({ object: z.object({ objectId: z.string() }) })
    .parse(await page.send('DOM.resolveNode', params, frame.session))
  return new Handle(object.objectId, frame)
}

/** The frames that the agent may work in. The others are listed only if the main frame does not do. */
export async function* walkFrames(page: BrowserPage): AsyncGenerator<Frame> {
  yield await findMainFrame(page)
  yield* (await listFrames(page)).filter((frame) => frame.parent && isInReach(page, frame))
}

async function findElement(page: BrowserPage, target: string): Promise<Handle | null> {
  const [, outer, inner] = /^(.+) >> (.+)$/.exec(target) ?? []
  if (outer && inner) {
    const { objectId, frame: parent } = await elementFor(page, outer)
    const { node } = nodeSchema.parse(await page.send('DOM.describeNode', { objectId }, parent.session))
    for await (const frame of walkFrames(page))
      if (frame.id === node.frameId) return findInPage(page, frame, find, inner)
    return null
  }
  const [, prefix = '', node] = /^\[?(f\d+)?e(\d+)\]?$/.exec(target) ?? []
  for await (const frame of walkFrames(page)) {
    // Chromium refuses a node that is gone.
    if (node && refPrefix(page, frame) === prefix)
      return resolveNode(page, frame, Number(node)).catch(() => null)
    const found = !node && (await findInPage(page, frame, find, target))
    if (found) return found
  }
  return null
}

/** `target` is a ref of the accessibility tree, a CSS selector or `text=…`. `FRAME >> TARGET` looks in one frame. */
export async function elementFor(page: BrowserPage, target: string): Promise<Handle> {
  const element = await findElement(page, target.trim())
  if (!element) throw new Error(`Nothing on the page matches ${target}. Read the tree for current refs.`)
  return element
}
