import { type EngineCommandName, engineCommands, type Handlers } from '#contract/commands'
import type { ClientServices, ServiceName } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import type { AppEvent } from '#contract/events'
import { CommandError } from '#contract/errors'
import { compactionSettings } from '../agent/compaction/budget'
import { Logins } from '../extensions/mcp/logins'
import { AddedPlugins } from '../extensions/plugins/added'
import { findUndoNeeds } from '../history/undo-needs'
import { modelCommands } from './commands/models'
import { ModelProfiles } from '../models/profiles/profiles'
import { WebSearch } from '../models/search/web-search'
import { createKeychain } from './client-services'
import { Connection } from './connection'
import { previewCommands } from './commands/preview'
import { projectCommands } from './commands/projects'
import { buildDiagnostics } from '../system/diagnostics'
import { sessionCommands } from './commands/sessions'
import { contextCommands } from './commands/context'
import { extensionCommands } from './commands/extensions'
import { historyCommands } from './commands/history'
import { isolate } from '../projects/isolation'
import { memoryCommands } from './commands/memory'
import { createMerging } from './commands/merging'
import { KnownFolders } from '../projects/moves/known-folders'
import { panelCommands } from './commands/panels'
import { permissionCommands } from './commands/permissions'
import { printCommands } from './commands/print'
import { Projects } from '../projects/projects'
import type { Services } from '../projects/services'
import { storageCommands } from './commands/storage'
import { terminalCommands } from './commands/terminal'
import { worktreeCommands } from './commands/worktrees'
import { policyFolders } from '../settings/places'
import { ProjectSettings } from '../settings/project-settings'
import { TrustStore } from '../settings/trust'
import type { BlobStore } from '../system/storage/blobs'
import { childEnvironment, ownEnvironment } from '../system/shell/environment'
import { storeImage, admitImageFile } from '../system/images/images'
import { flushLog, logged, startLog } from '../system/log'
import { createFetch } from '../system/network/fetch'
import { Processes } from '../system/process/processes'
import { Secrets } from '../system/secrets/secrets'
import { SharedLocks } from '../system/fs/shared-locks'
import { findShell, type Shell } from '../system/shell/shell'
import { StoragePaths } from '../system/storage/paths'
import { UndoStore } from '../system/storage/undo-store'
import type { Browsers } from '../browser/page'
import { GitCopies } from '../journal/git-copies/git-copies'
import { Sandbox } from '../sandbox/sandbox'
import { Markers } from '../journal/markers'
import { WorktreeRecords } from '../worktrees/records'

export interface EngineOptions {
  environment: NodeJS.ProcessEnv
  /** Nobody can approve or answer, as under `coppice -p`. */
  unattended: boolean
  /** Whether commands need the login shell's environment: a desktop launcher does not pass it on. */
  loginShell: boolean
  /** Where the organisation's policy is looked for. By default, the system's own places. */
  policyFolders?: readonly string[]
  onEvent?: (event: AppEvent) => void
  /** Told the new name of a file of ours that could not be understood. */
  onSetAside?: (file: string) => void
}

/** The whole product without a window. The desktop app and the command line are its two clients. */
export interface Engine {
  connect(services?: ClientServices): EngineClient
  commands: Handlers<EngineCommandName>
  projects: Projects
  models: ModelProfiles
  secrets: Secrets
  blobs: BlobStore
  /** Stops every turn and ends every process that a session started. */
  close(): Promise<void>
}

