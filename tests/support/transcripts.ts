import { png } from './pictures'

/** A session as Claude Code stores it, with what makes the format awkward. */
export function foreignTranscript(cwd: string): string {
  const line = (type: string, uuid: string, parentUuid: string | null, content: unknown, more = {}) => ({
    type,
    uuid,
    parentUuid,
    cwd,
    timestamp: '2026-03-01T10:00:00.000Z',
    message: { role: type, content, ...(type === 'assistant' && { id: `msg_${uuid[0]}`, model: 'claude' }) },
    ...more,
  })
  const toolUse = (id: string, name: string, input: object, more = {}) => [
    { type: 'tool_use', id, name, input, ...more },
  ]
  const result = (id: string, content: unknown) => [{ type: 'tool_result', tool_use_id: id, content }]
  const image = {
    type: 'image',
    source: { type: 'base64', data: png(8, 8, () => [1, 2, 3]).toString('base64') },
  }
  return [
    line('user', 'u0', null, 'BEFORE THE SUMMARY'),
    line('assistant', 'z', 'u0', 'Noted.'),
    { type: 'system', subtype: 'compact_boundary', uuid: 's', parentUuid: null, logicalParentUuid: 'z' },
    line('user', 'u1', 's', 'THE SUMMARY', { isCompactSummary: true }),
    line('user', 'u2', 'u1', 'INJECTED', { isMeta: true }),
    line('user', 'u3', 'u2', 'REWOUND'),
    line('user', 'u4', 'u2', [{ type: 'text', text: '修复结账 total' }, image]),
    line('assistant', 'a1', 'u4', [{ type: 'thinking', thinking: 'THOUGHT' }]),
    line('assistant', 'a2', 'a1', toolUse('t1', 'Read', { file_path: 'cart.ts' })),
    line('assistant', 'a3', 'a2', toolUse('t2', 'Bash', { command: 'npm test' })),
    line('user', 'r2', 'a3', result('t2', [{ type: 'text', text: '1 failing' }])),
    line('user', 'r1', 'a2', result('t1', 'const total')),
    { type: 'attachment', uuid: 'link', parentUuid: 'r1' },
    '{"type":"user","torn',
    line('assistant', 'b', 'link', toolUse('t3', 'Grep', { pattern: 'tax' }, { output: 'no tax' })),
    line('user', 'u5', 'b', '<command-name>/review</command-name>\n<command-args>cart</command-args>'),
    line('assistant', 'c', 'u5', [{ type: 'text', text: 'The tax is missing.' }, ...toolUse('t4', 'LS', {})]),
    line('user', 'side', null, 'SIDECHAIN', { isSidechain: true }),
    { type: 'custom-title', customTitle: 'Checkout total' },
  ]
    .map((one) => `${typeof one === 'string' ? one : JSON.stringify(one)}\r\n`)
    .join('')
}

export function transcriptPath(family: string, root: string, name = 'session'): string {
  return `${family}/projects/${root.replace(/[^A-Za-z0-9]/g, '-')}/${name}.jsonl`
}
