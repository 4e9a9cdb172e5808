import { expect, test } from 'vitest'
import { parseLayer } from '../../../src/main/settings/layer'
import { createTrustItem } from '../../../src/main/settings/trust-items'

// Users have these ids in their trust files. If one changes, they are asked again for what they have trusted.
test.for([
  ['settings', { permissions: { allow: ['Bash(npm test)'] } }, '90a3c94dd946', 'allow', 'Bash(npm test)'],
  ['settings', { permissions: { defaultMode: 'acceptEdits' } }, '186d6df51dd6', 'mode', 'acceptEdits'],
  ['settings', { sandbox: { enabled: false } }, 'c8ee8c4a8b05', 'sandbox', 'sandbox.enabled: false'],
  [
    'settings',
    { sandbox: { network: { allowedDomains: ['a.example'] } } },
    '5de2f1dd6dba',
    'sandbox',
    'sandbox.network.allowedDomains: a.example',
  ],
  ['settings', { claudeMdExcludes: ['**/a.md'] }, '5bd8085a17d1', 'setting', 'claudeMdExcludes: **/a.md'],
  ['settings', { env: { PORT: 80 } }, 'b82b607936a1', 'env', 'PORT=…'],
  [
    'settings',
    { hooks: { Stop: [{ matcher: 'a', hooks: [{ command: 'make' }] }] } },
    'daca3b1628cf',
    'hook',
    'Stop (a): make',
  ],
  ['settings', { enabledPlugins: { 'a@b': true } }, '3f3b9c250950', 'setting', 'enabledPlugins.a@b: true'],
  ['settings', { statusLine: { command: 'date' } }, '35163f51c971', 'setting', 'statusLine: date'],
  ['servers', { mcpServers: { db: { command: 'db', args: ['-v'] } } }, '2e2bce851848', 'server', 'db: db -v'],
  [
    'language-servers',
    { zig: { command: 'zls', extensionToLanguage: {} } },
    '5d9f16b5b7f2',
    'server',
    'zig: zls',
  ],
] as const)(
  'a trust item keeps its id and its line in the dialog: %s %j',
  ([format, json, id, kind, text]) => {
    const place = { scope: 'project', file: '/app/a.json', base: '/app', format } as const
    const items = parseLayer(place, JSON.stringify(json)).entries.map((entry) =>
      createTrustItem(entry, { root: '/app', origin: '/app' }, new Map()),
    )
    expect(items).toEqual([{ id: expect.stringMatching(`^${id}`), kind, file: 'a.json', text }])
  },
)
