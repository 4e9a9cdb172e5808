import { z } from 'zod'

export interface Command<Input extends z.ZodType, Output> {
  input: Input
  /** Carries the reply's type only. Replies come from main, which the window trusts. */
  output?: Output
}

export function command<Input extends z.ZodType>(
  input: Input,
): { returns<Output>(): Command<Input, Output> } {
  return { returns: () => ({ input }) }
}

export const nothing = z.object({})
export const project = z.object({ root: z.string().min(1) })
export const session = project.extend({ sessionId: z.uuid() })
/** JSON has no bytes, so base64 is accepted too. */
export const bytes = z.union([z.instanceof(Uint8Array), z.base64().transform(z.util.base64ToUint8Array)])
