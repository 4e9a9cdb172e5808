import { z } from 'zod'
import { modelOptionsSchema } from '#contract/model-options'
import { suggestProviderName } from '#contract/model-refs'
import { parseOrigin } from './endpoint'
import { keySourceSchema } from './keys'

const profileSchema = z.object({
  id: z.string(),
  baseUrl: z.url({ protocol: /^https?$/ }),
  model: z.string(),
  keySource: keySourceSchema,
  options: modelOptionsSchema.optional(),
})

const providerSchema = profileSchema.extend({
  name: z.string(),
  formerNames: z.array(z.string()).default([]),
  /** Tells its key from those of other providers at the same origin. The first one there needs none. */
  keyLabel: z.string().optional(),
  favourites: z.array(z.string()).default([]),
})
export type StoredProvider = z.infer<typeof providerSchema>

const currentSchema = z.object({
  version: z.literal(2),
  /** The id of the default provider. */
  active: z.string().nullable(),
  providers: z.array(providerSchema),
})
export type StoredProviders = z.infer<typeof currentSchema>

/** Version 1 had one profile for each origin, so its keys stay where they are. */
const firstVersionSchema = z
  .object({ version: z.literal(1), active: z.string().nullable(), profiles: z.array(profileSchema) })
  .transform(({ active, profiles }): StoredProviders => {
    const providers: StoredProvider[] = []
    for (const profile of profiles) {
      const name = suggestProviderName(profile.baseUrl, providers)
      providers.push({ ...profile, name, formerNames: [], favourites: [] })
    }
    return { version: 2, active, providers }
  })

export const storedProvidersSchema = z.union([currentSchema, firstVersionSchema])

/** The account always starts with the origin, so an edited address cannot take a key along. */
export function keychainAccount({ baseUrl, keyLabel }: Pick<StoredProvider, 'baseUrl' | 'keyLabel'>): string {
  return keyLabel ? `${parseOrigin(baseUrl)} ${keyLabel}` : parseOrigin(baseUrl)
}

/** The provider with this address, or else with its origin. Among several, the default one comes first. */
export function findByAddress(
  { active, providers }: StoredProviders,
  baseUrl: string,
): StoredProvider | undefined {
  const near = providers
    .filter((one) => parseOrigin(one.baseUrl) === parseOrigin(baseUrl))
    .toSorted((one, other) => Number(other.id === active) - Number(one.id === active))
  return near.find((one) => one.baseUrl === baseUrl) ?? near[0]
}
