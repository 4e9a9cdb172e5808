import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { lastResult } from '../../support/model-server'
import { CHECK, PROJECT, startHost, startLaptop } from '../../support/on-host'
import { bash, done } from '../../support/steps'

test.runIf(process.platform === 'linux')(
  'one sign-in installs the engine and meets a goal on a host that has no internet and gets no key',
  async () => {
    const host = await startHost({
      shell: '/bin/bash',
      files: { ...PROJECT, '.bashrc': 'printf "Welcome"; echo "No mail." >&2\n' },
      sshConfig: ['SendEnv *_KEY OPENAI_*'],
      sshdConfig: ['AcceptEnv *_KEY OPENAI_*'],
    })
    const { model, print } = await startLaptop(host)
    model.script(bash('echo right > value.txt; id -un; env | grep OPENAI_; true'), done)

    const { code, stdout, stderr } = await print('Fix it', '--until', CHECK)
    expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: `${done.text}\n` })
    expect(stderr).toMatch(/Uploading Coppice \(\d+ MB\): 100%[^]*Verdict: passed/)
    expect(lastResult(model.requests[1]!)).toBe('dev\n\nExit code 0.')
    expect(readFileSync(`${host.home}/project/value.txt`, 'utf8')).toBe('right\n')
    expect(host.countSignIns()).toBe(1)
  },
)
