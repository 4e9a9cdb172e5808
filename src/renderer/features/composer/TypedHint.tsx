import { Info, SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { parseShellCommand } from '#contract/user-commands'
import { focusComposer } from '../../state/core/view'
import { setTypedText } from '../../state/session/attachments-pastes'
import { useDraft } from '../../state/session/drafts'
import type { SessionRef } from '../../state/session/sessions'
import { useHint } from '../../state/session/user-commands-hints'
import { submitDraft } from '../../state/session/user-commands-submit'
import { Button } from '../../ui/Button'

/** Says why Enter did nothing with the typed text, or that it will run the text as a command. */
export function TypedHint({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { sessionId } = session
  const draft = useDraft(sessionId)
  const hint = useHint()
  if (hint?.sessionId !== sessionId || hint.draft !== draft) {
    return (
      parseShellCommand(draft) !== null && (
        <p className="typed-hint muted" role="status">
          <SquareTerminal size={13} aria-hidden />
          <span>{t('shell.meaning')}</span>
        </p>
      )
    )
  }
  const { kind, name, choices = [], anyway } = hint
  return (
    <div className="typed-hint" role="alert">
      <Info size={13} aria-hidden />
      <span>
        {t(`hint.${kind}`, { name })}
        {kind === 'unknown' && ` ${t(choices.length > 0 ? 'hint.didYouMean' : 'hint.seeAll')}`}
      </span>
      <span className="typed-hint-choices" onClick={focusComposer}>
        {choices.map(([label, text]) => (
          <Button key={label} onClick={() => setTypedText(sessionId, text)}>
            <code>{label}</code>
          </Button>
        ))}
        {anyway && (
          <Button variant="quiet" onClick={() => void submitDraft(session, hint.when, anyway)}>
            {t(`hint.anyway.${anyway}`)}
          </Button>
        )}
      </span>
    </div>
  )
}
