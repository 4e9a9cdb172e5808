import { realpath } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import {
  BLANK_STATE,
  type Box,
  type PageReport,
  type PageRequest,
  type PageState,
  type RequestVerdict,
  type Viewport,
} from '#contract/preview'
import { findLocalPort, isElsewhere, servedFiles } from '../../browser/addresses'
import type { BrowserPage, Gate, SessionRef } from '../../browser/page'
import type { Policy } from '../../permissions/policy'
import { ruleOnHost } from '../../permissions/rules/domains'
import { hiddenFromSearch } from '../../permissions/rules/path-rules'
import type { Projects } from '../../projects/projects'
import { unlessMissing } from '../../system/errors'
import { isInside } from '../../system/fs/paths'
import { logged } from '../../system/log'
import { parseHost } from '../../system/network/addresses'
import type { ServiceCaller } from '../client-services'

const MAX_PROBLEMS = 100
const MAX_PROBLEM_CHARACTERS = 500
const MAX_REFUSED = 100
/** A page asks for hundreds of parts at once, and they share one reading of the settings. */
const SHARED_MS = 500

/** What a session's permission rules let its page load. */
export class PageRules {
  #policy: Promise<Policy> | undefined

  constructor(
    private readonly projects: Projects,
    private readonly session: SessionRef,
  ) {}

  /** For a `file:` address. A page's script can read what the page loads, so `Read` rules count too. */
  async mayOpen(url: URL): Promise<boolean> {
    const spelled = fileURLToPath(url)
    const file = (await unlessMissing(realpath(spelled))) ?? spelled
    const policy = await this.#readPolicy()
    return (
      [policy.root, ...policy.folders].some((folder) => isInside(folder, file)) &&
      !hiddenFromSearch(policy)(file)
    )
  }

  /** Why the rules keep the page from a web address, if they do. */
  async findObjection(url: URL, appliesDenyRules: boolean): Promise<string | null> {
    const { root } = this.session
    const files = await servedFiles(url, root)
    if (files.length === 0 && !appliesDenyRules) return null
    const policy = await this.#readPolicy()
    const isHidden = hiddenFromSearch(policy)
    if (files.some((file) => isHidden(file))) return 'a Read rule restricts that file'
    if (!appliesDenyRules || ruleOnHost(parseHost(url), policy.rules, policy.mode) !== 'deny') return null
    const port = findLocalPort(url)
    const isOwn = port !== null && (await this.projects.get(root).servers.ports()).includes(port)
    return isOwn ? null : 'a permission rule denies that host'
  }

  #readPolicy(): Promise<Policy> {
    if (!this.#policy) setTimeout(() => (this.#policy = undefined), SHARED_MS).unref()
    return (this.#policy ??= this.projects.inSession(
      this.session,
      async ({ permissions }) => (await permissions.access()).policy,
    ))
  }
}

/** A session's page in a client's browser. It keeps what the client reports, and decides where the page may go. */
export class ClientPage implements BrowserPage {
  problems: string[] = []
  #report: PageReport = { state: BLANK_STATE, loadedAt: 0 }
  /** The document that was loaded last. After a failure, `state.url` is the address that failed instead. */
  #documentUrl = BLANK_STATE.url
  /** Navigations that the client has not begun yet. */
  #starting = 0
  #newProblems: string[] = []
  #refused: { url: string; isDocument: boolean }[] = []
  #gate: Gate | null = null
  #isTouched = false

  constructor(
    readonly session: SessionRef,
    private readonly client: ServiceCaller,
    private readonly rules: PageRules,
  ) {}

  get state(): PageState {
    const { state } = this.#report
    return { ...state, isLoading: state.isLoading || this.#starting > 0 }
  }

  get loadedAt(): number {
    return this.#report.loadedAt
  }

  update(report: PageReport): void {
    if (report.loadedAt !== this.loadedAt) this.problems = []
    if (!report.state.failure) this.#documentUrl = report.state.url
    this.#report = report
  }

  addProblem(problem: string): void {
    const line = problem.slice(0, MAX_PROBLEM_CHARACTERS)
    if (this.problems.includes(line)) return
    this.problems = [...this.problems, line].slice(-MAX_PROBLEMS)
    this.#newProblems = [...this.#newProblems, line].slice(-MAX_PROBLEMS)
  }

  takeNewProblems(): string[] {
    return this.#newProblems.splice(0)
  }

  takeRefused(): { url: string; isDocument: boolean }[] {
    return this.#refused.splice(0)
  }

  /** `null` hands the page back to the user. */
  steer(gate: Gate | null): void {
    this.#gate = gate
    this.#isTouched = false
  }

  /** After the user's click or key, links may be followed. What the page loads must still pass the gate. */
  touch(): void {
    this.#isTouched = true
  }

  send(method: string, params?: object): Promise<unknown> {
    return this.client.call('browser.send', { ...this.session, method, params: { ...params } })
  }

  load(url: string): void {
    this.#navigate(this.client.call('browser.load', { ...this.session, url }))
  }

  go(to: 'back' | 'forward' | 'reload'): void {
    this.#navigate(this.client.call('browser.go', { ...this.session, to }))
  }

  async resize(viewport: Viewport): Promise<void> {
    await this.client.call('browser.resize', { ...this.session, viewport })
  }

  async capture(area?: Box): Promise<Buffer> {
    return Buffer.from(await this.client.call('browser.capture', { ...this.session, area }), 'base64')
  }

  async checkRequest(request: PageRequest): Promise<RequestVerdict> {
    const url = new URL(request.url)
    if (url.protocol === 'file:') return (await this.rules.mayOpen(url)) ? 'allowed' : 'blocked'
    if (!this.#passesGate(url, request.kind)) return 'refused'
    if (!/^(http|ws)s?:$/.test(url.protocol)) return 'allowed'
    const objection = await this.rules.findObjection(url, this.#appliesDenyRules(url, request))
    if (objection) this.addProblem(`Blocked, since ${objection}: ${url.href}`)
    return objection ? 'blocked' : 'allowed'
  }

  #navigate(started: Promise<unknown>): void {
    this.#starting++
    void started.catch(logged('start a navigation')).then(() => this.#starting--)
  }

  #passesGate(url: URL, kind: PageRequest['kind']): boolean {
    if (this.#isTouched && kind === 'page') return true
    const isDocument = kind !== 'part' && !this.#isTouched
    if (this.#gate?.(url, isDocument) !== false) return true
    this.#refused = [...this.#refused, { url: url.href, isDocument }].slice(-MAX_REFUSED)
    return false
  }

  /** Deny rules spare only what was asked for by its address, and other sites while the user is browsing them. */
  #appliesDenyRules(url: URL, request: PageRequest): boolean {
    const asked = request.kind === 'page' ? request.asked : null
    if (url.href.split('#')[0] === asked?.split('#')[0]) return false
    const from = URL.parse(asked ?? this.#documentUrl)
    if (request.kind === 'part' && url.host === from?.host) return false
    return this.#gate !== null || !from || !isElsewhere(from)
  }
}
