import type { Translated } from '../translated'
import type { memoryEn } from '../en/memory'

export const memoryZh: Translated<typeof memoryEn> = {
  memory: {
    title: '记忆与指令',
    auto: '自动记忆',
    on: '智能体会记下它对此项目的了解，供之后的会话使用。',
    off: '已对此项目关闭。笔记仍会保留，但智能体不会加载或添加。',
    fixed: '此项由策略、命令行参数或 CLAUDE_CODE_DISABLE_AUTO_MEMORY 决定。',
    empty: '尚未保存内容',
    inherited: '读取自 CSC 或 Claude Code',
    edit: '编辑',
    index: '每个新会话开始时会加载此文件的前 200 行或 25 KB。',
    topic: '智能体会在需要时读取此文件。',
    changed: '此文件在你编辑期间已被修改，当前内容如下。请复制想保留的部分。',
    replace: '用我的版本替换',
    delete: '删除',
    discard: '放弃',
    keep: '保留',
    ask: { delete: '永久删除 {{name}}？', discard: '放弃你的修改？' },
    write: '写入记忆',
    saved: '已存入记忆',
    undone: '已撤销',
  },
  instructions: {
    title: '指令',
    hint: '按以下顺序加载。子文件夹的 AGENTS.md 会在智能体首次读写其中的文件时加入。',
    none: '这里没有适用的 AGENTS.md。输入 /init 可让智能体起草一份。',
    waits: '读写匹配 {{globs}} 的文件时加载',
    approve: '允许',
    leftOut_other: '有 {{count}} 个指令文件未加载',
    review: '查看原因',
    scope: { policy: '组织', user: '你的所有项目', project: '项目', local: '仅你自己' },
    problem: {
      outside: '未加载：它位于项目之外。允许后，其内容会发送给模型。',
      denied: '未加载：有权限规则限制读取它。',
      credentials: '未加载：项目不能从存放凭据的文件夹导入。',
      'too-large': '未加载：超过 256 KB。请拆分或精简。',
      'too-deep':
        '未加载：超出了五层导入、单个文件 200 个导入或 200 个规则文件夹的上限。请将其移到更靠上的位置。',
      'not-text': '未加载：它不是文本文件。',
      unreadable: '未加载：无法读取。请检查文件权限。',
    },
  },
}
