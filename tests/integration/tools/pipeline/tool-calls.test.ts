import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { makeWorld, startEngine, startSession } from '../../../support/engine'
import { hooks, markdown, textIn } from '../../../support/extensions'
import { scratchFolder } from '../../../support/folder'
import { call } from '../../../support/model-server'
import { patchOf } from '../../../support/patch'
import { pdf } from '../../../support/pdf'
import { bash, done, settingsFile } from '../../../support/steps'
import { treeOf, undoableSession } from '../../../support/undo'

const one = (name: string, input: object) => ({ calls: [call(name, input)], undeclared: true })
const edit = (old_string: string, new_string: string, file_path = 'f') =>
  call('Edit', { file_path, old_string, new_string })
const patch = (...lines: string[]) => one('apply_patch', { input: patchOf(...lines) })
const textAt = (...parts: string[]) => readFileSync(path.join(...parts), 'utf8')
const statuses = (session: { results(): { status: string }[] }) =>
  session.results().map(({ status }) => status)

describe('edits to one file in one reply', () => {
  const calls = [
    edit('a', 'A'),
    edit('absent', 'x'),
    call('Grep', { pattern: 'z' }),
    edit('A b', 'A B'),
    edit('c', 'C'),
  ]

  test('are one question with one diff, and each has its own result and journal entry', async () => {
    const { session, model, root } = await startSession({ f: 'a b c' })
    model.script({ calls }, done)
    await session.send('Go')
    expect(await session.decide('once')).toMatchObject({
      proposal: { diff: { before: 'a b c', after: 'A B C' } },
    })
    await session.idle()
    expect(statuses(session)).toEqual(['ok', 'error', 'ok', 'ok', 'ok'])
    expect(new Set(session.entries('changes').map(({ callId }) => callId)).size).toBe(3)
    expect(textAt(root, 'f')).toBe('A B C')
  })

  test.each([
    ['are all denied together', 'deny', 'denied'],
    ['all fail if the file changes during the question', 'once', 'error'],
  ] as const)('%s', async (_, decision, status) => {
    const { session, model, root } = await startSession({ f: 'a b c' })
    model.script({ calls }, done)
    await session.send('Go')
    await session.question()
    writeFileSync(path.join(root, 'f'), 'a b c mine')
    await session.decide(decision)
    await session.idle()
    expect(statuses(session)).toEqual([status, 'error', 'ok', status, status])
    expect(textAt(root, 'f')).toBe('a b c mine')
  })

  test('leave out one that a hook blocks, and survive a formatter', async () => {
    const settings = hooks({
      PreToolUse: { matcher: 'Edit', command: '! grep -q BAD || exit 2' },
      PostToolUse: { matcher: 'Edit', command: 'grep -q formatted f || echo formatted >> f' },
    })
    const { session, model, root } = await startSession({ f: 'x y z\n', ...settingsFile(settings) })
    model.script({ calls: [edit('x', 'X'), edit('y', 'BAD'), edit('z', 'Z')] }, done)
    await session.send('Go')
    expect(await session.decide('once')).toMatchObject({ proposal: { diff: { after: 'X y Z\n' } } })
    await session.idle()
    expect(statuses(session)).toEqual(['ok', 'denied', 'ok'])
    expect(textAt(root, 'f')).toBe('X y Z\nformatted\n')
  })

  test('are not joined across a command, which would run on content that was never shown', async () => {
    const { session, model } = await startSession({ f: 'a' })
    model.script({ calls: [edit('a', 'b'), call('Bash', { command: 'cat f' }), edit('b', 'c')] }, done)
    await session.send('Go')
    for (const after of ['b', 'c'])
      expect(await session.decide('once')).toMatchObject({ proposal: { diff: { after } } })
    await session.idle()
  })
})

test('an edit reveals nothing about a file that the model may not read', async () => {
  const outside = path.join(scratchFolder({ notes: 'key=1' }), 'notes')
  const { session, model } = await startSession({ '.env': 'key=1' }, { disallowedTools: ['Read(.env)'] })
  for (const file of ['.env', outside]) {
    model.script(
      { calls: [edit('key=1', 'x', file), edit('key=2', 'x', file)] },
      patch(`*** Update File: ${file}`, '-key=1'),
    )
  }
  model.script(done)
  await session.run()
  expect(session.results().map(({ text }) => text)).toEqual(
    Array(6).fill(expect.stringMatching(/^\S+ exists and you have not read it/)),
  )
})

