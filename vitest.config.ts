import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'
import { assets } from './tests/support/assets.ts'
import { nodeWorkers } from './tests/support/node-workers.ts'

export default defineConfig({
  plugins: [assets(), nodeWorkers()],
  test: {
    include: ['tests/{unit,integration}/**/*.test.ts'],
    setupFiles: ['tests/support/clean-environment.ts'],
    // These tests mostly wait for processes, so even two cores are worth two workers.
    maxWorkers: Math.min(8, Math.max(2, availableParallelism())),
    // Only a guard against hangs: no test measures speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
