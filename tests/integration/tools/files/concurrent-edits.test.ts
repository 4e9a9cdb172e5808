import { readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { editTool } from '../../../../src/main/tools/edit'
import { makeWorld, startEngine } from '../../../support/engine'
import { fileTools } from '../../../support/file-tools'
import { call } from '../../../support/model-server'
import { done } from '../../../support/steps'

async function editAfterChange(changed: string, replace_all = false) {
  const tools = fileTools({ f: 'one\ntwo\n' })
  await tools.read('f')
  const edit = await tools.prepare(editTool, {
    file_path: 'f',
    old_string: 'two',
    new_string: '2',
    replace_all,
  })
  writeFileSync(tools.at('f'), changed)
  return { running: edit.run({ isUnasked: true }), text: () => tools.text('f') }
}

test('an edit that needed no question is applied on top of a change to other lines', async () => {
  const { running, text } = await editAfterChange('zero\none\ntwo\n')
  const output = await running
  expect(text()).toBe('zero\none\n2\n')
  expect(output.content).toContain('at line 3. Other parts of the file have changed')
  expect(output.seen).toBeUndefined()
})

test.each([
  ['is gone', 'one\nzwei\n', false],
  ['now occurs twice', 'two\ntwo\n', false],
  ['now occurs twice, even with replace_all', 'two\ntwo\n', true],
])('such an edit changes nothing if its old text %s', async (_, changed, all) => {
  const { running, text } = await editAfterChange(changed, all)
  await expect(running).rejects.toThrow(/old_string|replace_all/)
  expect(text()).toBe(changed)
})

test('two engines that edit different lines of one file lose no edit, and each journals only its own', async () => {
  const words = (side: string) => Array.from({ length: 6 }, (_, index) => `${side}${index}`)
  const original = [...words('left'), ...words('right')].join('\n')
  const world = await makeWorld({ f: original })
  const worlds = { left: world, right: { ...world, model: (await makeWorld()).model } }
  const sessions = []
  for (const [side, own] of Object.entries(worlds)) {
    const calls = words(side).map((word) =>
      call('Edit', { file_path: 'f', old_string: word, new_string: word.toUpperCase() }),
    )
    own.model.script({ calls }, done)
    sessions.push(await (await startEngine(own, { permissionMode: 'acceptEdits' })).open())
  }
  await Promise.all(sessions.map((session) => session.run()))

  expect(readFileSync(path.join(world.root, 'f'), 'utf8')).toBe(original.toUpperCase())
  // The twelve changes form one chain, so undo finds the content that each one left.
  const changes = sessions.flatMap((session) => session.entries('changes').flatMap(({ files }) => files))
  const states = changes.flatMap(({ before, after }) => [before, after].map((state) => JSON.stringify(state)))
  expect([changes.length, new Set(states).size]).toEqual([12, 13])
})
