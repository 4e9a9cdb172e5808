// An engine in a process of its own, which a test drives over IPC and may kill.
import type { EngineCommandName } from '#contract/commands'
import { startLocalEngine } from '../../src/main/engine/local'

export interface Request {
  id: number
  name: EngineCommandName | 'open' | 'close' | 'quit'
  input: { root: string }
}

const engine = startLocalEngine({
  environment: process.env,
  unattended: true,
  loginShell: false,
  policyFolders: [],
})
engine.onEvent((event) => {
  if (event.type === 'summary') process.send!({ summary: event.summary })
  if (event.type === 'file-set-aside') console.error(`${event.file} was set aside`)
})

async function serve({ name, input }: Request): Promise<unknown> {
  // What thousands of commands do is the same in the sandbox.
  const options = {
    trust: true,
    allowedTools: ['Read', 'Edit', 'Bash'],
    settings: '{"sandbox":{"enabled":false}}',
  }
  if (name === 'open') return engine.invoke('project.open', { path: input.root, options })
  if (name === 'close') return engine.invoke('project.close', input)
  return name === 'quit' ? engine.close() : engine.invoke(name, input as never)
}

process.on('message', (request: Request) => {
  serve(request).then(
    (value) => process.send!({ id: request.id, value }),
    (error: unknown) => process.send!({ id: request.id, error: String(error) }),
  )
})
process.on('disconnect', () => process.exit(0))
