import type { SkillView } from '#contract/extensions'

const PAGES = import.meta.glob<string>('../../../../docs/*.md', { query: '?raw', import: 'default' })

export const HELP_SKILL: SkillView = {
  name: 'coppice-help',
  description: 'Answers a question about Coppice itself from its manual',
  hint: '[question]',
  origin: { scope: 'built-in', file: null },
  isForUser: true,
  isForModel: true,
}

/** The page of the manual that fits a question best, and the names of the others. */
export async function searchManual(question: string): Promise<string> {
  const pages = await Promise.all(
    Object.entries(PAGES).map(async ([file, load]) => ({
      name: /([\w-]+)\.md$/.exec(file)?.[1] ?? file,
      text: await load(),
    })),
  )
  const words = (question.toLowerCase().match(/[a-z][\w-]{2,}/g) ?? []).map((word) => word.replace(/s$/, ''))
  const counts = pages.map(({ text }) => words.map((word) => text.toLowerCase().split(word).length - 1))
  // A word that every page has tells nothing.
  const rarity = words.map((_, index) =>
    Math.log(pages.length / (1 + counts.filter((found) => found[index]).length)),
  )
  const [best] = pages
    .map((page, at) => {
      const scores = words.map(
        (word, index) =>
          (page.name.includes(word) ? 20 : 0) +
          Math.log1p(counts[at]?.[index] ?? 0) * Math.max(0, rarity[index] ?? 0),
      )
      return { ...page, score: scores.reduce((all, score) => all + score, 0) }
    })
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score)
  const others = pages.map(({ name }) => name).join(', ')
  return [
    `Answer from Coppice's manual, in the user's language, and say so where it is silent. For another page, call Skill with ${HELP_SKILL.name} and its name as args: ${others}`,
    best?.text ?? 'No page was chosen yet.',
  ].join('\n\n')
}
