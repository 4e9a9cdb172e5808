import { type startSession, until } from './engine'
import { type bash, done } from './steps'

export type Player = Pick<Awaited<ReturnType<typeof startSession>>, 'model' | 'session'>
export type Step = ReturnType<typeof bash> | typeof done

/** Plays the steps and answers each question alike. Gives the reasons of the questions, and the results. */
export async function play({ model, session }: Player, steps: Step[], answer: 'once' | 'deny' = 'deny') {
  const earlier = session.results().length
  const asked: string[] = []
  const rules: string[] = []
  model.script(...steps, done)
  await session.send('Go')
  const next = () => session.state().questions[0] ?? (session.state().workingSince === null && 'idle')
  for (let found = await until(next); found !== 'idle'; found = await until(next)) {
    if (found.kind === 'permission') {
      asked.push(found.concerns.map(({ reason }) => reason).join())
      rules.push(...found.rules)
    }
    await session.decide(answer)
  }
  const results = session.results().slice(earlier)
  const failed = results.filter(({ status }) => status !== 'ok').map(({ text }) => text)
  return { asked, rules, failed, texts: results.map(({ text }) => text) }
}
