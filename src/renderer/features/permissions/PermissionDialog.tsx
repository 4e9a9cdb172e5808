import { type KeyboardEvent, type MouseEvent, type ReactNode, useId, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { saveScopeSchema } from '#contract/permissions'
import type { PermissionQuestion } from '#contract/questions'
import {
  answerByAutoAllow,
  answerQuestion,
  changeAnswerDraft,
  useAnswerDraft,
} from '../../state/session/answers'
import { hasBlockingProblem, usePermissionsView } from '../../state/core/permissions'
import { useArmed } from '../../ui/arming'
import { Button } from '../../ui/Button'
import { Segments } from '../../ui/Segments'
import { ProposalView, proposalTitle } from './Proposal'
import { ARMING_MS, QuestionCard, type QuestionProps } from './QuestionCard'
import { ReasonList } from './ReasonList'
import { isMalformed } from './RuleAdvice'
import { RulesToSave } from './RulesToSave'
import { leavesSandbox, SandboxLine } from './SandboxText'

type Choice = 'once' | 'always' | 'deny' | 'auto-allow'

/** **Allow this host** is for the session already. */
const HOST_SCOPES = ['local', 'user'] as const
const CHOICE_KEYS: Record<string, Choice> = { 1: 'once', 2: 'always', 3: 'deny' }

export function PermissionDialog({
  session,
  question,
  waiting,
}: QuestionProps<PermissionQuestion>): ReactNode {
  const { t } = useTranslation()
  const { proposal, concerns, sandbox } = question
  const rulesId = useId()
  const draft = useAnswerDraft(session, question)
  const isBroken = hasBlockingProblem(usePermissionsView())
  const armed = useArmed(JSON.stringify([question.id, question.rules, sandbox?.isInside]), ARMING_MS)
  const pressedKey = useRef<string | null>(null)
  const alwaysButton = useRef<HTMLButtonElement>(null)

  const note = draft.note ?? ''
  const scope = isBroken ? 'session' : (draft.scope ?? question.scope)
  const rules = question.rules.map((offered) => ({ offered, text: draft.rules?.[offered] ?? offered }))
  const toSave = rules.map(({ text }) => text.trim()).filter(Boolean)
  const canSave = proposal.kind === 'host' || (toSave.length > 0 && !toSave.some(isMalformed))

  function choose(choice: Choice): void {
    const kind = 'permission'
    if (choice === 'deny')
      return void answerQuestion(session, question, {
        kind,
        decision: 'deny',
        note: note.trim() || undefined,
      })
    if (!armed) return
    if (choice === 'once') return void answerQuestion(session, question, { kind, decision: 'once' })
    if (choice === 'auto-allow') return void answerByAutoAllow(session, question)
    if (!canSave) return
    const isEdited = rules.some(({ offered, text }) => text !== offered)
    void answerQuestion(session, question, { kind, decision: scope, rules: isEdited ? toSave : undefined })
  }

  function onClick(event: MouseEvent, choice: Choice): void {
    const secondOfDoubleClick = event.detail > 1
    if (!secondOfDoubleClick) choose(choice)
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.repeat) return
    const typing = event.target instanceof HTMLElement && event.target.matches('input, .rule-fields *')
    pressedKey.current = typing || event.ctrlKey || event.metaKey || event.altKey ? null : event.key
  }

  // On release, so that a held key answers once and spills nothing into the message box.
  function onKeyUp(event: KeyboardEvent): void {
    const choice = pressedKey.current === event.key ? CHOICE_KEYS[event.key] : undefined
    if (choice) choose(choice)
  }

  return (
    <QuestionCard
      label={t('permission.title')}
      heading={t(`permission.ask.${proposalTitle(proposal, leavesSandbox(question))}`)}
      waiting={waiting}
      refusal={draft.refusal}
      onKeyDownCapture={onKeyDown}
      onKeyUp={onKeyUp}
    >
      {/* Every other proposal has a box that takes the focus. */}
      <div className="question-body" tabIndex={proposal.kind === 'edit' ? 0 : undefined}>
        {question.agent && <p className="muted">{t('agents.asks', { agent: question.agent })}</p>}
        <ProposalView proposal={proposal} marks={concerns.flatMap(({ span }) => span ?? [])} />
        <ReasonList question={question} root={session.root} />
        {sandbox && (
          <SandboxLine
            {...sandbox}
            reachesOut={question.concerns.some(
              ({ reason }) => reason === 'outside' || reason === 'main-checkout',
            )}
          />
        )}
        {sandbox?.offersAutoAllow && (
          <p className="auto-allow-offer">
            <button
              type="button"
              className="text-button"
              title={t('sandbox.autoAllowHint')}
              aria-disabled={!armed}
              onClick={(event) => onClick(event, 'auto-allow')}
            >
              {t('sandbox.autoAllow')}
            </button>{' '}
            {t('sandbox.inThisProject')}
          </p>
        )}
      </div>
      {proposal.kind === 'host' ? (
        <div id={rulesId}>
          <Segments
            small
            label={t('hosts.savedFor')}
            value={scope}
            options={(isBroken ? (['session'] as const) : HOST_SCOPES).map((one) => [one, t(`scope.${one}`)])}
            onChange={(chosen) => changeAnswerDraft(session, question, { scope: chosen })}
          />
        </div>
      ) : rules.length > 0 ? (
        <RulesToSave
          id={rulesId}
          rules={rules}
          scope={scope}
          scopes={isBroken ? ['session'] : saveScopeSchema.options}
          onEdit={(offered, text) =>
            changeAnswerDraft(session, question, { rules: { ...draft.rules, [offered]: text } })
          }
          onScope={(chosen) => changeAnswerDraft(session, question, { scope: chosen })}
          onEnter={() => alwaysButton.current?.focus()}
        />
      ) : (
        <p className="small-print muted">{t('permission.everyTime')}</p>
      )}
      <div className="actions">
        <Button
          variant="primary"
          hint="1"
          aria-keyshortcuts="1"
          aria-disabled={!armed}
          onClick={(event) => onClick(event, 'once')}
        >
          {t(proposal.kind === 'host' ? 'hosts.allow' : 'permission.once')}
        </Button>
        {rules.length > 0 && (
          <Button
            ref={alwaysButton}
            hint="2"
            aria-keyshortcuts="2"
            aria-disabled={!armed || !canSave}
            aria-describedby={rulesId}
            onClick={(event) => onClick(event, 'always')}
          >
            {t('permission.always')}
          </Button>
        )}
        <Button hint="3" aria-keyshortcuts="3" onClick={(event) => onClick(event, 'deny')}>
          {t('permission.deny')}
        </Button>
        <input
          className="question-note"
          aria-label={t('permission.note')}
          placeholder={t('permission.notePlaceholder')}
          value={note}
          onChange={(event) => changeAnswerDraft(session, question, { note: event.target.value })}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || !note.trim()) return
            // Otherwise the same key would add a line break in the message box, which gets the focus.
            event.preventDefault()
            choose('deny')
          }}
        />
      </div>
    </QuestionCard>
  )
}
