import { z } from 'zod'
import { command, session } from './command'
import {
  addedFolderSchema,
  chosenModeSchema,
  listedHostSchema,
  type DefaultModeView,
  type PermissionsView,
  ruleListSchema,
  ruleSchema,
  saveScopeSchema,
} from './permissions'

/** Each change is announced by a `settings-changed` event, and open questions are decided again. */
export const permissionCommands = {
  'permissions.view': command(session).returns<PermissionsView>(),
  'permissions.setMode': command(session.extend({ mode: chosenModeSchema })).returns<void>(),
  'permissions.defaultMode': command(z.object({})).returns<DefaultModeView>(),
  /** Sets `permissions.defaultMode` in the user's settings. */
  'permissions.setDefaultMode': command(z.object({ mode: chosenModeSchema })).returns<DefaultModeView>(),
  'permissions.addRule': command(
    session.extend({ list: ruleListSchema, text: z.string(), scope: saveScopeSchema }),
  ).returns<void>(),
  'permissions.revoke': command(session.extend({ rule: ruleSchema })).returns<void>(),
  /** `path` may be relative to the project, or start with `~`. Gives the real path. */
  'permissions.addFolder': command(
    session.extend({ path: z.string().trim().min(1), scope: saveScopeSchema }),
  ).returns<string>(),
  'permissions.removeFolder': command(session.extend({ folder: addedFolderSchema })).returns<void>(),
  /** `text` is a host or a pattern. Of an address, the host is taken. */
  'permissions.addHost': command(
    session.extend({ list: listedHostSchema.shape.list, text: z.string(), scope: saveScopeSchema }),
  ).returns<void>(),
  'permissions.removeHost': command(session.extend({ host: listedHostSchema })).returns<void>(),
  /** Sets `sandbox.autoAllowBashIfSandboxed` for this project. */
  'permissions.setAutoAllow': command(session.extend({ isOn: z.boolean() })).returns<void>(),
}
