import { z } from 'zod'
import { command } from './command'
import { failureSchema } from './errors'
import { modelOptionsSchema } from './model-options'
import { searchServiceSchema } from './web-search'

const MAX_BODY_CHARACTERS = 64_000_000

const identified = z.object({ id: z.uuid() })
const keySource = z.enum(['none', 'environment', 'keychain', 'memory', 'lost'])

/** A request as a host would like to send it. The machine that has the key decides what is sent. */
export const relayRequestSchema = identified.extend({
  /** The `name` of a `RelayTarget`. */
  target: z.string().max(4000),
  method: z.string().max(20),
  url: z.string().max(64_000),
  headers: z.record(z.string().max(200), z.string().max(1000)),
  body: z.string().max(MAX_BODY_CHARACTERS).optional(),
})
export type RelayRequest = z.infer<typeof relayRequestSchema>

/** A response is a head, any number of texts, and an end. A failure can come in place of any of them. */
const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('head'), status: z.int(), headers: z.record(z.string(), z.string()) }),
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('end') }),
  failureSchema.pick({ kind: true, detail: true }).extend({ type: z.literal('failure') }),
])
export type RelayPart = z.infer<typeof partSchema>

/** A provider or a search service, with its key. */
const targetSchema = z.object({
  name: z.string(),
  baseUrl: z.url(),
  key: z.string(),
  service: searchServiceSchema.optional(),
})
export type RelayTarget = z.infer<typeof targetSchema>

/** What a host is told of the user's providers. */
export const relaySetupSchema = z.object({
  providers: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      formerNames: z.array(z.string()),
      baseUrl: z.string(),
      model: z.string(),
      key: keySource,
      options: modelOptionsSchema,
      favourites: z.array(z.string()),
    }),
  ),
  defaultProvider: z.string().nullable(),
  /** Why the provider of the environment cannot be used. */
  problem: failureSchema.optional(),
  search: z.object({ service: searchServiceSchema, address: z.string() }).nullable(),
  /** The variables that change how requests are made. */
  variables: z.record(z.string(), z.string()),
  /** The only part with keys. `null` takes them back. Without it, the host keeps those that it has. */
  lent: z
    .object({
      targets: z.array(targetSchema),
      /** Equal on two machines where `localhost` is the same. */
      loopback: z.string().nullable(),
    })
    .nullish(),
})
export type RelaySetup = z.infer<typeof relaySetupSchema>

export const relayCommands = {
  // For the engine on the user's own machine.
  'relay.describe': command(z.object({ withKeys: z.boolean() })).returns<RelaySetup>(),
  /** Read the response with `relay.read` up to its end or failure, and always call `relay.close`. */
  'relay.open': command(relayRequestSchema).returns<void>(),
  'relay.read': command(identified).returns<RelayPart>(),
  'relay.close': command(identified).returns<void>(),

  // For an engine on a host, from a client that offers the service `relay`.
  'relay.update': command(relaySetupSchema).returns<void>(),
  /** Send the parts in order, without waiting for the answers. */
  'relay.receive': command(identified.extend({ part: partSchema })).returns<void>(),
}
