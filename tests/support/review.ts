import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect } from 'vitest'
import type { Hunk, Scope } from '#contract/review'
import { makeWorld, startEngine } from './engine'
import { call } from './model-server'

export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)

/** A session that may edit and run commands, with the panels' commands at hand. */
export async function startReview(
  files: Record<string, string | Buffer>,
  variables?: Record<string, string>,
) {
  const world = { ...(await makeWorld(files)), variables }
  const started = await startEngine(world, { allowedTools: ['Write', 'Edit', 'Bash'] })
  const { root, model } = world
  const { commands } = started
  const session = await started.open()
  const list = async (scope: Scope) => commands['changes.list']({ ...session.at, scope })

  return {
    ...world,
    ...started,
    session,
    list,
    bytes: (name: string) => readFileSync(path.join(root, name)),
    compare: async (scope: Scope, name: string, from?: string) =>
      commands['changes.compare']({ ...session.at, scope, path: name, from }),
    summary: async (scope: Scope) =>
      (await list(scope)).files.map(
        (file) => `${file.status} ${file.path} +${file.added} -${file.removed} ${file.author.kind}`,
      ),

    /** One turn in which the agent writes these files. */
    agentWrites: async (contents: Record<string, string>, writer = session, message = 'Go') => {
      const calls = Object.entries(contents).flatMap(([file_path, content]) => [
        ...(existsSync(path.join(root, file_path)) ? [call('Read', { file_path })] : []),
        call('Write', { file_path, content }),
      ])
      model.script({ calls }, { text: 'Done' })
      await writer.run(message)
    },

    /** Reverts a hunk of the diff as it is now, and gives what has to be confirmed. */
    revertHunk: async (scope: Scope, name: string, hunk: Hunk, confirmed?: boolean) => {
      const at = { ...session.at, scope, path: name }
      const { before, after } = await commands['changes.compare'](at)
      const [beforeHash = null, afterHash = null] = [before, after].map((side) =>
        side.kind === 'text' ? side.hash : null,
      )
      return commands['changes.revertHunk']({ ...at, hunk, beforeHash, afterHash, confirmed })
    },

    /** Opens a file, edits its text and saves it, as the window does. */
    save: async (name: string, edit: (text: string) => string) => {
      const at = { ...session.at, path: name }
      const content = await commands['files.read'](at)
      if (content.kind !== 'text') return expect.fail(`${name} is ${content.kind}`)
      return commands['files.save']({ ...at, text: edit(content.text), baseHash: content.hash })
    },
  }
}
