import { onTestFinished } from 'vitest'
import { KEY, startEngine, type World } from './engine'
import { scratchFolder } from './folder'
import { type ChatRequest, type ModelServerOptions, startModelServer, type Step } from './model-server'

export const ENGLISH = 'The quick brown fox jumps over the lazy dog, again and again.\n'.repeat(600)
export const CHINESE = '敏捷的棕色狐狸一次又一次地跳过那只懒惰的狗，然后回到森林里休息。\n'.repeat(600)

export const isSummaryRequest = (request: ChatRequest) => !request.tools
export const sent = (request: ChatRequest | undefined) => JSON.stringify(request?.messages)

interface Setting extends ModelServerOptions {
  files?: Record<string, string>
  variables?: Record<string, string>
}

/** A session on a strict 16,000-token server. Refusals are left in `model.violations` for the test to judge. */
export async function smallSession({ files, variables, ...server }: Setting = {}) {
  const model = await startModelServer({ key: KEY, contextWindow: 16_000, ...server })
  onTestFinished(() => model.close())
  const world: World = {
    home: scratchFolder(),
    root: scratchFolder({ 'en.txt': ENGLISH, 'zh.txt': CHINESE, ...files }),
    model,
    variables: { COPPICE_CONTEXT_WINDOW: '16000', ...variables },
  }
  const started = await startEngine(world, { maxTurns: 600 })
  const session = await started.open()

  /** Answers summary requests with `summary`, and the others with the steps in order. */
  function play(
    steps: Step[],
    summary: Step = { text: 'THE SUMMARY' },
    wrap?: (step: Step, request: ChatRequest) => Step,
  ) {
    const left = [...steps]
    const answer = (request: ChatRequest) => {
      const step = isSummaryRequest(request) ? summary : left.shift()!
      if (left.length > 0) model.script(answer)
      return wrap?.(step, request) ?? step
    }
    model.script(answer)
  }
  return { ...started, world, model, session, play }
}
