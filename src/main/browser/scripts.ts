import { z } from 'zod'
import { boxSchema } from '#contract/preview'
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
const frameTreeSchema = z.object({ frameTree: z.object({ frame: z.object({ id: z.string() }) }) })

/** An element of the page, for as long as its document lives. */
class Handle {
  constructor(readonly objectId: string) {}
}

type Script = (...args: never[]) => unknown

/** In an isolated world, a script sees the page's elements and none of the page's own code. */
async function createIsolatedWorld(page: BrowserPage): Promise<{ executionContextId: number }> {
  const frameId = frameTreeSchema.parse(await page.send('Page.getFrameTree')).frameTree.frame.id
  return z
    .object({ executionContextId: z.number() })
    .parse(await page.send('Page.createIsolatedWorld', { frameId, worldName: 'coppice' }))
}

async function call(
  page: BrowserPage,
  script: Script,
  args: unknown[],
  returnByValue: boolean,
): Promise<z.infer<typeof remoteSchema>> {
  const { result, exceptionDetails } = outcomeSchema.parse(
    await page.send('Runtime.callFunctionOn', {
      ...(await createIsolatedWorld(page)),
      functionDeclaration: `function (...args) {\n${SHARED}\nreturn (${String(script)})(...args)\n}`,
      arguments: args.map((value) => (value instanceof Handle ? { objectId: value.objectId } : { value })),
      awaitPromise: true,
      returnByValue,
    }),
  )
  if (exceptionDetails)
    throw new Error(exceptionDetails.exception?.description?.split('\n')[0] ?? 'The page could not be read.')
  return result
}

/** Runs a function of `in-page.ts`. Its arguments go as values, never as code. */
export async function runInPage<Value>(
  page: BrowserPage,
  script: Script,
  schema: z.ZodType<Value>,
  ...args: unknown[]
): Promise<Value> {
  return schema.parse((await call(page, script, args, true)).value)
}

/** `target` is a ref of the accessibility tree, or a CSS selector. */
export async function elementFor(page: BrowserPage, target: string): Promise<Handle> {
  const ref = /^\[?e(\d+)\]?$/.exec(target.trim())?.[1]
  const resolve = async (): Promise<z.infer<typeof remoteSchema> | undefined> => {
    const found = await page
      .send('DOM.resolveNode', { ...(await createIsolatedWorld(page)), backendNodeId: Number(ref) })
      .catch(() => null)
    return z.object({ object: remoteSchema }).safeParse(found).data?.object
  }
  const objectId = (await (ref ? resolve() : call(page, find, [target], false)))?.objectId
  if (!objectId) throw new Error(`Nothing on the page matches ${target}. Read the tree for current refs.`)
  return new Handle(objectId)
}
