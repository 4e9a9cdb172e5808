import { rmSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { FileChange } from '#contract/journal'
import { BlobStore } from '../../../../src/main/system/storage/blobs'
import { type CommandRun, markUnaccounted } from '../../../../src/main/tools/pipeline/authorship/authorship'
import { scratchFolder } from '../../../support/folder'
import { writeFiles } from '../../../support/scratch'

const FILES = {
  '.gitignore': 'target/\n',
  'a.js': '',
  'src/app.js': '',
  'src/b.js': '',
  '文档/说 明.md': '',
  'package.json': JSON.stringify({
    scripts: {
      test: 'vitest',
      lint: 'eslint --fix src',
      tidy: 'prettier --write .',
      build: 'node b.js',
      nap: 'sleep 9',
    },
  }),
  'b.js': `require('./src/app.js')\nfs.writeFileSync('bundle.js', fs.readFileSync('src/app.js'))`,
  'job.py': `open('report.csv', 'w').write(x)`,
  'pause.sh': '#!/bin/sh\r\nsleep 5\r\n',
  Makefile: 'all: a.c app\n\t@sed -i s/1/2/ a.js\na.c: a.in\n\tcp $< $@\napp: src/app.js\n\t$(CC) -o $@ $^\n',
  'clean.sh': 'rm -f *.tmp',
}

/** `+name` is a new file, `-name` a deleted one, and any other an edited one. Gives those that count as the command's. */
async function findOwn(command: string, names: string[], more: Partial<CommandRun> = {}): Promise<string[]> {
  const root = scratchFolder()
  writeFiles(root, FILES)
  if (process.platform !== 'win32') symlinkSync('src', path.join(root, 'link'))
  const blobs = new BlobStore(path.join(scratchFolder(), 'blobs'))
  const state = (digit: string) => ({ kind: 'file', hash: digit.repeat(64), mode: 0o644 }) as const
  const changes = names.map((name): FileChange => {
    const file = name.replace(/^[+-]/, '')
    if (name.startsWith('-')) rmSync(path.join(root, file), { force: true })
    else if (!(file in FILES)) writeFiles(root, { [file]: '' })
    return {
      path: path.join(root, file),
      before: name.startsWith('+') ? null : state('1'),
      after: name.startsWith('-') ? null : state('2'),
    }
  })
  const startedAt = Date.now()
  const run = { command, cwd: root, root, home: root, blobs, startedAt, endedAt: startedAt + 60_000, ...more }
  const marked = await markUnaccounted(changes, run)
  return names.filter((_, at) => !marked[at]!.uncertain)
}

const SAVES = ['src/app.js', '+notes.md', 'build/config.js']

test.each<[string, string[]]>([
  ['npm test', ['+coverage/lcov.info']],
  ['git checkout -b work && cargo test', ['target/debug/app', 'Cargo.lock']],
  ['npm run tidy && npm test', []],
  ['cat src/app.js notes.md; grep -r x . ; git status; sleep 5', []],
  ['uv run pytest -x tests/test_gen.py > out.txt', ['+out.txt']],
  ['npx eslint src/app.js; npx prettier --check .; cargo fmt --check', []],
  ['./run-tests.sh && bash scripts/check.sh && node generator.test.js', []],
  ['timeout 5 npm run dev; python3 -m http.server; curl localhost', []],
  ['npm run nap; ./pause.sh', []],
  ['npx jest -u', ['src/__snapshots__/a.snap']],
  ['npm install left-pad', ['package.json', '+package-lock.json']],
  ['sed -i.bak "s/$x/b/" a.js && npm test', ['a.js', '+a.js.bak']],
  ['mv a.js src/ && npm test', ['-a.js', '+src/a.js']],
  ['cd src && git mv b.js c.js; make test', ['-src/b.js', '+src/c.js']],
  ['rm -r 文档 *.js; sleep 3', ['-文档/说 明.md', '-a.js']],
  ['echo x >> "文档/说 明.md"; mkdir -p src; sleep 3', ['文档/说 明.md']],
  ['find . -name "*.tmp" -delete; ./clean.sh; sleep 3', ['-x.tmp', '-src/y.tmp']],
  ['npx prettier --write a.js src/b.js', ['a.js', 'src/b.js']],
  ["perl -pi -e 's/a*/b/' a.js", ['a.js']],
])('%s accounts for its own changes and for no save', async (command, own) => {
  expect(await findOwn(command, [...own, ...SAVES], { wasUserActive: false })).toEqual(own)
})

test.each<[string, string[]]>([
  ['npm run format', ['a.js', 'src/app.js']],
  ['npm run tidy', ['a.js']],
  ['npm run lint', ['src/app.js']],
  ['black . && gofmt -w .', ['a.js']],
  ['npx prettier --write "src/**/*.{js,ts}"', ['src/app.js']],
  ['for f in src/*.js; do sed -i s/a/b/ "$f"; done', ['src/app.js']],
  ['git grep -l x | xargs sed -i s/a/b/', ['a.js', 'src/app.js']],
  ['find src -name "*.js" -exec sed -i s/a/b/ {} +', ['src/app.js']],
  ['node scripts/genTypes.js', ['+types.ts', 'a.js', '-old.ts']],
  ['npx prisma generate', ['+client.ts']],
  ['git checkout . && tar xf x.tar', ['a.js', '+x/y']],
  ['python3 job.py', ['+report.csv']],
  ["python3 - <<'EOF'\nopen('src/b.js', 'w').write('x')\nEOF", ['src/b.js']],
])('%s is the agent’s even with the user at work', async (command, own) => {
  expect(await findOwn(command, own, { wasUserActive: true })).toEqual(own)
  expect(await findOwn(command, own)).toEqual(own)
})

test.skipIf(process.platform === 'win32')('a path that is named through a link counts', async () => {
  expect(await findOwn('echo > link/b.js', ['src/b.js', ...SAVES])).toEqual(['src/b.js'])
})

test('any other program accounts for the rest only if the user could hardly have saved', async () => {
  expect(await findOwn('node x.js', SAVES, { wasUserActive: false })).toEqual(SAVES)
  expect(await findOwn('node x.js', SAVES, { wasUserActive: true })).toEqual([])
  expect(await findOwn('node x.js', SAVES)).toEqual([])
  expect(await findOwn('node x.js', SAVES, { endedAt: Date.now() })).toEqual(SAVES)
})

test.each<[string, string[]]>([
  ['npm run build', ['+bundle.js', '+dist/x.js']],
  ['make -j 4', ['a.c', 'a.js', '+app']],
])('%s accounts for what it names, and for the rest like any other program', async (command, own) => {
  expect(await findOwn(command, [...own, ...SAVES])).toEqual(own)
  expect(await findOwn(command, SAVES, { wasUserActive: false })).toEqual(SAVES)
})

test('what a script or a test deletes is the agent’s, unless the user has moved it', async () => {
  for (const command of ['node x.js', 'npm test'])
    expect(await findOwn(command, ['-a.js', '-src/b.js', '+lib/b.js', ...SAVES])).toEqual(['-a.js'])
  expect(await findOwn('sleep 5', ['-a.js'])).toEqual([])
})

test('a generator whose files are known does not account for what changed at another time', async () => {
  const root = scratchFolder({ 'gen.js': `fs.writeFileSync('out.js', x)`, 'todo.txt': '' })
  await delay(1100)
  writeFiles(root, { 'out.js': '', 'other.js': '' })
  const after = { kind: 'file', hash: '1'.repeat(64), mode: 0o644 } as const
  const changes = ['todo.txt', 'out.js', 'other.js'].map((name) => ({
    path: path.join(root, name),
    before: null,
    after,
  }))
  const times = { startedAt: Date.now() - 3000, endedAt: Date.now() }
  const run = {
    command: 'node gen.js',
    cwd: root,
    root,
    home: root,
    blobs: new BlobStore(scratchFolder()),
    ...times,
  }
  expect((await markUnaccounted(changes, run)).map(({ uncertain }) => uncertain)).toEqual([
    'user',
    undefined,
    undefined,
  ])
})

test('a save to an edited file, long into the tests that follow the edit, may be the user’s', async () => {
  expect(await findOwn('sed -i s/a/b/ a.js && npm test', ['a.js'], { startedAt: Date.now() - 9000 })).toEqual(
    [],
  )
  expect(await findOwn('npm test; sed -i s/a/b/ a.js', ['a.js'], { startedAt: Date.now() - 9000 })).toEqual([
    'a.js',
  ])
})

test('after a kill, what a script deleted is the agent’s, and what was saved much later is not', async () => {
  const killed = { startedAt: Date.now() - 3_600_000, endedAt: undefined }
  const changes = ['-a.js', 'src/b.js', ...SAVES]
  expect(await findOwn('cp x src/b.js; node x.js', changes, killed)).toEqual(['-a.js'])
})

test('no line makes the marking fail', async () => {
  const piece = fc.constantFrom(
    ...'rm mv sed -i git add npm run find xargs $x * [ ] { } , .. / ~ " \' > | && ; \\ a.js'.split(' '),
  )
  const property = fc.asyncProperty(fc.array(piece), fc.constantFrom(' ', ''), async (pieces, joint) => {
    expect((await findOwn(pieces.join(joint), ['a.js'])).length).toBeLessThan(2)
  })
  await fc.assert(property, { seed: 7, numRuns: 60 })
})
