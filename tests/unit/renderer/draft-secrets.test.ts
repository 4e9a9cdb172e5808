import { expect, test } from 'vitest'
import { HIDDEN_VALUE } from '#contract/mcp'
import { hideSecrets } from '../../../src/renderer/state/core/draft-secrets'

test.each([
  'A=hush B=hush node server.js',
  'npx server --api-key hush --port 80',
  'docker run -i -e GITHUB_PERSONAL_ACCESS_TOKEN=hush ghcr.io/github/github-mcp-server',
  'npx mcp-remote https://example.com/mcp --header "Authorization: Bearer hush"',
  'npx mcp-remote https://example.com/mcp --header "X-Api-Key: hush"',
  'npx server-postgres postgresql://shop:hush@localhost:5432/shop',
  'https://example.com/mcp?apiKey=hush&profile=work',
])('a draft of %s keeps all but the secret, also while it is typed', (line) => {
  expect(hideSecrets(line)).toBe(line.replaceAll('hush', HIDDEN_VALUE))
  for (let typed = 1; typed < line.length; typed++)
    expect(hideSecrets(line.slice(0, typed))).not.toContain('hus')
})

test.each([
  'npx @scope/server@1 http://localhost:3000/mcp --token $TOKEN',
  'docker run -e GITHUB_TOKEN image',
  'http://[::1]:3000',
  'http://localhost:3000',
  'uvx mcp-monkey serve',
])('%s has no secret', (line) => {
  expect(hideSecrets(line)).toBe(line)
})
