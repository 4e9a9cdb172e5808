import { defineConfig } from '@playwright/test'

export default defineConfig({
  testMatch: '*.bench.ts',
  outputDir: '../../test-results/bench',
  workers: 1,
  timeout: 360_000,
  expect: { timeout: 60_000 },
  reporter: './reporter.ts',
})
