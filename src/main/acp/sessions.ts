import { randomUUID } from 'node:crypto'
import path from 'node:path'
import {
  type ListSessionsResponse,
  type LoadSessionResponse,
  type McpServer,
  type NewSessionRequest,
  type NewSessionResponse,
  RequestError,
  type ResumeSessionRequest,
  type SessionInfo,
} from '@agentclientprotocol/sdk'
import type { ProjectStatus } from '#contract/app-state'
import { session as sessionSchema } from '#contract/command'
import type { EngineClient } from '#contract/engine-client'
import { CommandError } from '#contract/errors'
import type { Launch, RunOptions } from '#contract/launch'
import { UsageError } from '../cli/messages'
import { Editor, type Peer } from './editor'
import { EditorSession } from './session'
import { Trust } from './trust'

/** A server as `.mcp.json` would define it. */
function toServerEntry(server: McpServer): Record<string, unknown> {
  const toRecord = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
  return 'url' in server
    ? { type: server.type, url: server.url, headers: toRecord(server.headers) }
    : { command: server.command, args: server.args, env: toRecord(server.env) }
}

/** The folders and sessions that the editor has opened. */
export class EditorSessions {
  readonly #sessions = new Map<string, EditorSession>()
  /** The editor's MCP servers for each folder. A folder's sessions share them, so a new session takes none away. */
  readonly #folders = new Map<string, RunOptions['mcpServers']>()
  readonly #trust: Trust

  constructor(
    private readonly engine: EngineClient,
    private readonly launch: Launch,
  ) {
    this.#trust = new Trust(engine)
    engine.onEvent((event) => this.#sessions.forEach((session) => session.receive(event)))
  }

  get(sessionId: string): EditorSession {
    const session = this.#sessions.get(sessionId)
    if (!session) throw RequestError.sessionNotFound(sessionId)
    return session
  }

  async create({ cwd, mcpServers }: NewSessionRequest, peer: Peer): Promise<NewSessionResponse> {
    const { root } = await this.#openFolder(cwd, mcpServers)
    const sessionId = randomUUID()
    const session = this.#add(new Editor(peer, sessionId, cwd, root))
    return { sessionId, ...(await session.introduce()) }
  }

  async load(
    { cwd, sessionId, mcpServers }: ResumeSessionRequest,
    peer: Peer,
    history: 'replay' | 'skip',
  ): Promise<LoadSessionResponse> {
    if (!sessionSchema.shape.sessionId.safeParse(sessionId).success)
      throw RequestError.sessionNotFound(sessionId)
    const { root } = await this.#openFolder(cwd, mcpServers)
    const open = this.#sessions.get(sessionId)
    if (open && open.at.root !== root) throw RequestError.sessionNotFound(sessionId)
    const session = open ?? this.#add(new Editor(peer, sessionId, cwd, root))
    try {
      if (!open || open.isStarted) await session.load(history)
      return await session.introduce()
    } catch (error) {
      if (!open) this.#sessions.delete(sessionId)
      const isMissing = error instanceof CommandError && error.code === 'session-missing'
      throw isMissing ? RequestError.sessionNotFound(sessionId) : error
    }
  }

  /** Without a folder: those that the editor has opened, and the one that it started Coppice in. */
  async list(cwd?: string | null): Promise<ListSessionsResponse> {
    const sessions = new Map<string, SessionInfo & { updatedAt: string }>()
    for (const folder of cwd ? [cwd] : [process.cwd(), ...this.#folders.keys()]) {
      const { root, trusted } = await this.#openFolder(folder)
      for (const { id, title, updatedAt } of trusted
        ? await this.engine.invoke('session.list', { root })
        : [])
        if (title)
          sessions.set(id, {
            sessionId: id,
            cwd: folder,
            title,
            updatedAt: new Date(updatedAt).toISOString(),
          })
    }
    return {
      sessions: [...sessions.values()].sort((one, other) => other.updatedAt.localeCompare(one.updatedAt)),
    }
  }

  async close(sessionId: string): Promise<void> {
    await this.get(sessionId).close()
    this.#sessions.delete(sessionId)
  }

  #add(editor: Editor): EditorSession {
    const session = new EditorSession(this.engine, editor, this.launch, this.#trust)
    this.#sessions.set(editor.sessionId, session)
    return session
  }

  async #openFolder(cwd: string, servers: McpServer[] = []): Promise<ProjectStatus> {
    if (!path.isAbsolute(cwd)) throw new UsageError(`Give the folder as an absolute path, not as ${cwd}.`)
    const status = await this.engine.invoke('project.open', { path: cwd, options: this.launch.options })
    const mcpServers = {
      ...this.#folders.get(cwd),
      ...Object.fromEntries(servers.map((server) => [server.name, toServerEntry(server)])),
    }
    this.#folders.set(cwd, mcpServers)
    if (servers.length > 0) await this.engine.invoke('project.open', { path: cwd, options: { mcpServers } })
    return status
  }
}
