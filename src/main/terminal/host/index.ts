import { Socket } from 'node:net'
import { errorMessage } from '#contract/errors'
import { type HostReport, type HostRequest, onMessage, sendMessage, type ShellLaunch } from '../protocol'
import { Screen } from './screen'
import { Shell } from './shell'

/** Undoes what a program may have left on: attributes and modes, the mouse, and the other screen. */
const RESET = '\x1b[?1047l\x1b[?1000l\x1b[?1006l\x1b[!p\r\n'
const HIDE_CURSOR = '\x1b[?25l'

const requests = new Socket({ fd: 3, readable: true, writable: false })
const reports = new Socket({ fd: 4, readable: false, writable: true })
const report = (message: HostReport): void => sendMessage(reports, message)

let shell: Shell | undefined
const screen = new Screen({
  onOutput: (view, data) => report({ type: 'output', view, data }),
  onReply: (data) => shell?.write(data),
  onBehind: (isBehind) => shell?.hold(isBehind),
})

async function start(launch: ShellLaunch): Promise<void> {
  if (shell) screen.write(RESET)
  try {
    shell = await Shell.start(launch, screen.size, {
      onOutput: (data) => screen.write(data),
      onExit: (code) => {
        screen.write(HIDE_CURSOR)
        report({ type: 'exited', code })
      },
    })
    report({ type: 'started' })
  } catch (error) {
    report({ type: 'failed', reason: errorMessage(error) })
  }
}

onMessage<HostRequest>(requests, (request) => {
  switch (request.type) {
    case 'start':
      return void start(request.shell)
    case 'show':
      screen.resize(request.size)
      screen.show(request.view)
      return shell?.resize(request.size)
    case 'hide':
      return screen.hide(request.view)
    case 'acknowledge':
      return screen.acknowledge(request.view, request.characters)
    case 'resize':
      screen.resize(request.size)
      return shell?.resize(request.size)
    case 'write':
      return shell?.write(request.data, request.isBinary)
  }
})

// The app has gone. Exiting closes the PTY, which sends the shell SIGHUP.
const exit = (): void => void process.kill(process.pid, 'SIGKILL')
requests.on('close', exit).on('error', exit)
reports.on('error', exit)
