// Starts llama.cpp and Ollama on a tiny model, with their default settings.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdir, readFile, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

const START_MS = 60_000
const CALL = '{"name": "Read", "arguments": {"file_path": "hello.txt"}}'

export class Servers {
  #started = []

  /** `folder` holds the models, and is the servers' home. */
  constructor(folder) {
    this.options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } }
  }

  async makeModels() {
    const { cwd } = this.options
    const docs = path.resolve(import.meta.dirname, '../../docs')
    const pages = (await readdir(docs)).filter((name) => name.endsWith('.md'))
    const corpus = await Promise.all(pages.map((name) => readFile(path.join(docs, name), 'utf8')))
    await writeFile(path.join(cwd, 'corpus.txt'), corpus)
    const generator = path.join(import.meta.dirname, 'tiny-gguf.mjs')
    const flags = ['--corpus', 'corpus.txt', '--call', CALL, '--mmproj', 'eye.gguf']
    await this.#run(process.execPath, generator, 'call.gguf', ...flags)
    const modelfile = await readFile(path.join(import.meta.dirname, 'Modelfile'), 'utf8')
    await writeFile(path.join(cwd, 'tiny'), modelfile)
    await writeFile(path.join(cwd, 'seeing'), modelfile.replace('\n', '\nFROM ./eye.gguf\n'))
  }

  /** One thread and short replies only save time. */
  async startLlama(port, ...flags) {
    const args = ['-m', 'call.gguf', '--port', String(port), '-t', '1', '-n', '64', ...flags]
    const server = await this.#start('llama-server', args, port, '/props')
    return { ...server, version: server.described.build_info }
  }

  async startOllama() {
    const server = await this.#start('ollama', ['serve'], 11434, '/api/version')
    for (const model of ['tiny', 'seeing']) await this.#run('ollama', 'create', model, '-f', model)
    const unload = async () => {
      const { models } = await (await fetch(`${server.url}/api/ps`)).json()
      for (const { name } of models) await this.#run('ollama', 'stop', name)
    }
    return { ...server, version: server.described.version, unload }
  }

  async stop() {
    const running = this.#started.filter((child) => child.exitCode === null && child.signalCode === null)
    await Promise.all(running.map((child) => (child.kill(), once(child, 'exit'))))
  }

  #run(program, ...args) {
    return promisify(execFile)(program, args, { ...this.options, timeout: START_MS })
  }

  async #start(program, args, port, route) {
    const child = spawn(program, args, this.options)
    this.#started.push(child)
    let log = ''
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text))
    const url = `http://127.0.0.1:${port}`
    for (const end = Date.now() + START_MS; Date.now() < end && child.exitCode === null; await sleep(100)) {
      // The connection is refused until the server listens.
      const response = await fetch(url + route).catch(() => null)
      if (response?.ok) return { url, described: await response.json(), log: () => log }
    }
    throw new Error(`${program} did not start:\n${log}`)
  }
}
