import { z } from 'zod'
import { nothing, project, session } from './command'
import { boxSchema, dialogAnswerSchema, pageReportSchema, sentRequestSchema, viewportSchema } from './preview'
import { relayRequestSchema, relaySetupSchema } from './relay'

/** The reply is not read. */
const done = z.unknown()
const account = z.object({ account: z.string() })
const file = z.object({ file: z.string() })
const address = z.object({ url: z.string() })
const numbered = session.extend({ id: z.int() })
/** The DevTools session of a frame that has a process of its own. Without it, the tab's own. */
const frame = z.string().optional()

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

  /** Only an engine on a host asks, when the client connects. Send later changes with `relay.update`. */
  'relay.start': { input: nothing, output: relaySetupSchema },
  /** Send the response with `relay.receive`. */
  'relay.request': { input: relayRequestSchema, output: done },
  'relay.cancel': { input: relayRequestSchema.pick({ id: true }), output: done },

  /** Makes the session's page, unless there is one. The client then sends `browser.report` after each change. */
  'browser.open': { input: session, output: pageReportSchema },
  /** These two only start a navigation. A page that hangs or has closed is replaced. */
  'browser.load': { input: session.extend(address.shape), output: done },
  'browser.go': { input: session.extend({ to: z.enum(['back', 'forward', 'reload']) }), output: done },
  'browser.resize': { input: session.extend({ viewport: viewportSchema }), output: done },
  /** These two take a tab's id. Every other method acts on the current tab. */
  'browser.selectTab': { input: numbered, output: done },
  'browser.closeTab': { input: numbered, output: done },
  /** A command of the DevTools protocol. The client allows only those that stay inside the page. */
  'browser.send': {
    input: session.extend({ frame, method: z.string(), params: z.looseObject({}).optional() }),
    output: z.unknown(),
  },
  /** The frames that need a `frame` in `browser.send`. `parent` is the `frame` that holds the `<iframe>`. */
  'browser.frames': {
    input: session,
    output: z.array(z.object({ frame: z.string(), frameId: z.string(), parent: frame })),
  },
  /** Does nothing if that dialog has been answered already. */
  'browser.answer': { input: session.extend(dialogAnswerSchema.shape), output: done },
  /** Gives files, as base64, to the file input `objectId` or else to the waiting chooser. No files cancel the chooser. */
  'browser.upload': {
    input: session.extend({
      files: z.array(z.object({ name: z.string(), data: z.base64() })),
      objectId: z.string().optional(),
      frame,
    }),
    output: done,
  },
  /** A download that is done, as base64. */
  'browser.readDownload': { input: numbered, output: z.string() },
  /** The latest requests of the tab and its frames, oldest first, also those of earlier documents. */
  'browser.requests': { input: session, output: z.array(sentRequestSchema) },
  /** What a request sent and got. `body` is `null` where the browser no longer has it. */
  'browser.readRequest': {
    input: numbered,
    output: z.object({ sent: z.string().nullable(), body: z.string().nullable(), isBase64: z.boolean() }),
  },
  /** A PNG as base64. `area` is in CSS pixels of the document, and by default what is in view. */
  'browser.capture': { input: session.extend({ area: boxSchema.optional() }), output: z.string() },
  /** The same for an address, in a hidden page of its own that has the session's cookies and no cache. */
  'browser.captureFresh': {
    input: session.extend({ ...address.shape, viewport: viewportSchema }),
    output: z.string(),
  },
  'browser.closeAll': { input: project, output: done },
}

export const SERVICE_NAMES = [
  'keychain',
  'link',
  'file',
  'editor',
  'proxy',
  'activity',
  'relay',
  'browser',
] as const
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
