import { defineConfig } from 'vitest/config'
import { assets } from '../support/assets.ts'
import { nodeWorkers } from '../support/node-workers.ts'

export default defineConfig({
  plugins: [assets(), nodeWorkers()],
  test: {
    include: ['tests/cost/*.bench.ts'],
    setupFiles: ['tests/support/clean-environment.ts'],
    testTimeout: 300_000,
  },
})
