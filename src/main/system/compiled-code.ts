import module from 'node:module'

/** Has Node keep what it compiles for the next start. Node 20 cannot. */
export function keepCompiledCode(folder: string): void {
  const newer: object & { enableCompileCache?: (folder: string) => unknown } = module
  newer.enableCompileCache?.(folder)
}
