import { parseCall, findSubject } from '#contract/calls'
import type { Entry, EntryOf } from '#contract/entries'
import { fenced, fenceFor } from '#contract/fenced'
import { type Part, joinText, type ToolCall } from '#contract/messages'

const MAX_OUTPUT_CHARACTERS = 10_000

function block(text: string, language: 'text' | 'json' | 'markdown' = 'text'): string {
  return fenced(language, text.trimEnd())
}

function code(text: string): string {
  const fence = fenceFor(text, 1)
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`
}

function joinParts(parts: readonly Part[]): string {
  return parts.map((part) => (part.type === 'text' ? part.text : '[image]')).join('\n\n')
}

function shortened(text: string): string {
  const rest = text.length - MAX_OUTPUT_CHARACTERS
  return rest > 0 ? `${text.slice(0, MAX_OUTPUT_CHARACTERS).toWellFormed()}\n[${rest} more characters]` : text
}

function callBlocks(call: ToolCall, result: EntryOf<'result'> | undefined): string[] {
  const invocation = parseCall(call)
  const subject = findSubject(invocation)
  const isInline = subject !== '' && !subject.includes('\n')
  const heading = [code(invocation.name), isInline && code(subject), `(${result?.status ?? 'unfinished'})`]
  const values = Object.values(invocation.input)
  const isAllSaid = values.every((value) => isInline && value === subject)
  return [
    `### ${heading.filter(Boolean).join(' ')}`,
    isAllSaid ? '' : block(shortened(JSON.stringify(invocation.input, null, 2)), 'json'),
    result ? block(shortened(joinParts(result.parts))) : '',
  ]
}

/** The conversation as it is on screen: without reasoning, and without the context that only the model reads. */
export function toMarkdown(title: string, path: readonly Entry[]): string {
  const results = new Map(path.flatMap((entry) => (entry.type === 'result' ? [[entry.callId, entry]] : [])))
  const blocks = [`# ${title.replace(/\s+/g, ' ')}`]
  let isAgentSpeaking = false
  for (const entry of path) {
    if (entry.type === 'user') {
      isAgentSpeaking = false
      blocks.push('## You', (joinText(entry.parts) ? joinParts(entry.parts) : '[image]').replace(/^/gm, '> '))
    } else if (entry.type === 'assistant') {
      if (!isAgentSpeaking) blocks.push(`## Agent (${entry.model})`)
      isAgentSpeaking = true
      // A reply that was cut off inside a code block would swallow all that follows.
      const isOpen = (entry.text.match(/^ *```/gm) ?? []).length % 2 === 1
      blocks.push(isOpen ? `${entry.text}\n\`\`\`` : entry.text.trim())
      blocks.push(...entry.calls.flatMap((call) => callBlocks(call, results.get(call.id))))
    } else if (entry.type === 'summary') {
      blocks.push('### Summary of the conversation so far', block(entry.text, 'markdown'))
    } else if (entry.type === 'restore-end') {
      blocks.push(`_${entry.action}:_ ${entry.restored.map(code).join(', ') || 'no file changed'}`)
    } else if (entry.type === 'turn-end' && entry.outcome !== 'done' && entry.outcome !== 'steered') {
      blocks.push(`_The turn ended early: ${entry.outcome}._`)
    }
  }
  return `${blocks.filter(Boolean).join('\n\n')}\n`
}
