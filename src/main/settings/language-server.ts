import { z } from 'zod'

/** An entry of `.lsp.json`. */
export const languageServerSchema = z.object({
  command: z.string().min(1),
  extensionToLanguage: z.record(z.string(), z.string()),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
  initializationOptions: z.unknown().optional(),
  settings: z.unknown().optional(),
  workspaceFolder: z.string().optional(),
  startupTimeout: z.number().positive().optional(),
  shutdownTimeout: z.number().positive().optional(),
  restartOnCrash: z.boolean().optional(),
  maxRestarts: z.number().int().min(0).optional(),
})
export type LanguageServerSettings = z.infer<typeof languageServerSchema> & { name: string }
