import { build, type Plugin, type Rollup } from 'vite'
import manifest from '../../package.json' with { type: 'json' }

const SUFFIX = '?nodeWorker'

/** Gives Vitest electron-vite's `?nodeWorker` imports. Node 20 cannot start a thread from TypeScript. */
export function nodeWorkers(): Plugin {
  return {
    name: 'node-workers',
    enforce: 'pre',
    async load(id) {
      if (!id.endsWith(SUFFIX)) return null
      const { output } = (await build({
        configFile: false,
        logLevel: 'warn',
        plugins: [nodeWorkers()],
        ssr: { noExternal: true, external: Object.keys(manifest.dependencies) },
        build: {
          ssr: id.slice(0, -SUFFIX.length),
          write: false,
          rollupOptions: { output: { format: 'cjs', codeSplitting: false } },
        },
      })) as Rollup.RollupOutput
      return [
        "import { Worker } from 'node:worker_threads'",
        `export default (options) => new Worker(${JSON.stringify(output[0].code)}, { ...options, eval: true })`,
      ].join('\n')
    },
  }
}