describe('apply_patch', () => {
  const files = { kept: 'a\n', old: 'b\n', gone: 'c\n' }
  const sections = [
    '*** Update File: kept\n-a\n+A',
    '*** Update File: old\n*** Move to: sub/moved',
    '*** Delete File: gone',
    '*** Add File: new\n+n',
  ]

  test.each([
    ['openai/gpt-5.1-codex', [], ['apply_patch']],
    ['gpt-5', ['Write'], ['Edit']],
    ['gpt-5', ['Edit'], []],
    ['qwen3-coder', [], ['Write', 'Edit']],
  ])('%s with %j denied is offered %j', async (OPENAI_MODEL, disallowedTools, offered) => {
    const world = { ...(await makeWorld()), variables: { OPENAI_MODEL } }
    const session = await (await startEngine(world, { disallowedTools })).open()
    world.model.script(done)
    await session.run()
    const { tools = [], messages } = world.model.requests[0]!
    expect(tools.map((tool) => tool.function.name).filter((name) => /Edit|^Write|patch/.test(name))).toEqual(
      offered,
    )
    expect(Buffer.byteLength(JSON.stringify([messages, tools]))).toBeLessThan(16_000)
  })

  test('asks once with every diff, and one undo takes it all back', async () => {
    const { session, model, root, undo } = await undoableSession(files, { allowedTools: [] })
    const before = treeOf(root)
    model.script(patch(...sections), done)
    await session.send('Go')
    expect(await session.decide('once')).toMatchObject({
      proposal: {
        files: [
          { diff: { path: 'kept', after: 'A\n' } },
          { diff: { path: 'sub/moved' }, movedFrom: 'old' },
          { diff: { path: 'gone', after: null } },
          { diff: { path: 'new', before: null } },
        ],
      },
    })
    await session.idle()
    expect(readdirSync(root).sort()).toEqual(['kept', 'new', 'sub'])
    await undo()
    expect(treeOf(root)).toEqual(before)
  })

  test('is stopped whole by an Edit rule or a hook for one of its files', async () => {
    const guard = { matcher: 'Write', command: `! grep -q '"file_path":"[^"]*/gone"' || exit 2` }
    const { session, root, turn } = await undoableSession(
      { ...files, ...settingsFile(hooks({ PreToolUse: guard })) },
      { disallowedTools: ['Edit(sub/**)'] },
    )
    const before = treeOf(root)
    await turn(patch(sections[0]!, sections[1]!), patch(sections[0]!, sections[2]!))
    expect(session.entries('approval')).toMatchObject([{ by: 'rule' }, { by: 'hook' }])
    expect(treeOf(root)).toEqual(before)
  })

  test('is applied as an edit when it comes as a command', async () => {
    const { session, turn, read, root } = await undoableSession(
      { 'a b/c/f': 'x\n' },
      { allowedTools: ['Edit'] },
    )
    await turn(
      bash(`apply_patch <<'EOF'\n${patchOf('*** Add File: g', '+$(date)')}\nEOF\n`),
      bash(`cd c && apply_patch <<EOF\n${patchOf('*** Update File: f', '-x', '+y')}\nEOF\ntouch later`, {
        cwd: 'a b',
      }),
    )
    expect([read('g'), read('a b/c/f')]).toEqual(['$(date)\n', 'y\n'])
    expect(session.results()[1]).toMatchObject({
      tool: 'apply_patch',
      text: expect.stringContaining('did not run'),
    })
    expect(existsSync(path.join(root, 'a b/c/later'))).toBe(false)
  })

  test('as a command starts in the folder that the shell is in', async () => {
    const { turn, read } = await undoableSession({ 'app/f': '' })
    const adding = (name: string) => `apply_patch <<'EOF'\n${patchOf(`*** Add File: ${name}`, '+x')}\nEOF`
    await turn(
      bash('cd app'),
      bash(adding('g')),
      bash(`cd app && ${adding('h')}`),
      patch('*** Add File: i', '+x'),
    )
    expect(['app/g', 'app/h', 'i'].map(read)).toEqual(['x\n', 'x\n', 'x\n'])
  })

  test('saves a memory note and its index together', async () => {
    const { session, turn, model } = await undoableSession({}, { allowedTools: [] })
    await turn()
    const folder = /\S+[\\/]memory\b/.exec(textIn(model.requests[0]))![0]
    await turn(patch(`*** Add File: ${folder}/note.md\n+Tabs`, `*** Add File: ${folder}/MEMORY.md\n+note.md`))
    expect(readdirSync(folder).sort()).toEqual(['MEMORY.md', 'note.md'])
    expect(session.entries('changes')).toMatchObject([{ memory: true }, { memory: true }])
  })

  test('and the other ways to edit are denied to a subagent without Edit', async () => {
    const agent = markdown('name: reader\ndescription: Reads\ndisallowedTools: Edit, Write', 'Read.')
    const { turn, read, model } = await undoableSession({ f: 'a\n', '.claude/agents/reader.md': agent })
    await turn(
      one('Agent', { description: 'Look', prompt: 'Look', subagent_type: 'reader' }),
      patch('*** Delete File: f'),
      one('MultiEdit', { file_path: 'f', edits: [{ old_string: 'a', new_string: 'b' }] }),
      done,
    )
    expect(textIn(model.requests[3]).match(/no tool named/g)).toHaveLength(2)
    expect(read('f')).toBe('a\n')
  })
})

