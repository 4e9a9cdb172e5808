import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { defaultChoice } from '#contract/restores'
import { projectFolderName } from '../../../src/main/system/storage/paths'
import { makeWorld, startEngine } from '../../support/engine'
import { writeFiles } from '../../support/scratch'
import { samplePath } from '../../support/samples'

const sample = (name: string) => readFileSync(samplePath(name), 'utf8')

test.skipIf(process.platform === 'win32')(
  'a session and versions that the first release stored still undo',
  async () => {
    const world = await makeWorld({ 'a.txt': '1\n2\n', 'c.txt': 'b\n' })
    const { root, home } = world
    const log = sample('session-v1-undo.jsonl').replaceAll('/srv/app', root)
    const { id } = JSON.parse(log.slice(0, log.indexOf('\n')))
    writeFiles(home, {
      ...JSON.parse(sample('session-v1-undo-blobs.json')),
      [`.costrict/projects/${projectFolderName(root)}/${id}.coppice.jsonl`]: log,
    })

    const { commands, open } = await startEngine(world)
    const { at } = await open(id)
    const preview = await commands['restore.preview']({ ...at, target: { kind: 'turn' } })
    expect((await commands['restore.apply']({ ...at, ...defaultChoice(preview!) })).kept).toEqual([])
    const read = (file: string) => readFileSync(path.join(root, file), 'utf8')
    expect(['a.txt', 'b.txt', 'old/x.txt'].map(read)).toEqual(['one\ntwo\n', 'b\n', 'x\n'])
  },
)
