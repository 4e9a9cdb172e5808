import { type Reply, textPart } from '#contract/messages'
import type { ModelRequest } from '../../agent/model'
import { withoutCode } from './writing'

const MARKUP =
  /<tool_call>\s*[{<\w]|<function=[\w.-]+>|<function_calls>|\[TOOL_CALLS\]|<[|｜]tool[_▁]calls?[_▁](section_)?begin[|｜]>/
const ASK_AGAIN =
  'Your last reply wrote a tool call as plain text, so nothing was run. Make the call again through the tool-calling interface, with no markup in your text.'

/** Whether the model tried to call one of its tools and the server passed that on as text. */
export function holdsToolMarkup({ text, calls, finish }: Reply, { tools }: ModelRequest): boolean {
  if (calls.length > 0 || finish !== 'complete') return false
  const at = withoutCode(text).search(MARKUP)
  return at >= 0 && tools.some(({ name }) => text.includes(name, at))
}

export function askingForProperCall(request: ModelRequest, reply: Reply): ModelRequest {
  return {
    ...request,
    messages: [
      ...request.messages,
      { role: 'assistant', reply },
      { role: 'user', parts: [textPart(ASK_AGAIN)] },
    ],
  }
}
