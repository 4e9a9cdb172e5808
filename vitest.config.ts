import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'
import { assets } from './tests/support/assets.ts'
import { nodeWorkers } from './tests/support/node-workers.ts'

/** These keep state for the life of their process: a connection to the keyring, or a folder that a module made. */
const NEED_OWN_PROCESS = [
  'tests/unit/**/*.test.ts',
  'tests/integration/extensions/mcp.test.ts',
  'tests/integration/models/{profiles,providers}.test.ts',
]

export default defineConfig({
  plugins: [assets(), nodeWorkers()],
  test: {
    projects: [
      { extends: true, test: { name: 'isolated', include: NEED_OWN_PROCESS } },
      // Loading the engine again for each file would add minutes.
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['tests/integration/**/*.test.ts'],
          exclude: NEED_OWN_PROCESS,
          isolate: false,
        },
      },
    ],
    restoreMocks: true,
    unstubEnvs: true,
    setupFiles: ['tests/support/clean-environment.ts'],
    // These tests mostly wait for processes, so even two cores are worth two workers.
    maxWorkers: Math.min(8, Math.max(2, availableParallelism())),
    // Only a guard against hangs: no test measures speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
