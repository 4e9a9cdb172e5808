import { z } from 'zod'
import { nothing, project, session } from './command'
import { boxSchema, listOptionSchema, pageReportSchema, viewportSchema } from './preview'

/** The reply is not read. */
const done = z.unknown()
const account = z.object({ account: z.string() })
const file = z.object({ file: z.string() })
const address = z.object({ url: z.string() })

/** What the engine may ask of a client. The part of a name before the dot is the service, which is offered whole. */
export const serviceMethods = {
  'keychain.get': { input: account, output: z.string().nullable() },
  /** Whether the key was stored. */
  'keychain.set': { input: account.extend({ key: z.string() }), output: z.boolean() },
  'keychain.delete': { input: account, output: done },

  'link.open': { input: address, output: done },
  /** Shows a file in the file manager. */
  'file.reveal': { input: file, output: done },
  /** Whether an editor was started. */
  'editor.open': { input: file.extend({ line: z.number(), root: z.string() }), output: z.boolean() },
  /** The system's proxy for an address, as a PAC script answers: `PROXY host:port; DIRECT`. */
  'proxy.resolve': { input: address, output: z.string() },
  /** Whether the user has just been typing or clicking where they could save a file. */
  'activity.check': { input: nothing, output: z.boolean() },

  /** Makes the session's page, unless there is one. The client then sends `browser.report` after each change. */
  'browser.open': { input: session, output: pageReportSchema },
  /** These two only start a navigation. A page that hangs or has closed is replaced. */
  'browser.load': { input: session.extend(address.shape), output: done },
  'browser.go': { input: session.extend({ to: z.enum(['back', 'forward', 'reload']) }), output: done },
  'browser.resize': { input: session.extend({ viewport: viewportSchema }), output: done },
  /** A command of the DevTools protocol. */
  'browser.send': {
    input: session.extend({ method: z.string(), params: z.looseObject({}).optional() }),
    output: z.unknown(),
  },
  /** A PNG as base64. `area` is in CSS pixels of the document, and by default what is in view. */
  'browser.capture': { input: session.extend({ area: boxSchema.optional() }), output: z.string() },
  /** Shows a drop-down list's options to the user, and gives the index of the choice. */
  'browser.choose': { input: z.object({ options: z.array(listOptionSchema) }), output: z.int().nullable() },
  'browser.closeAll': { input: project, output: done },
}

export const SERVICE_NAMES = ['keychain', 'link', 'file', 'editor', 'proxy', 'activity', 'browser'] as const
export type ServiceName = (typeof SERVICE_NAMES)[number]
export type ServiceMethod = keyof typeof serviceMethods
export type ServiceInput<Name extends ServiceMethod> = z.infer<(typeof serviceMethods)[Name]['input']>
export type ServiceOutput<Name extends ServiceMethod> = z.infer<(typeof serviceMethods)[Name]['output']>

export type ServiceHandlers<Service extends ServiceName = ServiceName> = {
  [Name in ServiceMethod & `${Service}.${string}`]: (
    input: ServiceInput<Name>,
  ) => Promise<ServiceOutput<Name>> | ServiceOutput<Name>
}

/** What only the user's machine has. Each service may be absent. */
export type ClientServices = Partial<ServiceHandlers>

export function listMethods(service: ServiceName): ServiceMethod[] {
  return (Object.keys(serviceMethods) as ServiceMethod[]).filter((name) => name.startsWith(`${service}.`))
}

export function listOffered(services: ClientServices): ServiceName[] {
  return SERVICE_NAMES.filter((service) => listMethods(service).every((name) => services[name]))
}
