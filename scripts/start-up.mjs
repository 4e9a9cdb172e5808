// How the bundles are cut and compiled, so that the app starts quickly.

const BEFORE_ENGINE = ['src/main/desktop/start.ts', 'src/main/desktop/first-screen.ts']

const isFile = (id, file) => id.replaceAll('\\', '/').endsWith(file)

function isEnginesAlone(id, graph) {
  const importers = new Set([id])
  for (const one of importers) {
    const info = graph.getModuleInfo(one)
    if (info.isEntry || BEFORE_ENGINE.some((file) => isFile(one, file))) return false
    for (const importer of info.importers) importers.add(importer)
  }
  return [...importers].some((one) => isFile(one, 'src/main/engine/engine.ts'))
}

/** Left alone, the bundler cuts the engine into some forty files, and Node takes a millisecond to find each. */
export const engineInOneFile = {
  includeDependenciesRecursively: false,
  groups: [{ debugName: 'engine', name: (id, graph) => (isEnginesAlone(id, graph) ? 'engine' : null) }],
}

/** Each file is one more request that waits for main. */
export const firstScreenInOneFile = { groups: [{ name: 'first', tags: ['$initial'] }] }

/** V8 then compiles that file whole and keeps the result, instead of compiling it bit by bit in each first render. */
export const firstScreenCompiledWhole = {
  name: 'compile-whole',
  generateBundle: {
    order: 'post',
    handler(_options, bundle) {
      for (const file of Object.values(bundle))
        if (file.type === 'chunk' && file.name === 'first')
          file.code = `//# allFunctionsCalledOnLoad\n${file.code}`
    },
  },
}
