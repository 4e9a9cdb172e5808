import type { Translated } from '../translated'
import type { previewEn } from '../en/preview'

export const previewZh: Translated<typeof previewEn> = {
  preview: {
    title: '预览',
    address: '地址',
    addressHint: '网址，或项目中的 HTML 文件',
    back: '后退',
    forward: '前进',
    reload: '重新加载',
    size: '设备尺寸',
    device: { desktop: '桌面', tablet: '平板', phone: '手机', fit: '适应面板' },
    pick: '选取元素并添加到消息',
    picking: '请点击一个元素',
    external: '在你的浏览器中打开',
    page: '页面',
    keys: '页面的键盘输入。按 Ctrl 或 Cmd+L 离开',
    emptyTitle: '暂无可预览的内容',
    empty: '请在终端中启动开发服务器，或让智能体来启动。它的地址会显示在这里。',
    serverTitle: '有服务器正在运行',
    openServer: '打开 {{address}}',
    failed: '页面未能加载',
    crashed: '页面已崩溃',
    closed: '页面已自行关闭',
    failedNext: '请检查地址，并确认服务器正在运行。',
    blocked: '预览不会打开链路本地地址或被拒绝的主机，也不会打开被拒绝或位于工作区之外的文件。',
  },
  comparison: {
    differs: '差异 {{percent}}%',
    design: '设计稿',
    result: '实际效果',
    difference: '差异',
    slider: '在设计稿与实际效果之间滑动',
  },
}
