import fc from 'fast-check'
import { expect, test } from 'vitest'
import { hidePasswords } from '../../../src/main/browser/requests'

test('a password is hidden in JSON and in forms, and the fields beside it stay', () => {
  const names = fc.constantFrom('password', 'newPassword', 'user[password_confirmation]', 'pwd')
  const property = fc.property(names, fc.string(), fc.stringMatching(/^\w*$/), (name, secret, user) => {
    const formats = [
      (value: string) => JSON.stringify({ [name]: value, user }, null, 1),
      (value: string) => new URLSearchParams({ [name]: value, user }).toString(),
      (value: string) => `name="${name}"\r\n\r\n${value}\r\n--b\r\nname="user"\r\n\r\n${user}\r\n`,
    ]
    for (const format of formats)
      expect(hidePasswords(format(secret))).toBe(format('VALUE').replace('VALUE', '(hidden)'))
  })
  fc.assert(property, { seed: 4, numRuns: 200 })
})