export function createEngine(options: EngineOptions): Engine {
  const connections = new Set<Connection>()
  const emit = (event: AppEvent): void => connections.forEach((connection) => connection.send(event))
  const onSetAside = (file: string): void => emit({ type: 'file-set-aside', file })
  /** The client that has offered the service for the longest. */
  const findClient = (service: ServiceName): Connection | undefined =>
    [...connections].find((connection) => connection.services.offers(service))
  const keychain = createKeychain(() => findClient('keychain')?.services)
  const systemProxy = async (url: string): Promise<string> =>
    (await findClient('proxy')?.services.call('proxy.resolve', { url })) ?? 'DIRECT'
  const isUserActive = async (): Promise<boolean | undefined> =>
    findClient('activity')?.services.call('activity.check', {}).catch(logged("check the user's activity"))
  const browsers: Browsers = {
    async pageOf(session) {
      const client = findClient('browser')
      if (!client) throw new Error('The window that had the browser has closed.')
      return client.browser.pageOf(session)
    },
    closeAllIn: (root) => connections.forEach(({ browser }) => browser.closeAllIn(root)),
  }

  const storage = new StoragePaths(options.environment)
  const secrets = new Secrets()
  startLog(storage.own('logs'), (text) => secrets.conceal(text))
  const store = new UndoStore(storage, onSetAside, (since, signal) => findUndoNeeds(storage, since, signal))
  const { blobs } = store
  const file = storage.own('models.json')
  const environmentOptions = { inherited: options.environment, loginShell: options.loginShell, secrets }
  const environment = childEnvironment(environmentOptions)
  const usersEnvironment = ownEnvironment(environmentOptions)
  const fetch = createFetch({ environment: usersEnvironment, systemProxy })
  const models = new ModelProfiles({
    file,
    environment: options.environment,
    secrets,
    keychain,
    blobs,
    fetch,
    onSetAside,
  })
  const processes = new Processes(storage.own('processes'))
  // What cannot be cleared now stays on record for the next start.
  const orphansEnded = processes.endOrphans().catch(() => undefined)
  const writesCleared = new Markers(storage.own('activity')).clearAbandoned()

  const sandbox = new Sandbox({ storage, environment, processes })
  const gitCopies = new GitCopies(storage.own('git-copies'), environment)
  const historyChecked = orphansEnded.then(() => gitCopies.recover()).catch(() => undefined)
  const settingsOptions = {
    storage,
    environment: options.environment,
    policyFolders: options.policyFolders ?? policyFolders(process.platform, options.environment),
    trust: new TrustStore(storage.own('trust.json'), onSetAside),
    watch: !options.unattended,
  }

  let shell: Promise<Shell> | undefined
  const services: Services = {
    unattended: options.unattended,
    storage,
    store,
    blobs,
    secrets,
    processes,
    sandbox,
    gitCopies,
    settingsOf: (root, origin, onChange) =>
      new ProjectSettings({ ...settingsOptions, root, origin, onChange }),
    worktreeRecords: new WorktreeRecords(storage, onSetAside),
    models,
    fetch,
    webSearch: new WebSearch({
      file: storage.own('search.json'),
      models,
      secrets,
      keychain,
      fetch,
      onSetAside,
    }),
    environment,
    shell: () => (shell ??= environment().then(findShell)),
    compaction: compactionSettings(options.environment),
    fileLocks: new SharedLocks(storage.own('locks')),
    addedPlugins: new AddedPlugins(storage, environment, onSetAside),
    logins: new Logins(secrets, keychain),
    keychain,
    isolate: (source, task) => isolate(projects, source, task),
    get browsers() {
      return findClient('browser') && browsers
    },
    isUserActive,
    emit,
  }
  const folders = new KnownFolders({ ...services, trust: settingsOptions.trust }, onSetAside)
  const projects: Projects = new Projects(services, folders)
  const merging = createMerging(projects, services)

  const createHandlers = (client: Connection): Handlers<EngineCommandName> => ({
    ...client.subscriptions.commands,
    ...projectCommands(projects, client),
    ...previewCommands(projects, services, client.browser),
    ...sessionCommands(projects, blobs),
    ...modelCommands(services, options.environment),
    ...contextCommands(projects),
    ...printCommands(projects, services),
    ...permissionCommands(projects, settingsOptions),
    ...extensionCommands(projects, services, client.services),
    ...historyCommands(projects, services, options.environment),
    ...storageCommands(projects, services),
    ...memoryCommands(projects, services),
    ...merging.commands,
    ...worktreeCommands(projects, services),
    ...panelCommands(projects, services, usersEnvironment, client.services),
    ...terminalCommands(projects, secrets, usersEnvironment),
    'webSearch.status': () => services.webSearch.status(),
    'webSearch.save': (choice) => services.webSearch.save(choice),
    'webSearch.test': () => services.webSearch.test(),
    'store.status': () => store.status(),
    'store.configure': (limits) => store.configure(limits),
    'image.add': ({ bytes, name }) =>
      storeImage(typeof bytes === 'string' ? Buffer.from(bytes, 'base64') : Buffer.from(bytes), blobs, name),
    async 'image.read'({ blob, mediaType }) {
      const bytes = await blobs.get(blob)
      if (!bytes) throw new CommandError('bad-request', `no image ${blob}`)
      return `data:${mediaType};base64,${bytes.toString('base64')}`
    },
    'image.addFile': ({ path }) => admitImageFile(path, blobs),
    'model.status': () => models.status(),
    'engine.runningWork': () => projects.runningWork(),
    'secrets.conceal': ({ text }) => secrets.conceal(text),
    'diagnostics.read': () => buildDiagnostics(storage.userHome),
  })
  const connect = (offered: ClientServices = {}): EngineClient =>
    new Connection({ services: offered, createHandlers, projects, secrets, connections })
  const first = connect()
  first.onEvent((event) =>
    event.type === 'file-set-aside' ? options.onSetAside?.(event.file) : options.onEvent?.(event),
  )
  const names = Object.keys(engineCommands) as EngineCommandName[]

  return {
    connect,
    projects,
    models,
    secrets,
    blobs,
    commands: Object.fromEntries(
      names.map((name) => [name, (input: never) => first.invoke(name, input)]),
    ) as Engine['commands'],
    async close() {
      models.close()
      await merging.close()
      await projects.closeAll()
      await Promise.all([store.close(), sandbox.close()])
      await Promise.all([historyChecked, writesCleared])
      await processes.close()
      await flushLog()
    },
  }
}
