import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { makeWorld, startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'

test('the default mode is saved beside the user’s other settings, and a new session takes it', async () => {
  const home = scratchFolder({ '.costrict/settings.json': '{ "permissions": { "deny": ["Read(.env)"] } }' })
  const { commands, open } = await startEngine({ ...(await makeWorld()), home })
  expect(await commands['permissions.setDefaultMode']({ mode: 'auto' })).toMatchObject({ mode: 'auto' })
  expect((await open()).state().mode).toBe('auto')
  expect(JSON.parse(readFileSync(path.join(home, '.costrict/settings.json'), 'utf8'))).toEqual({
    permissions: { deny: ['Read(.env)'], defaultMode: 'auto' },
  })
})

test.each([
  [{ defaultMode: 'plan' }, { mode: 'plan', isFixed: true }],
  [{ disableAutoMode: 'disable' }, { modes: ['default', 'acceptEdits', 'plan'], isFixed: false }],
])('a policy of %j limits the default mode', async (permissions, view) => {
  const policy = scratchFolder({ 'managed-settings.json': JSON.stringify({ permissions }) })
  const { commands } = await startEngine({ ...(await makeWorld()), policy })
  expect(await commands['permissions.defaultMode']({})).toMatchObject(view)
  await expect(commands['permissions.setDefaultMode']({ mode: 'auto' })).rejects.toMatchObject({
    code: 'set-by-policy',
  })
})
