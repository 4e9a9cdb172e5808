import { z } from 'zod'
import type { ModelStatus } from './app-state'
import { command, nothing } from './command'
import { type ModelOptions, modelOptionsSchema } from './model-options'
import type { TurnFailure } from './errors'

export type ModelList = { ok: true; models: string[] } | { ok: false; failure: TurnFailure }

export const CHECKS = ['stream', 'tool', 'image'] as const
export type Check = (typeof CHECKS)[number]

export interface ModelDescription {
  contextWindow: number | null
  /** Ollama gave the model a small window. */
  isCrampedByOllama: boolean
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
  /** `mapped`: `baseUrl` replaces an Anthropic-style address. `unknown`: no replacement is known. */
  address: 'same' | 'mapped' | 'unknown'
}

/** An absent key means "keep the one stored for this host"; an empty one means "this server needs none". */
const endpoint = z.object({ baseUrl: z.string(), key: z.string().optional() })
/** Absent options mean those that are saved for this host. */
const profile = endpoint.extend({ model: z.string().trim().min(1), options: modelOptionsSchema.optional() })

export const modelCommands = {
  'model.save': command(profile).returns<ModelStatus>(),
  /** Asks the given endpoint, or else the one in use. */
  'model.list': command(z.object({ endpoint: endpoint.optional() })).returns<ModelList>(),
  'model.options': command(z.object({ baseUrl: z.string() })).returns<ModelOptions>(),
  /** Of a model at the endpoint in use. `null` where it cannot be opened. */
  'model.describe': command(z.object({ model: z.string().nullable() })).returns<ModelDescription | null>(),
  /** One part of the connection test. It stops any that is running. */
  'model.check': command(profile.extend({ check: z.enum(CHECKS) })).returns<CheckResult>(),
  'model.stopCheck': command(nothing).returns<void>(),
  'model.findServers': command(nothing).returns<LocalServer[]>(),
  'model.findImports': command(nothing).returns<Importable[]>(),
  'model.import': command(z.object({ id: z.string() })).returns<ModelStatus>(),
}
