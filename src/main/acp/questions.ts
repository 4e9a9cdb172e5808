// The engine's questions as the protocol's permission requests and forms.
import type {
  ElicitationPropertySchema,
  ElicitationSchema,
  PermissionOption,
  ToolCall,
  ToolCallContent,
} from '@agentclientprotocol/sdk'
import {
  elicitationAnswerSchema,
  type ElicitationAnswer,
  type ElicitationQuestion,
} from '#contract/mcp-elicitation'
import { ASK_REASONS, MODE_NAMES } from '#contract/permission-text'
import type {
  Answer,
  Choice,
  ChoiceQuestion,
  PermissionQuestion,
  PlanQuestion,
  Proposal,
  Question,
} from '#contract/questions'
import type { Buffers } from './buffers'
import { findKind, toDiff } from './calls'
import { type Editor, markdown, verbatim } from './editor'

interface Asking {
  editor: Editor
  buffers: Buffers
  /** The call that the question is about, as the editor shows it. */
  call: ToolCall | undefined
  /** Aborts when the engine no longer needs the answer. */
  signal: AbortSignal
}

const SCOPES = { session: 'in this session', local: 'in this project', user: 'everywhere' }

const PLAN_OPTIONS: PermissionOption[] = [
  { optionId: 'default', name: `Approve (${MODE_NAMES.default})`, kind: 'allow_once' },
  { optionId: 'acceptEdits', name: `Approve (${MODE_NAMES.acceptEdits})`, kind: 'allow_always' },
  { optionId: 'deny', name: 'Keep planning', kind: 'reject_once' },
]
/** A permission request has no field for the user's own words. */
const PLAN_COMMENTS = 'Before you revise it, end your reply. I will say what should change.'

function describeProposal(editor: Editor, proposal: Proposal): ToolCallContent[] {
  switch (proposal.kind) {
    case 'edit':
      return [toDiff(editor, proposal.diff)]
    case 'patch':
      return proposal.files.flatMap(({ diff, movedFrom }) => [
        ...(movedFrom ? [verbatim(`Move ${movedFrom} to ${diff.path}`)] : []),
        toDiff(editor, diff),
      ])
    case 'command':
      return [verbatim(`${proposal.command}\n\nIn ${editor.locate(proposal.cwd)}`)]
    case 'host':
      return [verbatim(proposal.command)]
    case 'read':
      return [verbatim(proposal.path)]
    case 'address':
      return [verbatim(proposal.url)]
    case 'undo':
      return [verbatim(proposal.preview.items.map(({ path }) => path).join('\n'))]
    case 'call':
      return [verbatim(proposal.input)]
  }
}

function listReasons({ concerns, sandbox }: PermissionQuestion): string[] {
  const reasons = concerns.map(({ reason, path, rule, subject }) =>
    `${ASK_REASONS[reason]} ${(reason !== 'edit' && (rule?.text ?? subject ?? path)) || ''}`.trimEnd(),
  )
  const isConfined = sandbox?.isInside && !['none', 'off'].includes(sandbox.status.kind)
  const place = isConfined
    ? 'It runs in the sandbox.'
    : 'It runs outside a sandbox, with all your files, credentials and network.'
  return [...new Set(reasons), ...(sandbox ? [place] : [])]
}

async function askPermission(question: PermissionQuestion, asking: Asking): Promise<Answer | null> {
  const { editor, buffers, call, signal } = asking
  const { proposal, rules, scope, agent, tool } = question
  const shown = describeProposal(editor, proposal)
  const files = shown.flatMap((part) => (part.type === 'diff' ? part.path : []))
  const unsaved = await buffers.findUnsaved(files)
  const warnings = unsaved.map(
    (file) => `${file} has unsaved changes in the editor, which this edit does not include. Save it first.`,
  )
  const isCallsOwn = call && !agent && proposal.kind !== 'host'
  const subject =
    proposal.kind === 'host'
      ? `Connect to ${proposal.host}`
      : isCallsOwn
        ? call.title
        : [tool, ...files, ...('command' in proposal ? [proposal.command] : [])].join(' ')
  const request = {
    title: `${agent ? `Subagent ${agent}: ` : ''}${subject}${unsaved.length > 0 ? ' (unsaved changes)' : ''}`,
    kind: proposal.kind === 'host' ? 'fetch' : findKind(tool),
    content: [...shown, verbatim([...warnings, ...listReasons(question)].join('\n'))],
    ...(files.length > 0 && { locations: files.map((path) => ({ path })) }),
  } satisfies Partial<ToolCall>
  const always = `Always allow ${rules.join(', ')} ${SCOPES[scope]}`
  const options: PermissionOption[] = [
    { optionId: 'once', name: 'Allow once', kind: 'allow_once' },
    ...(rules.length > 0 ? [{ optionId: 'always', name: always, kind: 'allow_always' as const }] : []),
    { optionId: 'deny', name: 'Deny', kind: 'reject_once' },
  ]
  const chosen = await (isCallsOwn
    ? editor.requestPermission({ ...call, ...request }, options, signal)
    : editor.ask(request, options, signal))
  if (chosen === null) return null
  return { kind: 'permission', decision: chosen === 'always' ? scope : chosen === 'once' ? 'once' : 'deny' }
}

