import { z } from 'zod'
import { chosenModeSchema, ruleListSchema, type SaveScope } from '#contract/permissions'
import type { SessionPermissions } from './permissions'

/** Coppice writes no shared project file, so such an update goes to the local file. */
const SCOPES = new Map<unknown, SaveScope>([
  ['localSettings', 'local'],
  ['projectSettings', 'local'],
  ['userSettings', 'user'],
])

const ruleSchema = z
  .object({ toolName: z.string(), ruleContent: z.string().nullish() })
  .transform(({ toolName, ruleContent }) => (ruleContent ? `${toolName}(${ruleContent})` : toolName))
const common = z.object({
  destination: z
    .string()
    .optional()
    .transform((name) => SCOPES.get(name) ?? 'session'),
})
const updateSchema = z.discriminatedUnion('type', [
  common.extend({
    type: z.enum(['addRules', 'replaceRules', 'removeRules']),
    behavior: ruleListSchema,
    rules: z.array(ruleSchema),
  }),
  common.extend({ type: z.literal('setMode'), mode: z.string() }),
  common.extend({ type: z.enum(['addDirectories', 'removeDirectories']), directories: z.array(z.string()) }),
])

/** Applies one entry of a hook's `updatedPermissions`, or throws. A hook cannot remove a restriction or turn on bypass. */
export async function applyUpdate(written: unknown, permissions: SessionPermissions): Promise<void> {
  const parsed = updateSchema.safeParse(written)
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error))
  const update = parsed.data
  const scope = update.destination
  if (update.type === 'setMode') {
    if (update.mode === 'bypassPermissions') return
    const mode = chosenModeSchema.safeParse(update.mode.replace(/^manual$/, 'default')).data
    if (!mode) throw new Error(`A running session cannot change to ${update.mode} mode.`)
    return permissions.setMode(mode)
  }

  const { rules, folders } = await permissions.view()
  if ('directories' in update) {
    for (const folder of update.directories) {
      if (update.type === 'addDirectories') await permissions.addFolder(scope, folder)
      else
        for (const added of folders.filter(({ path, text }) => [path, text].includes(folder)))
          await permissions.removeFolder(added)
    }
    return
  }
  const isRemoved = (text: string): boolean =>
    update.type === 'replaceRules' || (update.type === 'removeRules' && update.rules.includes(text))
  for (const rule of update.behavior === 'allow' ? rules : []) {
    const isThere = (rule.scope === 'project' ? 'local' : rule.scope) === scope
    if (rule.list === 'allow' && isThere && isRemoved(rule.text)) await permissions.revoke(rule)
  }
  if (update.type !== 'removeRules' && update.rules.length > 0)
    await permissions.addRules(scope, update.behavior, update.rules)
}
