/** Monaco has some text of its own, and reads its language only once, as it loads. */
export async function loadMonaco<Module>(load: () => Promise<Module>): Promise<Module> {
  if (document.documentElement.lang.startsWith('zh')) await import('monaco-editor/nls/lang/zh-cn.js')
  return load()
}
