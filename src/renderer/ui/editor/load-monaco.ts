/** Monaco's English has no singular, and says "1 hidden lines". The keys are the numbers of its messages. */
export const REWORDED_MESSAGES = {
  141: 'Hidden lines: {0}',
  146: 'Show hidden lines: {0}',
  147: 'Hidden lines: {0}',
}

/** Monaco has some text of its own, and reads its language only once, as it loads. */
export async function loadMonaco<Module>(load: () => Promise<Module>): Promise<Module> {
  if (document.documentElement.lang.startsWith('zh')) await import('monaco-editor/nls/lang/zh-cn.js')
  else Object.assign(globalThis, { _VSCODE_NLS_MESSAGES: REWORDED_MESSAGES })
  return load()
}
