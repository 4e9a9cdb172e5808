// An engine in a process of its own, which a test drives over IPC and may kill.
import type { EngineCommandName } from '#contract/commands'
import { createEngine } from '../../src/main/engine/engine'

export interface Request {
  id: number
  name: EngineCommandName | 'open' | 'close' | 'quit'
  input: { root: string }
}

const engine = createEngine({
  environment: process.env,
  unattended: true,
  loginShell: false,
  policyFolders: [],
  onEvent: (event) => {
    if (event.type === 'summary') process.send!({ summary: event.summary })
  },
  onSetAside: (file) => console.error(`${file} was set aside`),
})

async function serve({ name, input }: Request): Promise<unknown> {
  // What thousands of commands do is the same in the sandbox.
  const options = {
    trust: true,
    allowedTools: ['Read', 'Edit', 'Bash'],
    settings: '{"sandbox":{"enabled":false}}',
  }
  if (name === 'open') return engine.projects.open(input.root, options).then(() => null)
  if (name === 'close') return engine.projects.close(input.root)
  return name === 'quit' ? engine.close() : engine.commands[name](input as never)
}

process.on('message', (request: Request) => {
  serve(request).then(
    (value) => process.send!({ id: request.id, value }),
    (error: unknown) => process.send!({ id: request.id, error: String(error) }),
  )
})
process.on('disconnect', () => process.exit(0))
