import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { ParseKeys, TFunction } from 'i18next'
import type { CallRow } from '#contract/transcript'
import type { Problem } from '#contract/results'
import { isToolName, type ToolName } from '#contract/tools'
import { useJobOutput } from '../../state/session/job-output'
import { useQuery } from '../../state/core/query'
import { useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { DiffView } from '../../ui/editor/DiffView'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { Loaded } from '../../ui/Loaded'
import { Output } from '../../ui/Output'
import { Todos } from '../../ui/Todos'
import { describeBrowserCall, describeDownloads } from './browser-rows'
import { CommandOutcome } from './CallCommandOutcome'
import { ComparisonView, Difference, formatDesign } from './ComparisonView'
import { Markdown } from './Markdown'
import { Thumbnails } from './Thumbnails'
import { FileLink } from './FileLink'

/** For a subagent's call, `agent` is the call that the subagent works for. */
export type CallPlace = SessionRef & { agent?: string }

export interface CallProps {
  id: string
  session: CallPlace
  row: CallRow
}

/** A key under `action` in the catalogues. */
type Verb<Key = ParseKeys> = Key extends `action.${infer Name}.done` ? Name : never

/** How the calls of one tool look in the transcript. Where a function gives nothing, the default is used. */
interface ToolView {
  /** The first words of the row, such as "Edited". */
  verb: Verb | ((row: CallRow) => Verb)
  /** The whole line, in place of verb and subject. */
  sentence?(row: CallRow, tense: 'planned' | 'running' | 'done', t: TFunction): string | undefined
  /** The text after the verb. By default it is the call's path, pattern or address. */
  subject?(row: CallRow, t: TFunction): string | false
  /** The right end of the row, once the call has run. By default it is empty. */
  outcome?(row: CallRow, t: TFunction, call: Omit<CallProps, 'row'>): ReactNode
  /** What the row opens to. By default it is the call's result and input, as text. */
  body?(call: CallProps): ReactNode
}

const countMatches: ToolView['outcome'] = ({ details }, t) =>
  details?.kind === 'matches' && t('call.results', { count: details.count })

const countSteps: ToolView['outcome'] = ({ details }, t) =>
  details?.kind === 'agent' &&
  `${details.type} · ${details.isBackground ? t('call.background') : t('agents.stepCount', { count: details.steps })}`

const jobCommand: ToolView['subject'] = ({ details }) => details?.kind === 'job' && details.command

function editView(verb: Verb): ToolView {
  return {
    verb: ({ details }) =>
      details?.kind !== 'edit' ? verb : details.created ? 'create' : details.deleted ? 'delete' : verb,
    outcome: ({ details }, t) =>
      details?.kind === 'edit' &&
      details.problems && (
        <span className="bad">{t('call.problems', { count: details.problems.length })}</span>
      ),
    body: ({ id, session, row: { details } }) =>
      details?.kind === 'edit' && (
        <>
          {details.problems && <Problems problems={details.problems} />}
          {details.paths?.map((path) => (
            <div key={path}>
              <p className="muted">
                <ExactText text={path} />
              </p>
              <CallDiff id={id} session={session} path={path} />
            </div>
          )) ?? <CallDiff id={id} session={session} path={details.path} />}
        </>
      ),
  }
}

const VIEWS: Record<ToolName, ToolView> = {
  Read: {
    verb: 'read',
    outcome: ({ details }, t) =>
      details?.kind === 'read' && details.lines > 0 && t('common.lines', { count: details.lines }),
  },
  Write: editView('write'),
  Edit: editView('edit'),
  MultiEdit: editView('edit'),
  NotebookEdit: editView('edit'),
  apply_patch: editView('edit'),
  LS: { verb: 'list', subject: ({ subject }) => !subject && '.', outcome: countMatches },
  Glob: { verb: 'find', outcome: countMatches },
  Grep: { verb: 'search', outcome: countMatches },
  Bash: {
    verb: ({ details }) => (details?.kind === 'command' && details.ended === 'background' ? 'start' : 'run'),
    subject: (row, t) => jobCommand(row, t) || row.subject,
    outcome: ({ details, subject, durationMs = 0 }, t) =>
      details?.kind === 'command' && (
        <>
          {details.sandbox === 'outside' && `${t('sandbox.ranOutside')} · `}
          <CommandOutcome details={details} line={subject} ms={durationMs} />
        </>
      ),
    body(call) {
      const { details } = call.row
      const jobId = details?.kind === 'command' && details.ended === 'background' && details.jobId
      return jobId ? <JobText session={call.session} jobId={jobId} /> : <CallText {...call} tail />
    },
  },
  TaskOutput: { verb: 'checkJob', subject: jobCommand },
  TaskStop: { verb: 'endJob', subject: jobCommand },
  TodoWrite: {
    verb: 'plan',
    body: ({ row: { details } }) =>
      details?.kind === 'todos' && details.todos.length > 0 && <Todos todos={details.todos} />,
  },
  AskUserQuestion: {
    verb: 'ask',
    outcome: ({ details }, t) =>
      details?.kind === 'answers' &&
      t(Object.keys(details.answers).length > 0 ? 'call.answered' : 'call.skipped'),
    body: ({ row: { details } }) =>
      details?.kind === 'answers' &&
      Object.keys(details.answers).length > 0 &&
      Object.entries(details.answers).map(([question, answer]) => (
        <p key={question}>
          <span className="muted">{question}</span> {answer}
        </p>
      )),
  },
  Undo: { verb: 'undo' },
  CheckBaseline: { verb: 'baseline' },
  EnterPlanMode: { verb: 'enterPlan' },
  ExitPlanMode: {
    verb: 'propose',
    outcome({ details }, t) {
      if (details?.kind !== 'plan') return null
      if (!details.mode) return t(details.comments ? 'plan.sentBack' : 'plan.notApproved')
      return <span className="good">{t('plan.approved', { mode: t(`mode.name.${details.mode}`) })}</span>
    },
    body: ({ row: { details } }) =>
      details?.kind === 'plan' && (
        <div className="call-plan">
          <Markdown text={details.plan} />
        </div>
      ),
  },
  Agent: { verb: 'delegate', outcome: countSteps },
  Skill: { verb: 'skill', outcome: countSteps },
  Browser: {
    verb: ({ action }) =>
      (['navigate', 'allow', 'compare'] as const).find((name) => name === action) ?? 'other',
    sentence: describeBrowserCall,
    subject: ({ details }, t) => details?.kind === 'comparison' && formatDesign(details, t),
    outcome: (row, t, { id, session }) =>
      row.details?.kind === 'comparison' ? (
        <Difference root={session.root} callId={id} comparison={row.details} />
      ) : (
        describeDownloads(row, t)
      ),
    body: ({ row: { details } }) => details?.kind === 'comparison' && <ComparisonView comparison={details} />,
  },
  WebFetch: { verb: 'fetch' },
  LSP: { verb: 'lookUp', outcome: countMatches },
  WebSearch: { verb: 'searchWeb', outcome: countMatches },
  ListMcpResourcesTool: { verb: 'listResources', outcome: countMatches },
  ReadMcpResourceTool: { verb: 'read' },
  ReportFindings: { verb: 'report' },
  ToolSearch: { verb: 'findTools', outcome: countMatches },
  CallTool: { verb: 'other' },
}

export function findView({ tool }: CallRow): ToolView {
  return isToolName(tool) ? VIEWS[tool] : { verb: 'other' }
}

/** What an opened call shows. Output and diffs are fetched only now. */
export function CallBody(call: CallProps): ReactNode {
  return findView(call.row).body?.(call) || <CallText {...call} />
}

function CallDiff({ id, session, path }: { id: string; session: CallPlace; path: string }): ReactNode {
  const diff = useQuery('session.diff', { ...session, path, callId: id })
  return <Loaded reply={diff}>{(value) => <DiffView diff={value} />}</Loaded>
}

function CallText({ id, session, row, tail }: CallProps & { tail?: boolean }): ReactNode {
  const { t } = useTranslation()
  const output = useQuery('session.callOutput', { ...session, callId: id }, row.status)
  const inputFold = useFold(`input:${id}`, row.status === 'open')
  return (
    <Loaded reply={output}>
      {({ input, text, images }) => (
        <>
          <Thumbnails images={images} />
          {row.status !== 'open' && (text || images.length === 0) && (
            <Output tail={tail} text={text || t('call.noOutput')} />
          )}
          <Fold {...inputFold} summary={t('call.input')}>
            <Output text={input} />
          </Fold>
        </>
      )}
    </Loaded>
  )
}

function JobText({ session, jobId }: { session: SessionRef; jobId: string }): ReactNode {
  const { t } = useTranslation()
  const output = useJobOutput(session, jobId)
  return <Loaded reply={output}>{(text) => <Output tail text={text || t('call.noOutput')} />}</Loaded>
}

function Problems({ problems }: { problems: Problem[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="call-problems" aria-label={t('call.problems', { count: problems.length })}>
      {problems.map(({ path, line, severity, message }, index) => (
        <li key={index}>
          <FileLink to={{ path, line }}>
            <code className={severity === 'error' ? 'bad' : 'muted'}>{`${path}:${line}`}</code>
          </FileLink>{' '}
          {message}
        </li>
      ))}
    </ul>
  )
}
