import { mkdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import type { AgentForm } from '#contract/extensions'
import { CommandError, errorMessage } from '#contract/errors'
import { splitFields, splitMarkdown } from '../../settings/front-matter'
import { readSettingsFile } from '../../settings/settings-file'
import { errorCode } from '../../system/errors'
import { realPath } from '../../system/fs/real-path'
import { replaceFile } from '../../workspace/files/replace-file'
import { withLineFeeds } from '../../workspace/text/line-endings'

const FORM_FIELDS = ['name', 'description', 'tools', 'model'] as const

/** The fields that the form lacks stay as they were written. */
function formatAgent(form: AgentForm, before: string): string {
  const { matter } = splitMarkdown(withLineFeeds(before))
  const kept = splitFields(matter ?? '')
    .flatMap((block) => block.split(/^(?=#)/m))
    .filter((block) => !FORM_FIELDS.some((name) => new RegExp(`^["']?${name}["']?\\s*[:：]`).test(block)))
  const written = FORM_FIELDS.filter((name) => form[name].trim()).map(
    (name) => `${name}: ${JSON.stringify(form[name].trim())}\n`,
  )
  const text = `---\n${[...written, ...kept].join('')}---\n\n${form.prompt}\n`
  return before.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text
}

export async function saveAgentFile(file: string, form: AgentForm, isNew: boolean): Promise<void> {
  try {
    const before = isNew ? null : await readSettingsFile(file)
    if (before?.lossless === false) throw new CommandError('file-not-utf8', file)
    const bytes = Buffer.from(formatAgent(form, before?.text ?? ''))
    await mkdir(path.dirname(file), { recursive: true })
    await (before
      ? replaceFile(await realPath(file), before.stats, before.bytes, bytes)
      : writeFile(file, bytes, { flag: 'wx' }))
  } catch (error) {
    if (error instanceof CommandError) throw error
    throw errorCode(error) === 'EEXIST'
      ? new CommandError('name-taken', form.name)
      : new CommandError('file-not-saved', `${file}: ${errorMessage(error)}`)
  }
}
