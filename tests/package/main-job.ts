import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { imageSize } from 'image-size'
import { expect } from '../e2e/app'
import { call, type ModelServer, results } from '../support/model-server'
import { png } from '../support/pictures'
import { commitAll } from '../support/repository'
import { writeFiles } from '../support/scratch'
import { type Account, asRoot } from './account'

export const TASK = 'Fix the failing test'
export const ANSWER = 'The test passes.'

/** A project that needs no Node, and a model that fixes it with every part that has a binary or a thread. */
export function prepareMainJob(account: Account, project: string, model: ModelServer) {
  writeFiles(project, {
    'add.sh': 'add() { echo $(($1 - $2)); }\n',
    'test.sh': '. ./add.sh\nif [ "$(add 2 3)" = 5 ]; then echo passed; else echo failed; exit 1; fi\n',
    'wide.png': png(2400, 60),
  })
  // git refuses a folder that is another user's.
  asRoot('chown', 'root', project)
  commitAll(project)
  account.own()
  const bash = (command: string) => ({ calls: [call('Bash', { command })] })
  model.script(
    bash('sh test.sh'),
    { calls: [call('Grep', { pattern: 'add\\(\\)' }), call('Read', { file_path: 'add.sh' })] },
    { calls: [call('Edit', { file_path: 'add.sh', old_string: '$1 - $2', new_string: '$1 + $2' })] },
    bash('sh test.sh'),
    bash('sh -c "env; touch ../outside"'),
    { text: ANSWER },
  )
}

export function expectMainJobDone(project: string, model: ModelServer) {
  const [before, found, , , after, confined] = results(model.requests.at(-1)!)
  expect(before).toContain('failed')
  expect(found).toContain('add.sh')
  expect(after).toContain('passed')
  expect(readFileSync(path.join(project, 'add.sh'), 'utf8')).toContain('$1 + $2')

  expect(confined).toContain('HOME=')
  expect(confined).not.toContain('ELECTRON_RUN_AS_NODE')
  expect(confined).toContain('Read-only file system')
  expect(existsSync(path.join(project, '../outside'))).toBe(false)

  const picture = /data:image\/\w+;base64,([^"]+)/.exec(JSON.stringify(model.requests[0]))![1]!
  expect(imageSize(Buffer.from(picture, 'base64')).width).toBe(2000)
}

export async function printMainJob(
  account: Account,
  env: Record<string, string>,
  project: string,
  model: ModelServer,
) {
  prepareMainJob(account, project, model)
  const command = ['coppice', '-p', TASK, '--image', 'wide.png', '--allowedTools', 'Edit,Bash']
  expect((await account.run(command, env, project)).stdout).toBe(`${ANSWER}\n`)
  expectMainJobDone(project, model)
}
