// The rows of settings.ts that choose the permission mode and instruct auto mode's judge.
import { z } from 'zod'
import { type Mode, modeSchema } from '#contract/permissions'
import { type Key, mayHideRestriction, type Merged } from './entries'
import { isFromProject } from './places'
import {
  group,
  joinLists,
  NOT_PROJECTS,
  orEmpty,
  restriction,
  type Row,
  type Setting,
  setting,
  wholeList,
} from './rows'

const STRICTEST_FIRST: Mode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'auto', 'bypassPermissions']

/** The manuals put these keys both at the top and under `permissions`. */
function modeBan(mode: Mode, name: string): { mode: Mode; keys: Key[] } {
  const key = { schema: z.literal('disable'), needsTrust: () => null, restricts: true, strictest: 'disable' }
  return { mode, keys: [name, `permissions.${name}`].map((spelling) => ({ ...key, name: spelling })) }
}

export const MODE_BANS = [
  modeBan('auto', 'disableAutoMode'),
  modeBan('bypassPermissions', 'disableBypassPermissionsMode'),
]

export function findDisabledModes(merged: Merged): Mode[] {
  return MODE_BANS.filter(({ keys }) => keys.some((key) => merged.value(key))).map(({ mode }) => mode)
}

export const DEFAULT_MODE: Setting<Mode> = setting({
  name: 'permissions.defaultMode',
  schema: z.preprocess((mode) => (mode === 'manual' ? 'default' : mode), modeSchema),
  needsTrust: (mode) => (['default', 'plan', 'dontAsk'].includes(mode) ? null : 'mode'),
  describe: ({ value }) => value,
  strictest: 'default',
  isAllowedInProjects: (mode) => mode !== 'auto',
  combine(entries, { merged, layers, flags, isTrusted }) {
    const disabled = findDisabledModes(merged)
    if (flags.permissionMode && !disabled.includes(flags.permissionMode)) return flags.permissionMode
    const brokenFiles = layers
      .filter(
        (layer) =>
          mayHideRestriction(layer) || layer.problems.some(({ detail }) => detail === DEFAULT_MODE.name),
      )
      .map(({ place }) => place.file)
    let mode: Mode = 'default'
    for (const { key, place, value } of entries.toReversed()) {
      const wanted = disabled.includes(value) ? 'default' : value
      // Even `default`, which needs no trust, would loosen the user's `plan`.
      const onlyTightens =
        brokenFiles.includes(place.file) ||
        (isFromProject(place) && (!isTrusted || place.anchors !== undefined) && !key.needsTrust(value))
      if (!onlyTightens || STRICTEST_FIRST.indexOf(wanted) < STRICTEST_FIRST.indexOf(mode)) mode = wanted
    }
    return mode
  },
})

function judgeText(name: string, restricts: boolean, strictest?: string[]): Row<string[] | null> {
  return wholeList(`autoMode.${name}`, z.string(), {
    needsTrust: (lines) => (restricts || lines.length === 0 ? null : 'setting'),
    restricts,
    strictest,
    scopes: NOT_PROJECTS,
    combine: (entries) => (entries.length > 0 ? [...new Set(joinLists(entries))] : null),
  })
}

/** Text for auto mode's judge. `null` keeps the built-in list, and a `$defaults` line inserts that list. */
export const AUTO_MODE = group({
  environment: orEmpty(judgeText('environment', false)),
  allow: judgeText('allow', false, []),
  softDeny: judgeText('soft_deny', true),
  hardDeny: orEmpty(judgeText('hard_deny', true)),
  /** Allow rules for commands are ignored. */
  judgesAllCommands: restriction('autoMode.classifyAllShell', { scopes: NOT_PROJECTS }),
})
