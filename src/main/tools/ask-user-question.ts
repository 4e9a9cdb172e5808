import { z } from 'zod'
import { choiceSchema } from '#contract/questions'
import type { Tool } from './pipeline/tool'

const input = z.object({ questions: z.array(choiceSchema).min(1).max(4) })

export const askUserQuestionTool: Tool<z.infer<typeof input>> = {
  name: 'AskUserQuestion',
  description: `Asks the user one to four multiple-choice questions and waits for the answers. They can always type their own, so add no "Other" option. Put the option that you recommend first.
Right: "Which database should the app use?" when the project has none.
Wrong: "May I edit this file?" (just call the tool), or anything that reading the project would tell you.`,
  input,
  mainOnly: true,
  prepare: ({ questions }, context) => ({
    effects: [],
    async run() {
      const given = await context.askUser(questions)
      if (!given)
        throw new Error('Nobody can answer in this run. Choose the most reasonable option and say so.')

      const answers = new Map(Object.entries(given))
      const lines = questions.map(
        ({ question }) =>
          `${question}\nAnswer: ${answers.get(question) || '(skipped: use your own judgement)'}`,
      )
      return { content: lines.join('\n\n'), details: { kind: 'answers', answers: given } }
    },
  }),
}
