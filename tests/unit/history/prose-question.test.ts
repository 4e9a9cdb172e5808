import { expect, test } from 'vitest'
import { endsOnQuestion } from '../../../src/main/history/prose-question'

test.each([
  'I found two configs. Which one should I change?',
  '**Should I delete the old table?**',
  'Which database do you want?\r\n\r\n1. Postgres\r\n2. SQLite\r\n',
  'Do you want tabs or spaces? Once you tell me, I will reformat it.',
  'Two things are unclear:\n\n- Is `id` unique?\n- May it be null?',
  'Both work. Let me know which you prefer.',
  'Please confirm that I may drop the column.',
  '有两种做法。你想用哪一种？',
  '要我继续删除这些文件吗',
  '用哪个数据库？\n\n1、Postgres\n2、SQLite\n\n确认后我就开始。',
  '请告诉我接口的地址。',
])('a reply that waits for an answer: %s', (reply) => {
  expect(endsOnQuestion(reply)).toBe(true)
})

test.each([
  '',
  'Done. All tests pass.',
  'Why did it fail? The cache was stale.',
  'Fixed. Is there anything else I can help with?',
  'Hello! How can I help you today?',
  'Done. Let me know if you need more.',
  'The pattern is now `colou?`',
  'Use this:\n\n```ts\nconst a = b ?\n```',
  'See https://example.com/page?',
  'The dialog now says:\n\n> Delete this file?',
  '## What changed?\n\n- The total is rounded.',
  '为什么会失败？因为缓存过期了。',
  '已经修好了。还有什么需要帮忙的吗？',
  '已完成。如果还有问题，请告诉我。',
])('a reply that waits for nothing: %s', (reply) => {
  expect(endsOnQuestion(reply)).toBe(false)
})
