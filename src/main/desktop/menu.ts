import { Menu, type MenuItemConstructorOptions as Item } from 'electron'
import type { MenuAction } from '#contract/events'
import type { Words } from './words'

type Role = keyof Words & NonNullable<Item['role']>

export function setMenu(words: Words, send: (action: MenuAction) => void, openFolder: () => void): void {
  const isMac = process.platform === 'darwin'
  const separator: Item = { type: 'separator' }
  const roles = (...names: Role[]): Item[] => names.map((role) => ({ role, label: words[role] }))
  const action = (label: string, key: string, click: () => void): Item => ({
    label,
    accelerator: `CmdOrCtrl+${key}`,
    click,
  })

  const file: Item[] = [
    action(words.newSession, 'N', () => send('new-session')),
    action(words.openFolder, 'O', openFolder),
    action(words.closeProject, 'W', () => send('close-project')),
    separator,
    action(words.settings, ',', () => send('settings')),
    ...(isMac ? [] : [separator, ...roles('quit')]),
  ]
  const edit = [...roles('undo', 'redo'), separator, ...roles('cut', 'copy', 'paste', 'selectAll')]
  const view = [
    ...roles('resetZoom', 'zoomIn', 'zoomOut', 'togglefullscreen'),
    separator,
    ...roles('reload', 'toggleDevTools'),
  ]

  const menus: Item[] = [
    { label: words.file, submenu: file },
    { label: words.edit, submenu: edit },
    { label: words.view, submenu: view },
  ]
  const macMenus: Item[] = [{ role: 'appMenu' }, ...menus, { role: 'windowMenu', label: words.window }]
  Menu.setApplicationMenu(Menu.buildFromTemplate(isMac ? macMenus : menus))
}
