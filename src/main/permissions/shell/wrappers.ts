import { isLiteral } from './words'
import type { Word } from './types'

/** What a command such as `sudo` or `sh -c` runs in turn. */
type Wrapped =
  /** `isPlain`: the wrapper changes nothing that matters, so allow rules look through it too. */
  | { kind: 'command'; words: Word[]; isPlain: boolean; addsArguments: boolean; folder?: Word }
  | { kind: 'script'; words: Word[] }
  /** A shell that reads its commands from its input. */
  | { kind: 'hidden' }

interface Wrapper {
  /** The options that take the next word. */
  valued?: string
  skips?: number
  plain?: RegExp
}

const NO_OPTIONS = /^--$/
const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    timeout: {
      valued: '-k -s --kill-after --signal',
      skips: 1,
      plain: /^(-[ksv]\w*|--(kill-after|signal)(=\w+)?|--foreground|--preserve-status|--)$/,
    },
    time: { valued: '-f -o --format --output', plain: /^-p$/ },
    nice: { valued: '-n --adjustment', plain: /^(-n?-?\d*|--adjustment(=-?\d+)?)$/ },
    stdbuf: { valued: '-i -o -e', plain: /^-[ioe]\w*$/ },
    nohup: { plain: NO_OPTIONS },
    command: { plain: NO_OPTIONS },
    builtin: { plain: NO_OPTIONS },
    noglob: { plain: NO_OPTIONS },
    xargs: {
      valued: '-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs',
      plain: NO_OPTIONS,
    },
    env: { valued: '-u -C -P --unset --chdir' },
    sudo: { valued: '-u -g -h -p -r -t -C -D -R -T -U --user --group --chdir --prompt' },
    doas: { valued: '-u -C' },
    exec: { valued: '-a' },
    ionice: { valued: '-c -n --class --classdata' },
    flock: { valued: '-w -E --timeout', skips: 1 },
    chroot: { skips: 1 },
    taskset: { skips: 1 },
    chrt: { skips: 1 },
    strace: { valued: '-e -o -p -s' },
    npx: { valued: '-p --package' },
    'xvfb-run': { valued: '-s -n -e -f' },
    watch: { valued: '-n --interval' },
    setsid: {},
    busybox: {},
    coproc: {},
    caffeinate: {},
    unbuffer: {},
    bunx: {},
  }),
)

const SHELLS = /^(ba|da|z|k|a|fi|c|tc)?sh$/
const FIND_ACTIONS = /^-(exec|ok)(dir)?$/

export const ASSIGNMENT = /^[A-Za-z_]\w*(\[.*\])?\+?=/s

/** `/usr/bin/Git.exe` is `git`. */
export function programName(text: string): string {
  return (text.split(/[/\\]/).at(-1) ?? '').toLowerCase().replace(/\.(exe|cmd|bat)$/, '')
}

export function isWrapper(name: string): boolean {
  return WRAPPERS.has(name) || SHELLS.test(name) || /^(eval|trap|alias|su|source|\.)$/.test(name)
}

function throughWrapper(name: string, wrapper: Wrapper, words: readonly Word[]): Wrapped[] {
  const valued = wrapper.valued?.split(' ') ?? []
  let isPlain = wrapper.plain !== undefined && words[0]?.text === name
  let folder: Word | undefined
  let at = 1
  for (let option = words[at]?.text; option?.startsWith('-'); option = words[at]?.text) {
    if (name === 'command' && /^-p?[vV]/.test(option)) return []
    if (name === 'env' && /^(-\w*S|--split-string)/.test(option)) return [{ kind: 'hidden' }]
    if (/^(env -C|sudo -D|\w+ --chdir)$/.test(`${name} ${option}`)) folder = words[at + 1]
    isPlain &&= wrapper.plain?.test(option) ?? false
    // In `-Eu root` the last letter takes the value.
    const takesValue = valued.includes(option) || valued.includes(option.replace(/^-[0EHinrt]+(?=\w$)/, '-'))
    at += takesValue ? 2 : 1
    if (option === '--') break
  }
  at += wrapper.skips ?? 0
  const inner = words.slice(at)
  if (inner.length === 0) return []
  if (name === 'watch') return [{ kind: 'script', words: inner }]
  if (name === 'flock' && inner[0]?.text === '-c') return [{ kind: 'script', words: inner.slice(1) }]
  isPlain &&= words.slice(0, at).every(isLiteral) && !ASSIGNMENT.test(inner[0]?.text ?? '')
  return [{ kind: 'command', words: inner, isPlain, addsArguments: name === 'xargs', folder }]
}

function throughShell(args: readonly Word[]): Wrapped[] {
  const operands = args.filter(
    ({ text }, index) => !/^[-+]/.test(text) && !/^[-+][a-z]*[oO]$/.test(args[index - 1]?.text ?? ''),
  )
  const has = (option: RegExp): boolean => args.some(({ text }) => option.test(text))
  if (has(/^-[a-z]*c[a-z]*$/)) return [{ kind: 'script', words: operands.slice(0, 1) }]
  if (has(/^--(version|help)$/)) return []
  const [file] = operands
  return !file?.isKnown || file.text.startsWith('/dev/') || has(/^-s$/) ? [{ kind: 'hidden' }] : []
}

function throughFind(args: readonly Word[]): Wrapped[] {
  return args.flatMap(({ text }, index): Wrapped[] => {
    if (!FIND_ACTIONS.test(text)) return []
    const rest = args.slice(index + 1)
    const end = rest.findIndex((word) => word.text === ';' || word.text === '+')
    return [
      { kind: 'command', words: end < 0 ? rest : rest.slice(0, end), isPlain: false, addsArguments: true },
    ]
  })
}

export function wrappedBy(words: readonly Word[]): Wrapped[] {
  const name = programName(words[0]?.text ?? '')
  const args = words.slice(1)
  const wrapper = WRAPPERS.get(name)
  if (wrapper) return throughWrapper(name, wrapper, words)
  if (SHELLS.test(name) || name === 'source' || name === '.') return throughShell(args)
  if (name === 'su') {
    const option = args.findIndex(({ text }) => text === '-c')
    return throughShell(option < 0 ? args : args.slice(option))
  }
  if (name === 'find') return throughFind(args)
  if (name === 'eval') return [{ kind: 'script', words: args }]
  if (name === 'trap')
    return [{ kind: 'script', words: args.filter(({ text }) => text !== '--').slice(0, 1) }]
  // These make a later word run something else.
  return (name === 'alias' && args.length > 0) || (name === 'hash' && args.length > 1)
    ? [{ kind: 'hidden' }]
    : []
}
