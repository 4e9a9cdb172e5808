import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import path from 'node:path'
import { defaultChoice, type RestoreChoice, type RestoreTarget } from '#contract/restores'
import type { RunOptions } from '#contract/launch'
import { startSession } from './engine'
import { call, type ScriptStep } from './model-server'

export const bash = (command: string, more = {}) => ({ calls: [call('Bash', { command, ...more })] })

export const edit = (file_path: string, old_string: string, new_string: string) => ({
  calls: [call('Read', { file_path }), call('Edit', { file_path, old_string, new_string })],
})

export const write = (file_path: string, content: string) => ({
  calls: [call('Write', { file_path, content })],
})

/** Every path under a folder but `.git`, with its mode and exact bytes or target. */
export function treeOf(root: string, folder = ''): Record<string, string> {
  const tree: Record<string, string> = {}
  for (const name of readdirSync(path.join(root, folder)).filter((entry) => entry !== '.git')) {
    const relative = path.posix.join(folder, name)
    const file = path.join(root, relative)
    const stats = lstatSync(file)
    const mode = (stats.mode & 0o7777).toString(8)
    if (stats.isSymbolicLink()) tree[relative] = `-> ${readlinkSync(file)}`
    else if (stats.isDirectory())
      Object.assign(tree, { [relative]: `folder ${mode}` }, treeOf(root, relative))
    else tree[relative] = `${mode} ${readFileSync(file, 'latin1')}`
  }
  return tree
}

/** A session that may edit and run unasked, with the restore commands at hand. */
export async function undoableSession(files: Record<string, string | Buffer> = {}, options: RunOptions = {}) {
  const started = await startSession(files, { allowedTools: ['Read', 'Edit', 'Bash'], ...options })
  const { model, session, commands, root } = started
  const preview = async (target: RestoreTarget = { kind: 'turn' }) =>
    commands['restore.preview']({ ...session.at, target })
  const restore = async (target: RestoreTarget, choice: Partial<RestoreChoice> = {}) =>
    commands['restore.apply']({ ...session.at, ...defaultChoice((await preview(target))!), ...choice })

  return {
    ...started,
    preview,
    restore,
    undo: (choice?: Partial<RestoreChoice>) => restore({ kind: 'turn' }, choice),
    redo: () => restore({ kind: 'redo' }),
    read: (file: string) => readFileSync(path.join(root, file), 'utf8'),
    /** Plays a turn of these steps and gives the id of its message. */
    turn: async (...steps: ScriptStep[]) => {
      model.script(...steps, { text: 'Done.' })
      await session.run(`Turn ${session.entries('user').length + 1}`)
      return session.entries('user').at(-1)!.id
    },
  }
}
