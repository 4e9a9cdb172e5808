import type { Translated } from '../translated'
import type { historyEn } from '../en/history'

export const historyZh: Translated<typeof historyEn> = {
  find: {
    title: '在此对话中查找',
    place: '{{place}} / {{total}}',
    none: '无匹配',
    earlier: '上一处',
    later: '下一处',
    close: '关闭查找',
    searching: '正在搜索对话…',
    inSessions: '对话内容',
    matches_other: '{{count}} 处',
  },
  history: {
    export: '导出为 Markdown…',
    foreign: '复制并继续 CSC 或 Claude Code 的会话',
    damaged: '此会话的记录有一部分已损坏，其余内容照常显示。损坏部分记录的修改无法撤销。',
    copied: '从其他程序复制而来。原会话保持不变，在那里做的修改无法在这里撤销。',
  },
  storage: {
    title: '存储的数据',
    clear: '清理…',
    deleteAll: '全部删除',
    deleteOld: '删除 {{days}} 天未用的',
    kept_other: '{{count}} 个会话正在使用，已保留。',
    kind: {
      sessions: '会话',
      undo: '撤销历史',
      snapshots: '项目快照',
      output: '命令输出',
      caches: '软件包缓存',
      worktrees: '工作树',
      archives: '已归档的工作树',
    },
    about: {
      sessions: '所有项目的对话及其中的图片',
      undo: '智能体改过的文件的旧版本',
      snapshots: '用来判断命令改了什么的副本',
      output: '较长的输出，以及子智能体的步骤',
      caches: '包管理器在沙箱中下载的内容',
      worktrees: '可在侧边栏的菜单中归档',
      archives: '可在侧边栏的“已归档”中删除',
    },
    warning: {
      sessions: '所有项目的会话将被永久删除。CSC 和 Claude Code 的会话不受影响。',
      undo: '此前的修改将无法撤销，也无法再查看差异。',
      snapshots: '每个项目的下一条命令会慢一些，因为要重新生成快照。',
      output: '对话中仍保留每段输出的开头和结尾，其余部分将被永久删除。',
      caches: '下次需要时会重新下载软件包。',
    },
  },
}
