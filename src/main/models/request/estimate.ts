import type { Reply, Usage } from '#contract/messages'
import type { ModelRequest } from '../../agent/model'
import { tokensInReply, tokensInRequest } from '../../agent/tokens'

/** For servers that report no usage, and replies that were stopped before they could. */
export function estimateUsage(
  request: ModelRequest,
  written: Pick<Reply, 'text' | 'reasoning' | 'calls'>,
): Usage {
  return { input: tokensInRequest(request), output: tokensInReply(written), cached: 0, estimated: true }
}
