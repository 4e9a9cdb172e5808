import { availableParallelism } from 'node:os'
import { defineConfig } from '@playwright/test'
import { lacksDisplay } from './tests/support/display'

export default defineConfig({
  testDir: 'tests/e2e',
  // Windows on one display take the focus from each other, so only virtual displays allow several workers.
  workers: lacksDisplay ? Math.min(4, Math.max(2, availableParallelism())) : 1,
  fullyParallel: true,
  // Only guards against hangs: no test measures speed.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
})
