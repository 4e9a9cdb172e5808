import path from 'node:path'
import { z } from 'zod'

const version = z
  .string()
  .regex(/^version=\d$/)
  .optional()

const requestSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('local'),
    address: z
      .string()
      .startsWith('/')
      .transform((one) => path.resolve(one)),
    isPush: z.boolean(),
    version,
  }),
  z.object({
    kind: z.literal('ssh'),
    address: z.string(),
    service: z.string(),
    isPush: z.boolean(),
    version,
  }),
  /** `directory` is the git directory, or empty outside a repository. */
  z.object({ kind: z.literal('http'), address: z.string(), remote: z.string(), directory: z.string() }),
  z.object({ kind: z.literal('sign'), format: z.enum(['openpgp', 'x509', 'ssh']), key: z.string() }),
  z.object({
    kind: z.literal('config'),
    directory: z.string(),
    changes: z.array(z.tuple([z.string(), z.array(z.string())])).max(500),
  }),
])
export type BrokerRequest = z.infer<typeof requestSchema>
export type RequestOf<Kind extends BrokerRequest['kind']> = Extract<BrokerRequest, { kind: Kind }>

/** Any program of the command can send this, so nothing in it is taken on trust. */
export const messageSchema = z.object({ token: z.string(), cwd: z.string(), request: requestSchema })

/** The broker will not do this outside the sandbox. The message is for the model, and may be empty. */
export class Declined extends Error {}
