import './terminal.css'
import { Plus, SquareTerminal, Trash2, TriangleAlert } from 'lucide-react'
import { RadioGroup } from 'radix-ui'
import { lazy, type ReactNode, Suspense, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { MAX_TERMINALS } from '#contract/terminal-commands'
import type { SessionRef } from '../../state/session/sessions'
import {
  chooseTerminal,
  closeTerminal,
  loadTerminals,
  openTerminal,
  setWantsFocus,
  useTerminals,
} from '../../state/core/terminal'
import { Button, IconButton } from '../../ui/Button'
import { Placeholder } from '../../ui/Placeholder'
import { RefusalText } from '../../ui/RefusalText'
import { loadTerminalFont } from './appearance'

const TerminalScreen = lazy(async () => {
  const [module] = await Promise.all([import('./TerminalScreen'), loadTerminalFont()])
  return { default: module.TerminalScreen }
})

export function TerminalPanel({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { root } = session
  const terminals = useTerminals(({ lists }) => lists[root])
  const chosen = useTerminals((state) => state.chosen[root])
  const isOpening = useTerminals(({ opening }) => opening[root] === true)
  const problem = useTerminals(({ problems }) => problems[root])
  const isWanted = useTerminals(({ wantsFocus, lists }) => wantsFocus && lists[root]?.length === 0)
  const shown = terminals?.find(({ id }) => id === chosen) ?? terminals?.at(-1)

  useEffect(() => void loadTerminals(root), [root])
  useEffect(() => {
    if (isWanted) void openTerminal(root)
  }, [isWanted, root])

  function open(): void {
    void openTerminal(root)
    setWantsFocus(true)
  }

  const starting = <p className="pane-note appears-late">{t('terminal.starting')}</p>
  if (!terminals || (!shown && isOpening)) return starting
  if (!shown) {
    return (
      <Placeholder
        icon={problem ? TriangleAlert : SquareTerminal}
        title={t(problem ? 'terminal.failedTitle' : 'terminal.noneTitle')}
      >
        {problem ? <RefusalText refusal={problem} /> : <p>{t('terminal.noneBody')}</p>}
        <div className="actions">
          <Button onClick={open}>{t(problem ? 'common.retry' : 'terminal.new')}</Button>
        </div>
      </Placeholder>
    )
  }

  const isFull = terminals.length >= MAX_TERMINALS
  return (
    <>
      <div className="terminal-bar">
        <RadioGroup.Root
          className="terminal-list"
          aria-label={t('terminal.list')}
          value={shown.id}
          onValueChange={(id) => chooseTerminal({ root, id })}
        >
          {terminals.map(({ id, shell, number, exit }) => (
            <RadioGroup.Item
              key={id}
              value={id}
              data-exited={exit !== null}
              // Arrow keys click too, but must be able to go on to the next one.
              onClick={({ detail }) => detail > 0 && setWantsFocus(true)}
            >
              <span className="truncate">{shell}</span> <span className="figures">{number}</span>
            </RadioGroup.Item>
          ))}
        </RadioGroup.Root>
        <IconButton
          icon={Plus}
          label={t('terminal.new')}
          title={isFull ? t('terminal.limit', { limit: MAX_TERMINALS }) : t('terminal.new')}
          disabled={isFull}
          onClick={open}
        />
        <IconButton
          className="terminal-close"
          icon={Trash2}
          label={t('terminal.close')}
          onClick={() => closeTerminal({ root, id: shown.id })}
        />
      </div>
      <Suspense fallback={starting}>
        <TerminalScreen key={shown.id} session={session} terminal={shown} />
      </Suspense>
    </>
  )
}
