import { clipboard, shell } from 'electron'
import type { DesktopCommandName, Handlers } from '#contract/commands'
import { CommandError } from '#contract/errors'
import type { AppModel } from './app-model'

const LINK_PROTOCOLS = ['http:', 'https:', 'mailto:']

export function appCommands(
  model: AppModel,
): Handlers<Exclude<Extract<DesktopCommandName, `app.${string}`>, 'app.forgetRecent' | 'app.chooseFolder'>> {
  return {
    'app.state': () => model.state(),
    'app.setPreferences': (preferences) => model.update(() => ({ preferences })),
    'app.dismissNotice': ({ id }) => model.dismiss(id),
    'app.copy': ({ text }) => clipboard.writeText(text),
    'app.openLink': ({ url }) => {
      const address = URL.parse(url)
      if (!address || !LINK_PROTOCOLS.includes(address.protocol)) throw new CommandError('bad-link', url)
      return shell.openExternal(address.href)
    },
  }
}
