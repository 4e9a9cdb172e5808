// How the bundles are cut, so that the app starts quickly.

const isFile = (id, file) => id.replaceAll('\\', '/').endsWith(file)

function isUsedOnlyByEngine(id, graph) {
  const importers = new Set([id])
  for (const one of importers) {
    const info = graph.getModuleInfo(one)
    if (info.isEntry || one.replaceAll('\\', '/').includes('src/main/desktop/')) return false
    for (const importer of info.importers) importers.add(importer)
  }
  return [...importers].some((one) => isFile(one, 'src/main/engine/engine.ts'))
}

/** Left alone, the bundler cuts the engine into some forty files, and Node takes a millisecond to find each. */
export const engineInOneFile = {
  includeDependenciesRecursively: false,
  groups: [{ debugName: 'engine', name: (id, graph) => (isUsedOnlyByEngine(id, graph) ? 'engine' : null) }],
}

/** Each file is one more request that waits for main. */
export const pageInOneFile = { groups: [{ name: 'first', tags: ['$initial'] }] }
