import { z } from 'zod'
import type { ModelStatus } from './app-state'
import { command, nothing } from './command'
import { type ModelOptions, modelOptionsSchema } from './model-options'
import type { TurnFailure } from './errors'

export type ModelList = { ok: true; models: string[] } | { ok: false; failure: TurnFailure }

/** A provider as clients may see it. It never holds the key. */
export interface Provider {
  /** Tells it from a removed provider that had the same name. */
  id: string
  /** The short name in `NAME::MODEL`. */
  name: string
  formerNames: string[]
  baseUrl: string
  /** Its main model. */
  model: string
  /** A key that has left the keychain is found to be `lost` only when it is used. */
  key: ModelStatus['key']
  /** With the protocol. */
  options: ModelOptions
  /** Model ids, without the provider's name. */
  favourites: string[]
}

export interface ProviderList {
  /** In the order in which they were added, after the one of the environment. */
  providers: Provider[]
  /** Its main model is the default model. */
  defaultProvider: string | null
}

/** The models to offer: those that the server lists, and those that the user named. */
export interface ProviderModels {
  models: string[]
  /** Why the server's list is missing or old. */
  failure?: TurnFailure
}

export const CHECKS = ['stream', 'tool', 'image'] as const
export type Check = (typeof CHECKS)[number]

export interface ModelDescription {
  contextWindow: number | null
  /** Absent while it is not known. */
  hasVision?: boolean
}

export type CheckResult =
  | ({ outcome: 'passed' } & ModelDescription)
  | { outcome: 'failed'; failure: TurnFailure }
  /** The server answered, but not as it should have. `said` is the start of the answer. */
  | { outcome: 'empty' | 'no-call' | 'call-as-text' | 'bad-call' | 'image-unseen'; said: string }
  | { outcome: 'stopped' }

export interface LocalServer {
  /** The server program, where it is recognised. */
  name: string | null
  baseUrl: string
  models: string[]
}

/** An endpoint in the user's CSC or Claude Code settings. It never holds the key. */
export interface Importable {
  id: string
  file: string
  baseUrl: string
  model: string
  hasKey: boolean
}

/**
 * An empty key means "this server needs none". An absent one means the key that is saved for this origin:
 * that of `provider`, if one is named. `null` is a provider that is not saved yet, and so has no key.
 */
const endpoint = z.object({
  baseUrl: z.string(),
  key: z.string().optional(),
  provider: z.string().nullable().optional(),
})
/** Absent options mean those that are saved for this host. */
const profile = endpoint.extend({ model: z.string().trim().min(1), options: modelOptionsSchema.optional() })

const providerName = z.object({ provider: z.string() })
/** `PROVIDER::MODEL`, or a model of the default provider. */
const modelRef = z.object({ model: z.string().trim().min(1) })

export const modelCommands = {
  /** Asks neither a server nor the keychain. */
  'provider.list': command(nothing).returns<ProviderList>(),
  /**
   * Changes `provider`, or adds one, which is the last in the answer. Without a `name` it keeps its own or gets
   * one. The first provider becomes the default. Saving the one of the environment replaces it with a saved one.
   */
  'provider.save': command(
    profile.extend({ name: z.string().trim().optional(), makeDefault: z.boolean().optional() }),
  ).returns<ProviderList>(),
  /** With its key. */
  'provider.remove': command(providerName).returns<ProviderList>(),
  /** Send one for each provider, side by side. The server's list is cached unless `refresh` is set. */
  'provider.models': command(
    providerName.extend({ refresh: z.boolean().optional() }),
  ).returns<ProviderModels>(),
  'provider.setDefault': command(modelRef).returns<ProviderList>(),
  'provider.setFavourite': command(modelRef.extend({ isFavourite: z.boolean() })).returns<ProviderList>(),

  /** Saves the provider at this origin, or a new one, and makes it the default. */
  'model.save': command(profile).returns<ModelStatus>(),
  /** Asks the given endpoint, or else the default provider. */
  'model.list': command(
    z.object({ endpoint: endpoint.extend({ options: modelOptionsSchema.optional() }).optional() }),
  ).returns<ModelList>(),
  'model.options': command(z.object({ baseUrl: z.string() })).returns<ModelOptions>(),
  /** Of any provider's model. `null` where it cannot be opened. */
  'model.describe': command(z.object({ model: z.string().nullable() })).returns<ModelDescription | null>(),
  /** One part of the connection test. It stops any that is running. */
  'model.check': command(profile.extend({ check: z.enum(CHECKS) })).returns<CheckResult>(),
  'model.stopCheck': command(nothing).returns<void>(),
  'model.findServers': command(nothing).returns<LocalServer[]>(),
  'model.findImports': command(nothing).returns<Importable[]>(),
  'model.import': command(z.object({ id: z.string() })).returns<ModelStatus>(),
}
