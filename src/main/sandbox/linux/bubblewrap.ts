import { MARK_VARIABLE } from '../../system/process/process-table'
import type { Environment } from '../../system/shell/variables'
import { SLASH_TMP } from '../scratch/scratch-space'
import { isUnder } from '../../system/fs/probe'
import { accessAt, type Reach, type Rule } from '../plan/access-rules'
import type { SlashTmp } from '../scratch/tmp-mount'
import { ISOLATION } from '../support'

/** Bubblewrap takes 9,000 arguments, and each mount makes the next one slower. */
const MAX_MOUNTS = 2000

export interface BubblewrapPlan {
  reach: Reach
  /** What to mount on some of the hidden paths. */
  standIns: ReadonlyMap<string, string>
  /** Writable folders to mount over all else, by where they go. */
  copies: ReadonlyMap<string, string>
  /** `null` where the real `/tmp` has a rule of its own. */
  slashTmp: SlashTmp | null
  sharesNetwork: boolean
  cwd: string
  environment: Environment
}

/**
 * The options for `--args`. The environment travels in them so that it is not in the list of processes,
 * and so that `LD_PRELOAD` and the like act on the command alone and not on bubblewrap.
 */
export function bubblewrapOptions({
  reach,
  standIns,
  copies,
  slashTmp,
  sharesNetwork,
  cwd,
  environment,
}: BubblewrapPlan): Buffer {
  const isThere = ({ path: target }: Rule): boolean =>
    !slashTmp || !isUnder([SLASH_TMP], target) || isUnder(slashTmp.shown, target)
  const rules = reach.rules.filter((rule) => rule.path !== '/' && isThere(rule))
  if (rules.length + reach.pinned.length > MAX_MOUNTS) {
    throw new Error(`more than ${MAX_MOUNTS} paths need protecting. Ask the user to narrow the path rules`)
  }
  const top = [accessAt(reach.rules, '/') === 'write' ? '--bind' : '--ro-bind', '/', '/']
  const options = [
    ISOLATION,
    sharesNetwork ? [] : ['--unshare-net'],
    top,
    // A mount point cannot be renamed even once it is covered, and covered it does not split the workspace
    // into file systems that files cannot be moved between.
    ...reach.pinned.map((folder) => [top[0] === '--bind' ? '--bind' : '--ro-bind', folder, folder]),
    ['--dev', '/dev', '--proc', '/proc'],
    slashTmp ? ['--bind', slashTmp.folder, SLASH_TMP] : [],
    ...(slashTmp?.shown ?? [])
      .filter((entry) => !rules.some((rule) => rule.path === entry))
      .map((entry) => [slashTmp?.writable.includes(entry) ? '--bind-try' : '--ro-bind-try', entry, entry]),
    ...rules.map((rule) => mount(rule, standIns.get(rule.path))),
    ...rules
      .filter((rule) => rule.access === 'hidden' && rule.isFolder && !standIns.has(rule.path))
      .map((rule) => seal(rule, rules)),
    ...[...copies].map(([target, copy]) => ['--bind', copy, target]),
    ['--chdir', cwd],
    ...Object.entries(environment)
      .filter(([name]) => name !== MARK_VARIABLE)
      .map(([name, value]) => ['--setenv', name, value]),
  ].flat()
  // It would end one option and start another.
  if (options.some((option) => option.includes('\0'))) {
    throw new Error('a variable or a path in the settings holds a NUL character. Ask the user to remove it')
  }
  return Buffer.from(options.map((option) => `${option}\0`).join(''))
}

function mount({ path: target, access, isFolder }: Rule, standIn: string | undefined): string[] {
  if (standIn) return ['--ro-bind', standIn, target]
  if (access !== 'hidden') return [access === 'write' ? '--bind' : '--ro-bind', target, target]
  // A device cannot be opened on such a mount, and git refuses it where it would commit an empty file.
  return isFolder ? ['--tmpfs', target] : ['--ro-bind', '/dev/null', target]
}

/** Closed rather than empty, so that git does not take the files in it for deleted. */
function seal(folder: Rule, rules: readonly Rule[]): string[] {
  const hasException = rules.some((rule) => rule !== folder && isUnder([folder.path], rule.path))
  return ['--chmod', hasException ? '0111' : '0000', folder.path, '--remount-ro', folder.path]
}
