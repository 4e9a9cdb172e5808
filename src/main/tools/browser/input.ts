import { z } from 'zod'
import { BROWSER_ACTIONS } from '#contract/preview'

export const browserInput = z.object({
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
export type BrowserInput = z.infer<typeof browserInput>

export function required<Value>(value: Value | undefined, name: string): Value {
  if (value === undefined) throw new Error(`This action needs ${name}.`)
  return value
}
