import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { MergeStep } from '#contract/merging'
import { type Git, gitEnvironment, type ProgramResult, type StartProgram, unattendedGit } from '../git/git'
import { findGitDirectory, readPointer } from '../git/head'
import { withoutCredentials } from '../git/remotes'
import { repositoryTop } from '../git/repository'
import { unlessMissing } from '../system/errors'
import type { Processes } from '../system/process/processes'
import { runProgram } from '../system/process/run-program'
import type { Secrets } from '../system/secrets/secrets'
import type { Environment } from '../system/shell/environment'
import type { Shell } from '../system/shell/shell'
import type { StoragePaths } from '../system/storage/paths'
import { OutputCleaner } from '../workspace/jobs/output-cleaner'

/** A large checkout takes its time, and so does someone who is asked for a signing key. */
const TIME_LIMIT_MS = 5 * 60_000

export interface Checkout {
  top: string
  /** Holds the checkout's HEAD and index. */
  gitDirectory: string
  git: Git
  /** Files that are no part of the checkout's work for as long as they are untracked. */
  leftOut?: () => Promise<string[]>
}

export async function openCheckout(root: string, environment: () => Promise<Environment>): Promise<Checkout> {
  const top = (await unlessMissing(lstat(root))) && (await repositoryTop(root))
  const gitDirectory = top && (await findGitDirectory(top))
  if (!top || !gitDirectory) throw new CommandError('worktree-missing', root)
  return { top, gitDirectory, git: { folder: top, environment, timeLimitMs: TIME_LIMIT_MS } }
}

/** One of git's small state files. Empty where there is none. */
export function readStateFile({ gitDirectory }: Checkout, name: string): Promise<string> {
  return readPointer(path.join(gitDirectory, name))
}

/** Git for long work, and for filters that may use the network. It never writes to a trial store. */
export function unattended({ top, git }: Checkout): Git {
  return unattendedGit(top, git.environment)
}

export interface MergingServices {
  storage: StoragePaths
  secrets: Secrets
  processes: Processes
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
}

/** The worktree that is being merged. */
export interface MergeContext extends Checkout {
  /** Where the worktree's sessions work: the top, or a folder under it. */
  root: string
  name: string
  /** The local branch that the worktree is merged into. */
  base: string
  /** The project folder. */
  origin: string
  /** The versions of the files that were taken along into the worktree. */
  taken: Record<string, string[]>
  setLeftOut: (files: string[]) => Promise<void>
  services: MergingServices
  isSessionWorking: () => Promise<boolean>
  /** The verdict on the files as they are now, in Markdown. */
  describeVerdict: () => Promise<string>
}

/** A piece of work that the user watches and can stop. */
export interface MergeRun {
  signal: AbortSignal
  report: (step: MergeStep | 'push', output: string) => void
}

const PROGRAM_LIMIT_MS = 6 * 60 * 60_000
const GATHER_MS = 100
const MAX_OUTPUT_CHARACTERS = 20_000

/** Runs programs in the worktree, and reports their latest output as that of `step`. */
export function startAsStep(
  { root, services }: Pick<MergeContext, 'root' | 'services'>,
  { signal, report }: MergeRun,
  step: MergeStep | 'push',
): StartProgram {
  return async ({ file, args, variables }) => {
    report(step, '')
    const environment = { ...gitEnvironment(await services.environment()), ...variables }
    const { codePage } = await services.shell()

    const clean = (text: string, isComplete: boolean): string =>
      step === 'push' ? withoutCredentials(text, { isComplete }) : text
    let output = ''
    let timer: NodeJS.Timeout | undefined
    const cleaners: OutputCleaner[] = []
    const onOutput = (chunk: Buffer, stream: number): void => {
      const cleaner = (cleaners[stream] ??= new OutputCleaner(services.secrets, codePage))
      // Cutting first could leave half an address, with its password.
      output = clean(output + cleaner.write(chunk), true).slice(-MAX_OUTPUT_CHARACTERS)
      timer ??= setTimeout(() => {
        timer = undefined
        report(step, clean(output + cleaner.peek(), false))
      }, GATHER_MS)
    }
    const options = { limitMs: PROGRAM_LIMIT_MS, signal, onOutput }
    const launch = { file, args, cwd: root, environment }
    const { ending, code } = await runProgram(services.processes, launch, options)
    clearTimeout(timer)
    output += cleaners.map((cleaner) => cleaner.end()).join('')
    return { ending, code, output: clean(output, ending === 'done').trim() }
  }
}

export function hasPassed({ ending, code }: ProgramResult): boolean {
  return ending === 'done' && code === 0
}
