import type { MergeStep } from '#contract/merging'
import type { Environment } from '../system/shell/environment'
import type { Processes } from '../system/process/processes'
import type { Secrets } from '../system/secrets/secrets'
import type { Shell } from '../system/shell/shell'
import type { StoragePaths } from '../system/storage/paths'
import type { Checkout } from './checkout'

export interface MergingServices {
  storage: StoragePaths
  secrets: Secrets
  processes: Processes
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
}

/** The worktree that is being merged. */
export interface Site extends Checkout {
  /** Where its sessions work: the top, or a folder under it. */
  root: string
  name: string
  /** The local branch that it lands on. */
  base: string
  /** The project folder. */
  origin: string
  /** The versions of the files that were taken along into it. */
  taken: Record<string, string[]>
  setLeftOut: (files: string[]) => Promise<void>
  services: MergingServices
  isSessionWorking: () => Promise<boolean>
  /** What its commands get on top of the environment. */
  variables: () => Promise<Environment>
}

/** A piece of work that the user watches and can stop. */
export interface Run {
  signal: AbortSignal
  report: (step: MergeStep | 'push', output: string) => void
}
