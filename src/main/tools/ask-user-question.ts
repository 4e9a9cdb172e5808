import { z } from 'zod'
import { choiceSchema } from '#contract/questions'
import description from '#resources/prompts/tools/AskUserQuestion.md?raw'
import type { Tool } from './pipeline/tool'

const input = z.object({ questions: z.array(choiceSchema).min(1).max(4) })

export const askUserQuestionTool: Tool<z.infer<typeof input>> = {
  name: 'AskUserQuestion',
  description,
  input,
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
