// Lets the user's hooks answer a server's question, or change the answer before the server gets it.
import { errorMessage } from '#contract/errors'
import type { Elicitation, ElicitationAnswer } from '#contract/mcp-elicitation'
import type { Answer } from '../hooks/answers'
import type { Elicit } from './open-calls'

type HookEvent = 'Elicitation' | 'ElicitationResult'

interface ElicitationHooks {
  fire(
    event: HookEvent,
    fields: Record<string, unknown>,
    request: Elicitation,
    signal: AbortSignal,
  ): Promise<Answer>
  showNotice(event: HookEvent, text: string): Promise<void>
}

function splitSecrets(
  request: Elicitation,
  { content = {} }: ElicitationAnswer,
): Record<'open' | 'secret', ElicitationAnswer['content']> {
  const fields = request.mode === 'form' ? request.fields : []
  const pick = (isSecret: boolean): ElicitationAnswer['content'] =>
    Object.fromEntries(
      Object.entries(content).filter(([key]) =>
        fields.some((one) => one.name === key && one.isSecret === isSecret),
      ),
    )
  return { open: pick(false), secret: pick(true) }
}

export function withElicitationHooks(askUser: Elicit, hooks: ElicitationHooks): Elicit {
  return async (request, signal, accept) => {
    // The other modes are Coppice's own questions.
    if (request.mode !== 'form' && request.mode !== 'url') return askUser(request, signal, accept)
    const { server, mode, message } = request
    const [asked, id] =
      request.mode === 'form'
        ? [{ requested_schema: request.schema }]
        : [{ url: request.url }, request.elicitationId]

    /** `null` where the hooks give no answer. An answer that does not fit the form declines it. */
    async function askHooks(
      event: HookEvent,
      more: object,
      before?: ElicitationAnswer,
    ): Promise<ElicitationAnswer | null> {
      const fields = { mcp_server_name: server, mode, elicitation_id: id, ...more }
      const { blocks, action, content } = await hooks.fire(event, fields, request, signal)
      signal.throwIfAborted()
      const chosen = blocks.length > 0 ? 'decline' : (action ?? (content && before?.action))
      if (!chosen) return null
      const answer: ElicitationAnswer = {
        kind: 'elicitation',
        action: chosen,
        content: content
          ? { ...(before && splitSecrets(request, before).secret), ...content }
          : before?.content,
      }
      try {
        await accept?.(answer)
        return answer
      } catch (error) {
        await hooks.showNotice(
          event,
          `Its answer does not fit the form of ${server}, so that is declined. ${errorMessage(error)}`,
        )
        return { kind: 'elicitation', action: 'decline' }
      }
    }

    const answer =
      (await askHooks('Elicitation', { message, ...asked })) ?? (await askUser(request, signal, accept))
    if (!answer) return null
    // A hook may log its input or show it to a model, so it gets no password.
    const content = answer.action === 'accept' ? splitSecrets(request, answer).open : undefined
    return (await askHooks('ElicitationResult', { action: answer.action, content }, answer)) ?? answer
  }
}
