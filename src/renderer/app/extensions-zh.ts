import type { extensionsEn } from './extensions-en'

export const extensionsZh: typeof extensionsEn = {
  extensions: {
    title: '扩展',
    section: { skills: '技能', agents: '子智能体', mcp: 'MCP 服务器', hooks: '钩子', plugins: '插件' },
    scope: {
      'built-in': '内置',
      managed: '组织',
      flags: '本次启动',
      local: '仅自己',
      project: '项目',
      user: '你的所有项目',
      plugin: '插件 {{plugin}}',
    },
    problems: '未加载',
    reviewTrust: '查看',
    problem: {
      unreadable: '无法读取：{{detail}}。',
      syntax: '无法解析：{{detail}}。修正后会立即加载。',
      missing: '缺少 {{detail}}。请添加该字段。',
      value: '{{detail}} 的值无法使用。请修正。',
      unsupported: 'Coppice 不支持 {{detail}}，已将其略过。',
      untrusted: '等待你的信任。{{detail}}',
    },
  },
}
