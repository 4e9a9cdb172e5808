import './help.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { USER_COMMAND_NAMES } from '#contract/user-commands'
import { copyDiagnostics } from '../../state/core/actions'
import { useApp } from '../../state/core/app-state'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Modal } from '../../ui/Modal'

/** `Mod` is Cmd on a Mac, and otherwise Ctrl. */
const KEYS = {
  send: 'Enter',
  queue: 'Alt Enter',
  line: 'Shift Enter',
  recall: '↑',
  mode: 'Shift Tab',
  stop: 'Esc',
  rewind: 'Esc Esc',
  question: 'Mod J',
  palette: 'Mod K',
  inbox: 'Mod Shift O',
  find: 'Mod F',
  search: 'Mod Shift F',
  box: 'Mod L',
  session: 'Mod N',
  worktree: 'Mod Shift N',
  sessions: 'Mod PageDown',
  tabs: 'Ctrl Tab',
  open: 'Mod O',
  close: 'Mod W',
  sidebar: 'Mod B',
  panel: 'Mod E',
  terminal: 'Ctrl `',
  settings: 'Mod ,',
}

export function Help(): ReactNode {
  const { t } = useTranslation()
  const modifier = useApp(({ platform }) => (platform === 'mac' ? '⌘' : 'Ctrl'))
  return (
    <Modal title={t('help.title')} onClose={closeOverlay}>
      <div className="help help-wide">
        <div className="help-intro">
          <p className="muted">{t('help.ask')}</p>
          <Button
            // An Enter still held from the message box must not replace the clipboard.
            onKeyDown={(event) => event.repeat && event.preventDefault()}
            onClick={() => void copyDiagnostics()}
          >
            {t('help.copyDiagnostics')}
          </Button>
        </div>
        <div className="help-columns">
          <section>
            <h3>{t('help.commands')}</h3>
            <dl>
              {USER_COMMAND_NAMES.map((name) => (
                <div key={name}>
                  <dt>
                    <code>/{name}</code>
                  </dt>
                  <dd>{t(`slash.${name}`)}</dd>
                </div>
              ))}
              <div>
                <dt>
                  <code>!</code>
                </dt>
                <dd>{t('shell.help')}</dd>
              </div>
            </dl>
          </section>
          <section>
            <h3>{t('help.keys')}</h3>
            <dl>
              {(Object.keys(KEYS) as (keyof typeof KEYS)[]).map((name) => (
                <div key={name}>
                  <dt>
                    <code>{KEYS[name].replace('Mod', modifier)}</code>
                  </dt>
                  <dd>{t(`help.key.${name}`)}</dd>
                </div>
              ))}
            </dl>
          </section>
        </div>
      </div>
    </Modal>
  )
}
