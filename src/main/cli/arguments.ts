import { existsSync, statSync } from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander'
import { z } from 'zod'
import { errorMessage } from '#contract/errors'
import { DEFAULT_GOAL_CAPS, MAX_GOAL_COMMANDS } from '#contract/goals'
import { isSshDestination, type Launch, type RunOptions } from '#contract/launch'
import { MAX_MESSAGE_IMAGES } from '#contract/messages'
import { EFFORT_NAMES, parseEffort } from '#contract/model-options'
import { type Mode, modeSchema } from '#contract/permissions'
import { namesNoTool, parseRule, splitRules } from '#contract/rule-syntax'
import { version } from '../../../package.json'
import { absolutePath } from '../system/fs/real-path'

export const BAD_USAGE = 2

/** A running app receives the options twice, in one message of at most 32 KB. */
const MAX_WINDOW_BYTES = 10_000

const OUTPUT_FORMATS = ['text', 'json', 'stream-json'] as const
export type OutputFormat = (typeof OUTPUT_FORMATS)[number]

export interface PrintRequest {
  kind: 'print'
  launch: Launch
  task: string
  /** The commands of `--until`. */
  until: string[]
  format: OutputFormat
  verbose: boolean
  /** Such as `ssh:devbox`. The folders in `cwd` and `launch` are then that host's, and may be relative. */
  host?: string
  sshConfig?: string
  trustsDevContainer?: boolean
  cwd?: string
}

type Request =
  | PrintRequest
  | { kind: 'window' | 'acp'; launch: Launch }
  | { kind: 'serve' }
  | { kind: 'attach' }
  | { kind: 'daemon' }

type Flags = {
  print?: true
  continue?: true
  resume?: string
  forkSession?: true
  outputFormat?: OutputFormat
  allowedTools?: string[]
  disallowedTools?: string[]
  permissionMode?: Mode
  dangerouslySkipPermissions?: true
  addDir?: string[]
  image?: string[]
  pluginDir?: string[]
  agents?: RunOptions['agents']
  settings?: string
  until?: string[]
  maxTurns?: number
  maxMinutes?: number
  maxBudgetUsd?: number
  model?: string
  fallbackModel?: string
  effort?: string
  worktree?: string
  cwd?: string
  host?: string
  sshConfig?: string
  container?: string
  trustDevcontainer?: true
  trust?: true
  verbose?: true
  stdio?: true
  attach?: true
  daemon?: true
}

const ACP_FLAGS =
  /^(trust|(dis)?allowedTools|permissionMode|dangerouslySkipPermissions|addDir|pluginDir|agents|settings|max.*|model|fallbackModel|effort)$/

function parsePositiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('Give a whole number of at least 1.')
  return Number(value)
}

function parsePositiveNumber(value: string): number {
  if (!/^\d{0,9}\.?\d{1,12}$/.test(value) || Number(value) === 0)
    throw new InvalidArgumentError('Give a number above 0, such as 5 or 0.5.')
  return Number(value)
}

function parseGoalCommand(value: string, earlier: string[] = []): string[] {
  if (earlier.length === MAX_GOAL_COMMANDS)
    throw new InvalidArgumentError(`Give at most ${MAX_GOAL_COMMANDS} commands.`)
  return [...earlier, parseNonBlank(value)]
}

function parseNonBlank(value: string): string {
  if (!value.trim()) throw new InvalidArgumentError('It cannot be empty.')
  return value.trim()
}

function parseRules(value: string, earlier: string[] = []): string[] {
  const given = splitRules(value)
  const bad = given.find((rule) => !parseRule(rule))
  if (bad !== undefined) {
    throw new InvalidArgumentError(
      `${bad} ${namesNoTool(bad) ? 'names no tool' : 'is not a rule'}. Give tool names or rules, such as "Edit,Bash(npm test *)".`,
    )
  }
  return [...earlier, ...given]
}

function parseMode(value: string): Mode {
  const parsed = modeSchema.safeParse(value === 'manual' ? 'default' : value)
  if (!parsed.success) throw new InvalidArgumentError(`Give one of ${modeSchema.options.join(', ')}.`)
  return parsed.data
}

function parseEffortName(value: string): string {
  if (parseEffort(value) === undefined)
    throw new InvalidArgumentError(`Give one of ${EFFORT_NAMES.join(', ')}.`)
  return value
}

