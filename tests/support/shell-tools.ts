import { readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import type { Interruption } from '../../src/main/agent/loop'
import { childEnvironment } from '../../src/main/system/shell/environment'
import { identify } from '../../src/main/system/process/process-identity'
import { Processes } from '../../src/main/system/process/processes'
import { Secrets } from '../../src/main/system/secrets/secrets'
import { findShell, type Shell } from '../../src/main/system/shell/shell'
import { bashTool } from '../../src/main/tools/bash'
import { taskOutputTool, taskStopTool } from '../../src/main/tools/tasks'
import type { Tool, ToolContext } from '../../src/main/tools/pipeline/tool'
import { WorkspaceFiles } from '../../src/main/workspace/files/files'
import { Jobs } from '../../src/main/workspace/jobs/jobs'
import type { Workspace } from '../../src/main/workspace/workspace'
import { unrestricted } from './file-tools'
import { scratchFolder } from './folder'

/** Shell code that blocks until the test calls `open` with the same name. */
export const gate = (name = 'gate') => `until [ -e ${name} ]; do sleep 0.02; done`

export const until = <Value>(condition: () => Value | Promise<Value>) =>
  vi.waitUntil(condition, { timeout: 30_000, interval: 10 })

export const isRunning = async (pid: number) => (await identify(pid)) !== null

/** The pid that a command wrote to a file, once it has. */
export async function pidIn(file: string): Promise<number> {
  return until(() => {
    try {
      return Number(readFileSync(file, 'utf8'))
    } catch {
      return 0
    }
  })
}

interface Options {
  files?: Record<string, string | Buffer>
  inherited?: Record<string, string>
  loginShell?: boolean
  shell?: Shell
  processes?: Processes
  outputFolder?: string
}

/** The shell tools of one session on a real folder. Whatever they start is ended with the test. */
export function shellTools(options: Options = {}) {
  const root = scratchFolder(options.files)
  const records = scratchFolder()
  const outputFolder = options.outputFolder ?? path.join(scratchFolder(), 'output')
  const secrets = new Secrets()
  const processes = options.processes ?? new Processes(records)
  const inherited = { ...process.env, ...options.inherited }
  const environment = childEnvironment({ inherited, loginShell: options.loginShell ?? false, secrets })
  let found: Promise<Shell> | undefined
  const shell = async () => options.shell ?? (found ??= environment().then(findShell))
  const onChange = vi.fn()
  const jobs = new Jobs({ root, outputFolder, processes, environment, shell, secrets, onChange })
  const workspace = { root, files: new WorkspaceFiles(root), jobs } as Workspace
  onTestFinished(async () => {
    await jobs.close()
    await processes.close()
  })

  async function prepare<Input>(tool: Tool<Input>, input: Input) {
    const controller = new AbortController()
    const shown: string[] = []
    const context: ToolContext = {
      workspace,
      signal: controller.signal,
      seenHash: () => undefined,
      showOutput: (output) => shown.push(output),
      askUser: async () => null,
    }
    const prepared = await tool.prepare(tool.input.parse(input), context)
    return {
      ...prepared,
      shown,
      shows: (text: string) => until(() => shown.at(-1)?.includes(text)),
      interrupt: (reason: Interruption) => controller.abort(reason),
      async run() {
        const output = await prepared.run(unrestricted)
        const jobId = output.details && 'jobId' in output.details ? output.details.jobId : undefined
        return { ...output, text: output.content as string, jobId: jobId ?? '' }
      },
    }
  }
  const bash = async (command: string, more = {}) => (await prepare(bashTool, { command, ...more })).run()

  return {
    root,
    records,
    outputFolder,
    secrets,
    processes,
    jobs,
    onChange,
    prepare,
    bash,
    /** What a command that must succeed prints. */
    output: async (command: string, more = {}) => {
      const { text } = await bash(command, more)
      expect(text).toMatch(/\n\nExit code 0\.$/)
      return text.slice(0, text.lastIndexOf('\n\n'))
    },
    background: (command: string) => bash(command, { run_in_background: true }),
    taskOutput: async (task_id: string, more = {}) =>
      (await prepare(taskOutputTool, { task_id, ...more })).run(),
    taskStop: async (task_id: string) => (await prepare(taskStopTool, { task_id })).run(),
    at: (name: string) => path.join(root, name),
    open: (name = 'gate') => writeFileSync(path.join(root, name), ''),
    pid: (name = 'pid') => pidIn(path.join(root, name)),
  }
}
