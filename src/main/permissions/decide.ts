import type { AskReason, Grant } from '#contract/questions'
import { isInside } from '../system/paths'
import type { Effect } from './effects'
import { killsByName } from './kill-by-name'
import { isProtected } from './protected-paths'

export interface Policy {
  root: string
  storageHome: string
  /** Folders outside the project that may be read unasked: the session's own saved output. */
  readable: readonly string[]
  /** Whole tool names, from `--allowedTools`. */
  allowedTools: readonly string[]
  /** What the user has allowed for this session. */
  grants: readonly Grant[]
}

export interface Ask {
  effect: Effect
  reason: AskReason
  grant: Grant | null
}

/** As in CSC, `Read` stands for every reading tool and `Edit` for every editing tool. */
const RULE_FOR_EFFECT: Record<Effect['kind'], string> = {
  read: 'Read',
  write: 'Edit',
  command: 'Bash',
  undo: 'Undo',
}

function covers(grant: Grant, effect: Effect, root: string): boolean {
  switch (grant.kind) {
    case 'edits':
      return effect.kind === 'write' && isInside(root, effect.path)
    case 'undo':
      return effect.kind === 'undo'
    case 'command':
      return effect.kind === 'command' && effect.command === grant.command && effect.cwd === grant.cwd
    case 'path':
      return effect.kind === grant.access && isInside(grant.path, effect.path)
  }
}

/** What the default mode asks about an effect, before any rule or grant. */
function defaultAsk(effect: Effect, policy: Policy): Ask | null {
  if (effect.kind === 'undo') return { effect, reason: 'undo', grant: { kind: 'undo' } }
  if (effect.kind === 'command') {
    if (killsByName(effect.command)) return { effect, reason: 'kill-by-name', grant: null }
    return { effect, reason: 'command', grant: { kind: 'command', command: effect.command, cwd: effect.cwd } }
  }

  const { kind, path } = effect
  if (kind === 'read' && [policy.root, ...policy.readable].some((folder) => isInside(folder, path)))
    return null
  if (kind === 'write' && isProtected(path, policy.root, policy.storageHome)) {
    return { effect, reason: 'protected', grant: null }
  }
  if (isInside(policy.root, path)) return { effect, reason: 'edit', grant: { kind: 'edits' } }
  return { effect, reason: 'outside', grant: { kind: 'path', access: kind, path } }
}

/** What has to be asked before a call runs, one question an effect. Empty when it may run. */
export function decide(tool: string, effects: readonly Effect[], policy: Policy): Ask[] {
  const isAllowed = ({ effect, grant }: Ask): boolean =>
    // What cannot be granted cannot be allowed in advance either.
    grant !== null &&
    (policy.allowedTools.includes(tool) ||
      policy.allowedTools.includes(RULE_FOR_EFFECT[effect.kind]) ||
      policy.grants.some((given) => covers(given, effect, policy.root)))
  return effects.flatMap((effect) => defaultAsk(effect, policy) ?? []).filter((ask) => !isAllowed(ask))
}
