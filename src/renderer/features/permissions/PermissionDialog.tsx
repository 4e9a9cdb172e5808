import { type KeyboardEvent, type MouseEvent, type ReactNode, useId, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { type SaveScope, saveScopeSchema } from '#contract/permissions'
import type { PermissionQuestion } from '#contract/questions'
import {
  answerByAutoAllow,
  type AnswerDraft,
  answerQuestion,
  changeAnswerDraft,
  useAnswerDraft,
} from '../../state/session/answers'
import { useArmed } from '../../ui/arming'
import { Button } from '../../ui/Button'
import { Segments } from '../../ui/Segments'
import { proposalTitle, ProposalView, useDrawnDiffs } from './Proposal'
import { ARMING_MS, QuestionCard, type QuestionProps } from './QuestionCard'
import { ReasonList } from './ReasonList'
import { isMalformed, RuleAdvice } from './RuleAdvice'
import { leavesSandbox, SandboxLine } from './SandboxText'

/** The commonest rule, and the hardest to read. */
const EVERY_EDIT = 'Edit(/**)'

interface RulesToSaveProps {
  id: string
  rules: { offered: string; text: string }[]
  scope: SaveScope
  scopes: readonly SaveScope[]
  onEdit: (offered: string, text: string) => void
  onScope: (scope: SaveScope) => void
  onEnter: () => void
}

/** What "Always allow" would save, and where. A rule that is emptied is left out. */
function RulesToSave({ id, rules, scope, scopes, onEdit, onScope, onEnter }: RulesToSaveProps): ReactNode {
  const { t } = useTranslation()
  const count = rules.length
  const edited = rules.filter(({ offered, text }) => text !== offered).map(({ text }) => text)
  return (
    <div className="rules-to-save">
      <span className="muted">{t('permission.rules', { count })}</span>
      <div id={id} className="rule-fields">
        {rules.map(({ offered, text }, index) => (
          // Not an input, which would drop the line breaks of a rule and hide the end of a long one.
          <textarea
            key={offered}
            rows={1}
            aria-label={count > 1 ? t('permission.numberedRule', { number: index + 1 }) : t('rules.rule')}
            aria-invalid={isMalformed(text)}
            title={t('permission.ruleHint')}
            placeholder={t('permission.notSaved')}
            spellCheck={false}
            value={text}
            onChange={(event) => onEdit(offered, event.target.value)}
            onKeyDown={(event) => {
              if (event.key !== 'Enter' || event.shiftKey) return
              event.preventDefault()
              if (!event.repeat) onEnter()
            }}
          />
        ))}
      </div>
      <Segments
        small
        label={t('permission.savedFor')}
        value={scope}
        options={scopes.map((one) => [one, t(`scope.${one}`)])}
        onChange={onScope}
      />
      {rules.some(({ text }) => text === EVERY_EDIT) && (
        <p className="small-print muted">{t('permission.everyFile')}</p>
      )}
      <RuleAdvice typed={edited} allows />
    </div>
  )
}

type Choice = 'once' | 'always' | 'deny' | 'auto-allow'

/** **Allow this host** is for the session already. */
const HOST_SCOPES = ['local', 'user'] as const
const CHOICE_KEYS: Record<string, Choice> = { 1: 'once', 2: 'always', 3: 'deny' }

interface PermissionDialogProps extends QuestionProps<PermissionQuestion> {
  /** A settings file has a problem, so no rule can be saved to a file. */
  isBroken: boolean
}

export function PermissionDialog({ session, question, waiting, isBroken }: PermissionDialogProps): ReactNode {
  const { t } = useTranslation()
  const { proposal, concerns, sandbox } = question
  const rulesId = useId()
  const draft = useAnswerDraft(session, question)
  const { isDrawn, onDrawn } = useDrawnDiffs(question)
  const subject = JSON.stringify([question.id, question.rules, sandbox?.isInside, isDrawn])
  const armed = useArmed(subject, ARMING_MS) && isDrawn
  const pressedKey = useRef<string | null>(null)
  const alwaysButton = useRef<HTMLButtonElement>(null)

  const note = draft.note ?? ''
  const scope = isBroken ? 'session' : (draft.scope ?? question.scope)
  const rules = question.rules.map((offered) => ({ offered, text: draft.rules?.[offered] ?? offered }))
  const toSave = rules.map(({ text }) => text.trim()).filter(Boolean)
  const canSave = proposal.kind === 'host' || (toSave.length > 0 && !toSave.some(isMalformed))
  const reachesOut = concerns.some(({ reason }) => reason === 'outside' || reason === 'main-checkout')
  const change = (changed: AnswerDraft): void => changeAnswerDraft(session, question, changed)

  function choose(choice: Choice): void {
    const answer = { kind: 'permission', note: note.trim() || undefined } as const
    if (choice === 'deny') return void answerQuestion(session, question, { ...answer, decision: 'deny' })
    if (!armed) return
    if (choice === 'once') return void answerQuestion(session, question, { ...answer, decision: 'once' })
    if (choice === 'auto-allow') return void answerByAutoAllow(session, question)
    if (!canSave) return
    const isEdited = rules.some(({ offered, text }) => text !== offered)
    void answerQuestion(session, question, {
      ...answer,
      decision: scope,
      rules: isEdited ? toSave : undefined,
    })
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
        {question.agent && (
          <p className="muted">{t('row.subagentAsks', { agent: question.agent, task: question.task })}</p>
        )}
        <ProposalView
          key={question.id}
          onDrawn={onDrawn}
          proposal={proposal}
          marks={concerns.flatMap(({ span }) => span ?? [])}
        />
        <ReasonList question={question} root={session.root} />
        {sandbox && <SandboxLine {...sandbox} reachesOut={reachesOut} />}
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
            onChange={(chosen) => change({ scope: chosen })}
          />
        </div>
      ) : rules.length > 0 ? (
        <RulesToSave
          id={rulesId}
          rules={rules}
          scope={scope}
          scopes={isBroken ? ['session'] : saveScopeSchema.options}
          onEdit={(offered, text) => change({ rules: { ...draft.rules, [offered]: text } })}
          onScope={(chosen) => change({ scope: chosen })}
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
          className="input question-note"
          aria-label={t('permission.note')}
          placeholder={t('permission.notePlaceholder')}
          value={note}
          onChange={(event) => change({ note: event.target.value })}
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