function parseAgents(value: string): RunOptions['agents'] {
  try {
    return z.record(z.string(), z.looseObject({})).parse(JSON.parse(value))
  } catch {
    throw new InvalidArgumentError('Give JSON such as {"reviewer": {"description": "…", "prompt": "…"}}.')
  }
}

function parseHost(value: string): string {
  if (!isSshDestination(value))
    throw new InvalidArgumentError('Give HOST, USER@HOST, ssh://USER@HOST:PORT or wsl:NAME.')
  return value.startsWith('wsl:') ? value : `ssh:${value}`
}

/** What cannot be a container's name is the path of a dev container. */
function parseContainer(cwd: string, value: string): string {
  const isPath = /^[.~]|[\\/]|^devcontainer\.json$/.test(parseNonBlank(value))
  return isPath ? `devcontainer:${absolutePath(cwd, value)}` : `container:${value}`
}

function requireExisting(kind: 'file' | 'folder', cwd: string, value: string): string {
  const target = absolutePath(cwd, value)
  const stats = existsSync(target) ? statSync(target) : null
  if (stats?.isDirectory() !== (kind === 'folder'))
    throw new InvalidArgumentError(`There is no ${kind} ${target}.`)
  return target
}

function describeCommand(cwd: string): Command {
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value]

  return new Command('coppice')
    .description('A coding agent. It opens FOLDER in the window, or with -p runs TASK in the current folder.')
    .usage(
      '[options] [FOLDER]\n       coppice -p [options] "TASK"\n       coppice acp [options]\n       coppice serve --stdio',
    )
    .argument('[words...]')
    .option('-p, --print', 'run one turn without a window; piped input joins the task')
    .addOption(new Option('-c, --continue', "continue this folder's latest session").conflicts('resume'))
    .option('-r, --resume <id>', 'continue the session that has this id or title', parseNonBlank)
    .option('--fork-session', 'with -c or -r: work in a copy that has a new id')
    .addOption(new Option('--output-format <format>', 'with -p: what goes to stdout').choices(OUTPUT_FORMATS))
    .option(
      '--allowed-tools, --allowedTools <rules>',
      'what runs without asking, such as "Edit,Bash(npm test *)"',
      parseRules,
    )
    .option('--disallowed-tools, --disallowedTools <rules>', 'what is denied', parseRules)
    .option('--permission-mode <mode>', modeSchema.options.join(', '), parseMode)
    .addOption(
      new Option(
        '--dangerously-skip-permissions',
        'the same as --permission-mode bypassPermissions',
      ).conflicts('permissionMode'),
    )
    .option('--add-dir <folder>', 'add a folder to the workspace; can be repeated', collect)
    .option('--image <file>', 'attach a picture; can be repeated', (value, earlier?: string[]) =>
      collect(requireExisting('file', cwd, value), earlier),
    )
    .option('--plugin-dir <folder>', 'load a plugin for this run; can be repeated', collect)
    .option('--agents <JSON>', 'subagents for this run, by name', parseAgents)
    .option('--settings <file or JSON>', 'settings for this run', (value) =>
      value.trimStart().startsWith('{') ? value : requireExisting('file', cwd, value),
    )
    .option(
      '--until <command>',
      'with -p: work until Coppice has seen this command pass; can be repeated',
      parseGoalCommand,
    )
    .option(
      '--max-turns <n>',
      `the most model requests in a turn (default: 200; in a goal: ${DEFAULT_GOAL_CAPS.steps})`,
      parsePositiveInteger,
    )
    .option(
      '--max-minutes <n>',
      `the most minutes for a turn (in a goal: ${DEFAULT_GOAL_CAPS.minutes})`,
      parsePositiveNumber,
    )
    .option(
      '--max-budget-usd <n>',
      `the most US dollars for a turn (in a goal: ${DEFAULT_GOAL_CAPS.usd})`,
      parsePositiveNumber,
    )
    .option('--model <id>', 'the model for this session, or PROVIDER::MODEL', parseNonBlank)
    .option('--fallback-model <ids>', 'the models that take over during an outage, in order', parseNonBlank)
    .option('--effort <level>', `how hard the model reasons: ${EFFORT_NAMES.join(', ')}`, parseEffortName)
    .option('-w, --worktree <name>', 'work in that git worktree, making it if needed', parseNonBlank)
    .option('--cwd <folder>', 'with -p: the folder to work in', parseNonBlank)
    .option('--host <destination>', 'with -p: work on that SSH host, or in wsl:NAME', parseHost)
    .option('--ssh-config <file>', 'with --host: the configuration for ssh -F', (value) =>
      // To ssh, "none" means no file at all.
      value === 'none' || value === os.devNull ? value : requireExisting('file', cwd, value),
    )
    .addOption(
      new Option(
        '--container <name or path>',
        'with -p: work in that running container, or in the dev container of that path',
      )
        .argParser((value) => parseContainer(cwd, value))
        .conflicts('host'),
    )
    .option('--trust-devcontainer', 'with --container and a path: trust its configuration as it is now')
    .option('--trust', 'trust the folder for this run')
    .option('--verbose', 'with -p: print tool results to stderr too')
    .option('--stdio', 'with serve: serve the engine as JSON-RPC on standard input and output')
    .addOption(new Option('--attach').hideHelp())
    .addOption(new Option('--daemon').hideHelp())
    .version(version, '-v, --version')
    .showHelpAfterError('Run coppice --help for the options. Put -- before a task that starts with a dash.')
    .exitOverride()
}

