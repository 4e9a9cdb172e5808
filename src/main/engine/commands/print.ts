import type { Handlers } from '#contract/commands'
import type { printCommands as declared } from '#contract/print-commands'
import { latest } from '../../history/queries'
import { isToolHidden } from '../../permissions/rules/tool-rules'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { decodeText } from '../../workspace/text/text'

export function printCommands(projects: Projects, { models }: Services): Handlers<keyof typeof declared> {
  return {
    'project.settings'({ root }) {
      const { isTrusted, untrusted, problems, managedRulesOnly, disabledModes, defaultMode } =
        projects.get(root).settings
      return { isTrusted, untrusted, problems, managedRulesOnly, disabledModes, defaultMode }
    },
    'project.decodeText'({ root, bytes }) {
      const { encoding } = projects.get(root).settings
      const decoded = decodeText(Buffer.from(bytes), { project: encoding })
      return decoded && { text: decoded.text, encoding: decoded.encoding, lossless: decoded.lossless }
    },
    'project.describeSession': ({ connect, ...at }) =>
      projects.inSession(at, async ({ catalogue, path, recorder }) => {
        if (connect) await catalogue.refresh()
        const { settings, extensions, mcp } = projects.get(at.root)
        return {
          model: await models.resolve(latest(path, 'model')?.model ?? null),
          tools: catalogue.names.map((name) => ({ name, isHidden: isToolHidden(name, settings.rules) })),
          extensionProblems: Object.values((await extensions.latest()).problems).flat(),
          failedServers: mcp.all.flatMap(({ definition: { name }, failure }) =>
            failure ? { name, failure } : [],
          ),
          damagedLog: recorder.hasFoundDamage ? recorder.log.file : null,
        }
      }),
    'worktree.find': async ({ root }) =>
      (await projects.getWorktrees(root).list()).worktrees.find((one) => one.root === root) ?? null,
    'worktree.waitForSetup': ({ root }) =>
      projects.getWorktrees(root).whenSetUp(root, new AbortController().signal),
  }
}
