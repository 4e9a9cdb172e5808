import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import type { RunOptions } from '#contract/launch'
import { isSecretFile } from '../../../src/main/system/secrets/secret-files'
import { isSecretVariable, parseAssignments } from '../../../src/main/system/secrets/secret-variables'
import { Secrets } from '../../../src/main/system/secrets/secrets'
import { OutputCleaner } from '../../../src/main/workspace/jobs/output-cleaner'
import { makeWorld, startEngine, startSession, type World } from '../../support/engine'
import { one } from '../../support/extensions'
import { play } from '../../support/play'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'
import { bash, done, settingsFile } from '../../support/steps'

const TOKEN = 'made-up-token-0123456789'
const OTHER = 'made-up-other-9876543210'
const SANDBOXES = hasBubblewrap ? [true, false] : [false]
const words = (text: string) => text.trim().split(/\s+/)
const read = (file_path: string) => one('Read', { file_path })

async function start(world: World, options: RunOptions = {}) {
  return { ...world, session: await (await startEngine(world, options)).open() }
}

describe('secret variables', () => {
  test('are known by their name or their value', () => {
    const secret = words(`GITHUB_TOKEN=x1 PGPASSWORD=x AWS_SECRET_ACCESS_KEY=/${'aB3'.repeat(13)} MYSQL_PWD=x
      npm_config__authToken=x DATABASE_URL=pg://me:pw@db X=ghp_${'a'.repeat(30)}`)
    const plain =
      words(`PWD=/a SSH_AUTH_SOCK=/a MAX_TOKENS=4096 TOKENIZERS_PARALLELISM=false GIT_AUTHOR_NAME=me
      KEYBOARD=us SSH_KEY=~/.ssh/a GIT_CONFIG_KEY_0=a.b COPPICE_GIT_TOKEN=x1 HTTPS_PROXY=http://me:pw@proxy`)
    const isSecret = (pair: string) => isSecretVariable(...(pair.split('=') as [string, string]))
    expect([secret.filter((pair) => !isSecret(pair)), plain.filter(isSecret)]).toEqual([[], []])
  })

  test('with a short or common value leave ordinary text alone', () => {
    const secrets = new Secrets()
    secrets.addVariables(Object.entries({ A_TOKEN: 'cat', B_SECRET: 'development', DB_PASSWORD: 'postgres' }))
    const text = 'cat development.md for postgres\n'
    expect(secrets.conceal(`${text}A_TOKEN=cat\n`)).toBe(`${text}A_TOKEN=[key hidden]\n`)
  })

  test('are hidden wherever the output is cut', () => {
    const secrets = new Secrets()
    secrets.addVariables([
      ['A_TOKEN', TOKEN],
      ['B_TOKEN', `${TOKEN.slice(5)}-longer`],
    ])
    const bytes = Buffer.from(`a ${TOKEN} b\n`)
    for (let cut = 0; cut < bytes.length; cut++) {
      const cleaner = new OutputCleaner(secrets, null)
      const text = cleaner.write(bytes.subarray(0, cut)) + cleaner.write(bytes.subarray(cut)) + cleaner.end()
      expect(text).toBe('a [key hidden] b\n')
    }
  })

  test.for([
    `//registry.test/:_authToken=${TOKEN}`,
    `npmAuthToken: "${TOKEN}"`,
    `machine a.test login me password ${TOKEN}`,
    `https://me:${TOKEN}@a.test`,
    `  <password>${TOKEN}</password>`,
    `{"auths": {"a.test": {"auth": "${TOKEN}"}}}`,
  ])('are found in the line %s', (line) => {
    const secrets = new Secrets()
    secrets.addVariables(parseAssignments(`registry=https://registry.test/\r\n${line}\r\n`))
    expect(secrets.conceal(`registry.test ${line}`)).toBe(
      `registry.test ${line.replace(TOKEN, '[key hidden]')}`,
    )
  })

  test('reach an approved command, and no result, stream or stored file', async () => {
    const world = await makeWorld()
    writeFiles(world.home, { '.npmrc': '//registry.test/:_authToken=made-up-npm-0123456789\n' })
    const settings = JSON.stringify({ env: { DEPLOY_SECRET: OTHER } })
    const player = await start(
      { ...world, variables: { GITHUB_TOKEN: TOKEN } },
      { allowedTools: ['Bash'], settings },
    )
    const { texts } = await play(player, [bash('env | grep -E "^(GITHUB|DEPLOY)_"; cat ~/.npmrc; seq 20000')])
    expect(texts[0]?.match(/=\[key hidden\]/g)).toHaveLength(3)
    const stored = readdirSync(path.join(world.home, '.costrict'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(path.join(entry.parentPath, entry.name), 'utf8'))
    expect([...stored, player.session.streamed(), JSON.stringify(world.model.requests)].join()).not.toContain(
      'made-up',
    )
  })

  test.skipIf(!hasBubblewrap)(
    'do not reach a command that nobody approved, or that the settings deny',
    async () => {
      const credentials = {
        envVars: [{ name: 'PLAIN', mode: 'deny' }],
        files: [{ path: 'vault', mode: 'mask' }],
      }
      const script = 'echo "<${GITHUB_TOKEN:+token}${PLAIN:+plain}${COPPICE_GIT_TOKEN:+ git}>"; cat vault'
      const world = await makeWorld({
        'a.sh': script,
        'b.sh': script,
        vault: OTHER,
        ...settingsFile({ sandbox: { autoAllowBashIfSandboxed: true, credentials } }),
      })
      const variables = { GITHUB_TOKEN: TOKEN, PLAIN: 'x' }
      const player = await start({ ...world, variables }, { allowedTools: ['Bash(sh b.sh)'] })
      const { texts } = await play(player, [bash('sh a.sh'), bash('sh b.sh')])
      expect(texts.map((text) => /<.*>/.exec(text)?.[0])).toEqual(['< git>', '<token git>'])
      expect(texts.join()).not.toContain(OTHER)
    },
  )
})

describe('secret files', () => {
  const FILES = {
    '.env': `KEY=${TOKEN}\n`,
    'api/.env.production': `KEY=${TOKEN}\n`,
    'tls/server.key': `KEY ${TOKEN}\n`,
    '.env.example': 'KEY=fill-in\n',
  }

  test('are known by name, unlike templates and certificates', () => {
    const secret = words('.env .ENV.local prod.env .envrc id_ed25519 privkey.pem ca-key.pem a.p12')
    const plain = words(
      '.env.example .env.local.sample example.env env.ts .env.d.ts id_rsa.pub cert.pem public.key',
    )
    expect([secret.filter((name) => !isSecretFile(name)), plain.filter(isSecretFile)]).toEqual([[], []])
  })

  test('ask before any tool or command reads them, whatever broad rule allows it', async () => {
    const files = { ...FILES, deploy: `-----BEGIN OPENSSH PRIVATE KEY-----\n${TOKEN}\n` }
    const world = await startSession(files, { allowedTools: ['Read', 'Read(/api/**)', 'Bash(cat *)'] })
    const asking = [
      read('.env'),
      read('api/.env.production'),
      read('deploy'),
      one('Grep', { pattern: 'KEY', path: '.env' }),
      ...['cat .env', 'head tls/*', 'tr a b < .env', 'cp -r api /tmp/api'].map((line) => bash(line)),
    ]
    const free = [read('.env.example'), bash('ls -l .env; test -f .env; cat .env.missing || true')]
    const { asked, texts } = await play(world, [...asking, ...free])
    expect(asked).toEqual(asking.map(() => 'secret-file'))
    expect(texts.join()).not.toContain(TOKEN)
  })

  test('are read once allowed, are loaded by approved programs, and go to the judge in auto mode', async () => {
    const options = { allowedTools: ['Read(/.env)', 'Bash(sh load.sh)'], permissionMode: 'auto' as const }
    const { session, model } = await startSession({ ...FILES, 'load.sh': 'cat api/.env.production' }, options)
    const verdict = { text: JSON.stringify({ decision: 'allow', reason: '' }) }
    model.script(read('.env'), bash('sh load.sh'), read('tls/server.key'), verdict, done)
    await session.run()
    expect(session.results().map(({ text }) => text.includes(TOKEN))).toEqual([true, true, true])
    expect(session.entries('approval')).toMatchObject([{ by: 'auto' }])
  })

  test('are not imported by instructions or attached by a mention', async () => {
    const { session, model } = await startSession({ ...FILES, 'AGENTS.md': 'See @.env and @.env.example' })
    model.script(done)
    await session.run('See @tls/server.key')
    expect(JSON.stringify(model.requests)).toContain('fill-in')
    expect(JSON.stringify(model.requests)).not.toContain(TOKEN)
  })

  test.for(SANDBOXES)('are left out of searches, with the sandbox on: %s', async (enabled) => {
    const world = await startSession({ ...FILES, ...settingsFile({ sandbox: { enabled } }) })
    const lines = ['grep -r KEY --include=*.example .', 'grep -r KEY .', 'find . -type f | xargs grep KEY']
    const { asked, texts, failed } = await play(world, [
      one('Grep', { pattern: 'KEY', output_mode: 'content' }),
      ...lines.map((line) => bash(line)),
    ])
    expect(texts.join()).not.toContain(TOKEN)
    expect(texts.filter((text) => text.includes('fill-in'))).toHaveLength(enabled ? 4 : 2)
    expect([asked.length, failed.length]).toEqual(enabled ? [0, 0] : [2, 2])
  })
})

describe.skipIf(process.platform === 'win32')('git', () => {
  /** The denied file was renamed and then edited, another was deleted, and a stash holds more changes. */
  async function repository(settings: object) {
    const filler = 'line\n'.repeat(20)
    const world = await makeWorld({
      'draft.txt': `${filler}${TOKEN} 1\n`,
      'keys/gone': `${TOKEN} 2\n`,
      '.env': `${TOKEN} 3\n`,
      'src/open.txt': 'open 1\n',
      '.gitattributes': '* diff\n',
      ...settingsFile({ permissions: { deny: ['Read(Private.txt)', 'Read(/keys)'] }, ...settings }),
    })
    const { root } = world
    const edit = (n: number) =>
      writeFiles(root, {
        'src/private.txt': `${filler}${TOKEN} ${n}\n`,
        'src/open.txt': `open ${n}\n`,
        top: `top ${n}\n`,
      })
    commitAll(root)
    git(root, 'config', 'user.name', 'Me')
    git(root, 'config', 'user.email', 'me@example.test')
    git(root, 'mv', 'draft.txt', 'src/private.txt')
    git(root, 'rm', '-q', 'keys/gone')
    git(root, 'commit', '-qm', 'Only hidden files')
    edit(4)
    git(root, 'commit', '-qam', 'Edit')
    edit(5)
    git(root, 'stash', '-q')
    edit(6)
    git(root, 'add', '.')
    edit(7)
    return world
  }

  test.for(SANDBOXES)('prints no denied or secret file, with the sandbox on: %s', async (enabled) => {
    const world = await repository({ sandbox: { enabled } })
    const id = (name: string) => git(world.root, 'rev-parse', name).trim()
    const leftOut = [
      "g'it' log -p --all --text",
      'git diff; git diff --cached; git show',
      '(cd src && git diff HEAD~2 && git log -p open.txt)',
      'git grep -e token -e open HEAD~2',
      `git stash show -p ${id('stash')}`,
      'git show HEAD:src/open.txt; git blame src/open.txt; git log -p --follow src/open.txt',
    ]
    const refused = [
      `git cat-file -p ${id('HEAD~2:keys/gone')}`,
      'git show HEAD~2:draft.txt; git blame HEAD~2 -- draft.txt',
      'git diff HEAD~1:src HEAD:src; git status -v',
    ]
    const player = await start(world)
    const { asked, texts, failed } = await play(
      player,
      [...leftOut, ...refused].map((line) => bash(line)),
    )
    expect(texts.join('\n')).not.toContain(TOKEN)
    // Without a sandbox, a search of a folder that holds a denied file asks.
    expect(asked).toEqual(enabled ? [] : ['may-read-denied'])
    expect(texts.filter((text) => /open \d/.test(text))).toHaveLength(leftOut.length - asked.length)
    expect(texts[2]).toContain('top 7')
    expect(texts[0]).toMatch(/^(?=[^]*Only hidden files)(?=[^]*private.txt.* are left out)/)
    expect(failed.slice(asked.length)).toEqual(refused.map(() => expect.stringContaining('was not run')))
  })

  test('leaves denied files out of an approved line too, and asks about a named .env', async () => {
    const player = await start(await repository({}), { allowedTools: ['Bash(git *)'] })
    const lines = ['git tag mark && git show && git format-patch -2 --stdout', 'git show HEAD:.env']
    const { asked, texts } = await play(
      player,
      lines.map((line) => bash(line)),
    )
    expect(asked).toEqual(['secret-file'])
    expect(texts[0]).toContain('open 4')
    expect(texts.join()).not.toContain(TOKEN)
  })
})
