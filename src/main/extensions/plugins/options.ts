import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { isRecord } from '#contract/json'
import type { PluginOption } from '#contract/plugins'
import type { KeyStore } from '../../system/secrets/keychain'
import type { Secrets } from '../../system/secrets/secrets'

const flag = z.boolean().catch(false)
const bound = z.number().optional().catch(undefined)
const valueSchema = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])
const typeSchema = z
  .string()
  .trim()
  .toLowerCase()
  .pipe(z.enum(['string', 'number', 'boolean', 'directory', 'file']))
  .default('string')
const optionSchema = z.object({
  type: typeSchema.catch('string'),
  title: z.string().catch(''),
  description: z.string().catch(''),
  required: flag,
  sensitive: z.unknown().optional().transform(Boolean),
  multiple: flag,
  default: valueSchema.optional().catch(undefined),
  min: bound,
  max: bound,
})

export type OptionValue = z.infer<typeof valueSchema>

/** The variable in which hooks and servers get an option. */
export function optionVariable(key: string): string {
  return `CLAUDE_PLUGIN_OPTION_${key.replace(/\W/g, '_').toUpperCase()}`
}

interface Options {
  options: PluginOption[]
  /** The variables of the options that are not sensitive, and of those that are. */
  open: Record<string, string>
  secret: Record<string, string>
  /** What the manifest declares and the form does not follow. */
  ignored: string[]
}

/** `declared` is the manifest's `userConfig`, and `saved` holds the values of the settings. */
export async function readOptions(
  declared: unknown,
  saved: unknown,
  readSecret: (key: string) => Promise<string | null>,
): Promise<Options> {
  const values = isRecord(saved) ? saved : {}
  const written = isRecord(declared) ? declared : {}
  const found: Options = { options: [], open: {}, secret: {}, ignored: [] }
  for (const key of new Set([...Object.keys(written), ...Object.keys(values)])) {
    const option = optionSchema.safeParse(written[key]).data
    const secret = option?.sensitive ? await readSecret(key) : null
    const members = [secret ?? valueSchema.safeParse(values[key]).data ?? option?.default ?? []].flat()
    const text = members.join(',')
    Object.assign(option?.sensitive ? found.secret : found.open, {
      [`user_config.${key}`]: text,
      [optionVariable(key)]: text,
    })
    const stated = written[key]
    if (!option && stated !== undefined) found.ignored.push(`userConfig.${key}`)
    if (!option || !isRecord(stated)) continue
    if (!typeSchema.safeParse(stated.type).success)
      found.ignored.push(`userConfig.${key}.type: ${JSON.stringify(stated.type)}`)
    for (const field of Object.keys(stated).filter((one) => !(one in optionSchema.shape)))
      found.ignored.push(`userConfig.${key}.${field}`)
    const { type, title, description, required, sensitive, multiple, min, max } = option
    found.options.push({
      key,
      type,
      title: title || key,
      description,
      isRequired: required,
      isSensitive: sensitive,
      isList: multiple,
      min,
      max,
      value: sensitive ? '' : members.join('\n'),
      isSet: text !== '',
    })
  }
  return found
}

/** The value that the user's text stands for, or `undefined` for none. */
export function parseOptionValue(option: PluginOption, typed: string): OptionValue | undefined {
  const { type, title, isRequired, isList, min = -Infinity, max = Infinity } = option
  const text = typed.trim()
  const number = Number(text)
  const isValid = !text
    ? !isRequired
    : type === 'number'
      ? Number.isFinite(number) && number >= min && number <= max
      : type === 'boolean'
        ? /^(true|false)$/.test(text)
        : !text.includes('\0')
  if (!isValid) throw new CommandError('bad-plugin-option', title)
  if (!text) return undefined
  if (type === 'number') return number
  if (type === 'boolean') return text === 'true'
  return isList ? text.split(/\s*\n\s*/) : text
}

/** Plugins' sensitive options. The keychain is asked once for each, and without one they last until Coppice quits. */
export class PluginSecrets {
  readonly #values = new Map<string, Promise<string | null>>()

  constructor(
    private readonly keychain: KeyStore,
    private readonly secrets: Secrets,
  ) {}

  async get(id: string, key: string): Promise<string | null> {
    const account = `plugin:${id}:${key}`
    const reading = this.#values.get(account) ?? this.keychain.get(account)
    this.#values.set(account, reading)
    const value = await reading
    if (value) this.secrets.addVariables([[optionVariable(key), value]], [optionVariable(key)])
    return value
  }

  /** `null` deletes the value. Says whether the change will outlast this process. */
  async set(id: string, key: string, value: string | null): Promise<boolean> {
    const account = `plugin:${id}:${key}`
    this.#values.set(account, Promise.resolve(value))
    return value === null ? this.keychain.delete(account).then(() => true) : this.keychain.set(account, value)
  }
}
