import { decide } from '../permissions/decide'
import type { Policy } from '../permissions/policy'
import type { SessionProject } from '../sessions/dependencies'
import { type Access, type Clearance, createClearance } from '../tools/pipeline/clearance'
import { disk } from '../workspace/files/disk'
import type { Services } from './services'

/** What the project's settings allow where there is no session. */
async function readAccess(project: SessionProject, services: Services): Promise<Access> {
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

/** How a command runs that the user has confirmed. Throws, with the reason, if it may not run even so. */
export async function clearApproved(
  project: SessionProject,
  services: Services,
  command: string,
  cwd: string,
): Promise<Clearance> {
  const access = await readAccess(project, services)
  if (access.policy.isBroken) throw new Error('a settings file cannot be read, so its deny rules are unknown')
  const call = { tool: 'Bash', input: { command }, effects: [{ kind: 'command' as const, command, cwd }] }
  const decision = await decide(call, access.policy, disk)
  if (decision.verdict !== 'deny') return createClearance(access, decision)
  const rule = decision.concerns.find((concern) => concern.rule)?.rule?.text
  throw new Error(rule ? `the rule ${rule} denies ${command}` : `the settings do not let ${command} run here`)
}
