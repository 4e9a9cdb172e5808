import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import path from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished } from 'vitest'
import { defaultChoice, type RestoreTarget } from '#contract/restores'
import { buildHosts } from '../faults/harness'
import { environmentOf, makeWorld, type World } from './engine'
import { EngineProcess } from './engine-process'
import { scratchFolder } from './folder'
import { call, type Step } from './model-server'
import { writeFiles } from './scratch'
import { bash, treeOf } from './undo'

const TEXTS = ['a.txt', 'b.txt', 'lib/c.txt', 'lib/深/d.txt', 'data/ignored.txt', '.env']
const NAMES = [...TEXTS, 'e.txt', 'new/f.txt']
/** Over the sizes up to which an ignored file, and any file, is simply copied. */
const LARGE = { 'data/large.bin': 1_100_000, 'large.bin': 21_000_000 }

const rarely = <Value>(value: fc.Arbitrary<Value>, oneIn: number) =>
  fc.oneof({ arbitrary: fc.constant(null), weight: oneIn - 1 }, { arbitrary: value, weight: 1 })
const name = fc.constantFrom(...NAMES)

export const hardCases = fc.record({
  steps: fc.array(
    fc.record({
      kind: fc.constantFrom('sed', 'append', 'overwrite', 'mv', 'rm', 'rm-r', 'nothing'),
      file: name,
      other: name,
      saves: fc.array(name, { maxLength: 2 }),
      second: rarely(fc.record({ by: fc.constantFrom('Write', 'Bash'), file: name }), 10),
    }),
    { minLength: 1, maxLength: 2 },
  ),
  large: rarely(
    fc.record({
      file: fc.oneof(
        { arbitrary: fc.constant('data/large.bin'), weight: 7 },
        { arbitrary: fc.constant('large.bin'), weight: 1 },
      ),
      command: fc.constantFrom('rm FILE', 'mv FILE moved.bin', 'echo short > FILE', 'echo more >> FILE'),
    }),
    6,
  ),
  kill: rarely(fc.constant(true), 12),
  move: rarely(fc.constant(true), 12),
})
type Case = typeof hardCases extends fc.Arbitrary<infer Value> ? Value : never
type Move = Case['steps'][number]

/** A case that a short run would hardly draw. */
export const ALL_AT_ONCE: Case = {
  steps: [
    {
      kind: 'rm-r',
      file: 'lib/c.txt',
      other: 'a.txt',
      saves: ['a.txt', 'new/f.txt'],
      second: { by: 'Write', file: 'b.txt' },
    },
  ],
  large: { file: 'large.bin', command: 'rm FILE' },
  kill: true,
  move: true,
}

function linesIn(tree: Record<string, string>): string[] {
  return Object.entries(tree).flatMap(([file, text]) =>
    file.endsWith('.bin') ? [] : (text.match(/<[^>]+>/g) ?? []),
  )
}

/** The command, and the files that it may write. */
function describe({ kind, file, other }: Move, line: string): [command: string, files: string[]] {
  const folder = file.startsWith('data/') ? 'data' : 'lib'
  const commands: Record<Move['kind'], [string, string[]]> = {
    sed: [`sed -i.bak '2s/.*/${line}/' ${file} && rm ${file}.bak`, [file]],
    append: [`echo '${line}' >> ${file}`, [file]],
    overwrite: [`echo '${line}' > ${file}`, [file]],
    mv: [`mkdir -p ${path.dirname(other)}; mv ${file} ${other}`, [file, other]],
    rm: [`rm ${file}`, [file]],
    'rm-r': [`rm -r ${folder}`, NAMES.filter((one) => one.startsWith(`${folder}/`))],
    nothing: ['true', []],
  }
  return commands[kind]
}

/** One project and two Coppice processes, which all cases share so that each is cheap. */
export class HardProject {
  readonly #world: World
  readonly #built: string
  /** A command writes to the first pipe when it has done its work, and then waits on the second. */
  readonly #pipes: [reached: string, goOn: string]
  #engines: (EngineProcess | undefined)[] = []
  #root: string
  #count = 0

