import type { Translated } from '../translated'
import type { mcpEn } from '../en/mcp'

export const mcpZh: Translated<typeof mcpEn> = {
  mcp: {
    intro: '上下文中只放工具名称，其余内容在智能体需要时才加载。',
    empty: '尚未配置服务器。可以在这里添加，也可以写进 .mcp.json。',
    add: '添加服务器',
    nameHint: '字母、数字、连字符和下划线',
    type: '类型',
    program: { target: '命令', values: '环境变量' },
    remote: { target: '地址', values: '请求头' },
    valuesHint: '每行一个 NAME=value。它们以明文保存，密钥请改为引用 shell 中的变量。',
    chrome: '使用我的 Chrome',
    chromeHint: '添加 Chrome 官方的 MCP 服务器，它能访问你已登录的标签页。需要 Node.js。',
    chromeNext: '请在 Chrome 144 或更高版本中打开 chrome://inspect/#remote-debugging，启用远程调试。',
    state: { connecting: '正在连接…', connected: '已连接', 'needs-login': '需要登录', failed: '未连接' },
    cost_other: '{{count}} 个工具 · 每次请求占 {{names}} token，按需加载 {{definitions}}',
    log: '日志',
    noLog: '暂无日志。',
    reconnect: '重新连接',
    signIn: '登录',
    signOut: '退出登录',
  },
}
