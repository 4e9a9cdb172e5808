import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import path from 'node:path'
import { pipeline } from 'node:stream'
import { expect, onTestFinished, test, vi } from 'vitest'
import { connectHost } from '../../src/main/remote/connect'
import { dialAttach, listDaemons, makeSocketFolder } from '../support/daemon'
import { KEY, makeWorld, until } from '../support/engine'
import { CHECK, claim, PROJECT, run } from '../support/goals'
import { openLink } from '../support/link'
import { startLaptop } from '../support/relay'
import { cleanEnvironment } from '../support/scratch'
import { startSshd } from '../support/sshd'
import { filesHolding, loggedEntries, logFiles } from '../support/stored'

test.each(['relayed', 'lent'])(
  'a goal is met, and each call runs once, after a cut in a command and the end of the client: key %s',
  async (key) => {
    const world = await makeWorld()
    const { model } = world
    const { local } = startLaptop(world)
    const files = Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [`shop/${name}`, text]))
    // The host has a network of its own, so the model's port is forwarded into it.
    const prepare = `socat TCP-LISTEN:${model.port},bind=127.0.0.1,fork UNIX-CONNECT:model &`
    const host = await startSshd({ files, prepare })
    onTestFinished(() => host.close())
    const forward = createServer((socket) =>
      pipeline(socket, connect(model.port, '127.0.0.1'), socket, () => {}),
    )
    await once(forward.listen(path.join(host.server, 'model')), 'listening')
    onTestFinished(() => void forward.close())
    const root = path.join(host.home, 'shop')
    const calls = () => existsSync(`${root}/calls`) && readFileSync(`${root}/calls`, 'utf8')

    async function open() {
      const environment = cleanEnvironment(world.home)
      const { link } = await connectHost('ssh:devbox', {
        environment,
        sshConfig: host.config,
        local,
        unattended: false,
      })
      onTestFinished(() => link.close())
      await link.invoke('project.open', {
        path: root,
        options: { trust: true, permissionMode: 'bypassPermissions' },
      })
      return link
    }

    const first = await open()
    if (key === 'lent') {
      const setup = await local.invoke('relay.describe', { withKeys: true })
      const loopback = await host.run(
        'echo $(cat /proc/sys/kernel/random/boot_id) $(readlink /proc/self/ns/net)',
      )
      await first.invoke('relay.update', { ...setup, lent: { ...setup.lent!, loopback: loopback.trim() } })
    }
    const at = { root, sessionId: (await first.invoke('session.create', { root })).id }
    await first.invoke('session.subscribe', at)
    model.script(
      run('echo start >> calls; until [ -e go ]; do sleep 0.05; done; echo end >> calls'),
      run('echo fix >> calls; echo right > value.txt'),
      claim,
    )
    await first.invoke('goal.start', { ...at, text: 'Fix the value', commands: [CHECK] })
    await until(calls)

    host.wire.cut()
    expect(await first.invoke('engine.runningWork', {})).toMatchObject({ turns: 1 })
    expect(host.wire.connections).toBe(2)
    host.wire.isDown = true
    host.wire.cut()
    await until(() => first.state.status === 'reconnecting')
    // With the link down, the host hears nothing of this, as when the app is killed.
    await first.detach()
    await host.write({ 'shop/go': '' })
    const logged = (type: string) =>
      logFiles(host.home)
        .flatMap(loggedEntries)
        .filter((entry) => entry.type === type)
    await until(() => logged(key === 'lent' ? 'goal-end' : 'result').length > 0)
    expect(model.requests).toHaveLength(key === 'lent' ? 3 : 1)

    host.wire.isDown = false
    const second = await open()
    const readGoal = async () => (await second.invoke('session.subscribe', at)).transcript.goal
    await vi.waitFor(async () => expect(await readGoal()).toMatchObject({ status: 'met' }), 60_000)
    expect(calls()).toBe('start\nend\nfix\n')
    expect(model.requests).toHaveLength(3)
    expect(listDaemons(path.join(host.server, 'tmp'))).toHaveLength(1)
    expect(filesHolding(host.server, KEY)).toEqual([])
  },
)

test('fifty attaches at once start one engine', async () => {
  const { home, root } = await makeWorld()
  const temporary = makeSocketFolder()
  const { dial } = dialAttach({ ...cleanEnvironment(home), TMPDIR: temporary })
  const clients = await Promise.all(Array.from({ length: 50 }, () => openLink({ dial })))
  await clients[0]!.openSession(root)
  for (const { link } of clients)
    expect(await link.invoke('project.status', { root })).toMatchObject({ trusted: true })
  expect(listDaemons(temporary)).toHaveLength(1)
})
