import { expect, test } from 'vitest'
import { decide, type Policy } from '../../src/main/permissions/decide'
import type { Effect } from '../../src/main/permissions/effects'
import { killsByName } from '../../src/main/permissions/kill-by-name'

const policy: Policy = {
  root: '/home/u/app',
  storageHome: '/home/u/config',
  readable: ['/home/u/config/coppice/output/1'],
  allowedTools: [],
  grants: [],
}
const read = (path: string): Effect => ({ kind: 'read', path })
const write = (path: string): Effect => ({ kind: 'write', path })
const command = (line: string, cwd = policy.root): Effect => ({ kind: 'command', command: line, cwd })

test.each<[string, Effect, Partial<Policy>, string | undefined]>([
  ['Read', read('/home/u/app/a.ts'), {}, undefined],
  ['Read', read('/home/u/app/..hidden'), {}, undefined],
  ['Read', read('/home/u/app-old/a.ts'), {}, 'outside'],
  ['Read', read('/home/u/config/coppice/output/1/job.txt'), {}, undefined],
  ['Read', read('/home/u/config/coppice/output/2/job.txt'), {}, 'outside'],
  ['Grep', read('/etc'), { allowedTools: ['Read'] }, undefined],
  ['Read', read('/srv/a/b'), { grants: [{ kind: 'path', access: 'read', path: '/srv/a' }] }, undefined],
  ['Write', write('/srv/a'), { grants: [{ kind: 'path', access: 'read', path: '/srv/a' }] }, 'outside'],
  ['Edit', write('/home/u/app/a.ts'), {}, 'edit'],
  ['Write', write('/home/u/app/a.ts'), { allowedTools: ['Edit'] }, undefined],
  ['Edit', write('/home/u/app/a.ts'), { allowedTools: ['Write', 'Bash'] }, 'edit'],
  ['Edit', write('/home/u/app/.GIT/config'), { allowedTools: ['Edit'] }, 'protected'],
  ['Edit', write('/home/u/.bashrc'), { allowedTools: ['Edit'] }, 'protected'],
  ['Edit', write('/home/u/config/coppice/trust.json'), { allowedTools: ['Edit'] }, 'protected'],
  ['Edit', write('/home/u/config/coppice/trust.json'), { root: '/home/u' }, 'protected'],
  ['Edit', write('/home/u/config/worktrees/x/a.ts'), { root: '/home/u/config/worktrees/x' }, 'edit'],
  ['Bash', command('ls'), {}, 'command'],
  ['Bash', command('ls'), { allowedTools: ['Bash'] }, undefined],
  ['Bash', command('ls', '/'), { grants: [{ kind: 'command', command: 'ls', cwd: policy.root }] }, 'command'],
])('%s %j under %j asks: %s', (tool, effect, changes, reason) => {
  expect(decide(tool, [effect], { ...policy, ...changes })[0]?.reason).toBe(reason)
})

test.each([
  ['pkill -f vite', true],
  ['cd app && sudo /usr/bin/killall node', true],
  ['kill -9 $(pgrep node)', true],
  ["ps aux | grep node | awk '{print $2}' | xargs kill", true],
  ['kill -9 -1', true],
  ['taskkill /F /IM node.exe', true],
  ['Get-Process node | Stop-Process', true],
  ['kill -1 4321', false],
  ['taskkill /PID 4321', false],
  ['cat docs/pkill.md skills.md', false],
  ['ps aux | grep skill', false],
])('C11: %s kills by name: %s', (line, expected) => {
  expect(killsByName(line)).toBe(expected)
})
