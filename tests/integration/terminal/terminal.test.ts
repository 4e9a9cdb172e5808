import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { engineCommands as contract } from '#contract/commands'
import { MAX_TERMINALS } from '#contract/terminal-commands'
import { mentionedPaths } from '../../../src/main/sessions/context/mentions'
import { identify } from '../../../src/main/system/process/process-identity'
import { Processes } from '../../../src/main/system/process/processes'
import { KEY, makeWorld, startEngine, until } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { commitAll } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { done } from '../../support/steps'

type Started = Awaited<ReturnType<typeof startEngine>>

const isRunning = async (pid: number) => (await identify(pid)) !== null

async function openTerminal({ commands, events }: Started, root: string) {
  const at = { root, id: (await commands['terminal.open']({ root })).id }
  const type = async (data: string) => commands['terminal.write']({ ...at, data })
  async function show() {
    const view = { ...at, view: randomUUID() }
    await commands['terminal.show']({ ...view, size: { cols: 200, rows: 24 } })
    const text = () =>
      events
        .map((event) => (event.type === 'terminal-output' && event.view === view.view ? event.data : ''))
        .join('')
    let drawn = 0
    return {
      text,
      hide: async () => commands['terminal.hide'](view),
      /** Acknowledges output, as the window does, until it matches. */
      see: (pattern: RegExp) =>
        until(() => {
          const all = text()
          void commands['terminal.acknowledge']({ ...view, characters: all.length - drawn })
          drawn = all.length
          return pattern.exec(all.slice(-20_000))
        }),
    }
  }
  const summary = () =>
    events
      .flatMap((event) => (event.type === 'terminals-changed' ? event.terminals : []))
      .findLast(({ id }) => id === at.id)
  return { at, type, show, summary }
}

async function start(variables: Record<string, string> = {}) {
  const world = { ...(await makeWorld({ 'a.txt': 'one\n' })), variables }
  const started = await startEngine(world)
  const terminal = await openTerminal(started, world.root)
  const written = (name: string) => until(() => existsSync(path.join(world.root, name)))
  return { ...world, ...started, ...terminal, started, written, view: await terminal.show() }
}

