import { useEffect } from 'react'
import { z } from 'zod'
import { create } from 'zustand'
import type { CommandInput } from '#contract/commands'
import type { ProviderList, ProviderModels } from '#contract/model-commands'
import { modelOptionsSchema, overrideSchema } from '#contract/model-options'
import { type Reply, request } from './bridge'
import { defineDrafts } from './drafts'
import { perform } from './refusals'

interface Providers extends ProviderList {
  /** By provider's name. A provider that has not answered yet has none. */
  lists: Record<string, ProviderModels | undefined>
}

export const useProviders = create<Providers>(() => ({ providers: [], defaultProvider: null, lists: {} }))

/** `isSkipped` lasts for this launch. `showsKeyNote`: a key was saved where there is no keychain. */
export const useFirstRun = create(() => ({ isSkipped: false, showsKeyNote: false }))

/** A half-typed number may be out of range. */
const typedNumber = z.number().optional()
const typedOverrideSchema = overrideSchema.extend({
  contextWindow: typedNumber,
  maxOutputTokens: typedNumber,
  inputPrice: typedNumber,
  cachedPrice: typedNumber,
  writtenPrice: typedNumber,
  outputPrice: typedNumber,
})

/** By `['saved', id]`, or by `['new', address]` with the address that the form started with. */
export const providerDrafts = defineDrafts(
  'provider',
  z.object({
    name: z.string(),
    baseUrl: z.string(),
    key: z.string(),
    model: z.string(),
    options: modelOptionsSchema.extend({ overrides: z.record(z.string(), typedOverrideSchema).optional() }),
  }),
  { withoutSecrets: (form) => ({ ...form, key: '' }) },
)

export async function loadProviders(): Promise<void> {
  const reply = await request('provider.list', {})
  if (reply.ok) useProviders.setState(reply.value)
}

/** Each list shows as it arrives, so that a slow provider delays no other. */
export async function loadModelLists(): Promise<void> {
  await loadProviders()
  await Promise.all(
    useProviders.getState().providers.map(async ({ name }) => {
      const reply = await request('provider.models', { provider: name })
      const list = reply.ok ? reply.value : { models: [] }
      useProviders.setState(({ lists }) => ({ lists: { ...lists, [name]: list } }))
    }),
  )
}

/** For a list of models, which asks the providers when it opens. */
export function useModelLists(): Providers {
  useEffect(() => void loadModelLists(), [])
  return useProviders()
}

export async function saveProvider(input: CommandInput<'provider.save'>): Promise<Reply<'provider.save'>> {
  const reply = await request('provider.save', input)
  if (reply.ok) useProviders.setState({ ...reply.value, lists: {} })
  return reply
}

type Change = 'provider.remove' | 'provider.setDefault' | 'provider.setFavourite'

export async function changeProviders<Name extends Change>(
  name: Name,
  input: CommandInput<Name>,
): Promise<void> {
  const reply = await perform<Change>(name, input)
  if (reply.ok) useProviders.setState(reply.value)
}

export function setFavourite(model: string, isFavourite: boolean): void {
  void changeProviders('provider.setFavourite', { model, isFavourite })
}
