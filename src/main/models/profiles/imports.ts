import { parse } from 'jsonc-parser'
import { z } from 'zod'
import type { Importable } from '#contract/model-commands'
import type { ModelOptions } from '#contract/model-options'
import { readSettingsFile } from '../../settings/settings-file'
import { maybe, maybeText } from '../protocols/lenient'
import { readAnthropicVariables, readOpenAiVariables } from './variables'

/** Only `offer` may go to the window. */
export interface FoundImport {
  offer: Importable
  key: string
  options: ModelOptions
}

const settingsSchema = z.object({
  model: maybeText,
  fallbackModel: maybe(z.union([z.string(), z.array(z.string()).transform((names) => names.join(', '))])),
  env: maybe(z.record(z.string(), maybeText)),
})

function readImports(file: string, settings: z.infer<typeof settingsSchema>): FoundImport[] {
  const { env = {}, fallbackModel: fallback } = settings
  const anthropic = readAnthropicVariables(env, settings.model)
  if (fallback) anthropic.options.fallback = fallback
  return Object.entries({ openai: readOpenAiVariables(env), anthropic })
    .filter(([, { baseUrl }]) => baseUrl)
    .map(([style, { baseUrl, model, key, options }]) => ({
      offer: { id: `${style} ${file}`, file, baseUrl, model, hasKey: key !== '' },
      key,
      options,
    }))
}

/** The endpoints in these settings files. A file that cannot be read is reported where settings are loaded. */
export async function findImports(files: readonly string[]): Promise<FoundImport[]> {
  const found = files.map(async (file) => {
    const text = (await readSettingsFile(file).catch(() => null))?.text ?? ''
    const settings = settingsSchema.safeParse(parse(text, [], { allowTrailingComma: true }))
    return settings.success ? readImports(file, settings.data) : []
  })
  return (await Promise.all(found)).flat()
}