describe.skipIf(process.platform === 'win32')('a terminal', () => {
  test('is a real PTY in the folder, with the environment of the user and nothing of the app', async () => {
    const { type, view, root, commands, at } = await start({
      ELECTRON_RUN_AS_NODE: '1',
      PAGER: 'most',
      TMUX: 'x',
    })
    await type(
      'echo "<$PWD|$TERM|$PAGER|$GIT_EDITOR$ELECTRON_RUN_AS_NODE$OPENAI_API_KEY$TMUX|$(stty size)>"\r',
    )
    expect((await view.see(/<(\/.*)>/))[1]).toBe(`${root}|xterm-256color|most||24 200`)
    await commands['terminal.resize']({ ...at, size: { cols: 91, rows: 17 } })
    await type('stty size\r')
    await view.see(/17 91/)
  })

  test.runIf(process.platform === 'linux')(
    'is not left open in the programs that the app starts',
    async () => {
      await start()
      expect(execFileSync('ls', ['-l', '/proc/self/fd/'], { encoding: 'utf8' })).not.toContain('ptmx')
    },
  )

  test('in a worktree has its folder and ports, and ends when that is archived', async () => {
    const world = await makeWorld({ 'a.txt': 'one\n' })
    commitAll(world.root)
    const started = await startEngine(world)
    world.model.script(done)
    const { at } = await started.open()
    const [session] = await started.commands['worktree.start']({ ...at, text: 'Look', models: [null] })
    const { root } = session!
    const terminal = await openTerminal(started, root)
    const view = await terminal.show()
    await terminal.type('echo "<$$ $PORT $COPPICE_PORT $PWD>"\r')
    const [, pid, folder] = await view.see(/<(\d+) \d+ \d+ (.*)>/)
    expect(folder).toBe(root)
    expect(await started.commands['terminal.list']({ root: world.root })).toEqual([])
    await started.commands['worktree.archive']({ root })
    expect(await isRunning(Number(pid))).toBe(false)
  })

  test('keeps characters that arrive in pieces whole', async () => {
    const { type, view } = await start()
    await type(
      String.raw`printf '<\344\270'; sleep 0.1; printf '\255%s\360\237'  文; sleep 0.1; printf '\230\200>'` +
        '\r',
    )
    await view.see(/<中文😀>/)
  })

  test('sends nothing while hidden, answers programs itself, and redraws its scrollback and modes', async () => {
    const { type, view, show, written } = await start()
    await view.hide()
    await type(
      String.raw`seq 100; printf '\e[6n'; read -sdR; printf '\e[?1049h\e[?1006hedit%s' or; touch ready; read` +
        '\r',
    )
    await written('ready')
    const again = await show()
    await again.see(/\r\n2\r\n3\r\n[^]*\[\?1049h[^]*editor/)
    await again.see(/\[\?1006h/)
    expect(view.text()).not.toContain('seq')
  })

  test('holds a flood back until it is drawn, and Ctrl+C ends it', async () => {
    const { type, view, show, root } = await start()
    await type('seq 1000000000; touch finished\r')
    await until(() => view.text().length > 128 * 1024)
    await new Promise((resolve) => setTimeout(resolve, 200))
    expect(view.text().length).toBeLessThan(400 * 1024)
    await view.see(/\n1\d{5}\r/)
    await type('\x03')
    await view.see(/\^C[^]*[$#] $/)
    await type('echo back$((1+1))\r')
    await view.see(/back2/)
    expect(existsSync(path.join(root, 'finished'))).toBe(false)
    const again = await show()
    await again.see(/back2/)
    expect(again.text().length).toBeLessThan(60_000)
  })

  test('takes a long paste whole while the program echoes it', async () => {
    const { type, view, root } = await start()
    const pasted = '一行 of text\n'.repeat(15_000)
    await type('echo go$((1+1)); tee pasted; echo end$((1+1))\r')
    await view.see(/go2/)
    await type(`${pasted}\x04`)
    await view.see(/end2/)
    expect(readFileSync(path.join(root, 'pasted'), 'utf8')).toBe(pasted)
  })

  test('says that its shell exited, and restarts with its scrollback, or empty if its process died', async () => {
    const { type, view, show, summary, commands, at } = await start()
    await type('echo last$((1+1)); exit 3\r')
    expect(await until(() => summary()?.exit)).toEqual({ code: 3 })
    await Promise.all([commands['terminal.restart'](at), commands['terminal.restart'](at)])
    expect(summary()).toMatchObject({ shell: 'bash', starts: 2, exit: null })
    await view.see(/last2/)
    await (await show()).see(/last2/)

    await type('kill -9 $PPID\r')
    expect(await until(() => summary()?.exit)).toEqual({ code: null })
    await commands['terminal.restart'](at)
    await type('echo new$((1+1))\r')
    await (await show()).see(/new2/)
  })

  test('ends with all that it started when the project closes', async () => {
    const { type, view, engine, root } = await start()
    await type(
      `(nohup sh -c 'trap "" TERM; echo "<$$ $0>" > /dev/tty; sleep 600' $$ > /dev/null &); sleep 600\r`,
    )
    const pids = (await view.see(/<(\d+) (\d+)>/)).slice(1).map(Number)
    await engine.projects.close(root)
    expect(await Promise.all(pids.map(isRunning))).toEqual([false, false])
  })

  test('what it left behind in a crash is ended at the next start', async () => {
    const { type, view, home, summary } = await start()
    await type(`nohup sleep 600 > /dev/null 2>&1 & echo "<$!>"\r`)
    const pid = Number((await view.see(/<(\d+)>/))[1])
    // The record as a crash leaves it: its owner is gone.
    const folder = path.join(home, '.costrict/coppice/processes')
    const record = JSON.parse(execFileSync('sh', ['-c', 'cat *.json'], { cwd: folder, encoding: 'utf8' }))
    const records = scratchFolder({
      'dead.json': JSON.stringify({
        ...record,
        processes: [],
        owner: { pid: process.pid, started: 'before' },
      }),
    })
    await type('kill -9 $PPID\r')
    await until(() => summary()?.exit)
    expect(await isRunning(pid)).toBe(true)
    await new Processes(records).endOrphans()
    expect(await isRunning(pid)).toBe(false)
  })

  test('is refused over the limit, without trust and in a folder that is gone', async () => {
    const { commands, engine, root, at } = await start({ SHELL: '/no/such/shell' })
    const more = await Promise.allSettled(
      Array.from({ length: MAX_TERMINALS }, async () => commands['terminal.open']({ root })),
    )
    expect(more.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'terminal-limit' } },
    ])
    await commands['terminal.close'](at)
    expect((await commands['terminal.list']({ root })).map(({ number }) => number)).toEqual([2, 3, 4, 5, 6])
    rmSync(root, { recursive: true })
    await expect(commands['terminal.open']({ root })).rejects.toMatchObject({ code: 'folder-missing' })

    const stranger = scratchFolder()
    await engine.projects.open(stranger)
    await expect(async () => commands['terminal.open']({ root: stranger })).rejects.toMatchObject({
      code: 'untrusted',
    })
  })
})

test('the last output of a host that dies keeps a character that came in two pieces', async () => {
  const { HostProcess } = await import('../../../src/main/terminal/host-process')
  const processes = new Processes(scratchFolder())
  const start = vi.spyOn(processes, 'start')
  const shell = { file: 'sh', args: [], cwd: scratchFolder(), environment: {} }
  const host = await HostProcess.launch(processes, shell, { onOutput() {}, onExit() {} })
  const tree = await start.mock.results[0]?.value
  for (const byte of Buffer.from('找不到模块')) tree.outputs[0].push(Buffer.of(byte))
  for (const { pid } of await tree.list()) process.kill(pid, 'SIGKILL')
  await expect(host.startShell(shell)).rejects.toMatchObject({ detail: '找不到模块' })
  await host.end()
})

test('sizes and input from the page are checked', () => {
  const at = { root: '/a', id: randomUUID() }
  for (const cols of [0, 1.5, 1e6, NaN, '80']) {
    expect(contract['terminal.resize'].input.safeParse({ ...at, size: { cols, rows: 24 } }).success).toBe(
      false,
    )
  }
  expect(contract['terminal.write'].input.safeParse({ ...at, data: 'x'.repeat(1_000_001) }).success).toBe(
    false,
  )
})

test('a selection cannot close its fence, show a key or attach a file', async () => {
  const world = await makeWorld()
  writeFiles(world.root, { '.env': 'A=1', 'my notes.txt': '' })
  const started = await startEngine(world)
  world.model.script(done)
  await (await started.open()).run()
  const text = `\r\n${KEY}\r\n\`\`\`\`\nsee @.env, @"my notes.txt" and @types/node\n\n`
  const quote = await started.commands['terminal.quote']({ root: world.root, text })
  expect(quote).toBe('`````terminal\n[key hidden]\n````\nsee @.env, @"my notes.txt" and @types/node\n`````')
  expect(mentionedPaths(`Why?\n${quote}\nSee @a.ts`)).toEqual(['a.ts'])
})
