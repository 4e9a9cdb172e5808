import type { Policy } from '../permissions/policy'
import type { SessionProject } from '../sessions/dependencies'
import type { Access } from '../tools/pipeline/clearance'
import type { Services } from './services'

/** What the project's settings allow where there is no session. */
export async function readAccess(project: SessionProject, services: Services): Promise<Access> {
  const settings = await project.readSettings()
  const sandbox = settings.sandbox.enabled ? await services.sandbox.support() : { kind: 'off' as const }
  const hasSandbox = sandbox.kind !== 'none' && sandbox.kind !== 'off'
  const isRequired = sandbox.kind === 'none' && settings.sandbox.failIfUnavailable
  const { kind } = await services.shell()
  const { readable } = await project.extensions.latest()
  const policy: Policy = {
    mode: 'default',
    root: project.root,
    mainCheckout: project.isWorktree ? project.family.checkout : null,
    folders: settings.folders.map(({ path }) => path),
    readable,
    userHome: services.storage.userHome,
    storageHome: services.storage.home,
    rules: settings.rules,
    isBroken: settings.problems.some(({ isBlocking }) => isBlocking),
    isTrusted: settings.isTrusted,
    isUnattended: false,
    isPosixShell: kind !== 'pwsh' && kind !== 'windows-powershell',
    sandbox: {
      state: hasSandbox ? 'on' : isRequired ? 'required' : 'off',
      autoAllow: false,
      excludedCommands: settings.sandbox.excludedCommands,
      allowUnsandboxed: settings.sandbox.allowUnsandboxedCommands,
    },
  }
  return {
    policy,
    settings,
    sandbox,
    hosts: settings.sandbox.hosts,
    projectHosts: async () => ({ registries: [], remotes: [] }),
    baseBranch: await project.recordedBase(),
    extensionFolders: readable,
    variables: await project.commandVariables(undefined),
  }
}
