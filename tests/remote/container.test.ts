import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { startLocalEngine } from '../../src/main/engine/local'
import { connectHost } from '../../src/main/remote/connect'
import { startCoppice } from '../support/command-line'
import { commandsFor } from '../support/commands'
import { canRunContainers, IMAGE, startPodman } from '../support/containers'
import { environmentOf, KEY, makeWorld, type World } from '../support/engine'
import { scratchFolder } from '../support/folder'
import { read } from '../support/merging'
import { call, lastResult } from '../support/model-server'
import { commitAll, git } from '../support/repository'
import { writeFiles } from '../support/scratch'
import { bash, done } from '../support/steps'

// The app's folder is found from the built file's place, and these tests load the source.
vi.mock('../../src/main/remote/install/bundle', async (load) => ({
  ...(await load<object>()),
  APP_FOLDER: path.resolve(import.meta.dirname, '../..'),
}))

const PROJECT = {
  'add.sh': 'echo $(($1 - $2))\n',
  'check.sh': '[ "$(sh add.sh 2 3)" = 5 ] || { echo "2 + 3 is not 5"; exit 1; }\n',
}
const FIX = [
  bash('sh check.sh | tail -5'),
  { calls: [call('Read', { file_path: 'add.sh' })] },
  { calls: [call('Edit', { file_path: 'add.sh', old_string: '$1 - $2', new_string: '$1 + $2' })] },
  done,
]
const EDITS = ['--trust', '--permission-mode', 'acceptEdits', '--allowedTools', 'Bash']

