import path from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../support/folder'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { commit, read, script, startMerging } from '../../support/merging'

test('pushes and opens a pull request through gh, or says what is missing', async () => {
  const [bin, remote] = [scratchFolder(), scratchFolder()]
  const { root, worktree, preview, commands } = await startMerging({}, { PATH: `${bin}:${process.env.PATH}` })
  const form = await worktree('form')
  commit(form, { 'a.txt': 'a' }, 'First')
  writeFiles(form, { 'new.txt': 'new' })
  const draft = async () => commands['merge.draftPullRequest']({ root: form })
  expect(await draft()).toEqual({ lacks: 'remote' })
  git(remote, 'init', '-q', '--bare')
  git(root, 'remote', 'add', 'origin', remote)
  script(path.join(bin, 'gh'), 'exit 127')
  expect(await draft()).toEqual({ lacks: 'gh' })

  script(path.join(bin, 'gh'), `printf '%s\\n' "$@" > '${bin}/args'; echo https://example.test/shop/pull/7`)
  expect(await draft()).toMatchObject({ remote: 'origin', branch: 'form', title: 'First' })
  const request = {
    root: form,
    token: (await preview(form)).token,
    message: 'Rest',
    title: '结账 $(x)',
    body: '- one',
  }
  expect(await commands['merge.openPullRequest'](request)).toEqual({
    kind: 'opened',
    url: 'https://example.test/shop/pull/7',
  })
  expect(read(bin, 'args')).toBe('pr\ncreate\n--base=main\n--head=form\n--title=结账 $(x)\n--body=- one\n')
  expect(git(remote, 'show', 'form:new.txt')).toBe('new')
})
