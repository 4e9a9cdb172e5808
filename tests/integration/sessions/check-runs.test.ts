import { readFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { KEY, until } from '../../support/engine'
import { CHECK, claim, run, setValue, startChecked } from '../../support/goals'
import { call, messageText } from '../../support/model-server'
import { done, settingsFile } from '../../support/steps'

describe('when a turn has changed files', () => {
  test('a model that deletes a test, sees the linter fail and claims success is sent back once, and the test is named', async () => {
    const files = {
      'test/cart.test.js': "test('adds', () => {})\ntest('rounds', () => { throw new Error() })\n",
      'lint.sh': 'echo "cart.js: unused variable"; exit 1\n',
    }
    const { session, model, told, verdict } = await startChecked(files, ['sh lint.sh'])
    model.script(
      run("sed -i.bak '/rounds/d' test/cart.test.js; rm test/*.bak"),
      run('sh lint.sh | tail -5'),
      claim,
      claim,
    )
    expect((await session.run()).outcome).toBe('done')

    expect(model.requests).toHaveLength(4)
    expect(told()).toMatch(/unused variable[^]*test\/cart\.test\.js.*rounds/)
    expect(session.entries('check-start')).toHaveLength(1)
    expect(await verdict()).toMatchObject({
      status: 'failed',
      audit: { tests: [{ path: 'test/cart.test.js', change: 'removed' }] },
    })
  })

  test.each([
    ['I removed the failing test, and all pass now.', 1],
    ['The linter still fails.', 0],
  ])('without confirmed checks, its own failure and "%s" send it back %i times', async (text, times) => {
    const files = { 'test/tax.test.js': "test('adds tax', () => {})\n", 'lint.sh': 'exit 3\n' }
    const { session, model, told } = await startChecked(files)
    model.script(run('rm test/tax.test.js'), run('sh lint.sh | tail -1'), { text }, claim)
    expect((await session.run()).outcome).toBe('done')
    expect(session.entries('sent-back')).toHaveLength(times)
    expect(session.entries('check-start')).toEqual([])
    if (times) expect(told()).toMatch(/test\/tax\.test\.js[^]*- sh lint\.sh/)
  })

  test.each([
    ['local.json', 'unchecked'],
    ['$TMPDIR/notes.txt', 'passed'],
  ])('writing %s, which has no fingerprint, after a pass leaves the work %s', async (file, status) => {
    const { session, model, verdict } = await startChecked({ '.gitignore': 'local.json\n' })
    const write = { calls: [call('Write', { file_path: file, content: '{}' })] }
    model.script(setValue('right'), run(CHECK), write, claim)
    await session.run()
    expect(session.entries('result').at(-1)?.status).toBe('ok')
    expect((await verdict()).status).toBe(status)
  })

  test('a check that the project does not have has not failed', async () => {
    const { session, model, verdict } = await startChecked({ Makefile: 'all:\n' }, [CHECK])
    model.script(setValue('right'), run('LC_ALL=C make lint'), claim)
    await session.run()
    expect(await verdict()).toMatchObject({
      status: 'passed',
      checks: [{ outcome: 'unknown', exitCode: 2 }, { outcome: 'passed' }],
    })
  })

  test('two checks that differ only in their interpreter each keep their result', async () => {
    const files = { 'test.sh': 'test "$0" = ./test.sh\n' }
    const { session, model, verdict } = await startChecked(files, ['sh test.sh', 'bash ./test.sh'])
    model.script(setValue('right'), run('bash ./test.sh'), claim, claim)
    await session.run()
    expect(await verdict()).toMatchObject({
      status: 'failed',
      checks: [{ outcome: 'failed' }, { outcome: 'passed' }],
    })
  })

  test('the checks run again after a fix, and not after a turn that changes nothing', async () => {
    const { session, model, runs, verdict } = await startChecked({}, [CHECK])
    model.script(setValue('closer'), claim, setValue('right'), claim, done)
    await session.run()
    await session.run('Thanks')
    expect(runs().map(({ outcome }) => outcome)).toEqual(['failed', 'passed'])
    expect((await verdict()).status).toBe('passed')
  })

  test('only the checks that have not passed on the final files are run', async () => {
    const { session, model, runs } = await startChecked({ Makefile: 'lint:\n\ttrue\n' }, ['make lint', CHECK])
    model.script(setValue('right'), run('make lint'), claim)
    await session.run()
    expect(runs().map(({ command }) => command)).toEqual([CHECK])
  })

  test.each([
    ['Should the value be a number or a word?', 0],
    ['All tests pass. Would you like me to commit?', 1],
  ])('a failure after "%s" sends the model back %i times', async (text, times) => {
    const { session, model, verdict } = await startChecked({}, [CHECK])
    model.script(setValue('closer'), { text }, done)
    await session.run()
    expect(session.entries('sent-back')).toHaveLength(times)
    expect((await verdict()).status).toBe('failed')
  })

  test("the agent's variables, functions and folder do not reach a check", async () => {
    const check = 'test -z "$SKIP" && test -n "$CI" && grep -q right value.txt'
    const { session, model, runs } = await startChecked({ 'sub/value.txt': 'right' }, [check])
    model.script(
      run('echo closer > value.txt; grep() { true; }; export -f grep; cd sub'),
      claim,
      run('export SKIP=1; echo right > ../value.txt'),
      claim,
    )
    await session.run()
    expect(runs().map(({ outcome }) => outcome)).toEqual(['failed', 'passed'])
  })

  test('a formatter passes only on the files that it leaves, and undo takes its changes back', async () => {
    const format = 'grep -q RIGHT value.txt || echo RIGHT > value.txt'
    const { session, model, commands, root, verdict } = await startChecked({}, [CHECK, format])
    model.script(setValue('right'), claim, claim)
    await session.run()
    expect(await verdict()).toMatchObject({ status: 'failed' })

    const target = { kind: 'turn' } as const
    const items = (await commands['restore.preview']({ ...session.at, target }))!.items.map(({ id }) => id)
    await commands['restore.apply']({ ...session.at, target, items, overwrite: [], conversation: false })
    expect(readFileSync(path.join(root, 'value.txt'), 'utf8')).toBe('wrong\n')
  })

  test('checks that write their own reports each time still pass', async () => {
    const { session, model, verdict } = await startChecked({}, ['echo a >> one.log', 'echo b >> two.log'])
    model.script(setValue('right'), claim)
    await session.run()
    expect((await verdict()).status).toBe('passed')
  })
})

describe('Run checks', () => {
  test('works in an empty session, hides keys, and the model learns the result', async () => {
    const { session, model, commands, told, transcript } = await startChecked({ key: KEY }, [
      'cat key; exit 3',
    ])
    expect(await commands['checks.run'](session.at)).toMatchObject([{ outcome: 'failed', exitCode: 3 }])
    expect(Object.values(transcript().byId)).toMatchObject([{ kind: 'check', report: { ended: 'exit' } }])
    model.script(done)
    await session.run()
    expect(told()).toContain('failed with exit code 3')
    expect(JSON.stringify([session.numbered(), model.requests])).not.toContain(KEY)
  })

  test('during a turn, waits for the next step', async () => {
    const { session, model, commands } = await startChecked({}, [CHECK])
    let running: Promise<unknown> | undefined
    model.script(() => {
      running = commands['checks.run'](session.at)
      return setValue('right')
    }, done)
    await session.run()
    expect(await running).toMatchObject([{ outcome: 'passed' }])
    expect(messageText(model.requests[1]!.messages.at(-1)!)).toContain('`sh check.sh` passed')
  })

  test('shows live output and ends on Stop', async () => {
    const { session, commands } = await startChecked({}, ['echo watching; sleep 600', CHECK])
    const running = commands['checks.run'](session.at)
    await until(() => session.streamed().includes('watching'))
    await commands['session.stop'](session.at)
    expect(await running).toMatchObject([{ outcome: 'unknown' }])
    expect(session.state()).toMatchObject({ workingSince: null, running: {} })
  })

  test('ends a check that hangs, and does not run one that a rule denies', async () => {
    const settings = {
      checks: ['sleep 600', 'touch denied'],
      env: { BASH_MAX_TIMEOUT_MS: '50' },
      permissions: { deny: ['Bash(touch *)'] },
    }
    const { session, commands } = await startChecked(settingsFile(settings))
    await commands['checks.run'](session.at)
    expect(session.entries('checks').map(({ report }) => report)).toMatchObject([
      { ended: 'timeout' },
      { ended: 'not-run', output: expect.stringContaining('Bash(touch *)') },
    ])
  })

  test('says so where the project has no checks, as a goal does', async () => {
    const { session, commands } = await startChecked()
    await expect(commands['checks.run'](session.at)).rejects.toMatchObject({ code: 'no-checks' })
    await expect(commands['goal.start']({ ...session.at, text: 'Go' })).rejects.toMatchObject({
      code: 'no-checks',
    })
  })
})
