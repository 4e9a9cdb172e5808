import { z } from 'zod'
import { command, session } from './command'
import { type ImagePart, imagePartSchema } from './messages'

export const MAX_VIEWPORT_SIDE = 4096
export const BLANK_PAGE = 'about:blank'

const side = z.number().int().min(50).max(MAX_VIEWPORT_SIDE)
/** In CSS pixels. `scale` is the device pixels for each. */
export const viewportSchema = z.object({ width: side, height: side, scale: z.number().min(1).max(3) })
export type Viewport = z.infer<typeof viewportSchema>

export const DEVICES = {
  desktop: { width: 1280, height: 800, scale: 1 },
  tablet: { width: 820, height: 1180, scale: 1 },
  phone: { width: 390, height: 844, scale: 1 },
} satisfies Record<string, Viewport>

export const boxSchema = z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() })
export type Box = z.infer<typeof boxSchema>

const pageStateSchema = z.object({
  url: z.string(),
  title: z.string(),
  isLoading: z.boolean(),
  canGoBack: z.boolean(),
  canGoForward: z.boolean(),
  viewport: viewportSchema,
  /** Chromium's name for why the page did not load, or `CRASHED`. */
  failure: z.string().nullable(),
})
export type PageState = z.infer<typeof pageStateSchema>

export const BLANK_STATE: PageState = {
  url: BLANK_PAGE,
  title: '',
  isLoading: false,
  canGoBack: false,
  canGoForward: false,
  viewport: DEVICES.desktop,
  failure: null,
}

/** `loadedAt` is when the document was asked for, in epoch milliseconds. */
export const pageReportSchema = z.object({ state: pageStateSchema, loadedAt: z.number() })
export type PageReport = z.infer<typeof pageReportSchema>

const pageRequestSchema = z.object({
  url: z.string(),
  kind: z.enum(['page', 'frame', 'part']),
  /** The address that the user or the agent has asked for, until the page is there or has gone elsewhere. */
  asked: z.string().nullable(),
})
export type PageRequest = z.infer<typeof pageRequestSchema>
/** `blocked` fails the request. `refused` also keeps the page where it is. */
export type RequestVerdict = 'allowed' | 'blocked' | 'refused'

export const listOptionSchema = z.object({ label: z.string(), selected: z.boolean(), disabled: z.boolean() })

/** A page against a design. */
export const comparisonSchema = z.object({
  /** The share of pixels that differ. */
  percent: z.number(),
  url: z.string(),
  viewport: viewportSchema,
  design: imagePartSchema,
  result: imagePartSchema,
  difference: imagePartSchema,
})
export type Comparison = z.infer<typeof comparisonSchema>

const point = z.object({ x: z.number(), y: z.number() })
/** As the DevTools protocol counts them: Alt 1, Ctrl 2, Meta 4, Shift 8. */
const modifiers = z.number().int().min(0).max(15)

const pageInputSchema = z.discriminatedUnion('type', [
  point.extend({
    type: z.enum(['mouseMoved', 'mousePressed', 'mouseReleased']),
    button: z.enum(['none', 'left']),
    clickCount: z.number().int(),
    modifiers,
  }),
  point.extend({ type: z.literal('mouseWheel'), deltaX: z.number(), deltaY: z.number() }),
  z.object({
    type: z.enum(['keyDown', 'keyUp']),
    key: z.string().max(30),
    code: z.string().max(30),
    keyCode: z.number().int(),
    modifiers,
  }),
  z.object({ type: z.literal('text'), text: z.string().max(100_000) }),
])
export type PageInput = z.infer<typeof pageInputSchema>

export type PreviewEvent =
  | { type: 'preview-state'; sessionId: string; state: PageState }
  /** A JPEG as base64. Sent only for the page that is on screen. */
  | { type: 'preview-frame'; sessionId: string; frame: string }
  | { type: 'preview-cursor'; sessionId: string; cursor: string }

/** What a client with the `browser` service tells the engine about a page. */
export const browserCommands = {
  'browser.report': command(session.extend(pageReportSchema.shape)).returns<void>(),
  /** A console error or warning, an uncaught exception or a failed request. */
  'browser.addProblem': command(session.extend({ problem: z.string() })).returns<void>(),
  /** Sent before each request that the page makes. */
  'browser.checkRequest': command(session.extend(pageRequestSchema.shape)).returns<RequestVerdict>(),
}

/** What the user does in the Preview panel. */
export const previewCommands = {
  /** The addresses of the servers that this worktree's jobs and terminals have started. */
  'preview.servers': command(session).returns<string[]>(),
  /** Takes an address as people type it, or the path of a file in the workspace. */
  'preview.open': command(session.extend({ address: z.string().trim().min(1).max(8000) })).returns<void>(),
  'preview.go': command(session.extend({ to: z.enum(['back', 'forward', 'reload']) })).returns<void>(),
  'preview.resize': command(session.extend({ viewport: viewportSchema })).returns<void>(),
  'preview.input': command(session.extend({ input: pageInputSchema })).returns<void>(),
  /** The element at a point of the viewport. */
  'preview.elementAt': command(session.extend(point.shape)).returns<{ selector: string; box: Box } | null>(),
  'preview.pick': command(session.extend(point.shape)).returns<{
    url: string
    selector: string
    markup: string
    image: ImagePart
  } | null>(),
}

export const BROWSER_ACTIONS = [
  'navigate',
  'tree',
  'click',
  'type',
  'scroll',
  'resize',
  'wait',
  'screenshot',
  'console',
  'compare',
] as const
