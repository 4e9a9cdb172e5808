import type { Language } from '#contract/app-state'

/** The few texts that the system draws itself: menus, the folder dialog and notifications. */
const en = {
  file: 'File',
  edit: 'Edit',
  view: 'View',
  window: 'Window',
  openFolder: 'Open Folder…',
  newSession: 'New Session',
  closeProject: 'Close Project',
  settings: 'Settings…',
  quit: 'Quit',
  undo: 'Undo',
  redo: 'Redo',
  cut: 'Cut',
  copy: 'Copy',
  paste: 'Paste',
  selectAll: 'Select All',
  reload: 'Reload',
  resetZoom: 'Actual Size',
  zoomIn: 'Zoom In',
  zoomOut: 'Zoom Out',
  togglefullscreen: 'Full Screen',
  toggleDevTools: 'Developer Tools',
  idle: 'Finished',
  paused: 'Paused, waiting for you',
  failed: 'Could not go on',
  'needs-approval': 'Needs your approval',
  'needs-answer': 'Has a question for you',
}

export type Words = typeof en

const zh: Words = {
  file: '文件',
  edit: '编辑',
  view: '视图',
  window: '窗口',
  openFolder: '打开文件夹…',
  newSession: '新建会话',
  closeProject: '关闭项目',
  settings: '设置…',
  quit: '退出',
  undo: '撤销',
  redo: '重做',
  cut: '剪切',
  copy: '复制',
  paste: '粘贴',
  selectAll: '全选',
  reload: '重新加载',
  resetZoom: '实际大小',
  zoomIn: '放大',
  zoomOut: '缩小',
  togglefullscreen: '全屏',
  toggleDevTools: '开发者工具',
  idle: '已完成',
  paused: '已暂停，等你继续',
  failed: '无法继续',
  'needs-approval': '等待你批准',
  'needs-answer': '有问题要问你',
}

export const words: Record<Language, Words> = { en, zh }