describe('slips', () => {
  test('with one meaning are corrected and said', async () => {
    const { session, turn, read } = await undoableSession({ f: 'a\nb\n' })
    await turn(
      one('read', { path: 'f', offset: '2' }),
      one('write_file', { filePath: 'a.json', content: { a: [1] } }),
      one('multi_edit', { file_path: 'f', edits: '[{"oldText":"a","newText":"c","replace_all":"False"}]' }),
    )
    expect(session.results().map(({ tool, status }) => `${tool} ${status}`)).toEqual([
      'Read ok',
      'Write ok',
      'MultiEdit ok',
    ])
    expect(session.results()[0]?.text).toMatch(
      /^2\tb[^]*read was run as Read[^]*path was taken as file_path[^]*offset/,
    )
    expect([read('a.json'), read('f')]).toEqual(['{\n  "a": [\n    1\n  ]\n}\n', 'c\nb\n'])
  })

  test('with several meanings get the next step', async () => {
    const { session, turn, root } = await undoableSession()
    await turn(
      one('Write', { file_path: 'a.yml', content: { a: 1 } }),
      one('Write', { file_path: 'a', path: 'b', content: '' }),
    )
    expect(session.results()).toMatchObject([
      { text: expect.stringContaining('expected string') },
      { text: expect.stringContaining('Send only file_path') },
    ])
    expect(readdirSync(root)).toEqual([])
  })

  test('do not bypass rules and hooks', async () => {
    const guard = { matcher: 'Bash', command: `! grep -q '"command":"touch' || exit 2` }
    const { session, turn } = await undoableSession(
      { secret: 'x', ...settingsFile(hooks({ PreToolUse: guard })) },
      { disallowedTools: ['Read(secret)'] },
    )
    await turn(one('READ', { path: 'secret' }), one('shell', { cmd: 'touch a' }))
    expect(statuses(session)).toEqual(['denied', 'denied'])
  })

  test('in the spacing of a Chinese path lead to the one folder that exists', async () => {
    const { session, turn, root } = await undoableSession({
      'API文档/旧 a.md': 'x',
      '图A b图/f': '',
      '图 A b图/f': '',
      'ab/f': '',
    })
    const write = (file_path: string) => one('Write', { file_path, content: '' })
    await turn(
      write('API 文档/新 b.md'),
      patch('*** Add File: API 文档/c.md', '+c'),
      one('Read', { file_path: 'API 文档/旧a.md' }),
      write('图A b 图/g'),
      write('a b/f'),
    )
    expect(statuses(session)).toEqual(['ok', 'ok', 'ok', 'error', 'ok'])
    expect(session.results()[0]?.text).toContain('was taken as API文档/新 b.md')
    expect(readdirSync(root).sort()).toEqual(['API文档', 'a b', 'ab', '图 A b图', '图A b图'])
  })
})

test('a mentioned PDF is read from any folder, unless a rule denies it', async () => {
  const downloads = scratchFolder({
    'spec.pdf': pdf(['The spec']),
    'tax.pdf': pdf(['Income']),
    'notes.txt': 'Private',
  })
  const { session, model } = await startSession(
    { 'locked.pdf': pdf(['x'], true) },
    { disallowedTools: [`Read(/${downloads}/tax.pdf)`] },
  )
  model.script(done)
  await session.run(
    `@locked.pdf ${readdirSync(downloads)
      .map((name) => `@${path.join(downloads, name)}`)
      .join(' ')}`,
  )
  expect(textIn(model.requests[0])).toMatch(/needs a password[^]*The spec/)
  expect(textIn(model.requests[0])).not.toMatch(/Income|Private/)
})
