import { z } from 'zod'
import { SEVERITIES } from '#contract/code-review'
import type { Tool } from './pipeline/tool'

const finding = z.object({
  path: z.string().describe('As the diff names the file'),
  line: z.number().int().describe('In the file as it is now. For removed lines, the nearest line'),
  severity: z.enum(SEVERITIES),
  text: z.string(),
})
const { $schema: _, ...parameters } = z.toJSONSchema(z.object({ findings: z.array(finding) }), {
  io: 'input',
})

/** Only the reviewer has this tool. Its findings are read from its calls, in whatever form they come. */
export const reportFindingsTool: Tool = {
  name: 'ReportFindings',
  description: 'Reports the findings of the review to the user. Call it once, when you have finished.',
  input: z.object({ findings: z.union([z.array(z.unknown()), z.looseObject({}), z.string()]) }),
  parameters,
  readOnly: true,
  prepare: () => ({
    effects: [],
    run: async () => ({ content: 'Reported. End with one sentence, and do not repeat the findings.' }),
  }),
}