function toRequest(command: Command, cwd: string): Request {
  const flags = command.opts<Flags>()
  const serveMode = (['stdio', 'attach', 'daemon'] as const).find((mode) => flags[mode])
  if (!flags.print && command.args[0] === 'serve') {
    if (!serveMode || command.args.length + Object.keys(flags).length > 2)
      command.error(
        'error: run coppice serve --stdio, with nothing else. To open a folder called serve, give ./serve',
      )
    return { kind: serveMode === 'stdio' ? 'serve' : serveMode }
  }
  if (serveMode) command.error(`error: --${serveMode} belongs to: coppice serve --${serveMode}`)

  const { host = flags.container, sshConfig } = flags
  if (flags.trustDevcontainer && !host?.startsWith('devcontainer:'))
    command.error('error: --trust-devcontainer needs --container and a path, such as --container .')
  if (sshConfig && !host?.startsWith('ssh:'))
    command.error('error: --ssh-config needs --host and an SSH destination')
  function findFolder(flag: string, value: string): string {
    try {
      return host ? value : requireExisting('folder', cwd, value)
    } catch (error) {
      return command.error(`error: ${flag}: ${errorMessage(error)}`)
    }
  }

  const {
    trust,
    allowedTools,
    disallowedTools,
    addDir,
    settings,
    maxTurns,
    maxMinutes,
    maxBudgetUsd,
    model,
  } = flags
  const permissionMode = flags.dangerouslySkipPermissions ? 'bypassPermissions' : flags.permissionMode
  const launch: Launch = {
    options: {
      ...(trust && { trust }),
      ...(allowedTools && { allowedTools }),
      ...(disallowedTools && { disallowedTools }),
      ...(addDir && { addDirs: addDir.map((folder) => findFolder('--add-dir', folder)) }),
      ...(permissionMode && { permissionMode }),
      ...(settings && { settings }),
      ...(flags.pluginDir && {
        pluginDirs: flags.pluginDir.map((folder) => findFolder('--plugin-dir', folder)),
      }),
      ...(flags.agents && { agents: flags.agents }),
      ...(flags.fallbackModel && { fallbackModel: flags.fallbackModel }),
      ...(maxTurns && { maxTurns }),
      ...(maxMinutes && { maxMinutes }),
      ...(maxBudgetUsd && { maxBudgetUsd }),
    },
    resume: flags.resume ?? flags.continue,
    fork: flags.forkSession,
    model,
    effort: parseEffort(flags.effort ?? ''),
    worktree: flags.worktree,
    images: flags.image,
  }
  if ((launch.images?.length ?? 0) > MAX_MESSAGE_IMAGES)
    command.error(`error: give at most ${MAX_MESSAGE_IMAGES} images`)
  if (!flags.print && command.args[0] === 'acp') {
    if (command.args.length > 1 || Object.keys(flags).some((flag) => !ACP_FLAGS.test(flag)))
      command.error(
        'error: coppice acp takes only the flags for trust, permissions, settings, limits and the model. The editor chooses the folder and the session. To open a folder called acp, give ./acp',
      )
    return { kind: 'acp', launch }
  }
  if (launch.fork && !launch.resume) command.error('error: --fork-session needs --continue or --resume')
  if (flags.print) {
    const format = flags.outputFormat ?? 'text'
    const { until = [] } = flags
    return {
      kind: 'print',
      launch,
      task: command.args.join(' '),
      until,
      format,
      verbose: flags.verbose === true,
      host,
      sshConfig,
      trustsDevContainer: flags.trustDevcontainer,
      cwd: flags.cwd && findFolder('--cwd', flags.cwd),
    }
  }

  if (flags.outputFormat || flags.verbose) command.error('error: --output-format and --verbose need -p')
  if (host)
    command.error('error: the window cannot open a folder on a host or in a container yet. Add -p and a task')
  if (flags.cwd) command.error('error: --cwd needs -p. For the window, give the folder alone: coppice FOLDER')
  if (flags.until) command.error('error: --until needs -p and a task. In the window, use /goal')
  if (command.args.length > 1) command.error('error: give one folder, or -p and a task')
  if (Buffer.byteLength(JSON.stringify(launch)) > MAX_WINDOW_BYTES)
    command.error(
      'error: the options for a window are over 10 KB. Put settings and rules in a --settings file',
    )
  const isAboutAFolder = Object.keys(flags).length > 0
  const folder = command.args[0] ?? (isAboutAFolder ? '.' : undefined)
  return { kind: 'window', launch: { ...launch, folder: folder && path.resolve(cwd, folder) } }
}

