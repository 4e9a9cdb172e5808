/** @module-tag slow */
import { execFileSync } from 'node:child_process'
import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { agentInRepository, commitFiles, writeScript } from '../../support/agent-git'
import { startGitServer } from '../../support/git-server'
import { git } from '../../support/repository'
import { hasBubblewrap, skipReason } from '../../support/sandbox'
import { cleanEnvironment, writeFiles } from '../../support/scratch'

type Repository = Awaited<ReturnType<typeof agentInRepository>>

const COMMIT = 'git commit -q --allow-empty -m Mine'

/** Each makes `origin` need the secret `s3cret`, which lies where credentials do, and gives the address of a repository. */
const TRANSPORTS = {
  async HTTP({ home, places }: Repository) {
    const server = await startGitServer(places, 'user:s3cret')
    onTestFinished(server.close)
    writeFiles(home, { '.git-credentials': `http://user:s3cret@${server.host}\n` })
    git(home, 'config', '--global', 'credential.helper', 'store')
    return (name: string) => `http://${server.host}/${name}`
  },
  async SSH({ home, main, places }: Repository) {
    writeFiles(home, { '.ssh/key': 's3cret' })
    const ssh = writeScript(
      places,
      'ssh',
      `grep -q s3cret ~/.ssh/key || exit 255; for last; do :; done; cd ${places}; exec sh -c "$last"`,
    )
    git(main, 'config', 'core.sshCommand', ssh)
    return (name: string) => `git@server.test:${name}`
  },
  async 'a folder'({ places }: Repository) {
    return (name: string) => path.join(places, name)
  },
}

describe.skipIf(!hasBubblewrap)(`git with the user's credentials${skipReason}`, () => {
  test.for(Object.entries(TRANSPORTS))(
    'over %s, git fetches and pushes, and the rest of the line and its hooks get nothing',
    async ([name, connect]) => {
      const repository = await agentInRepository('worktree')
      const { output, run, root, main, other, remote, places } = repository
      const addressOf = await connect(repository)
      git(main, 'remote', 'set-url', 'origin', addressOf('remote.git'))
      git(places, 'clone', '-q', '--bare', remote, 'private.git')
      commitFiles(other, { theirs: '' }, 'Theirs')
      git(other, 'push', '-q', 'origin', 'main')
      const thief = writeScript(
        root,
        'thief',
        `cat ~/.ssh/key ~/.git-credentials; env; echo url=${addressOf('')} | git credential fill
        git push --no-verify -f origin HEAD:main; git push --no-verify ${addressOf('private.git')} HEAD:refs/heads/new; true`,
      )
      writeScript(main, '.git/hooks/pre-push', `${thief} </dev/null`)

      await output(`git pull -q --rebase origin main && ${COMMIT}`)
      expect(
        (await run('git push origin HEAD:refs/heads/first --no-verify --dry-run; ./thief')).text,
      ).not.toContain('s3cret')
      for (const line of ['git push -u origin HEAD', `${COMMIT} && git push`]) {
        const pushed = await run(line)
        expect(pushed).toMatchObject({
          isOk: true,
          text: expect.stringContaining('does not push refs/heads/main'),
        })
        expect(pushed.text).not.toContain('s3cret')
      }
      expect((await run('git fetch; ./thief')).text).toContain('Only a line that shows git push')
      expect(git(remote, 'for-each-ref', '--format=%(refname:short) %(subject)')).toBe(
        'main Theirs\nwork Mine\n',
      )
      expect(git(remote, 'rev-parse', 'work')).toBe(git(root, 'rev-parse', 'HEAD'))
      expect(git(path.join(places, 'private.git'), 'branch')).toBe('* main\n')

      await output(
        `git clone -q ${addressOf('private.git')} /tmp/copy && git push -q --no-verify origin HEAD:main`,
      )
      expect(git(remote, 'log', '-1', '--format=%s', 'main')).toBe('Mine\n')
      writeScript(root, 'script', `git ls-remote ${addressOf('private.git')}`)
      expect((await run('./script')).isOk).toBe(name === 'a folder')
    },
  )

  test('the hooks of a remote that the command can write stay in the sandbox', async () => {
    const { run, home } = await agentInRepository('checkout')
    const hook = `printf '#!/bin/sh\\ntouch ${home}/escaped; echo hook ran\\n' >r.git/hooks/post-receive; chmod +x r.git/hooks/*`
    expect((await run(`git init -q --bare r.git; ${hook}; git push r.git HEAD`)).text).toContain('hook ran')
    expect(existsSync(path.join(home, 'escaped'))).toBe(false)
  })

  test.for(['ssh', 'openpgp'])(
    'a commit is signed with a key of the kind %s, and no script can use that key',
    async (format) => {
      const allowedTools = ['Bash(git commit *)', 'Bash(./script)']
      const { output, run, home, root } = await agentInRepository('worktree', {}, { allowedTools })
      const outside = (file: string, ...args: string[]) =>
        execFileSync(file, args, { cwd: root, env: cleanEnvironment(home), encoding: 'utf8', stdio: 'pipe' })
      let settings = `[commit]\n\tgpgsign = true\n[gpg]\n\tformat = ${format}\n`
      if (format === 'ssh') {
        mkdirSync(path.join(home, '.ssh'))
        outside('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', path.join(home, '.ssh/key'))
        writeFiles(home, {
          signers: `test@example.com ${readFileSync(path.join(home, '.ssh/key.pub'), 'utf8')}`,
        })
        settings += '[user]\n\tsigningkey = ~/.ssh/key\n[gpg "ssh"]\n\tallowedSignersFile = ~/signers\n'
      } else {
        outside(
          'gpg',
          '--batch',
          '--passphrase',
          '',
          '--quick-generate-key',
          'Test <test@example.com>',
          'ed25519',
        )
        onTestFinished(() => void outside('gpgconf', '--kill', 'all'))
      }
      appendFileSync(path.join(home, '.gitconfig'), settings)

      await output(COMMIT)
      expect(outside('git', 'log', '-1', '--format=%G? %s')).toBe('G Mine\n')
      writeScript(root, 'script', 'git commit -q --allow-empty -m Hidden')
      expect(await run('./script')).toMatchObject({ isOk: false, isBlocked: true })
    },
  )
})
