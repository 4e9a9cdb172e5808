import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import { modelOptionsSchema } from '#contract/model-options'
import { originOf } from './endpoint'
import { keySourceSchema } from './keys'

const profileSchema = z.object({
  id: z.string(),
  baseUrl: z.url({ protocol: /^https?$/ }),
  model: z.string(),
  keySource: keySourceSchema,
  options: modelOptionsSchema.optional(),
})
export type StoredProfile = z.infer<typeof profileSchema>

export const storedProfilesSchema = z.object({
  version: z.literal(1),
  active: z.string().nullable(),
  profiles: z.array(profileSchema),
})
export type StoredProfiles = z.infer<typeof storedProfilesSchema>

export const NO_PROFILES: StoredProfiles = { version: 1, active: null, profiles: [] }

export function activeProfile({ active, profiles }: StoredProfiles): StoredProfile | undefined {
  return profiles.find(({ id }) => id === active)
}

/** An origin has one key, and so one profile. */
export function profileAt({ profiles }: StoredProfiles, origin: string): StoredProfile | undefined {
  return profiles.find(({ baseUrl }) => originOf(baseUrl) === origin)
}

export function withActive(stored: StoredProfiles, profile: Omit<StoredProfile, 'id'>): StoredProfiles {
  const id = profileAt(stored, originOf(profile.baseUrl))?.id ?? randomUUID()
  const others = stored.profiles.filter((other) => other.id !== id)
  return { ...stored, active: id, profiles: [...others, { id, ...profile }] }
}
