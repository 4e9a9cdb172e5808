import { defineConfig } from 'vitest/config'
import { nodeWorkers } from './tests/support/node-workers.ts'

export default defineConfig({
  plugins: [nodeWorkers()],
  test: {
    include: ['tests/{unit,integration}/**/*.test.ts'],
    setupFiles: ['tests/support/clean-environment.ts'],
    // Only a guard against hangs: no test measures speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