async function askAboutPlan(
  { callId, plan }: PlanQuestion,
  { editor, call, signal }: Asking,
): Promise<Answer | null> {
  const request = { ...call, toolCallId: callId, content: [markdown(plan)] }
  const mode = await editor.requestPermission(request, PLAN_OPTIONS, signal)
  if (mode === 'default' || mode === 'acceptEdits') return { kind: 'plan', plan, comments: '', mode }
  return mode === null ? null : { kind: 'plan', plan, comments: PLAN_COMMENTS }
}

async function showForm(
  { editor: { peer, sessionId }, call, signal }: Asking,
  message: string,
  requestedSchema: ElicitationSchema,
): Promise<ElicitationAnswer> {
  const reply = await peer.client.request(
    'elicitation/create',
    { mode: 'form', sessionId, toolCallId: call?.toolCallId, message, requestedSchema },
    { cancellationSignal: signal, stopWaitingOnCancel: true },
  )
  const content = ('content' in reply && reply.content) || undefined
  const answer = elicitationAnswerSchema.safeParse({ kind: 'elicitation', action: reply.action, content })
  return answer.data ?? { kind: 'elicitation', action: 'cancel' }
}

function toFields(
  { question, options, multiSelect }: Choice,
  index: number,
): [string, ElicitationPropertySchema][] {
  const titled = options.map(({ label, description }) => ({ const: label, title: label, description }))
  return [
    [
      `choice${index}`,
      multiSelect
        ? { type: 'array', title: question, items: { anyOf: titled } }
        : { type: 'string', title: question, oneOf: titled },
    ],
    [`own${index}`, { type: 'string', title: 'Or your own answer' }],
  ]
}

/** An editor without forms gets each question as a permission request, with a button for each option. */
async function askChoices({ choices }: ChoiceQuestion, asking: Asking): Promise<Answer | null> {
  const { editor, signal } = asking
  const answers: [question: string, answer: string][] = []
  if (editor.peer.capabilities.elicitation?.form) {
    const properties = Object.fromEntries(choices.flatMap(toFields))
    const { action, content } = await showForm(asking, 'The agent asks you:', { type: 'object', properties })
    for (const [index, { question }] of action === 'accept' ? choices.entries() : []) {
      const given = [content?.[`choice${index}`], content?.[`own${index}`]]
      answers.push([question, given.flat().filter(Boolean).join(', ')])
    }
  } else {
    for (const { question, options } of choices) {
      const details = options.map(({ label, description }) =>
        description ? `${label}: ${description}` : label,
      )
      const chosen = await editor.ask(
        { title: question, kind: 'other', content: [verbatim(details.join('\n'))] },
        [
          ...options.map(({ label }, index) => ({
            optionId: `${index}`,
            name: label,
            kind: 'allow_once' as const,
          })),
          { optionId: 'skip', name: 'Skip', kind: 'reject_once' },
        ],
        signal,
      )
      if (chosen === null) return null
      answers.push([question, options[Number(chosen)]?.label ?? ''])
    }
  }
  return { kind: 'choice', answers: Object.fromEntries(answers) }
}

async function askForServer({ request }: ElicitationQuestion, asking: Asking): Promise<Answer | null> {
  const { editor, signal } = asking
  const server = `The MCP server ${request.server}`
  if (request.mode === 'form') {
    if (editor.peer.capabilities.elicitation?.form)
      return showForm(asking, `${server} asks: ${request.message}`, request.schema)
    editor.sayVerbatim(
      `${server} asked for a form, which this editor cannot show. Use the window for this task.`,
    )
    return { kind: 'elicitation', action: 'cancel' }
  }
  const isWaiting = request.mode === 'waiting'
  const chosen = await editor.ask(
    {
      title: `${server} ${isWaiting ? 'waits for you to finish on' : 'asks you to open'} this page`,
      kind: 'other',
      content: [verbatim(`${request.message}\n${request.url}`.trim())],
    },
    [
      { optionId: 'accept', name: isWaiting ? 'I have finished' : 'I will open it', kind: 'allow_once' },
      { optionId: 'decline', name: 'Decline', kind: 'reject_once' },
    ],
    signal,
  )
  return chosen === null ? null : { kind: 'elicitation', action: chosen === 'accept' ? chosen : 'decline' }
}

/** `null` if the editor has cancelled the request. */
export function askEditor(question: Question, asking: Asking): Promise<Answer | null> {
  switch (question.kind) {
    case 'permission':
      return askPermission(question, asking)
    case 'plan':
      return askAboutPlan(question, asking)
    case 'choice':
      return askChoices(question, asking)
    case 'elicitation':
      return askForServer(question, asking)
  }
}
