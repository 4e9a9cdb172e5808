import type { Translated } from '../translated'
import type { terminalEn } from '../en/terminal'

export const terminalZh: Translated<typeof terminalEn> = {
  awaitedJob: '结束后智能体会继续',
  terminal: {
    title: '终端',
    goTo: '转到终端',
    list: '终端列表',
    input: '终端输入',
    new: '新建终端',
    limit: '每个工作树最多 {{limit}} 个终端。请先关闭一个。',
    close: '关闭此终端并结束其中的程序',
    starting: '正在启动 shell…',
    noneTitle: '没有打开的终端',
    noneBody: '终端在此文件夹中运行你自己的 shell，不受沙箱限制。',
    failedTitle: '终端未能启动',
    exited: 'Shell 已退出。',
    exitedWith: 'Shell 已退出，退出码 {{code}}。',
    restart: '重新启动',
    send: '发送给智能体',
    selectHint: '选中输出即可发送给智能体',
    leaveHint: '离开终端',
    link: '按住 {{key}} 点击以打开 {{url}}',
  },
}
