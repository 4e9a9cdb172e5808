import { z } from 'zod'

export const BROWSER_ACTIONS = [
  'navigate',
  'tree',
  'click',
  'type',
  'hover',
  'drag',
  'upload',
  'dialog',
  'scroll',
  'resize',
  'wait',
  'screenshot',
  'console',
  'network',
  'tabs',
  'close_tab',
  'allow',
  'compare',
] as const
export type BrowserAction = (typeof BROWSER_ACTIONS)[number]

/** What `navigate` takes in place of an address. */
export const PAGE_MOVES = ['back', 'forward', 'reload'] as const

/** What a call of the `Browser` tool did, in the words that the page shows. */
export const pageStepSchema = z.object({
  did: z.enum([
    'click',
    'type',
    'choose',
    'press',
    'hover',
    'drag',
    'upload',
    'accept',
    'dismiss',
    'closeAlert',
    'scrollTo',
    'see',
    'readRequest',
    'switchTab',
    'closeTab',
  ]),
  /** The element's label, the dialog's message, the tab's title, a key or the files. Empty where there is none. */
  name: z.string(),
  /** The list that was chosen from, or the element that was dragged to. */
  place: z.string().optional(),
  /** The files that the page gave. */
  downloads: z.array(z.string()).optional(),
})
export type PageStep = z.infer<typeof pageStepSchema>
