import fc from 'fast-check'
import { expect, test } from 'vitest'
import { explainTransferFailure, withoutCredentials } from '../../../src/main/git/remotes'

test('no part of a password is shown, wherever the output has come to', () => {
  const password = fc.stringMatching(/^[Z@:/%!#]{0,12}$/).map((rest) => `Z${rest}`)
  const property = fc.property(password, fc.nat(80), (secret, length) => {
    const line = `fatal: unable to access 'https://mei:${secret}@git.example/shop.git/': 403`
    expect(withoutCredentials(line)).toBe("fatal: unable to access 'https://git.example/shop.git/': 403")
    expect(withoutCredentials(line.slice(0, length), { isComplete: false })).not.toContain('Z')
  })
  fc.assert(property, { seed: 1 })
})

test.each([
  [
    'git@git.example: Permission denied (publickey).\nfatal: Could not read from remote repository.',
    'sign-in',
  ],
  ['Host key verification failed.\nfatal: Could not read from remote repository.', 'host-key'],
  ["To fix it, run the linter.\nerror: failed to push some refs to 'x'", 'hook-refused'],
  ["To x\n ! [remote failure] a -> a (no status)\nerror: failed to push some refs to 'x'", 'failed'],
])('explains %j', (output, kind) => {
  expect(explainTransferFailure(output)).toBe(kind)
})