/** What the arguments ask for, or an exit code once the help, the version or a mistake has been printed. */
export function parseArguments(args: readonly string[], cwd: string): Request | number {
  try {
    return toRequest(describeCommand(cwd).parse(withRulesJoined(args), { from: 'user' }), cwd)
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    return error.exitCode === 0 ? 0 : BAD_USAGE
  }
}

/** As `parseArguments`, for the desktop app. Unknown switches belong to Chromium, which reads them itself. */
export function parseWindowArguments(args: readonly string[], cwd: string): Launch | number {
  const ours = describeCommand(cwd).options.flatMap((option) => [option.short, option.long])
  const isChromiums = (arg: string): boolean =>
    /^--./.test(arg) && ![...ours, '--help'].includes(arg.split('=')[0])
  const request = parseArguments(
    args.filter((arg) => !isChromiums(arg)),
    cwd,
  )
  if (typeof request === 'number') return request
  if (request.kind === 'window') return request.launch
  console.error(
    `error: ${request.kind === 'print' ? '-p' : request.kind === 'acp' ? 'acp' : 'serve'} needs no window. Run it with the coppice command.`,
  )
  return BAD_USAGE
}

const RULE_FLAG = /^--(dis)?allowed(Tools|-tools)$/
const TOOL_NAMES =
  'Bash|Read|Edit|MultiEdit|NotebookEdit|Write|LS|Glob|Grep|WebFetch|WebSearch|Agent|Task|Skill|TodoWrite|Undo'
const RULE = new RegExp(String.raw`^((${TOOL_NAMES})(\(.*\))?|mcp__\S+),?$`, 's')

function takeWhile(words: string[], test: (word: string) => boolean): string[] {
  const end = words.findIndex((word) => !test(word))
  return end < 0 ? words : words.slice(0, end)
}

/**
 * CSC takes a flag's rules as separate words, which here would become part of the task. They are joined to the
 * flag's value, unless they are followed by more words than a quoted task: `Read the file` is a task.
 */
function withRulesJoined(args: readonly string[]): string[] {
  const joined = [...args]
  for (let at = 0; at < joined.length && joined[at] !== '--'; at++) {
    if (!RULE_FLAG.test(joined[at] ?? '')) continue
    const after = joined.slice(at + 2)
    const words = takeWhile(after, (arg) => !arg.startsWith('-'))
    const rules = takeWhile(words, (word) => RULE.test(word))
    const task = words.slice(rules.length)
    const isSentence =
      rules.length === 1 &&
      /^\w+$/.test(rules[0] ?? '') &&
      task.length > 0 &&
      !/[\s\P{ASCII}]/u.test(task[0] ?? '')
    if (rules.length > 0 && !isSentence)
      joined.splice(at + 1, rules.length + 1, [joined[at + 1], ...rules].join(','))
  }
  return joined
}