describe.skipIf(!canRunContainers)('with a real Podman, which needs root, runc and debootstrap', () => {
  let engine: Awaited<ReturnType<typeof startPodman>>
  beforeAll(async () => void (engine = await startPodman()))
  afterAll(() => engine?.close())

  async function makeProject(files: Record<string, string> = {}) {
    const world = { ...(await makeWorld({ ...PROJECT, ...files })), variables: engine.variables }
    commitAll(world.root)
    git(world.root, 'config', 'user.name', 'Mei')
    git(world.root, 'config', 'user.email', 'mei@example.com')
    return world
  }

  function coppice(world: World, ...args: string[]) {
    return startCoppice(['-p', ...args], { cwd: world.root, env: environmentOf(world) }).finished
  }

  async function succeed(world: World, ...args: string[]) {
    const run = await coppice(world, ...args)
    expect(run.code, run.stderr).toBe(0)
    return run
  }

  const startContainer = (name: string, ...options: string[]) =>
    engine.podman('run', '--detach', '--name', name, ...options, IMAGE, 'sleep', 'infinity')

  /** Merges the project's one worktree there, as the window would. */
  async function mergeIn(host: string, world: World) {
    const environment = environmentOf(world)
    const local = startLocalEngine({ environment, unattended: true, loginShell: false })
    const { link, folder } = await connectHost(host, { environment, local, unattended: true })
    onTestFinished(() => local.close())
    const commands = commandsFor(link)
    await commands['project.open']({ path: folder, options: { trust: true } })
    const [, made, ...others] = (await commands['worktree.list']({ root: folder })).worktrees
    expect(others).toEqual([])
    const { root } = made!
    const state = await commands['merge.state']({ root })
    const token = state.kind === 'preview' ? state.preview.token : expect.unreachable(state.kind)
    await commands['merge.run']({ root, token, goal: 'land', method: 'merge', message: 'Add' })
    await link.close()
  }

  test('the main job, an undo and a worktree merge, in a container without Node or a network', async () => {
    const world = await makeProject()
    const { root, model } = world
    const outside = path.join(scratchFolder(), 'outside')
    git(root, 'worktree', 'add', '-q', '-b', 'outside', outside)
    await startContainer('web', '--volume', `${root}:/app`, '--workdir', '/app')
    const inWeb = (...args: string[]) => succeed(world, '--container', 'web', ...EDITS, ...args)

    model.script(...FIX)
    const job = await inWeb('--until', 'sh check.sh', '--output-format', 'json', 'Fix the sum')
    expect(JSON.parse(job.stdout).verdict.status).toBe('passed')
    expect(job.stderr).toContain('The container is the boundary')
    expect(lastResult(model.requests[1]!)).toContain('2 + 3 is not 5')
    expect(read(root, 'add.sh')).toContain('$1 + $2')

    await inWeb('-c', '/undo')
    expect(read(root, 'add.sh')).toBe(PROJECT['add.sh'])
    expect((await inWeb('/status')).stdout).toContain('The container is the boundary')
    model.script({ calls: [call('get_time')], undeclared: true })
    expect((await coppice(world, '--container', 'web', '/doctor')).stdout).toMatch(
      /ok +Sandbox: The container is/,
    )

    model.script(bash('git gc -q --prune=now && git worktree prune'), ...FIX)
    await inWeb('-w', 'fix', 'Fix the sum')
    expect(git(outside, 'branch', '--show-current')).toBe('outside\n')
    git(root, 'worktree', 'prune')
    await mergeIn('container:web', world)
    expect(read(root, 'add.sh')).toContain('$1 + $2')
    expect(git(root, 'status', '--porcelain')).toBe('')

    const search = `grep -rls ${KEY.slice(0, -1)}[${KEY.at(-1)}] /root /tmp /var/tmp /app /proc/[0-9]*/environ; true`
    expect(await engine.podman('exec', 'web', 'sh', '-c', search)).toBe('')
  })

  test('containers that cannot be used say why', async () => {
    const world = await makeProject()
    const errorIn = async (name: string) => {
      const { code, stderr } = await coppice(world, '--container', name, 'Go')
      expect(code).toBe(1)
      return stderr
    }
    expect(await errorIn('nosuch')).toContain('There is no container called nosuch')
    await engine.podman('create', '--name', 'stopped', IMAGE, 'true')
    expect(await errorIn('stopped')).toContain('podman start stopped')
    await startContainer('frozen', '--read-only')
    expect(await errorIn('frozen')).toContain('/root on the container frozen cannot be written')

    await startContainer('small')
    await engine.podman('exec', 'small', 'sh', '-c', 'rm /usr/bin/getconf && touch /lib/ld-musl-x86_64.so.1')
    expect(await errorIn('small')).toContain('apk add nodejs')
    await engine.podman('exec', 'small', 'rm', '/usr/bin/sh')
    expect(await errorIn('small')).toContain('has no sh')
  })

  test("a container's own user works there", async () => {
    const world = await makeProject()
    await startContainer('plain', '--user', 'dev', '--env', 'PATH=/opt/venv/bin:/usr/bin')
    world.model.script(bash('echo "$(id -un) $PWD $PATH"'), done)
    await succeed(world, '--container', 'plain', ...EDITS, 'Who are you?')
    expect(lastResult(world.model.requests[1]!)).toMatch(/^dev \/home\/dev .*\/opt\/venv\/bin:\/usr\/bin/)
  })

  test("a worktree's dev container is built once trusted, and git works in it", async () => {
    const config = {
      build: { dockerfile: 'Dockerfile' },
      initializeCommand: 'env > "$HOME/initialized"',
      // It runs once for each user, and git refuses a folder that another user owns.
      postCreateCommand: '[ "$(id -u)" != 0 ] || git worktree prune',
      remoteEnv: { GREETING: "it's ${containerWorkspaceFolderBasename}", LEAK: '${localEnv:OPENAI_API_KEY}' },
    }
    const main = await makeProject({
      '.devcontainer/devcontainer.json': JSON.stringify(config),
      '.devcontainer/Dockerfile': `FROM ${IMAGE}\nRUN echo 'export PROFILE=read' >> /etc/profile\n`,
    })
    const world = { ...main, root: path.join(scratchFolder(), 'feature') }
    const { root, home, model } = world
    git(main.root, 'worktree', 'add', '-q', '-b', 'feature', root)
    const initialized = path.join(home, 'initialized')

    const refused = await coppice(world, '--container', '.', 'Go')
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('runs this command on this computer'),
    })
    expect(existsSync(initialized)).toBe(false)

    model.script(bash('echo "$PWD $GREETING $PROFILE [$LEAK]"; git branch --show-current'), done)
    const first = await succeed(world, '--container', '.', ...EDITS, 'Where are you?')
    expect(first.stderr).toContain('Running the postCreateCommand')
    expect(lastResult(model.requests[1]!)).toContain("/workspaces/feature it's feature read []\nfeature")
    expect(readFileSync(initialized, 'utf8')).not.toContain(KEY)

    model.script(...FIX)
    await succeed(
      world,
      '--container',
      '.devcontainer/devcontainer.json',
      ...EDITS,
      '-w',
      'fix',
      'Fix the sum',
    )
    git(main.root, 'worktree', 'prune')
    await mergeIn(`devcontainer:${root}`, world)
    expect(read(root, 'add.sh')).toContain('$1 + $2')
    expect(git(root, 'status', '--porcelain')).toBe('')
    expect(read(main.root, 'add.sh')).toBe(PROJECT['add.sh'])

    writeFileSync(initialized, 'not run')
    const changed = { ...config, remoteUser: 'dev' }
    writeFiles(root, { '.devcontainer/devcontainer.json': JSON.stringify(changed) })
    const again = await coppice(world, '--container', '.', '--trust', 'Go')
    expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('--trust-devcontainer') })
    expect(readFileSync(initialized, 'utf8')).toBe('not run')

    const asDev = await succeed(
      world,
      '--container',
      '.',
      '--trust-devcontainer',
      '--cwd',
      '~',
      '!id -un; pwd',
    )
    expect(asDev.stdout).toContain('dev\n/home/dev')
    expect(asDev.stderr).toContain('older than its configuration')
  })
})
