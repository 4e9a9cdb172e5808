import type { ClientServices } from '#contract/client-services'
import type { AppEvent } from '#contract/events'
import { compactionSettings } from '../agent/compaction/budget'
import { Logins } from '../extensions/mcp/logins'
import { AddedPlugins } from '../extensions/plugins/added'
import { PluginInstaller } from '../extensions/plugins/installer'
import { PluginSecrets } from '../extensions/plugins/options'
import { findUndoNeeds } from '../history/undo-needs'
import { GitCopies } from '../journal/git-copies/git-copies'
import { Markers } from '../journal/markers'
import { ModelProfiles } from '../models/profiles/profiles'
import { Relay } from '../models/relay/relay'
import { RelayedProviders } from '../models/relay/relayed-providers'
import { WebSearch } from '../models/search/web-search'
import { isolate } from '../projects/isolation'
import { Merging } from '../projects/merging'
import { KnownFolders } from '../projects/moves/known-folders'
import { Naming } from '../projects/naming'
import { Projects } from '../projects/projects'
import { Remotes } from '../projects/remotes'
import type { Services } from '../projects/services'
import { Together } from '../projects/together'
import { Sandbox } from '../sandbox/sandbox'
import { policyFolders } from '../settings/places'
import { ProjectSettings } from '../settings/project-settings'
import { TrustStore } from '../settings/trust'
import { SharedLocks } from '../system/fs/shared-locks'
import { flushLog, logged, startLog } from '../system/log'
import { createFetch } from '../system/network/fetch'
import { Processes } from '../system/process/processes'
import { Secrets } from '../system/secrets/secrets'
import { childEnvironment, ownEnvironment } from '../system/shell/environment'
import { findShell, type Shell } from '../system/shell/shell'
import { StoragePaths } from '../system/storage/paths'
import { UndoStore } from '../system/storage/undo-store'
import { WorktreeRecords } from '../worktrees/records'
import { shareServices } from './client-services'
import { createHandlers } from './commands/index'
import { Connection } from './connection'

export interface EngineOptions {
  environment: NodeJS.ProcessEnv
  /** Nobody can approve or answer, as under `coppice -p`. */
  unattended: boolean
  /** Whether commands need the login shell's environment: a desktop launcher does not pass it on. */
  loginShell: boolean
  /** The engine is on a host. It has no providers or keys of its own, and uses those of its clients. */
  isRemote?: boolean
  /** Where the organisation's policy is looked for. By default, the system's own places. */
  policyFolders?: readonly string[]
}

/** The whole product without a window. Clients get only a connection, through `local.ts` or `serve.ts`. */
export interface Engine {
  projects: Projects
  services: Services
  connect(services?: ClientServices): Connection
  /** Stops every turn and ends every process that a session started. */
  close(): Promise<void>
}

export function createEngine(options: EngineOptions): Engine {
  const connections = new Set<Connection>()
  const emit = (event: AppEvent): void => {
    connections.forEach((connection) => connection.send(event))
    projects.observe(event)
    together.observe(event)
    naming.observe(event)
  }
  const onSetAside = (file: string): void => emit({ type: 'file-set-aside', file })
  const clients = shareServices(connections)
  const { keychain, systemProxy } = clients
  const storage = new StoragePaths(options.environment)
  const secrets = new Secrets()
  startLog(storage.own('logs'), (text) => secrets.conceal(text))
  const store = new UndoStore(storage, onSetAside, (since, signal) => findUndoNeeds(storage, since, signal))
  const { blobs } = store
  const environmentOptions = { inherited: options.environment, loginShell: options.loginShell, secrets }
  const environment = childEnvironment(environmentOptions)
  const usersEnvironment = ownEnvironment(environmentOptions)
  const fetch = createFetch({ environment: usersEnvironment, systemProxy })
  const profileParts = { secrets, keychain, fetch, onSetAside }
  const file = storage.own('models.json')
  const relay = options.isRemote ? new Relay({ secrets, fetch }) : undefined
  const models = new ModelProfiles(
    { ...profileParts, file, environment: relay?.variables ?? options.environment, blobs },
    relay && new RelayedProviders(relay),
  )
  const processes = new Processes(storage.own('processes'))
  // What cannot be cleared now stays on record for the next start.
  const orphansEnded = processes.endOrphans().catch(logged('end the processes of an earlier run'))
  const writesCleared = new Markers(storage.own('activity')).clearAbandoned()

  const sandbox = new Sandbox({ storage, environment, processes })
  const gitCopies = new GitCopies(storage.own('git-copies'), environment)
  const historyChecked = orphansEnded
    .then(() => gitCopies.recover())
    .catch(logged('check the git history after a crash'))
  const settings = {
    storage,
    environment: options.environment,
    policyFolders: options.policyFolders ?? policyFolders(process.platform, options.environment),
    trust: new TrustStore(storage.own('trust.json'), onSetAside),
    watch: !options.unattended,
  }

  const addedPlugins = new AddedPlugins(storage, onSetAside)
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
    openSettings: (root, origin, onChange) => new ProjectSettings({ ...settings, root, origin, onChange }),
    worktreeRecords: new WorktreeRecords(storage, onSetAside),
    models,
    fetch,
    webSearch: new WebSearch({ ...profileParts, file: storage.own('search.json'), models, relay }),
    environment,
    shell: () => (shell ??= environment().then(findShell)),
    compaction: compactionSettings(options.environment),
    fileLocks: new SharedLocks(storage.own('locks')),
    addedPlugins,
    pluginInstaller: new PluginInstaller(addedPlugins, { environment, processes, fetch }),
    pluginSecrets: new PluginSecrets(keychain, secrets),
    logins: new Logins(secrets, keychain),
    keychain,
    isolate: (source, task) => isolate(projects, source, task),
    get browsers() {
      return clients.findBrowsers()
    },
    isUserActive: clients.isUserActive,
    emit,
  }
  const folders = new KnownFolders({ ...services, trust: settings.trust }, onSetAside)
  const projects: Projects = new Projects(services, folders)
  const merging = new Merging(projects, services)
  const together = new Together(projects, services, merging)
  const remotes = new Remotes(projects, services)
  const naming = new Naming(projects, services, remotes)
  const parts = {
    projects,
    services,
    merging,
    together,
    remotes,
    relay,
    settings,
    launchEnvironment: options.environment,
    usersEnvironment,
  }

  return {
    projects,
    services,
    connect(offered = {}) {
      const connection = new Connection({ ...parts, offered, connections, createHandlers })
      if (connection.services.offers('relay')) relay?.add(connection.services)
      return connection
    },
    async close() {
      models.close()
      await Promise.all([naming.close(), remotes.close(), together.close()])
      await merging.close()
      await projects.closeAll()
      await Promise.all([store.close(), sandbox.close()])
      await Promise.all([historyChecked, writesCleared])
      await processes.close()
      await flushLog()
    },
  }
}
