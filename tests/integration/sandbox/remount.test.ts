import { readFileSync, renameSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratchFolder } from '../../support/folder'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap, programsOnly, sandboxed, skipReason } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'
import { until } from '../../support/shell-tools'

const AWAIT = 'echo waiting; until [ -e go ]; do sleep 0.05; done'
const awaitMounts = (...files: string[]) =>
  files.map((file) => `until grep -qF "${file} " /proc/self/mountinfo; do sleep 0.05; done`).join('; ')

function replace(folder: string, name: string, text: string) {
  writeFiles(folder, { draft: text })
  renameSync(path.join(folder, 'draft'), path.join(folder, name))
}

describe.skipIf(!hasBubblewrap)(`files that are replaced while a command runs${skipReason}`, () => {
  test('they stay hidden or read-only, and so do new credentials', async () => {
    const [root, home] = [scratchFolder({ '.gitignore': '.env' }), scratchFolder({ '.netrc': 'old' })]
    commitAll(root)
    writeFiles(root, { '.env': 'old' })
    const { start } = sandboxed({ root, home })
    const covered = awaitMounts('.git/config', '.env', '.netrc', '.aws')
    const attempts = 'cat .env ~/.netrc ~/.aws/credentials; echo "[planted]" >>.git/config'
    const { job } = await start(`${AWAIT}; ${covered}; ${attempts}`, {
      neverRead: [{ base: root, pattern: '/.env' }],
    })
    await until(() => job.output.latest.includes('waiting'))
    git(root, 'config', 'user.name', 'Changed')
    replace(root, '.env', 'secret')
    replace(home, '.netrc', 'secret')
    writeFiles(home, { '.aws/credentials': 'secret' })
    writeFiles(root, { go: '' })
    await job.finished
    expect(await job.output.read()).toMatch(/^(?![^]*secret)[^]*config: Read-only/)
    expect(readFileSync(path.join(root, '.git/config'), 'utf8')).not.toContain('planted')
  })

  test('where they cannot be covered again, the command is ended and the model is told', async () => {
    const home = scratchFolder({ '.netrc': 'old' })
    const { start } = sandboxed({ home, inherited: { PATH: programsOnly('bash', 'bwrap', 'sleep') } })
    const { job } = await start(AWAIT)
    await until(() => job.output.latest.includes('waiting'))
    replace(home, '.netrc', 'secret')
    await job.finished
    expect(job.explainBlock('', true)).toContain('.netrc was replaced from outside')
  })
})
