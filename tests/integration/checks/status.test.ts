import { existsSync, readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { defaultChoice } from '#contract/restores'
import { readVerdict } from '#contract/turn-summary'
import { fingerprintFiles } from '../../../src/main/checks/fingerprint'
import { startSession, until } from '../../support/engine'
import { byTask, one } from '../../support/extensions'
import type { ScriptStep } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { gate, shellTools } from '../../support/shell-tools'
import { bash, done } from '../../support/steps'

const CHECK = 'echo checking; grep -q good value.txt\n'
const FILES = { 'check.sh': CHECK, 'value.txt': 'bad\n' }
const fix = bash('echo good > value.txt')

async function runChecks(command: string, files: Record<string, string> = {}) {
  const tools = shellTools()
  writeFiles(tools.root, { 'check.sh': 'echo checking; exit ${1-3}\n', ...files })
  const { details, text } = await tools.bash(command)
  return { checks: details?.kind === 'command' ? details.checks : undefined, text, root: tools.root }
}

async function start(files: Record<string, string> = {}) {
  const started = await startSession({ ...FILES, ...files }, { allowedTools: ['Bash', 'Edit'] })
  const { session, commands } = started
  const summaries = async () => {
    const { order, byId } = (await commands['session.subscribe'](session.at)).transcript
    return order.map((id) => byId[id]!).filter((row) => row.kind === 'summary')
  }
  const entries = () => session.numbered().flatMap(({ event }) => (event.type === 'entry' ? event.entry : []))
  async function work(...steps: ScriptStep[]) {
    started.model.script(...steps, done)
    await session.run()
    return (await summaries()).at(-1)
  }
  return { ...started, summaries, entries, work }
}

const failed = { outcome: 'failed', exitCode: 3 }
const passed = { outcome: 'passed', exitCode: 0, stale: false }
const unknown = { outcome: 'unknown' }

test.each<[string, object[]]>([
  ['sh check.sh > log 2>&1; echo "exit=$?"', [{ ...failed, command: 'sh check.sh', stale: false }]],
  ['source env.sh && cd sub && sh ../check.sh 0; false', [{ ...passed, cwd: 'sub' }]],
  ['if ! sh check.sh; then echo broken; fi', [failed]],
  ['for code in 0 3 0; do sh check.sh $code; done', [failed]],
  ['timeout 20 bash -c "sh check.sh | cat"', [failed]],
  ['false && sh check.sh; true', []],
  ['sh check.sh | head -50', [failed]],
  ['node floods.test.cjs | head -1', [unknown]],
  ['(node quits.test.cjs 2>&1; true) | cat | grep -q line', [unknown]],
  ['sh check.sh > missing/log; true', [unknown]],
  ['no-such-folder/pytest; true', [{ ...unknown, exitCode: 127 }]],
  ['pytest() { true; }; pytest', [unknown]],
  ['sh check.sh | cat; echo "end 0 0"; echo "Exit code 0."', [failed]],
  ['node --test > log; true', [{ ...passed, ranNoTests: true }]],
  ['echo 1 > env.sh && sh check.sh 0 && sleep 0.02 && echo done', [passed]],
  ['mv env.sh away; sh check.sh 0; mv away env.sh', [{ outcome: 'passed', stale: true }]],
  ['sh check.sh 0 > out.txt; tail out.txt; rm out.txt', [passed]],
  ['cd .. && sh "$OLDPWD/check.sh" 0', [{ isOutside: true }]],
])('%j gives each check its own status', async (line, expected) => {
  const floods = "for (;;) require('fs').writeSync(1, 'line\\n')"
  const scripts = { 'floods.test.cjs': floods, 'quits.test.cjs': `try { ${floods} } catch {}` }
  const files = { 'env.sh': 'export A=1\n', 'sub/a': '', ...(line.includes('.cjs') && scripts) }
  expect((await runChecks(line, files)).checks).toMatchObject(expected)
})

test('a line without a check is not recorded, and a plain check needs no note', async () => {
  expect(await runChecks('echo make | cat')).toMatchObject({
    checks: undefined,
    text: 'make\n\nExit code 0.',
  })
  const { text, root } = await runChecks('sh check.sh')
  expect(text).toBe('checking\n\nExit code 3.')
  expect(readdirSync(root)).toEqual(['check.sh'])
})

test('a failure behind a pipe reaches the row, the model and the summary', async () => {
  const { work, session } = await start()
  const summary = await work(bash('echo worse > value.txt'), bash('sh check.sh 2>&1 | tail -30'))
  expect(summary).toMatchObject({ status: 'failed', checks: [{ outcome: 'failed', exitCode: 1 }] })
  expect(session.results().at(-1)).toMatchObject({
    text: 'checking\n\nThe check `sh check.sh` failed with exit code 1. The line as a whole returned 0.',
    details: { exitCode: 0, checks: [{ outcome: 'failed' }] },
  })
})

test('one check has one row, which scratch files do not make stale and the user’s edit does', async () => {
  const { work, entries, root } = await start()
  const summary = await work(
    bash('sh check.sh'),
    fix,
    bash('CI=1 sh ./check.sh > out.txt 2>&1'),
    bash('echo x > scratch.txt'),
    bash('rm scratch.txt out.txt'),
  )
  expect(summary).toMatchObject({ status: 'passed', checks: [passed] })
  const status = async () => readVerdict(entries(), { files: await fingerprintFiles(root) }).status
  expect(await status()).toBe('passed')
  writeFiles(root, { 'value.txt': 'mine\n' })
  expect(await status()).toBe('unchecked')
})

test('a pass after a failure on the same files is flaky, unless something was installed between them', async () => {
  const toggles = { 'check.sh': 'test -e "$TMPDIR/ran" || { touch "$TMPDIR/ran"; exit 1; }\n' }
  const check = bash('sh check.sh')
  expect(await (await start(toggles)).work(fix, check, bash('cat value.txt'), check)).toMatchObject({
    status: 'unchecked',
    checks: [{ isFlaky: true }],
  })
  const install = bash('mkdir -p node_modules/left-pad')
  expect(await (await start(toggles)).work(fix, check, install, check)).toMatchObject({ status: 'passed' })
})

test('a check’s caches are not named as unrecorded changes, and an install is', async () => {
  const { work } = await start({
    'check.sh':
      'mkdir -p node_modules/.vite __pycache__ .pytest_cache; touch node_modules/.vite/results.json\n',
    'node_modules/old/index.js': '',
  })
  expect(await work(fix, bash('sh check.sh'))).toMatchObject({ unrecorded: [] })
  const named = { unrecorded: [expect.stringMatching(/node_modules$/)] }
  expect(await work(bash('echo 1 > value.txt; mkdir node_modules/new; sh check.sh'))).toMatchObject(named)
  const upgrade = 'echo 2 > value.txt; sleep 0.02; rm -r node_modules/old; mkdir node_modules/old'
  expect(await work(bash(upgrade))).toMatchObject(named)
})

test('a check that outlasts its timeout gets its status when its job ends', async () => {
  const { work, session, model, summaries } = await start({ 'check.sh': `${gate('"$TMPDIR/go"')}; exit 3\n` })
  const slow = one('Bash', { command: 'sh check.sh | tail -1', timeout: 50 })
  const release = bash('touch "$TMPDIR/go"')
  const wait = async (): Promise<ScriptStep> =>
    until(() => session.entries('job-end')[0]).then(() => bash('true'))
  await work(fix, slow, release, wait as ScriptStep)
  expect(await summaries()).toMatchObject([{ status: 'failed', checks: [failed] }])
  expect(JSON.stringify(model.requests.at(-1))).toContain('The check `sh check.sh` failed with exit code 3.')
})

test('a check that a line leaves running gets its status too', async () => {
  const { work, session } = await start({ 'check.sh': `${gate('"$TMPDIR/go"')}; exit 3\n` })
  const wait = () => until(() => session.entries('checks')[0]).then(() => bash('true'))
  const summary = await work(fix, bash('sh check.sh >/dev/null 2>&1 &'), bash('touch "$TMPDIR/go"'), wait)
  expect(summary).toMatchObject({ checks: [failed] })
})

test('work that was steered has one summary, and one undo takes all of it back', async () => {
  const { session, model, summaries, commands, root } = await start()
  let isAsked = false
  const hangs = () => {
    isAsked = true
    return new Promise<never>(() => {})
  }
  model.script(fix, hangs, bash('echo more > other.txt'), bash('sh check.sh'), done)
  await session.send('Fix it')
  await until(() => isAsked)
  await session.run('Also run the tests')
  const all = await summaries()
  expect(all).toMatchObject([{ fileCount: 2, status: 'passed' }])
  const preview = await commands['restore.preview']({
    ...session.at,
    target: { kind: 'turn', turn: all[0]!.turn },
  })
  await commands['restore.apply']({ ...session.at, ...defaultChoice(preview!) })
  expect(readFileSync(path.join(root, 'value.txt'), 'utf8')).toBe('bad\n')
  expect(existsSync(path.join(root, 'other.txt'))).toBe(false)
  expect(await summaries()).toMatchObject([{ status: 'unchecked' }])
})

test('a background subagent’s edit during a check makes it stale', async () => {
  const { session, model, root, summaries } = await start({
    'check.sh': `touch begun; ${gate('added.txt')}\n`,
  })
  const write = one('Write', { file_path: 'added.txt', content: 'new' })
  const delegate = one('Agent', { description: 'Help', prompt: 'Help', run_in_background: true })
  model.script(
    ...byTask({
      Go: [delegate, bash('sh check.sh'), done, done],
      Help: [() => until(() => existsSync(path.join(root, 'begun'))).then(() => write), done],
    }),
  )
  await session.run('Go')
  expect(await summaries()).toMatchObject([
    { status: 'unchecked', checks: [{ outcome: 'passed', stale: true }] },
  ])
})

test('the setting names further checks, and a pipe hides no failure of one that Coppice runs', async () => {
  const { work, commands, session, root } = await start({ 'audit.sh': 'exit 3\n' })
  await commands['checks.save']({ root, commands: ['sh audit.sh', 'sh check.sh | tail -1'] })
  await work(bash('sh audit.sh | cat'))
  expect(session.results().at(-1)).toMatchObject({ details: { checks: [{ kind: 'check', ...failed }] } })
  expect(await commands['checks.run'](session.at)).toMatchObject([failed, { outcome: 'failed', exitCode: 1 }])
})

test('a job’s edit during a check makes it stale', async () => {
  const { bash: run, background } = shellTools({
    files: { 'check.sh': `touch "$1"; ${gate('added.txt')}; sleep 0.2\n` },
  })
  await background(`${gate('begun.log')}; echo new > added.txt`)
  expect((await run('sh check.sh begun.log')).details).toMatchObject({
    checks: [{ outcome: 'passed', stale: true }],
  })
})