  private constructor(world: World, built: string) {
    this.#world = world
    this.#built = built
    this.#root = path.join(world.root, 'project')
    this.#pipes = [path.join(built, 'reached'), path.join(built, 'go-on')]
    execFileSync('mkfifo', this.#pipes)
    onTestFinished(async () => {
      for (const engine of this.#engines) await engine?.quit()
    })
  }

  static async start(): Promise<HardProject> {
    const built = scratchFolder()
    await buildHosts(built, { engine: 'tests/faults/engine-host.ts' })
    return new HardProject(await makeWorld({ 'project/.gitignore': 'data/\n.env\n' }), built)
  }

  async check(one: Case): Promise<void> {
    const start = this.#reset(one)
    const { id: sessionId } = await this.#engine(0).invoke('session.create', { root: this.#root })
    const { isTangled, othersFiles } = await this.#play(one, sessionId)
    if (one.move) await this.#moveFolder()

    const at = { root: this.#root, sessionId }
    const engine = this.#engine(0)
    const restore = async (target: RestoreTarget, ticksAll = false) => {
      const preview = await engine.invoke('restore.preview', { ...at, target })
      if (!preview) return treeOf(at.root)
      // An ignored folder that is made again after its deletion is named as new, and loses nothing.
      expect(preview.gaps.filter(({ reason, lost }) => lost || reason !== 'ignored-folder')).toEqual([])
      const all = {
        items: preview.items.map(({ id }) => id),
        overwrite: preview.items.map(({ version }) => version),
      }
      await engine.invoke('restore.apply', { ...at, ...defaultChoice(preview), ...(ticksAll && all) })
      return treeOf(at.root)
    }
    // Subscribing is what opens a session for writing, and so recovers it.
    const { transcript } = await engine.invoke('session.subscribe', at)
    const turn = { kind: 'turn', turn: transcript.order[0] } as const
    const end = treeOf(at.root)
    const isStartFile = (file: string) => !start[file]!.startsWith('folder') && !othersFiles.has(file)
    const differing = (tree: Record<string, string>) =>
      Object.keys(start).filter((file) => isStartFile(file) && tree[file] !== start[file])

    const undone = await restore(turn)
    const othersLines = linesIn(end).filter((line) => line.startsWith('<other'))
    expect(linesIn(undone), 'the work of others stays').toEqual(expect.arrayContaining(othersLines))
    if (!isTangled) {
      expect(differing(undone), 'one undo is enough').toEqual([])
      expect(linesIn(undone).filter((line) => line.startsWith('<agent'))).toEqual([])
    }
    expect(await restore({ kind: 'redo' }), 'redo is exact').toEqual(end)

    if (isTangled) {
      const forced = await restore(turn, true)
      expect(linesIn(forced), 'nothing is lost').toEqual(expect.arrayContaining(linesIn(start)))
      expect(differing(forced).filter((file) => file.endsWith('.bin'))).toEqual([])
      expect(await restore({ kind: 'redo' }), 'redo is exact').toEqual(end)
    }
    await engine.invoke('session.delete', at)
  }

  #engine(position: number): EngineProcess {
    return (this.#engines[position] ??= new EngineProcess(this.#built, environmentOf(this.#world)))
  }

  #reset({ large }: Case): Record<string, string> {
    for (const entry of readdirSync(this.#root).filter((other) => other !== '.gitignore'))
      rmSync(path.join(this.#root, entry), { recursive: true })
    for (const file of TEXTS)
      writeFiles(this.#root, { [file]: [1, 2, 3, 4, 5].map((line) => `<${file} ${line}>\n`).join('') })
    if (large) writeFiles(this.#root, { [large.file]: Buffer.alloc(LARGE[large.file], `${++this.#count}\0`) })
    return treeOf(this.#root)
  }

  #withNewLine(file: string): string {
    const full = path.join(this.#root, file)
    return `${existsSync(full) ? readFileSync(full, 'utf8') : ''}<other ${++this.#count}>\n`
  }

  async #play({ steps, large, kill }: Case, sessionId: string) {
    const { model } = this.#world
    const [reached, goOn] = this.#pipes
    const [agentsFiles, othersFiles] = [new Set<string>(), new Set<string>()]
    let hasSecondCommand = false
    const planned = steps.map((move, position) => {
      const [command, files] = describe(move, `<agent ${++this.#count}>`)
      const first = large && position === 0 ? `${large.command.replace('FILE', large.file)}; ` : ''
      return { move, files, step: bash(`${first}${command}; echo > ${reached}; read _ < ${goOn}`) }
    })

    model.script(planned[0]!.step)
    const running = this.#engine(0).run({ root: this.#root, sessionId }, 'Go')
    for (const [position, { move, files }] of planned.entries()) {
      await readFile(reached)
      for (const file of files) agentsFiles.add(file)
      // Nothing can tell a save from the write that the command has just made to the same file.
      for (const file of move.saves.filter((saved) => !files.includes(saved))) {
        writeFiles(this.#root, { [file]: this.#withNewLine(file) })
        othersFiles.add(file)
      }
      const next = planned[position + 1]?.step
      const isKilled = kill && !next
      // Only a living process hears of another's write to the same file.
      if (move.second && !(isKilled && files.includes(move.second.file))) {
        await this.#writeInSecondProcess(move.second)
        othersFiles.add(move.second.file)
        hasSecondCommand ||= move.second.by === 'Bash'
      }
      if (isKilled) await this.#killFirstProcess()
      else {
        model.script(next ?? { text: 'Done.' })
        await writeFile(goOn, '\n')
      }
    }
    await running
    return {
      othersFiles,
      isTangled: hasSecondCommand || [...othersFiles].some((file) => agentsFiles.has(file)),
    }
  }

  async #writeInSecondProcess({ by, file }: NonNullable<Move['second']>): Promise<void> {
    const [engine, root] = [this.#engine(1), this.#root]
    const step: Step =
      by === 'Bash'
        ? bash(`echo '<other ${++this.#count}>' >> ${file}`)
        : {
            calls: [
              call('Read', { file_path: file }),
              call('Write', { file_path: file, content: this.#withNewLine(file) }),
            ],
          }
    this.#world.model.script(step, { text: 'Done.' })
    const at = { root, sessionId: (await engine.invoke('session.create', { root })).id }
    await engine.run(at, 'Go')
    await engine.invoke('session.delete', at)
  }

  async #killFirstProcess(): Promise<void> {
    await this.#engines.shift()!.kill()
    // The shell may have outlived it, and must not take the next case's turn on the pipe.
    for (const pipe of this.#pipes) rmSync(pipe)
    execFileSync('mkfifo', this.#pipes)
  }

  async #moveFolder(): Promise<void> {
    for (const engine of this.#engines) await engine?.closeProject(this.#root)
    const moved = path.join(this.#world.root, `项目 ${++this.#count}`)
    renameSync(this.#root, moved)
    this.#root = moved
  }
}
